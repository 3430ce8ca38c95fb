"""The tasks that a study's scope allows for a prompt, beside those that are rows already."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby, islice
from operator import itemgetter
from typing import NamedTuple

from django.db.models import Exists, OuterRef, Q, QuerySet

from annotation.models import Study
from annotation.protocols.base import Candidate, Group, Protocol
from benchmarks import code_names
from benchmarks.models import Output

Pair = tuple[int, int]  # Of models, the lower id first.


class Drawn(NamedTuple):
    """A task that is a row."""

    pk: int
    outputs: list[int]
    withdrawn: bool
    outside: bool
    judged: int = 0
    left_out: Sequence[int] = ()


def task_key(outputs: Sequence[int]) -> str:
    key = ",".join(map(str, sorted(outputs)))
    return key if len(key) < 40 else hashlib.sha256(key.encode()).hexdigest()[:40]


@dataclass
class PromptPlan:
    protocol: Protocol
    against: int | None
    candidates: list[Candidate]
    drawn: list[Drawn]

    def allows(self, outputs: Sequence[int]) -> bool:
        models = {self.model_of.get(output) for output in outputs}
        return None not in models and (self.against is None or self.against in models)

    def to_show(self, row: Drawn) -> list[int]:
        """What the scope still holds of a task. Empty if that is no task any more.

        One that has answers goes on with the rest, or its raters would be given those again.
        """
        if self.allows(row.outputs):
            return row.outputs
        rest = [each for each in row.outputs if each in self.model_of]
        goes_on = self.protocol.shows_any_number and (row.judged or row.left_out)
        return rest if goes_on and len(rest) > self.protocol.compares and self.allows(rest) else []

    def missing(self, models: Collection[int] | None = None) -> list[Group]:
        """List the tasks that are no rows yet: all, or those among some models."""
        candidates = [each for each in self.candidates if models is None or each.model in models]
        groups = {frozenset(group): group for group in self._plan(candidates, self._planned)}
        return [group for outputs, group in groups.items() if outputs not in self._had]

    def count_missing(self) -> int:
        """Count `missing()`, for pairs without listing them: they may be thousands."""
        if not self.drawn and self.against is None:
            return self.protocol.count(self.candidates)
        if not self.protocol.allows_adaptive:
            return len(self.missing())
        count = self.protocol.count(self.candidates)
        if self.against is not None:
            count -= self.protocol.count([c for c in self.candidates if c.model != self.against])
        for pair in self.meetings:
            count -= self.protocol.count([c for c in self.candidates if c.model in pair])
            count += len(self.missing(pair))
        return count

    @cached_property
    def model_of(self) -> dict[int, int]:
        return {each.output: each.model for each in self.candidates}

    @cached_property
    def meetings(self) -> Counter[Pair]:
        """How many rows each pair of models has."""
        pairs = (self.pair_of(each.outputs) for each in self.drawn if self.allows(each.outputs))
        return Counter(filter(None, pairs))

    def pair_of(self, outputs: Sequence[int]) -> Pair | None:
        models = sorted(self.model_of[output] for output in outputs)
        return (models[0], models[1]) if len(models) == 2 else None

    @cached_property
    def _had(self) -> set[frozenset[int]]:
        return {frozenset(each.outputs) for each in self.drawn}

    @cached_property
    def _planned(self) -> set[int]:
        return {pk for each in self.drawn for pk in self.to_show(each)}

    def _plan(self, candidates: list[Candidate], planned: set[int]) -> Iterator[Group]:
        if self.against is None:
            return iter(self.protocol.plan(candidates, planned))
        return iter(self.protocol.plan_against(self.against, candidates, planned))


def of_prompts(study: Study, prompts: Sequence[int]) -> dict[int, PromptPlan]:
    """Read the plans of up to some hundred prompts. The study need not be saved."""
    candidates, drawn = _candidates(study, prompts), defaultdict(list)
    if study.pk:
        rows = study.tasks.filter(prompt__in=prompts).values_list(
            "prompt", "pk", *Drawn._fields[1:]
        )
        for prompt, *facts in rows:
            drawn[prompt].append(Drawn(*facts))
    return {
        prompt: PromptPlan(
            study.configured_protocol, study.scope.against, candidates[prompt], drawn[prompt]
        )
        for prompt in prompts
    }


def showable_outputs(study: Study) -> QuerySet[Output]:
    """The outputs of the study's models that have an image to show, whatever their prompt."""
    outputs = Output.objects.filter(image__isnull=False, state=Output.State.OK, withdrawn=False)
    if (chosen := study.scope.model_ids) is not None:
        return outputs.filter(model__in=chosen)
    # A checkpoint is judged only where it is named, or in an arena if it has had a code name.
    unasked = study.benchmark.ranked_models.filter(~Q(series=""), ~Q(pk=study.scope.against))
    return outputs.exclude(model__in=unasked.filter(code=None) if study.arena else unasked)


def arena_models(study: Study) -> list[int]:
    """Those that an arena can show."""
    own = showable_outputs(study).filter(model=OuterRef("pk"))
    models = study.benchmark.ranked_models.filter(Exists(own), code_names.MAY_FIGHT)
    return sorted(models.values_list("pk", flat=True))


def _candidates(study: Study, prompts: Sequence[int]) -> dict[int, list[Candidate]]:
    outputs = showable_outputs(study).filter(prompt__in=prompts)
    rows = outputs.order_by("prompt", "model", "sample").values_list(
        "prompt", "pk", "model", "sample", "image"
    )
    if most := study.scope.samples:
        by_model = groupby(rows, itemgetter(0, 2))
        rows = [row for _, own in by_model for row in islice(own, most)]  # type: ignore[assignment]
    found = defaultdict(list)
    for prompt, own in groupby(rows, itemgetter(0)):
        found[prompt] = [Candidate._make(row[1:]) for row in own]
    return found
