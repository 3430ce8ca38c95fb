"""Limits what one address can do to an arena's board.

Its first votes count, as many as the study's `address_votes`, the median address's, or a twentieth
of all that count: whichever is most. The rest are kept, and count once the arena has grown.

That alone would let an address spend all its votes on one model. So on each model it has at most
`address_votes`, half as many again as the median address has there, or a fiftieth of the model's.
"""

from collections import Counter
from collections.abc import Collection
from statistics import median_low

from django.db import transaction
from django.db.models import Count, QuerySet, Sum

from annotation.models import Judgment, Rater, Study
from annotation.review import counting
from annotation.tasks.pair_priorities import models_of
from imagejury.core.bulk_delete import batches

SHARE, SHARE_OF_A_MODEL, OVER_THE_USUAL = 0.05, 0.02, 1.5


def allowance(votes: Collection[int], least: int) -> int:
    """How many votes of one address count, given how many each address has cast."""
    allowed = max(least, median_low(votes or [0]))
    while (share := int(SHARE * sum(min(each, allowed) for each in votes))) > allowed:
        allowed = share
    return allowed


def crowding(study: Study) -> tuple[dict[str, int], int]:
    """Return the votes of each address that has too many, and the allowance."""
    votes = _by_address(study)
    allowed = allowance(votes.values(), study.address_votes)
    return {address: count for address, count in votes.items() if count > allowed}, allowed


def _by_address(study: Study) -> dict[str, int]:
    voters = study.raters.filter(role=Rater.Role.ARENA, excluded="", answered__gt=0)
    return dict(voters.exclude(address="").values_list("address").annotate(Sum("answered")))


def _surplus(study: Study, votes: QuerySet[Judgment]) -> set[int]:
    cast, least = _by_address(study), study.address_votes
    allowed, over, first = allowance(cast.values(), least), set[int](), {}
    for address in (address for address, count in cast.items() if count > least):
        own = votes.filter(rater__in=study.raters.filter(address=address, excluded=""))
        rows = list(own.values_list("pk", "task__pair"))
        first[address] = [(pk, models_of(pair)) for pk, pair in rows[:allowed] if pair]
        over.update(pk for pk, _ in rows[allowed:])
    if not any(first.values()):
        return over
    played = Counter(model for own in first.values() for _, pair in own for model in pair)
    others = votes.filter(rater__role=Rater.Role.ARENA, rater__excluded="").order_by()
    others = others.exclude(rater__address__in=first).exclude(task__pair="")
    for pair, count in others.values_list("task__pair").annotate(Count("pk")):
        played.update(dict.fromkeys(models_of(pair), count))
    usual = OVER_THE_USUAL * median_low(cast.values()) / (played.total() / 2)
    most = {model: max(least, max(usual, SHARE_OF_A_MODEL) * n) for model, n in played.items()}
    for battles in first.values():
        had = Counter[int]()
        for pk, models in battles:
            if any(had[model] + 1 > most[model] for model in models):
                over.add(pk)
            else:
                had.update(models)
    return over


@transaction.atomic
def limit(study: Study) -> None:
    votes = study.judgments.exclude(set_aside=Judgment.SetAside.LATE).order_by("pk")
    over = _surplus(study, votes)
    # An erased voter has no address any more, which is no reason to count their surplus.
    aside = votes.filter(set_aside=Judgment.SetAside.CROWDING, rater__erased=False)
    before = set(aside.values_list("pk", flat=True))
    changes = {Judgment.SetAside.CROWDING: over - before, Judgment.SetAside.NO: before - over}
    for reason, changed in changes.items():
        for some in batches(changed):
            (rows := Judgment.objects.filter(pk__in=some)).update(set_aside=reason)
            counting.recount(study, rows)
