"""Rows as the site gives them, which also print as tables and turn into data frames."""

import html
import math
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from imagejury_client.connection import JSON

if TYPE_CHECKING:
    import pandas

_SHOWN = 60


class Table(list[JSON]):
    """A list of rows, each a dict."""

    def to_pandas(self) -> "pandas.DataFrame":
        try:
            import pandas
        except ImportError:
            raise ImportError("A data frame needs pandas: pip install pandas") from None
        frame = pandas.DataFrame(list(self))
        frame.attrs["notes"] = self._notes()
        return frame

    def __repr__(self) -> str:
        lines = self._cells()
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        table = ("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)
        return "\n".join([*table, *self._notes()])

    def _repr_html_(self) -> str:
        header, *rows = ([html.escape(cell) for cell in line] for line in self._cells())
        head = "".join(f"<th>{cell}</th>" for cell in header)
        body = "".join(f"<tr><td>{'</td><td>'.join(row)}</td></tr>" for row in rows)
        notes = "".join(f"<p>{html.escape(note)}</p>" for note in self._notes())
        return f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>{notes}"

    def _cells(self) -> list[list[str]]:
        header = list(self[0]) if self else ["no rows"]
        return [header, *([_text(row.get(name)) for name in header] for row in self[:_SHOWN])]

    def _notes(self) -> list[str]:
        return [f"{len(self):,} rows in all."] if len(self) > _SHOWN else []


class Board(Table):
    """A ranking, best first. `summary` has all else that the site says of it."""

    def __init__(self, summary: JSON) -> None:
        super().__init__(summary["rows"])
        self.summary = summary
        self.warnings: list[str] = summary.get("warnings", [])

    def _cells(self) -> list[list[str]]:
        fair = self.summary.get("ordered_by") == "fair"
        names = ("fair", "fair_low", "fair_high") if fair else ("score", "low", "high")
        lines = [["rank", "model", "fair score" if fair else "score", "95% interval", "n"]]
        places = _places([[row.get(name) for name in names] for row in self])
        for row in self:
            score, low, high = ("" if row.get(n) is None else f"{row[n]:.{places}f}" for n in names)
            rank = "–".join(dict.fromkeys(_text(row[end]) for end in ("rank_best", "rank_worst")))
            model, n = row["model"], f"{row['n']:,}"
            if row.get("published"):
                model, score, n = f"{model} (published)", f"{row['score']:g}", ""
            lines.append([rank, model, score, low and f"{low} to {high}", n])
        return lines

    def _notes(self) -> list[str]:
        said = self.summary
        facts = [
            f"{said.get('benchmark')} / {said.get('board')}",
            *(f"{name}: {value}" for name, value in said.get("filters", {}).items()),
            f"{said.get('better', 'higher').replace('zero', 'nearer zero')} is better",
        ]
        if said.get("counts", {}).get("raters") and "speaks_for" in said:
            facts.append(f"speaks for {said['speaks_for'].replace('-', ' ')}")
        facts += ["comparable with published figures"] if said.get("comparable") else []
        facts += ["simulated"] if said.get("simulated") else []
        return ["; ".join(facts), *self.warnings]


def _text(value: Any) -> str:
    return "" if value is None else f"{value:.4g}" if isinstance(value, float) else str(value)


def _places(rows: Iterable[list[Any]]) -> int:
    """The decimals that show the narrowest interval to two digits."""
    widths = [high - low for _, low, high in rows if low is not None and high > low]
    return min(max(1 - math.floor(math.log10(min(widths))), 0), 8) if widths else 3
