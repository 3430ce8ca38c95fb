"""What people said on one board, ready to be set beside any judge's scores."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

from django.db.models import Avg, Q

from benchmarks.models import Output
from benchmarks.visibility import Visible
from evaluation.correlations import JSON
from evaluation.training.labels import Scores
from leaderboard.agreement import measures
from leaderboard.agreement.measures import NOTHING, Sides
from leaderboard.boards.catalogue import Entry

ElementKey = tuple[int, int]  # The ids of the output and of the element.
_MARGIN = {"a": 1.0, "b": -1.0}


@dataclass(frozen=True)
class JudgeScores:
    """One judge's values, turned so that higher is better."""

    outputs: Mapping[int, float]
    elements: Mapping[ElementKey, float] = field(default_factory=dict)

    @classmethod
    def of(cls, visible: Visible, entry: Entry) -> "JudgeScores":
        scores, sign = Scores(visible, entry.source, entry.dimension), sign_of(entry)
        whole = scores.of_outputs().values_list("output").annotate(Avg("value"))
        parts = scores.of_elements().values_list("output", "element")
        return cls(
            {output: sign * value for output, value in whole},
            {(output, part): value for output, part, value in parts.annotate(Avg("value"))},
        )


def sign_of(entry: Entry) -> int:
    return -1 if entry.better == "lower" else 1


class People:
    """People's labels on one board. With `hidden`, only the hidden splits' of public models."""

    def __init__(self, visible: Visible, entry: Entry, *, hidden: bool = False) -> None:
        benchmark, scores = entry.source.benchmark, Scores(visible, entry.source, entry.dimension)
        outputs = Output.objects.filter(prompt__benchmark=benchmark)
        self.place = {pk: (p, m) for pk, p, m in outputs.values_list("pk", "prompt", "model")}
        anyone = Visible(benchmark)
        within = Q(output__prompt__split__in=anyone.hidden_splits, output__model__in=anyone.models)
        whole, parts = (
            rows.filter(within if hidden else Q()).order_by("output", "pk")
            for rows in (scores.of_outputs(), scores.of_elements())
        )
        self.labels: dict[int, list[tuple[Any, float]]] = defaultdict(list)
        for output, judge, value in whole.values_list("output", "judge", "value").iterator():
            self.labels[output].append((judge, sign_of(entry) * (value or 0.0)))
        self.marks: dict[ElementKey, list[tuple[Any, float]]] = defaultdict(list)
        for *key, judge, value in parts.values_list("output", "element", "judge", "value"):
            self.marks[key[0], key[1]].append((judge, value or 0.0))
        self.truth = JudgeScores(_means(self.labels), _means(self.marks))
        votes = visible.preferences(entry.source).filter(dimension=entry.dimension)
        columns = ("prompt", "model_a", "model_b", "output_a", "output_b", "outcome")
        voted = votes.exclude(prompt=None).order_by("pk").values_list(*columns)
        self.votes: list[Any] = [] if hidden or self.labels else list(voted)

    def scores(self, said: JudgeScores) -> tuple[list[int], Sides]:
        both = [output for output in self.truth.outputs if output in said.outputs]
        return both, Sides.of(
            (said.outputs[o], self.truth.outputs[o], *self.place[o]) for o in both
        )

    def elements(self, said: JudgeScores) -> tuple[list[ElementKey], Sides]:
        truth = self.truth.elements
        both = [key for key in truth if key in said.elements]
        return both, Sides.of((said.elements[key], truth[key], *self.place[key[0]]) for key in both)

    def voted(self, said: JudgeScores) -> tuple[Sides, Sides]:
        """The votes as pairs, and each side of each vote, where the judge has scored both."""
        samples = defaultdict(list)
        for output, value in said.outputs.items():
            if output in self.place:
                samples[self.place[output]].append(value)
        means = {place: fmean(values) for place, values in samples.items()}
        pairs, standings = [], []
        for prompt, model_a, model_b, output_a, output_b, outcome in self.votes:
            a = said.outputs.get(output_a) if output_a else means.get((prompt, model_a))
            b = said.outputs.get(output_b) if output_b else means.get((prompt, model_b))
            if a is not None and b is not None:
                margin = _MARGIN.get(outcome, 0.0)
                pairs.append((a - b, margin, prompt, model_a))
                standings += [(a, margin, prompt, model_a), (b, -margin, prompt, model_b)]
        return Sides.of(pairs), Sides.of(standings)

    def agreement(self, said: JudgeScores) -> JSON:
        if self.votes:
            pairs, standings = self.voted(said)
            return measures.agreement(NOTHING, pairs, standings=standings)
        scores = self.scores(said)[1]
        pairs = measures.pairs_within(scores, scores.prompt.tolist())
        return measures.agreement(scores, pairs, self.elements(said)[1])

    def ceiling(self) -> JSON | None:
        """Each rater's label against the mean of the other raters'. None if no item has two."""
        if self.votes:
            return self._ceiling_of_votes()
        rows = [(o, *each) for o, labels in self.labels.items() for each in _left_out(labels)]
        if not rows:
            return None
        scores = Sides.of((one, rest, *self.place[output]) for output, _, one, rest in rows)
        groups = [(self.place[output][0], rater) for output, rater, _, _ in rows]
        elements = Sides.of(
            (one, rest, *self.place[output])
            for (output, _), labels in self.marks.items()
            for _, one, rest in _left_out(labels)
        )
        pairs = measures.pairs_within(scores, groups)
        return measures.agreement(scores, pairs, elements, standings=NOTHING)

    def _ceiling_of_votes(self) -> JSON | None:
        """Each vote against another on the same pair, as a metric is held to single votes."""
        same = defaultdict(list)
        for prompt, model_a, model_b, output_a, output_b, outcome in self.votes:
            a, b = (model_a, output_a or 0), (model_b, output_b or 0)
            same[prompt, min(a, b), max(a, b)].append(_MARGIN.get(outcome, 0.0) * (a < b or -1))
        pairs = Sides.of(
            (margins[place - 1], margin, prompt, 0)
            for (prompt, _, _), margins in same.items()
            for place, margin in enumerate(margins)
            if len(margins) > 1
        )
        return measures.agreement(NOTHING, pairs) if len(pairs) else None


def _means(labels: Mapping[Any, list[tuple[Any, float]]]) -> dict[Any, float]:
    return {key: fmean(value for _, value in each) for key, each in labels.items()}


def _left_out(labels: list[tuple[Any, float]]) -> Iterator[tuple[Hashable, float, float]]:
    """A rater, their label, and the others' mean. Unnamed raters go by their place in the list."""
    named = [(judge or -1 - place, value) for place, (judge, value) in enumerate(labels)]
    for rater, value in named:
        if others := [each for other, each in named if other != rater]:
            yield rater, value, fmean(others)
