"""A voter's own votes, and their own order of the models."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from django.db.models import QuerySet

from annotation.arena import reveal
from annotation.models import Judgment, Rater
from annotation.protocols import label_wording
from annotation.protocols.base import UNRANKED
from annotation.rating import payloads
from benchmarks.models import Preference, Score
from imagejury.core.json_values import JSON

_WON = {Preference.Outcome.A: 1.0, Preference.Outcome.B: 0.0}


@dataclass(frozen=True)
class Standing:
    model: reveal.Named
    #: The share of its battles that it won, or its mean score.
    value: float
    votes: int
    is_share: bool


def own_order(rater: Rater) -> list[Standing]:
    """By the first question, from all that they said, whether or not the board counts it."""
    source, given = rater.study.source, defaultdict(list)
    better = source.dimensions.get(source.main_dimension, {}).get("better", "higher")
    own = {"observer": rater.observer_id, "source": source, "dimension": source.main_dimension}
    votes = Preference.objects.filter(**own).values_list("model_a", "model_b", "outcome", "origin")
    for a, b, outcome, origin in votes:
        given[a].append((won := _WON.get(Preference.Outcome(outcome), 0.5), origin))
        given[b].append((1 - won, origin))
    scores = Score.objects.filter(**own, value__isnull=False)
    for model, value, origin in scores.values_list("output__model", "value", "origin"):
        given[model].append((value or 0, origin))
    dealt, found = dict(rater.judgments.values_list("pk", "created")), []
    for pk, named in reveal.of_models(given).items():
        if told := [x for x, origin in given[pk] if named.for_vote_of(dealt[origin or 0]).known]:
            found.append(Standing(named, fmean(told), len(told), bool(votes)))
    sign = 1 if better == "lower" and not votes else -1
    found.sort(key=lambda each: (sign * each.value, -each.votes, each.model.title))
    return [] if better == UNRANKED else found


def votes(rater: Rater) -> QuerySet[Judgment]:
    own = rater.judgments.filter(superseded=False)
    return own.select_related("assignment").order_by("-pk")


def as_cards(rater: Rater, judgments: Sequence[Judgment]) -> list[JSON]:
    study, screens = rater.study, [each.assignment for each in judgments]
    if not screens:
        return []
    named = reveal.of_outputs([pk for each in screens for pk in each.shown])
    cards = []
    for judgment, subject in zip(judgments, payloads.subjects(study, screens), strict=True):
        screen, protocol = judgment.assignment, study.configured_protocol
        cards.append(
            {
                "id": screen.pk,
                "prompt": subject.text,
                "models": [named[pk].for_vote_of(judgment.created) for pk in screen.shown],
                "said": label_wording.describe(protocol, subject, [judgment.labels]),
                "counts": not judgment.set_aside,
            }
        )
    return cards
