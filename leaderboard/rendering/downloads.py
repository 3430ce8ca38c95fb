"""A board as a file or as a table in a terminal. No Django here: `rank` runs without it."""

import io
import json
import re
import unicodedata
from collections.abc import Callable

from benchmarks.files.tables import write_csv
from imagejury.core.figures import figure, interval
from imagejury.core.json_values import JSON
from leaderboard.rendering import wording
from leaderboard.stats.board import Leaderboard, Row

COLUMNS = ("model", "score", "low", "high", "rank_best", "rank_worst", "n")

_LATEX = {
    **{character: "\\" + character for character in "&%$#_"},
    # BibTeX counts braces, escaped or not.
    "{": r"\textbraceleft{}",
    "}": r"\textbraceright{}",
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "*": "{*}",
    "–": "--",
    "−": "$-$",
    "α": r"$\alpha$",
    "κ": r"$\kappa$",
    "↑": r"$\uparrow$",
    "↓": r"$\downarrow$",
    "→": r"$\rightarrow$",
    "†": r"$\dagger$",
    "‡": r"$\ddagger$",
    "·": r"$\cdot$",
    "“": "``",
    "”": "''",
}


def as_json(values: JSON) -> str:
    return json.dumps(values, indent=2, ensure_ascii=False, allow_nan=False) + "\n"


def as_csv(board: Leaderboard) -> str:
    marks = {"simulated": "true"} if board.simulated else {}
    rows = [_flat(board, row) | marks for row in board.json["rows"]]
    for row in rows if board.comparable is not None else ():
        if row.get("published") != "true":
            row["comparable"] = str(board.comparable).lower()
            row["differences"] = " ".join(board.differences)
    header = list(dict.fromkeys([*COLUMNS, *(name for row in rows for name in row)]))
    stream = io.StringIO()
    cells = (["" if row.get(name) is None else row[name] for name in header] for row in rows)
    write_csv(stream, header, cells)
    return stream.getvalue()


def _flat(board: Leaderboard, row: JSON) -> JSON:
    flat, figures = dict(row), row.get("categories", {})
    flat.pop("categories", None)
    flat |= {name: str(row[name]).lower() for name in ("incomplete", "preliminary") if name in row}
    flat |= {"published": str(row.get("published", False)).lower()} if board.published else {}
    return flat | {f"category:{name}": figures.get(name) for name in board.columns}


def as_table(board: Leaderboard) -> str:
    lines = [heading] if (heading := one_line(wording.title(board))) else []
    lines += aligned(_grid(board), left=(1,))
    lines += [
        f"Not ranked: {one_line(row.model)}, {wording.unranked_because(row)}"
        for row in board.unranked
    ]
    lines.append(f"{wording.basis(board)}; {wording.direction(board)}")
    lines += wording.origins(board)
    if board.official and board.rows:
        lines.append(f"{'C' if board.comparable else 'Not c'}omparable with published figures.")
    if gained := board.labels_gained:
        lines.append(f"The metrics are worth {gained:.0%} more labels.")
    lines += [
        one_line(f"{each['rater']} ({each['n']:,}): {' > '.join(map(' = '.join, each['order']))}")
        for each in board.own_orders
    ]
    return "\n".join(lines) + "\n"


def as_latex(board: Leaderboard) -> str:
    header, *rows = (" & ".join(map(latex, cells)) + r" \\" for cells in _grid(board))
    heading = [f"{name}:"] if (name := wording.title(board)) else []
    said = [f"{wording.basis(board)}.", *wording.explanation(board), *board.warnings]
    caption = " ".join([*heading, *said])
    lines = [
        r"% Needs \usepackage{booktabs}.",
        r"\begin{table}",
        r"\centering",
        rf"\caption{{{latex(caption)}}}",
        rf"\begin{{tabular}}{{rl{'r' * (len(_grid(board)[0]) - 2)}}}",
        *(r"\toprule", header, r"\midrule", *rows, r"\bottomrule"),
        r"\end{tabular}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def latex(text: str) -> str:
    characters = unicodedata.normalize("NFC", one_line(text))
    return "".join(_LATEX.get(each) or _in_any_engine(each) for each in characters)


def _in_any_engine(character: str) -> str:
    """pdfLaTeX stops at a character that it has no font for, so there it gets the code point."""
    base, *accents = list(unicodedata.normalize("NFD", character))
    usual = base.isascii() and ord(character) < 0x180 and "\u0328" not in accents
    if usual or character in "ßæÆœŒøØłŁı·×°±µ‘’—…":
        return character
    return rf"{{\ifdefined\Umathcode {character}\else{{[}}U+{ord(character):04X}]\fi}}"


TEXT_FORMATS: dict[str, Callable[[Leaderboard], str]] = {
    "table": as_table,
    "json": lambda board: as_json(board.json),
    "csv": as_csv,
    "latex": as_latex,
}


def _grid(board: Leaderboard) -> list[list[str]]:
    places, fair = wording.decimals(board), board.is_fair
    rows = board.with_published(board.as_ranked)
    name = wording.fair_name(board) if fair else wording.score_name(board)

    columns: dict[str, Callable[[Row], str]] = {
        "Rank": lambda row: wording.rank_range(board, row),
        "Model": lambda row: one_line(wording.model_name(row)),
        name: lambda row: wording.figure_of(board, row, row.score, places),
    }
    own: dict[str, Callable[[Row], str]] = {
        "95% interval": lambda row: interval(row.low, row.high, places),
        "n": lambda row: f"{row.n:,}",
    }
    if any(row.coverage < 1 and (row.fair is not None or board.edition > 1) for row in rows):
        own["Coverage"] = lambda row: f"{row.coverage:.0%}"
    if rows and rows[0].fair is not None:
        other = name.replace("Fair", "Plain") if fair else wording.fair_name(board)
        own[other] = lambda row: figure(row.fair, places)
    if any(row.refused for row in rows):
        own["Refused"] = lambda row: f"{row.refused:,}"
    if board.counts.failures:
        own["Failures"] = lambda row: f"{row.failures:,}"

    def line(row: Row) -> list[str]:
        return [
            *(cell(row) for cell in columns.values()),
            *("–" if row.published else cell(row) for cell in own.values()),
            *(wording.figure_of(board, row, row.categories.get(c), places) for c in board.columns),
        ]

    return [[*columns, *own, *map(one_line, board.columns)], *map(line, rows)]


def one_line(text: str) -> str:
    """Blank the characters that would break a table's lines, or steer the terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]+", " ", text)


def aligned(grid: list[list[str]], left: tuple[int, ...]) -> list[str]:
    """A table's lines for a terminal. Columns other than `left` are set to the right."""
    widths = [max(map(_width, column)) for column in zip(*grid, strict=True)]

    def padded(at: int, cell: str) -> str:
        gap = " " * (widths[at] - _width(cell))
        return cell + gap if at in left else gap + cell

    return ["  ".join(padded(*each) for each in enumerate(cells)) for cells in grid]


def _width(text: str) -> int:
    return sum(
        0 if unicodedata.combining(c) else 1 + (unicodedata.east_asian_width(c) in "WF")
        for c in text
    )
