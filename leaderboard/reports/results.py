"""The table of results: its cells, marks and caption, and its CSV and Markdown."""

import io
import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product

from benchmarks.files.tables import write_csv
from imagejury.core.figures import figure
from imagejury.core.plurals import counted, first_few
from leaderboard.rendering import wording
from leaderboard.rendering.charts import goodness
from leaderboard.reports import markup
from leaderboard.reports.subject import Column, Subject, level_of_tests
from leaderboard.stats.board import Leaderboard, Row
from leaderboard.stats.comparing import differences
from leaderboard.stats.comparing.differences import Verdict

ARROWS = {"higher": "↑", "lower": "↓", "zero": "→0", "none": ""}
LEVEL, FEW = "†", "‡"
#: Of a model's missing prompts. The board has them all.
NAMED = 20
#: Categories' warnings, without the names of models, which would fill a page.
_OF_CATEGORIES = {
    "There is one prompt so far": "the results rest on a single prompt, and say nothing of others",
    "A weak prior": "some models never lost or never won, so a weak prior limits their gaps",
    "groups that never met": "the models fall into groups that never met",
    "share no prompt": "some models share no prompt with the others",
}


@dataclass(frozen=True)
class Cell:
    ends: Sequence[float | None]  # The score, and its interval.
    score: str
    interval: str
    best: bool = False
    second: bool = False
    #: It is not the best, and cannot be told from it.
    level: bool = False
    #: The model has a score on far fewer prompts than another.
    few: bool = False

    @property
    def marks(self) -> str:
        return LEVEL * self.level + FEW * self.few


@dataclass(frozen=True)
class Heading:
    column: Column
    #: Neighbours of one group share a heading above their own.
    group: str
    title: str
    #: Its column in `results.csv`.
    name: str


@dataclass(frozen=True)
class Line:
    model: str
    title: str
    published: bool
    cells: Sequence[Cell | None]


class Results:
    def __init__(self, subject: Subject) -> None:
        self.subject = subject
        #: The heading of a whole board, where the overall board has not taken the usual one.
        self._whole = "All" if any(each.parts for each in subject.columns) else "Overall"
        self.headings = list(self._headings())
        self._places = _places([each.column for each in self.headings], subject)
        cells = [self._cells(each.column) for each in self.headings]
        own = [(name, False) for name in subject.models]
        if subject.selected.ours and not subject.selected.models:  # As papers do, ours is last.
            own.sort(key=lambda key: key[0] == subject.ours)
        whole = sorted(
            zip(self.headings, cells, strict=True), key=lambda e: bool(e[0].column.category)
        )
        published = dict.fromkeys(key for _, each in whole for key in each if key[1])
        self.lines = [
            Line(name, self._title(name, is_published), is_published, row)
            for name, is_published in (*published, *own)
            if any(row := [each.get((name, is_published)) for each in cells])
        ]

    def _title(self, name: str, published: bool) -> str:
        title = name if published else self.subject.titles[name]
        is_ours = not published and name == self.subject.selected.ours
        return title + " (ours)" * (
            is_ours and not re.search(r"(?<![a-z])ours(?![a-z])", title.casefold())
        )

    def _headings(self) -> Iterator[Heading]:
        subject = self.subject
        several, mixed = len(subject.views) > 1, len({c.by_people for c in subject.columns}) > 1
        for column in subject.columns:
            benchmark, board = column.visible.benchmark, column.summary
            name, arrow = f"{benchmark.slug}/" * several + board.board, ARROWS[board.better]
            kind = ("People" if column.by_people else "Metrics") * (mixed and bool(column.board))
            group, title = benchmark.name if several else kind, column.title
            if column.categories:
                group, title = subject.name_of(column), self._whole
            for part in column.categories:
                words = f"{part.category.replace('_', ' ')} {arrow}".strip()
                yield Heading(part, group, words[:1].upper() + words[1:], f"{name}:{part.category}")
            title = self._whole if title == group else title
            yield Heading(column, group, f"{title} {arrow}".strip(), name)

    def _cells(self, column: Column) -> dict[tuple[str, bool], Cell]:
        board, places = column.summary, self._places[column]
        own = [row for row in board.as_ranked if row.model in self.subject.models]
        published = [] if self.subject.choices.no_published else list(board.published)
        most = max((row.coverage for row in own), default=1) * (board.observed == "scores")
        few = [row for row in own if row.coverage < most / 2]
        rivals = [row for row in own if row.rank_best and row not in few]
        rivals += published * bool(board.comparable)

        def worth(row: Row) -> float:
            return goodness(round(row.score, places), board.better)

        top = sorted({worth(row) for row in rivals}, reverse=True) if rivals[1:] else []
        tested = (row for row in rivals if not row.published)
        first = max(tested, key=lambda row: goodness(row.score, board.better), default=None)
        found = {}
        for row in (*own, *published):
            place = top.index(worth(row)) if top and row in rivals else None
            low, high = (figure(end, places) for end in (row.low, row.high))
            found[row.model, row.published] = Cell(
                [row.score, row.low, row.high],
                figure(row.score, places),
                "" if row.low is None or board.counts.observations == 1 else f"[{low}, {high}]",
                best=place == 0,
                second=place == 1 and len(self.subject.models) + len(published) > 2,
                level=bool(place and first and row != first and _is_level(column, first, row)),
                few=row in few,
            )
        return found

    def lines_in(self, places: Sequence[int]) -> list[Line]:
        """Those of a part. A rival with no result in it stays if it has one on its benchmarks."""
        views = {self.headings[at].column.visible for at in places}
        near = [at for at, each in enumerate(self.headings) if each.column.visible in views]
        return [
            e for e in self.lines if any(e.cells[at] for at in (places if e.published else near))
        ]

    def warnings(self) -> list[str]:
        subject = self.subject
        whole = subject.warnings(subject.columns, intervals=subject.choices.intervals)
        return [*whole, *_category_warnings(self.headings)]

    def missing(self) -> Iterator[str]:
        """For the author alone: a caption counts the prompts that a standard's result lacks."""
        for column in self.subject.boards:
            for model, keys in column.summary.missing_prompts.items():
                if model in self.subject.models:
                    some = first_few(keys, most=NAMED)
                    yield f"On {self.subject.name_of(column)}, {model} has no score for {some}."

    def caption(self, headings: Sequence[Heading] = (), lines: Sequence[Line] = ()) -> list[str]:
        """Of the table, or of the part with these headings and lines."""
        headings = headings or self.headings
        at = [self.headings.index(each) for each in headings]
        lines = lines or self.lines_in(at)
        cells = [cell for line in lines for n in at if (cell := line.cells[n])]
        whole = [
            each
            for each in self.subject.columns
            if any(h.column == each or h.column in each.categories for h in headings)
        ]
        names = dict.fromkeys(each.visible.benchmark.name for each in whole)
        said = [f"Results on {markup.enumerated(names)}."]
        if len(whole) == 1 and whole[0].categories and whole[0].title not in names:
            said = [f"Results for {whole[0].title} on {markup.enumerated(names)}, by category."]
        by_kind = defaultdict(list)
        for each in whole:
            by_kind[_kind(each)].append(each)
        by_kind.pop("", None)
        # A title may be singular or plural, so it is the subject of no sentence.
        for kind, of in by_kind.items():
            we = "We" if of == whole else f"For {self.subject.names_of(of, whole)} we"
            said.append(f"{we} give {kind}.")
        parts = [each.column for each in headings if each.column.category]
        if sizes := {each.summary.counts.prompts for each in parts} - {0}:
            fewest = f"{min(sizes):,} to " * (len(sizes) > 1)
            first, *others = {each.category.replace("_", " ") for each in parts}
            which = "Each category" if others else f"The category “{first}”"
            said.append(f"{which} rests on {fewest}{counted(max(sizes), 'prompt')}.")
        if any(each.column.omits_categories for each in headings):
            said.append(f"“{self._whole}” includes the categories that are not shown.")
        if any(each.best for each in cells):
            second = ", and the second is underlined" * any(each.second for each in cells)
            said.append(f"The best in a column is bold{second}.")
        if any(each.level for each in cells):
            beside = any(line.published and line.cells[n] for line in self.lines for n in at)
            best = "the best row that we evaluated" if beside else "the best"
            test = level_of_tests(each.column for each in headings)
            said.append(f"{LEVEL} Not significantly different from {best}, {test}.")
        if any(each.few for each in cells):
            said.append(
                f"{FEW} Estimated from fewer than half as many prompts as others, so not ranked."
            )
        if not all(line.cells[n] for line in lines for n in at):
            said.append("A dash means that there is no result.")
        if self.subject.choices.intervals and any(each.interval for each in cells):
            is_cut = any(
                end is not None and end in (self.headings[n].column.summary.scale or ())
                for n, line in product(at, lines)
                if (cell := line.cells[n])
                for end in cell.ends[1:]
            )
            said.append(f"Brackets hold 95% intervals{', cut at the ends of the scale' * is_cut}.")
        if not self.subject.choices.no_published:
            origins = (row.origin for each in whole for row in each.summary.published)
            if named := markup.enumerated(dict.fromkeys(origins)):
                said.append(
                    f"Published results are from the {named}, and were not tested for significance."
                )
        unranked = (
            self.subject.titles[row.model]
            for each in whole
            for row in each.summary.rows
            if wording.rank_range(each.summary, row) == "ref." and row.model in self.subject.models
        )
        if references := markup.enumerated(dict.fromkeys(unranked)):
            said.append(f"Shown for reference, and not ranked: {references}.")
        said += self.subject.warnings(whole, intervals=self.subject.choices.intervals)
        return [*said, *_category_warnings(headings)]

    @cached_property
    def groups(self) -> list[tuple[str, int]]:
        return spans(self.headings)

    def as_csv(self) -> str:
        ends = ("", "_low", "_high", "_best")
        header = ["model", *(each.name + end for each in self.headings for end in ends), "warnings"]
        warnings, rows = " ".join(self.warnings()), []
        for line in self.lines:
            values = (
                [*cell.ends, str(cell.best or cell.level).lower()] if cell else [None] * 4
                for cell in line.cells
            )
            flat = ("" if value is None else value for own in values for value in own)
            rows.append([line.model + " (published)" * line.published, *flat, warnings])
        write_csv(stream := io.StringIO(), header, rows)
        return stream.getvalue()

    def as_markdown(self) -> str:
        def written(cell: Cell | None) -> str:
            if cell is None:
                return "–"
            form = "**{}**" if cell.best else "<u>{}</u>" if cell.second else "{}"
            shown = form.format(cell.score) + cell.marks
            return f"{shown} {cell.interval}".strip() if self.subject.choices.intervals else shown

        titles = (", ".join(filter(None, [each.group, each.title])) for each in self.headings)
        table = [["Model", *map(markup.markdown, titles)], ["---", *["---:"] * len(self.headings)]]
        for line in self.lines:
            title = markup.markdown(line.title + " (published)" * line.published)
            table.append([title, *map(written, line.cells)])
        lines = "".join(f"| {' | '.join(cells)} |\n" for cells in table)
        return f"{lines}\n{markup.markdown(' '.join(self.caption()))}\n"


def spans(headings: Sequence[Heading]) -> list[tuple[str, int]]:
    """Each group with its number of columns. Empty if all are of one, which the caption names."""
    found: list[tuple[str, int]] = []
    for each in headings:
        had = found.pop()[1] if found and found[-1][0] == each.group else 0
        found.append((each.group, had + 1))
    return found if len(found) > 1 else []


def _category_warnings(headings: Sequence[Heading]) -> Iterator[str]:
    for words, said in _OF_CATEGORIES.items():
        named = {
            each.column.category.replace("_", " "): None
            for each in headings
            if each.column.category and words in " ".join(each.column.summary.warnings)
        }
        if named:
            kind = "categories" if len(named) > 1 else "category"
            yield f"In the {kind} {markup.enumerated(f'“{name}”' for name in named)}, {said}."


def _is_level(column: Column, first: Row, row: Row) -> bool:
    """Only where there is a test: a published or an imported figure has none."""
    if first.low is None or row.low is None:
        return False
    if column.board is None:
        return (row.rank_best or 0) <= (first.rank_best or 0)
    pairs = column.board.ranking.pairs
    found = differences.on_board(column.summary, pairs, first.model, row.model)
    return found.verdict == Verdict.UNCLEAR


def _kind(column: Column) -> str:
    """What its figures are, where its heading does not say."""
    board = column.summary
    if board.method == "overall":
        return "weighted means of standardised scores"
    if not column.by_people:
        adjusted = "means adjusted for missing prompts" * (board.is_fair and board.method == "mean")
        return "Bradley–Terry scores" if board.method == "bradley-terry" else adjusted
    if column.entry.retrieval_measure:
        return "means over prompts"
    whose = {0: "human", 1: "one rater's"}.get(board.counts.raters, "raters'")
    if not board.ranks:
        return f"shares of {whose} answers"
    if board.method == "bradley-terry":
        return f"Bradley–Terry scores from {whose} votes"
    if board.method == "win-rate":
        return f"win rates from {whose} votes"
    low, high = board.scale or (None, None)
    scale = f" ({low:g} to {high:g})" if low is not None and high is not None else ""
    return f"means of {whose} scores{scale}" + ", adjusted for missing prompts" * board.is_fair


def _places(columns: Sequence[Column], subject: Subject) -> dict[Column, int]:
    """Columns on one scale have the same decimals: three digits, or those of published rows."""
    scales: dict[object, list[Column]] = defaultdict(list)
    for each in columns:
        board = each.summary
        known = board.scale and None not in board.scale and not board.official
        own: object = each.entry if each.board and not each.by_people else each.by_people
        own = each.metric or own if each.board and each.entry.dimension == "overall" else own
        scales[board.method == "bradley-terry", tuple(board.scale or ()) if known else own].append(
            each
        )
    found: dict[Column, int] = {}
    for same in scales.values():
        boards = [each.summary for each in same]
        places = _usual_places(boards)
        given = [row.score for each in boards for row in each.published]
        if given and not subject.choices.no_published:
            places = next(
                (p for p in range(places) if all(round(x, p) == x for x in given)), places
            )
        found |= dict.fromkeys(same, places)
    return found


def _usual_places(boards: Sequence[Leaderboard]) -> int:
    top = max((abs(row.score) for each in boards for row in each.as_ranked), default=0) or 1
    if boards[0].method == "bradley-terry":
        return 0
    if boards[0].method == "overall" or (top >= 10 and boards[0].method == "as-given"):
        return 2
    return 3 if top == 1 else min(max(2 - math.floor(math.log10(top)), 0), 8)
