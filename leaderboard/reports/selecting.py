"""Finds what a report's choices name, and refuses what does not exist. It ranks nothing."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain
from typing import TypeVar

from django.db.models import QuerySet

from annotation.models import Study
from benchmarks import former_names
from benchmarks.files.findings import listed, quoted
from benchmarks.former_names import FormerNames
from benchmarks.models import Benchmark, Model, Prompt
from benchmarks.visibility import Visible
from imagejury.core.errors import UserError
from imagejury.core.plurals import first_few
from leaderboard.boards import catalogue, labels
from leaderboard.boards.front_page import OVERALL
from leaderboard.reports.choices import ReportChoices

EVERY = "all"
T = TypeVar("T")


class NotFound(UserError):
    """Some choices name nothing that the report can have."""


@dataclass(frozen=True)
class Wanted:
    visible: Visible
    #: None for the overall board.
    label: labels.Labelled | None


class Selected:
    """`allowed` has the benchmarks that whoever asks may report on.

    It refuses all that is wrong at once. If `lenient`, it leaves that out, and has it in `faults`.
    """

    def __init__(
        self,
        first: Benchmark,
        choices: ReportChoices,
        allowed: QuerySet[Benchmark],
        *,
        lenient: bool = False,
    ) -> None:
        self.choices, self._allowed, self._first = choices, allowed, first
        self.views = {first.pk: self._view(first)}
        self.faults: list[str] = []
        #: The choices that those are in.
        self.faulty: list[str] = []
        self._each("benchmarks", self._add, choices.benchmarks)
        boards = self._each("board", lambda name: list(self._boards(name)), choices.board)
        self.boards = list(chain.from_iterable(boards))
        self.study = next(iter(self._each("study", self._study, [choices.study])), None)
        self.models = list(dict.fromkeys(self._each("model", self._model, choices.model)))
        against = Model.objects.filter(pk=(self.study.scope.against if self.study else None) or 0)
        ours = choices.ours or next((each.name for each in against), "")
        self.ours = next(iter(self._each("ours", self._model, [ours])), "")
        self.prompts = self._each("prompts", self._prompt, choices.prompts)
        self.categories = self._each("category", self._category, choices.category)
        if self.faults and not lenient:
            raise NotFound("\n".join(self.faults))

    def _each(self, choice: str, find: Callable[[str], T], names: Iterable[str]) -> list[T]:
        found = []
        for name in filter(None, names):
            try:
                found.append(find(name))
            except UserError as error:
                self.faults += [str(error)] * (str(error) not in self.faults)
                self.faulty += [choice] * (choice not in self.faulty)
        return found

    def under_todays_names(self) -> ReportChoices:
        return replace(
            self.choices,
            benchmarks=[each for each in self.choices.benchmarks if self._find(each)],
            board=[
                f"{w.visible.benchmark.slug}/{w.label.entry.name if w.label else OVERALL}"
                for w in self.boards
            ],
            model=self.models,
            ours=self.choices.ours and self.ours,
            study=self.study.name if self.study else "",
            category=self.categories,
            prompts=[
                f"{each.benchmark.slug}/" * (each.benchmark != self._first) + each.key
                for each in self.prompts
            ],
        )

    def split_by_a_rename(self) -> Iterator[str]:
        for visible in self.views.values():
            for old, new in FormerNames(visible.benchmark).models.items():
                if visible.models.filter(name=new).exists():
                    yield from (
                        f"{new} was once {old}, as a model of {other.benchmark.slug} is called. "
                        "If they are one, give them one name, so that they are one row."
                        for other in self.views.values()
                        if other.models.filter(name=old).exists()
                    )

    def labelled(self, visible: Visible) -> list[labels.Labelled]:
        return labels.in_order(visible.benchmark, catalogue.entries(visible.benchmark))

    def _view(self, benchmark: Benchmark) -> Visible:
        # Whoever asks runs the benchmark, so an open study hides nothing from them.
        return Visible(benchmark, member=True, private=self.choices.private)

    def _find(self, slug: str) -> Benchmark | None:
        return self._allowed.filter(slug=former_names.benchmark_slug(slug)).first()

    def _add(self, slug: str) -> Visible:
        if not (benchmark := self._find(slug)):
            known = _known(set(self._allowed.values_list("slug", flat=True)))
            raise UserError(f"None of your benchmarks is called {quoted(slug)}. Known: {known}.")
        return self.views.setdefault(benchmark.pk, self._view(benchmark))

    def _boards(self, given: str) -> Iterator[Wanted]:
        slug, slash, name = given.partition("/")
        bare = catalogue.find(self._first, FormerNames(self._first).board(given))
        if not slash or (bare and not self._find(slug)):
            slug, name = self._first.slug, given
        benchmark = (visible := self._add(slug)).benchmark
        every = self.labelled(visible)
        entry = catalogue.find(benchmark, FormerNames(benchmark).board(name))
        if entry is None and name == OVERALL:
            if not any(each.stored.weight for each in every):
                raise UserError(f"{benchmark.slug} has no overall board. Give its boards weights.")
            yield Wanted(visible, None)
        elif entry is None and name == EVERY:
            yield from (Wanted(visible, each) for each in every if each.entry.has_observations)
        else:
            entry = entry or catalogue.named(benchmark, name)
            yield from (Wanted(visible, each) for each in every if each.entry == entry)

    def _study(self, name: str) -> Study:
        studies = Study.objects.filter(benchmark__in=self.views).order_by("pk")
        if study := studies.filter(name=former_names.study_name(name)).first():
            return study
        known = _known(set(studies.values_list("name", flat=True)))
        raise UserError(f"{self._first.slug} has no study {quoted(name)}. Known: {known}.")

    def _model(self, given: str) -> str:
        """Models of one name in several benchmarks are one row."""
        names = [(v, FormerNames(v.benchmark).model(given)) for v in self.views.values()]
        found = {name: v.benchmark.slug for v, name in names if v.models.filter(name=name).exists()}
        if len(found) > 1:
            now = " and ".join(f"{quoted(name)} in {slug}" for name, slug in found.items())
            raise UserError(
                f"{quoted(given)} is now {now}. Give it one name, so that it is one row."
            )
        if found:
            return next(iter(found))
        for name in (name for visible, name in names if name in visible.hidden_models.values()):
            raise UserError(f"{name} is private. Ask for private models too, with --private.")
        known = {each.name for visible, _ in names for each in visible.models}
        slugs = " or ".join(visible.benchmark.slug for visible, _ in names)
        raise UserError(f"There is no model {quoted(given)} in {slugs}. Known: {_known(known)}.")

    def _category(self, name: str) -> str:
        if name in (known := {own for each in self.views.values() for own in each.categories}):
            return name
        raise UserError(f"There is no category {quoted(name)}. Known: {_known(known)}.")

    def _prompt(self, key: str) -> Prompt:
        """By its id in the first benchmark that has it, or as SLUG/ID."""
        for benchmark in (each.benchmark for each in self.views.values()):
            own = key.removeprefix(f"{benchmark.slug}/")
            keys = [key, own, FormerNames(benchmark).prompts.get(own, own)]
            if prompt := benchmark.prompts.filter(key__in=keys).first():
                return prompt
        some = self._first.prompts.order_by("pk").values_list("key", flat=True)[:3]
        raise UserError(
            f"--prompts: no prompt has the id {quoted(key)}. Ids look like {listed(some)}."
        )


def _known(names: set[str]) -> str:
    return first_few(map(quoted, sorted(names)), most=30) or "none"
