"""Finds the imported labels that a merge would count twice: one judge's, on one thing."""

from collections import Counter, defaultdict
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


def said_twice(merge: Merge) -> tuple[GivingWay, Counter[int]]:
    """The ids of the labels that give way, by table and by the import that supersedes them.

    It is as if both had been imported under one name, so undoing that import brings them back.
    The numbers are of those that count now, by source.
    """
    found: GivingWay = defaultdict(lambda: defaultdict(list))
    counting = Counter[int]()
    for table, source, pk, successor, active in _superseded(merge):
        found[table][successor].append(pk)
        counting[source] += active
    return found, counting


def _superseded(merge: Merge) -> Iterator[tuple[Table, int, int, int | None, bool]]:
    about = defaultdict(list)
    appended = set(merge.into.benchmark.history.filter(appended=True).values_list("pk", flat=True))
    for stays, model in enumerate((merge.model, merge.into)):
        for subject, (pk, added_by, superseded_by) in _labels(merge, model):
            about[subject].append((added_by or 0, stays, pk, superseded_by))
    for (table, _, source, *_), labels in (each for each in about.items() if each[1][1:]):
        for own, side, pk, superseded_by in labels:
            later = [
                record
                for record, stays, _, _ in labels
                if stays != side and (record, stays) > (own, side)
                if record == own or record not in appended
            ]
            if later and (superseded_by is None or min(later) < superseded_by):
                yield table, source, pk, min(later) or None, superseded_by is None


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
