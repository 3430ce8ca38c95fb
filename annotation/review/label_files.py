"""Consensus on a file of labels, with the columns `item, rater, label`."""

from pathlib import Path

from annotation.quality.consensus import METHODS, Labels
from benchmarks.files import cells
from benchmarks.files.findings import Report, quoted, refusal
from benchmarks.files.tables import Table

# Dawid–Skene keeps a table of labels × labels for each rater, and majority one of items × labels.
MOST_CELLS = 200_000_000
_ALIASES = {"item": ["task", "question"], "rater": ["worker", "annotator"], "label": ["answer"]}
_PQPP = (-1, 0, 1, 2)


def consensus(path: Path, method: str, report: Report) -> list[tuple[str, str | float, float]]:
    """Return (item, label, confidence) in the file's order. A chosen label keeps its spelling."""
    table = Table(path, ["item", "rater", "label"], aliases=_ALIASES, report=report)
    averaged = method in ("mean", "pqpp")
    said: dict[tuple[str, str], str | float] = {}
    for row in table:
        key, label = (row.need("item"), row.need("rater")), row.need("label")
        value = row.number("label") if averaged and label else label
        if value is None and not row.faulty:
            row.problem(f"label is {quoted(label)}, and --method {method} needs numbers.")
        if method == "pqpp" and value not in _PQPP and not row.faulty:
            row.problem(f"label is {quoted(label)}. PQPP's labels are -1, 0, 1 and 2.")
        if key in said and not row.faulty:
            report.warn(
                table.name, "this rater has labelled the item before; the last counts.", row.line
            )
        said[key] = value if value is not None else ""
    report.raise_problems()
    if not said:
        raise refusal(table.name, "holds no labels.")
    items = list(dict.fromkeys(item for item, _ in said))
    if averaged:
        found = METHODS[method](Labels.of([(*key, float(v)) for key, v in said.items()]))
        return list(zip(items, found.label.tolist(), found.confidence.tolist(), strict=True))
    names = sorted({str(label) for label in said.values()}, key=_order)
    code = {name: float(i) for i, name in enumerate(names)}
    labels = Labels.of([(*key, code[str(label)]) for key, label in said.items()])
    confusions = (int(labels.rater.max()) + 1) * len(names) if method == "dawid-skene" else 0
    if max(len(items), confusions) * len(names) > MOST_CELLS:
        raise refusal(table.name, f"has {len(names):,} different labels, too many for {method}.")
    found = METHODS[method](labels)
    chosen = [names[int(index)] for index in found.label]
    return list(zip(items, chosen, found.confidence.tolist(), strict=True))


def _order(label: str) -> tuple[float, str]:
    """Sort numbers by value and then words, so that a tie never depends on the rows' order."""
    try:
        number = cells.number(label)
    except ValueError:
        number = None
    return float("inf") if number is None else number, label
