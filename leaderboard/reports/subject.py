"""What a report is about: its columns, its models, and the one that it sets against the others."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import groupby

from django.db.models import QuerySet

from annotation.models import OwnPrompt, Study
from annotation.review import consensus_boards
from benchmarks import model_cards
from benchmarks.files.findings import listed
from benchmarks.formats.base.records import OVERALL
from benchmarks.models import Benchmark, Model, Observer, Source
from benchmarks.visibility import PRIVATE, Visible
from evaluation import metric_registry
from evaluation.metrics.base import Metric
from imagejury.core.errors import UserError
from leaderboard.boards import computing
from leaderboard.boards.catalogue import Entry
from leaderboard.boards.labels import Labelled
from leaderboard.boards.selection import Selection
from leaderboard.reports.choices import ReportChoices
from leaderboard.reports.markup import enumerated
from leaderboard.reports.selecting import Selected
from leaderboard.stats.board import Leaderboard
from leaderboard.stats.estimates.bradley_terry import POINTS
from leaderboard.stats.estimates.gaps import Gaps
from leaderboard.stats.estimates.lopsided import LOPSIDED
from leaderboard.stats.observations import Votes
from leaderboard.stats.rankings import overall
from leaderboard.stats.rankings.given_ranking import NO_INTERVALS
from leaderboard.stats.uncertainty import ALPHA

#: Those that a board names as examples of what a standard's result lacks.
PROMPT_IDS = r"(?:(?<=\d prompt)|(?<=\d prompts)) \(.*?\)(?=[;.]| that| and \d+ more|$)"
_REFUSALS = "Prompts that a model refused or failed"
#: A board's warnings as a paper has them. Some are of its page, or are in the methods.
_IN_A_PAPER = {
    PROMPT_IDS: "",
    "^Not comparable": "{} our result is not comparable",
    r"Not every model has a score on every prompt\. The order.*|: choose them, or all.*(?=\.)": "",
    r".* Votes on other prompts would narrow it\.| until votes connect them": "",
    re.escape(NO_INTERVALS): "{} there is one value per model, and no test.",
    ", perhaps the easy ones": "",
    "The order follows the fair score, from": "Scores are therefore from",
    r"There is one prompt so far.*": "The results rest on a single prompt.",
    r"Failures are counted, and never averaged.*": "",
    r"^(.+): all or most votes": r"For \1, all or most votes",
    r"^(.+): scored on one prompt only": r"For \1, only one prompt has a score",
    r"^(.+): preliminary, and": r"The results of \1 are preliminary, and",
    r"^(.+): not ranked or tested, for lacking": r"We do not rank or test \1, for lack of",
    r" Such a mean is of other things\.": "",
}


@dataclass(frozen=True, eq=False)
class Column:
    visible: Visible
    title: str
    summary: Leaderboard
    #: None for the overall board, which has `parts` instead.
    board: computing.Computation | None = None
    parts: Sequence["Column"] = ()
    category: str = ""
    description: str = ""
    #: Those of a whole board's categories that the table shows.
    categories: list["Column"] = field(default_factory=list)

    @property
    def computed(self) -> computing.Computation:
        assert self.board
        return self.board

    @property
    def entry(self) -> Entry:
        return self.computed.boards.entry

    @property
    def by_people(self) -> bool:
        return self.entry.by_people if self.board else all(each.by_people for each in self.parts)

    @property
    def is_lopsided(self) -> bool:
        """Whether a sign test may have told two of its models apart."""
        scores = [row.score for row in self.summary.rows] or [0]
        is_fitted = self.summary.method == "bradley-terry"
        return is_fitted and max(scores) - min(scores) > LOPSIDED * POINTS

    @property
    def omits_categories(self) -> bool:
        """Whether the table shows some of its categories, and not all of their kind."""
        shown = {each.category for each in self.categories}
        return bool(shown) and not shown.issuperset(self.usual_categories)

    @property
    def usual_categories(self) -> list[str]:
        known: list[str] = self.summary.options.get("category", [])
        return [each for each in self.summary.columns if each in known] or known

    @cached_property
    def shared_votes(self) -> Votes | None:
        """Those that give the scores, where gaps in the outputs keep that from being all."""
        if not (self.summary.is_fair and isinstance(votes := self.computed.observations, Votes)):
            return None
        return Gaps.on(votes := votes.compact(), self.computed.gaps).shared(votes)

    @cached_property
    def observers(self) -> list[Observer]:
        """The versions of its metric."""
        ids = [row[0] for row in self.computed.arrays.observers_of(self.computed.mask)]
        return [] if self.by_people else list(Observer.objects.filter(pk__in=ids).order_by("pk"))

    @property
    def metric(self) -> type[Metric] | None:
        """None if its scores were imported, or its metric is no longer installed."""
        names = (each.details.get("metric") for each in self.observers)
        return metric_registry.known().get(next(filter(None, names), ""))


class Subject:
    def __init__(
        self, first: Benchmark, choices: ReportChoices, allowed: QuerySet[Benchmark] | None = None
    ) -> None:
        allowed = Benchmark.objects.all() if allowed is None else allowed
        self.choices, self.selected = choices, Selected(first, choices, allowed)
        self.views, self.study = list(self.selected.views.values()), self.selected.study
        for visible in self.views:
            consensus_boards.settle(visible.benchmark)
        self._columns: dict[Entry, Column] = {}
        #: The table's whole boards, in order.
        self.columns = list(dict.fromkeys(self._chosen()))
        self.models = self._models()
        empty = [c for c in self.columns if set(self.models).isdisjoint(c.summary.models)]
        self.left_out = [f"{self.name_of(c)} has none of the rows, and is left out." for c in empty]
        self.columns = [each for each in self.columns if each not in empty]
        self.views = [v for v in self.views if any(c.visible == v for c in self.columns)]
        self.ours = self._ours()
        for column in self.columns:
            column.categories.extend(self._categories(column))

    @property
    def boards(self) -> list[Column]:
        """Every board that a figure of the table rests on."""
        return _boards_of(self.columns)

    @cached_property
    def titles(self) -> dict[str, str]:
        """By model, what its first card calls it. Two with one title also show their names."""
        names = {row.model for each in self.boards for row in each.summary.rows}
        found = {name: name for name in names}
        for visible in reversed(self.views):
            shown = names.intersection(visible.models.values_list("name", flat=True))
            cards = model_cards.of_models(visible.benchmark, shown)
            found |= {name: card.title for name, card in cards.items() if card.title}
        times = Counter(found.values())
        return {n: f"{t} ({n})" if times[t] > 1 and t != n else t for n, t in found.items()}

    @property
    def studies(self) -> list[Study]:
        sources = [each.entry.source for each in self.boards]
        return list(Study.objects.filter(source__in=sources).order_by("pk"))

    def name_of(self, column: Column) -> str:
        """Its title, with its benchmark's where there are several."""
        benchmark = column.visible.benchmark.name
        if len(self.views) == 1 or column.title.startswith(benchmark):
            return column.title
        return f"{column.title} on {benchmark}"

    def names_of(self, columns: Sequence[Column], among: Sequence[Column] = ()) -> str:
        """Their titles, with each benchmark's once, unless all those `among` have the same."""
        if len({each.visible for each in among}) == 1:
            return enumerated(each.title for each in columns)
        groups = [list(own) for _, own in groupby(columns, lambda each: each.visible)]
        named = [
            enumerated([*(e.title for e in own[:-1]), self.name_of(own[-1])]) for own in groups
        ]
        return ", and ".join(named) if len(groups) < len(columns) else enumerated(named)

    def name_of_study(self, study: Study) -> str:
        return next(self.name_of(c) for c in self.boards if c.entry.source == study.source)

    def warnings(self, columns: Sequence[Column], *, intervals: bool = True) -> list[str]:
        """Those of the boards, each once, with the boards that it is about."""
        absent = [
            self.with_titles(warning.replace("Left out", f"Left out of {self.name_of(each)}", 1))
            for each in columns
            for warning in each.summary.warnings
            if each.parts and warning.startswith(overall.LEFT_OUT)
        ]
        about: dict[str, list[Column]] = {}
        for column in (columns := _boards_of(columns)):
            simulated = ["The labels or images are simulated."] * column.summary.simulated
            for warning in (*simulated, *column.summary.warnings):
                is_partial = set(column.summary.missing_prompts).intersection(self.models)
                if warning.startswith("Not comparable") and not (
                    column.summary.published or is_partial
                ):
                    continue  # The methods say it, and the table has no figure to mistake it for.
                if not intervals and "so the interval borrows" in warning:
                    continue
                said, (names, _, rest) = warning, warning.partition(": ")
                if set(named := names.split(", ")) <= set(column.summary.models):
                    shown = enumerated(each for each in named if each in self.models)
                    said = f"{shown}: {rest}" * bool(shown)
                if warning.startswith(_REFUSALS):
                    said = self._of_the_rows(warning)
                for pattern, words in _IN_A_PAPER.items():
                    said = re.sub(pattern, words, said)
                if said:
                    about.setdefault(self.with_titles(said), []).append(column)
        return [
            *absent,
            *(_about(w, self.names_of(own, columns), own, columns) for w, own in about.items()),
            *self._failures(columns),
        ]

    def _of_the_rows(self, warning: str) -> str:
        """Of the models that it lists, each with its count, keep those of the table."""
        start, _, rest = warning.partition(": ")
        named = re.findall(r"(.+?) \(([\d,]+)\)(?:, |(?=\.| and \d))", rest)
        end = re.sub(r".* \([\d,]+\)(?=\.| and \d)", "", rest)
        own = ", ".join(f"{model} ({count})" for model, count in named if model in self.models)
        if not own and end.startswith(" and"):
            return warning
        return f"{start}: {own}{end}" * bool(own)

    def _failures(self, columns: Sequence[Column]) -> list[str]:
        said = []
        for column in columns:
            board = column.summary
            rows = (*(row for row in board.rows if row.model in self.models), *board.unranked)
            if failed := {row.model: row.failures for row in rows if row.failures}:
                model, most = max(failed.items(), key=lambda each: each[1])
                whose = f"by {self.titles.get(model, model)}"
                whose = f"at most {most:,} per model" if len(failed) > 1 else whose
                of = f" for {self.names_of([column], columns)}" * bool(columns[1:])
                said.append(f"{sum(failed.values()):,}{of} ({whose})")
        return [f"Outputs that could not be scored are left out: {enumerated(said)}."] * bool(said)

    def with_titles(self, text: str) -> str:
        return model_cards.with_titles(text, self.titles)

    def _chosen(self) -> Iterator[Column]:
        named = self.selected.boards
        for wanted in named:
            label, visible = wanted.label, wanted.visible
            column = self._column(visible, label) if label else self._overall(visible)
            if not (column and column.summary.rows):
                name = f"{visible.benchmark.slug}/{label.entry.name if label else 'overall'}"
                if any(given.rpartition("/")[2] == "all" for given in self.choices.board):
                    continue
                raise _nothing_in(name, visible)
            yield column
        for visible in (v for v in self.views if all(each.visible != v for each in named)):
            study = self.study if self.study and self.study.benchmark == visible.benchmark else None
            columns = self._usual(visible, study)
            if not columns or (study and not any(each.by_people for each in columns)):
                raise _nothing_in(str(study or visible.benchmark.slug), visible)
            yield from columns

    def _usual(self, visible: Visible, study: Study | None) -> list[Column]:
        """The headline. Alone in a table, a benchmark adds people's rankings and each metric."""
        every, first = self.selected.labelled(visible), dict[Source, Entry]()
        for each in sorted(every, key=lambda e: e.entry.dimension != e.entry.source.main_dimension):
            first.setdefault(each.entry.source, each.entry)

        def is_usual(entry: Entry) -> bool:
            if not entry.by_people:
                return entry.ranks and first[entry.source] == entry
            ours = entry.source == study.source if study else entry.ranks
            return ours and entry.dimension != OwnPrompt.DIMENSION

        usual = [
            each for each in every if is_usual(each.entry) or (each.stored.headline and not study)
        ]
        usual.sort(
            key=lambda e: (not e.stored.headline, not e.entry.official, not e.entry.by_people)
        )
        usual.sort(key=lambda each: bool(study) and not each.entry.by_people)
        ranked = (c for each in usual if (c := self._column(visible, each)).summary.rows)
        chosen = study or any(each.stored.headline or each.entry.official for each in usual)
        leading = [whole] if not chosen and (whole := self._overall(visible)) else []
        if len(self.views) > 1 and not study:
            return leading or [c for c in [next(ranked, None)] if c]
        return [*leading, *ranked]

    def _column(self, visible: Visible, label: Labelled) -> Column:
        if (entry := label.entry) not in self._columns:
            board = computing.fresh(entry, Selection(view=PRIVATE * visible.private))
            offered = board.facts["options"].get("series", ())
            series = next((each for each in self._series(visible) if each in offered), "")
            if series and entry.source.kind != Source.Kind.STUDY:
                board = board.boards.select(replace(board.selection, series=series))
            about = label.stored.description
            column = Column(visible, label.title, board.summary, board, description=about)
            metric, source = column.metric, entry.source
            if metric and metric.title and source.name == metric.name and not label.stored.title:
                part = f": {entry.dimension}" * (entry.dimension != source.main_dimension)
                column = replace(column, title=metric.title + part)
            elif not label.stored.title and _is_unnamed(entry):
                votes = column.summary.observed == "preferences"
                column = replace(column, title="Human preference" if votes else "Human rating")
            self._columns[entry] = column
        return self._columns[entry]

    def _overall(self, visible: Visible) -> Column | None:
        weighed = [each for each in self.selected.labelled(visible) if each.stored.weight]
        parts = [self._column(visible, each) for each in weighed]
        if not (parts and all(each.summary.rows for each in parts)):
            return None
        times = Counter(each.title for each in parts)
        boards = {
            part.title if times[part.title] == 1 else part.entry.name: (
                label.stored.weight,
                part.summary.json,
                part.computed.ranking.pairs,
            )
            for label, part in zip(weighed, parts, strict=True)
        }
        facts = {"benchmark": visible.benchmark.slug, "board": "overall"}
        summary = Leaderboard.load(facts | overall.combine(boards))
        return Column(visible, "Overall", summary, parts=parts) if summary.rows else None

    def _categories(self, column: Column) -> Iterator[Column]:
        if not (board := column.board):
            return
        known = column.summary.options.get("category", [])
        usual = column.usual_categories if self.choices.by_category and known[1:] else []
        for name in self.choices.category or usual:
            if name in known:
                part = board.boards.select(replace(board.selection, category=name))
                yield Column(column.visible, column.title, part.summary, part, category=name)

    @cached_property
    def _named(self) -> list[str]:
        """The models that the author or the study asks for. A checkpoint needs that."""
        scope = self.study.scope if self.study else None
        judged = (
            self.study.benchmark.ranked_models.filter(pk__in=scope.model_ids or ())
            if self.study and scope
            else ()
        )
        return [self.selected.ours, *self.selected.models, *(each.name for each in judged)]

    def _series(self, visible: Visible) -> list[str]:
        """Those of which an earlier step is asked for, which a board would leave out."""
        earlier = visible.models.filter(name__in=self._named).exclude(pk__in=visible.listed_models)
        found = dict(earlier.values_list("name", "series"))
        return [found[name] for name in self._named if name in found]

    def _models(self) -> list[str]:
        of_study = [
            c
            for c in self.columns
            if self.study and c.board and c.entry.source == self.study.source
        ]
        found: dict[str, None] = {}
        for column in of_study or self.columns:
            # A board of a whole series has every step, and the table only those asked for.
            series = column.visible.models.filter(series__in=self._series(column.visible))
            judged = column.board and column.entry.source.kind == Source.Kind.STUDY
            unasked = set() if judged else {each.name for each in series} - set(self._named)
            found |= dict.fromkeys(m for m in column.summary.models if m not in unasked)
        on_boards = {model for each in self.columns for model in each.summary.models}
        for name in filter(None, [*self.selected.models, self.selected.ours]):
            if name not in on_boards:
                raise UserError(f"{name} is on none of these boards. They have {listed(found)}.")
        ours = filter(None, [self.selected.ours])
        return list(dict.fromkeys([*(self.selected.models or found), *ours]))

    def _ours(self) -> str:
        if self.selected.ours:
            return self.selected.ours
        rows = (row for each in self.columns for row in each.summary.rows if row.rank_best)
        best = (row.model for row in rows if row.model in self.models)
        ids = [each.scope.against for each in self.studies if each.scope.against]
        tried = set(Model.objects.filter(pk__in=ids).values_list("name", flat=True))
        tried = tried.intersection(self.models)
        return next(iter(tried) if len(tried) == 1 else best, self.models[0])


def level_of_tests(columns: Iterable[Column]) -> str:
    if any(each.is_lopsided for each in columns):
        return f"at p < {ALPHA} after correction for multiple tests"
    return f"at p < {ALPHA} after Holm's correction"


def _nothing_in(name: str, visible: Visible) -> UserError:
    if visible.hidden_models or visible.hidden_splits:
        return UserError(f"{name} has nothing public to report. For the rest, use --private.")
    return UserError(f"{name} has nothing to report yet.")


def _boards_of(columns: Sequence[Column]) -> list[Column]:
    return list(dict.fromkeys(part for each in columns for part in each.parts or [each]))


def _about(warning: str, names: str, columns: Sequence[Column], among: Sequence[Column]) -> str:
    if warning.startswith("{}"):
        return f"For {names}{warning[2:]}"
    return warning if len(columns) == len(among) else f"{warning[:-1]} ({names})."


def _is_unnamed(entry: Entry) -> bool:
    """Its board would bear the name of its only study or of a file, which tells a reader little."""
    source = entry.source
    if source.kind == Source.Kind.IMPORTED and entry.by_people and entry.dimension == OVERALL:
        return source.name in ("votes", "ratings") and not source.benchmark.studies.exists()
    if source.kind != Source.Kind.STUDY or list(source.dimensions) not in ([], [OVERALL]):
        return False
    return source.benchmark.studies.count() == 1
