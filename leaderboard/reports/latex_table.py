"""Sets the results in LaTeX at one size of type. What does not fit goes into a further table."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from leaderboard.rendering import downloads
from leaderboard.reports import markup, results
from leaderboard.reports.results import Cell, Heading, Line, Results

# Lengths are in points. Letters' widths are in em, and a little over those of TeX's usual fonts.
SIZE, GAP, INCH = 8.0, 8.0, 72.27
_EMS = {
    **dict.fromkeys("iljI.,:;'|![] ", 0.33),
    **dict.fromkeys("ftr()-", 0.42),
    **dict.fromkeys("mw%&−→@", 0.89),
    **dict.fromkeys("MW", 1.09),
}
BOLD, MARK = 1.16, 4.0
WIDEST_NAME, WIDEST_TITLE = 118.0, 48.0
MOST_LINES = 42


def width_of(text: str) -> float:
    def em(letter: str) -> float:
        if "Umathcode" in downloads.latex(letter):
            return 5.0  # pdfLaTeX prints its code point.
        return _EMS.get(letter, 0.8 if letter.isupper() else 0.55)

    return SIZE * sum(map(em, text))


def wrapped(text: str, width: float) -> list[str]:
    """Break between words, and in a long word at its joints. An arrow stays with its word."""
    lines = [""]
    for word in text.split():
        parts = markup.pieces(word) if width_of(word) > 1.4 * width else [word]
        for at, part in enumerate(parts):
            joined = lines[-1] + " " * (not at) + part
            if not lines[-1] or width_of(joined) <= width or word in results.ARROWS.values():
                lines[-1] = joined.strip()
            else:
                lines.append(part)
    return lines


@dataclass(frozen=True)
class Part:
    """Some columns, with their lines."""

    table: Results
    places: Sequence[int]

    @property
    def headings(self) -> list[Heading]:
        return [self.table.headings[at] for at in self.places]

    @property
    def lines(self) -> list[Line]:
        return self.table.lines_in(self.places)

    @property
    def names(self) -> float:
        return min(
            max(width_of(each) for each in ("Model", *(e.title for e in self.lines))), WIDEST_NAME
        )

    def _own_width(self, at: int) -> float:
        cells = [cell for line in self.table.lines if (cell := line.cells[at])]
        intervals = self.table.subject.choices.intervals
        figures = (
            BOLD * width_of(each.score)
            + MARK * max(len(each.marks), 1)
            + intervals * width_of(f"  {each.interval}")
            for each in cells
        )
        titles = map(width_of, wrapped(self.table.headings[at].title, WIDEST_TITLE))
        return max([*figures, *titles])

    def groups(self) -> Iterator[tuple[list[str], int, float]]:
        """Each group's heading in lines, its number of columns, and its width."""
        for group, own in groupby(self.places, lambda at: self.table.headings[at].group):
            widths = [self._own_width(at) for at in own]
            width = sum(widths) + GAP * (len(widths) - 1)
            lines = wrapped(group, max(width, 1.3 * WIDEST_TITLE))
            yield lines, len(widths), max(width, *map(width_of, lines))

    @property
    def width(self) -> float:
        return self.names + sum(width + GAP for _, _, width in self.groups())


def split(table: Results) -> list[Part]:
    """Keep a group together where it fits in a table, and else split it evenly."""
    room, parts = INCH * table.subject.choices.width, list[list[int]]()

    def fits(places: Sequence[int]) -> bool:
        return len(places) == 1 or Part(table, places).width <= room

    for _, own in groupby(range(len(table.headings)), lambda at: table.headings[at].group):
        group = list(own)
        if parts and fits(parts[-1] + group):
            parts[-1] += group
            continue
        for count in range(1, len(group) + 1):
            size = -(-len(group) // count)
            if all(map(fits, some := [group[at : at + size] for at in range(0, len(group), size)])):
                parts += some
                break
    return [Part(table, each) for each in parts]


def as_latex(table: Results) -> str:
    floats = [(part, lines) for part in split(table) for lines in _pages(part)]
    written = [r"% Needs \usepackage{booktabs}."]
    written += (f"% {' '.join(each.split())}" for each in table.missing())
    captions = [table.caption(part.headings, lines) for part, lines in floats]
    titles = [each[0] for each in captions]
    for number, ((part, lines), said) in enumerate(zip(floats, captions, strict=True), 1):
        narrow = part.width <= INCH * table.subject.choices.column_width
        kind, label = "table" + "*" * (not narrow), table.subject.choices.named("results", number)
        if (count := titles.count(said[0])) > 1:
            said[0] = f"{said[0][:-1]} (part {titles[:number].count(said[0])} of {count})."
        written += [
            rf"\begin{{{kind}}}[tp]",
            r"\centering",
            rf"\caption{{{markup.latex(' '.join(said))}}}",
            rf"\label{{tab:{label}}}",
            rf"\medskip\footnotesize\setlength{{\tabcolsep}}{{{GAP / 2:g}pt}}",
            *_tabular(part, lines),
            rf"\end{{{kind}}}",
        ]
    return "\n".join(written) + "\n"


def _pages(part: Part) -> Iterator[list[Line]]:
    page, height = list[Line](), 0
    for line in part.lines:
        if (height := height + len(wrapped(line.title, part.names))) > MOST_LINES:
            yield page
            page, height = [], len(wrapped(line.title, part.names))
        page.append(line)
    yield page


def _stacked(lines: Sequence[str], side: str = "c", line_up: str = "b") -> str:
    texts = [downloads.latex(each) for each in lines]
    if len(texts) == 1:
        return texts[0]
    joined = (r"\\" + r"\hspace{0.6em}" * (side == "l")).join(texts)
    return rf"\begin{{tabular}}[{line_up}]{{@{{}}{side}@{{}}}}{joined}\end{{tabular}}"


def _tabular(part: Part, lines: Sequence[Line]) -> Iterator[str]:
    count, intervals = len(part.places), part.table.subject.choices.intervals
    yield rf"\begin{{tabular}}{{@{{}}l{'c' * count}@{{}}}}"
    yield r"\toprule"
    if results.spans(part.headings):
        cells, rules, start = [""], [], 2
        for title, size, _ in part.groups():
            is_last = start + size == count + 2
            cells.append(rf"\multicolumn{{{size}}}{{c{'@{}' * is_last}}}{{{_stacked(title)}}}")
            rules += [rf"\cmidrule(l{'r' * (not is_last)}){{{start}-{start + size - 1}}}"] * any(
                title
            )
            start += size
        yield " & ".join(cells) + r" \\"
        yield " ".join(rules)
    titles = (_stacked(wrapped(each.title, WIDEST_TITLE)) for each in part.headings)
    yield " & ".join(["Model", *titles]) + r" \\"
    both = len({line.published for line in lines}) > 1
    columns = [[cell for line in lines if (cell := line.cells[at])] for at in part.places]
    for published, own in groupby(lines, lambda line: line.published):
        yield r"\midrule"
        if both or published:
            whose = "Published" if published else "Our evaluation"
            yield rf"\multicolumn{{{count + 1}}}{{@{{}}l}}{{\emph{{{whose}}}}} \\"
        for line in own:
            figures = (
                _cell(line.cells[at], column, intervals)
                for at, column in zip(part.places, columns, strict=True)
            )
            name = _stacked(wrapped(line.title, part.names), "l", "t")
            yield " & ".join([name, *figures]) + r" \\"
    yield r"\bottomrule"
    yield r"\end{tabular}"


def _cell(cell: Cell | None, column: list[Cell], intervals: bool) -> str:
    """Padding lines up the decimal points. The mark is no superscript, which would be tiny."""
    if cell is None:
        return "--"
    score = downloads.latex(cell.score)
    score = (
        rf"\textbf{{{score}}}" if cell.best else rf"\underline{{{score}}}" if cell.second else score
    )
    widest = max((each.score for each in column), key=len)
    if lacking := widest[: len(widest) - len(cell.score)]:
        score = rf"\phantom{{{downloads.latex(lacking)}}}{score}"
    marks = r"\dagger" * cell.level + r"\ddagger" * cell.few
    score += rf"\rlap{{${marks}$}}" * bool(marks)
    if not (intervals and (longest := max((each.interval for each in column), key=len))):
        return score
    gap = 3 + MARK * max(1, *(len(each.marks) for each in column))
    room = rf"\phantom{{{downloads.latex(longest)}}}"
    return rf"{score}\hspace{{{gap:g}pt}}\rlap{{{downloads.latex(cell.interval)}}}{room}"
