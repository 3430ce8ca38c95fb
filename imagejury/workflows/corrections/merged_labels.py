"""Finds the imported labels that a merge would count twice: one judge's, on one thing."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from django.db.models import Q

from benchmarks.corrections.merge import Merge
from benchmarks.models import Model, Preference, Score

Table = type[Score] | type[Preference]
_STANDING = Q(origin=None, observer__isnull=False) & (
    Q(active=True) | Q(superseded_by__isnull=False)
)
_WHO = ("source", "observer", "dimension")


GivingWay = dict[Table, dict[int | None, list[int]]]


def said_twice(merge: Merge) -> tuple[GivingWay, int]:
    """The ids of the labels that give way, by table and by the import that supersedes them.

    It is as if both had been imported under one name, so undoing that import brings them back.
    The number is of those that count now.
    """
    found: GivingWay = defaultdict(lambda: defaultdict(list))
    counting = 0
    for table, pk, successor, active in _superseded(merge):
        found[table][successor].append(pk)
        counting += active
    return found, counting


def _superseded(merge: Merge) -> Iterator[tuple[Table, int, int | None, bool]]:
    about = defaultdict(list)
    for stays, model in enumerate((merge.model, merge.into)):
        for subject, (pk, added_by, superseded_by) in _labels(merge, model):
            about[subject].append(((added_by or 0, stays), pk, superseded_by))
    for (table, *_), labels in (each for each in about.items() if each[1][1:]):
        for order, pk, superseded_by in labels:
            later = [other[0] for other, _, _ in labels if other[1] != order[1] and other > order]
            if later and (superseded_by is None or min(later) < superseded_by):
                yield table, pk, min(later) or None, superseded_by is None


def _labels(merge: Merge, model: Model) -> Iterator[tuple[tuple[Any, ...], tuple[Any, ...]]]:
    """Yield what each of the model's labels will be of, with its id and its imports."""
    kept, history = merge.replacements, ("pk", "added_by", "superseded_by")
    twins = {*kept, *kept.values()}
    scores = Score.objects.filter(_STANDING, output__model=model)
    for output, *row in scores.values_list("output", *_WHO, "element", *history).iterator():
        if output in twins:
            yield (Score, kept.get(output, output), *row[:-3]), tuple(row[-3:])
    for own, other in ("ab", "ba"):
        votes = merge.votes.filter(_STANDING, prompt__isnull=False, **{f"model_{own}": model})
        votes = votes.exclude(**{f"model_{other}__in": [merge.model, merge.into]})
        rival = (f"model_{other}", f"output_{other}")
        for output, *row in votes.values_list(f"output_{own}", *_WHO, "prompt", *rival, *history):
            if output is None or output in twins:
                yield (Preference, kept.get(output, output), *row[:-3]), tuple(row[-3:])
