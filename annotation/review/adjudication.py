"""Gives a task whose raters disagree more raters, and then an adjudicator."""

from collections import defaultdict
from collections.abc import Iterable

from django.db.models import F

from annotation.models import Judgment, Rater, Study, Task, counted_judgments
from annotation.protocols.labels import by_item
from annotation.quality import disputes
from benchmarks import observations
from benchmarks.models import Preference, Score


def check_for_dispute(study: Study, task_id: int, dispute: str) -> None:
    """Open or extend a dispute if a full task's raters disagree. Its row must be locked."""
    if study.raters_per_task == 1 and not dispute:
        return
    items = _values(task_id)
    gap = disputes.gap(items)
    if not gap and not dispute:
        return
    extra = 0
    if study.dispute_gap is None or gap < study.dispute_gap:
        dispute = dispute and Task.Dispute.EXTENDED
    elif not dispute and study.extra_raters:
        dispute, extra = Task.Dispute.EXTENDED, study.extra_raters
    elif study.extra_raters and disputes.gap_without_outlier(items) < study.dispute_gap:
        dispute = Task.Dispute.EXTENDED
    else:
        dispute = Task.Dispute.WAITING
    Task.objects.filter(pk=task_id).update(gap=gap, dispute=dispute, quota=F("quota") + extra)


def recheck_disputes(study: Study, task_ids: Iterable[int]) -> None:
    """Check the disputes of tasks that lost or regained a judgment."""
    tasks = Task.objects.filter(pk__in=task_ids).exclude(dispute=Task.Dispute.SETTLED)
    for task in tasks.order_by("pk"):
        if task.dispute == Task.Dispute.WAITING:
            task.dispute = Task.Dispute.EXTENDED if study.extra_raters else Task.Dispute.NONE
        Task.objects.filter(pk=task.pk).update(gap=0, dispute=task.dispute)
        if task.judged >= task.quota:
            check_for_dispute(study, task.pk, task.dispute)


def settle(study: Study, task_id: int) -> bool:
    """Set the raters' labels aside for an adjudicator's. Returns False if another was first."""
    unsettled = Task.objects.filter(pk=task_id).exclude(dispute=Task.Dispute.SETTLED)
    if not unsettled.update(dispute=Task.Dispute.SETTLED):
        return False
    observations.set_active(study.source_id, _invited_judgments(task_id), False)
    return True


def unsettle(study: Study, verdict: Judgment) -> None:
    """Undo `settle`, if this adjudicator's answer is the one that stands."""
    mine = {"source": study.source_id, "origin": verdict.pk, "active": True}
    if Score.objects.filter(**mine).exists() or Preference.objects.filter(**mine).exists():
        Task.objects.filter(pk=verdict.task_id).update(dispute=Task.Dispute.WAITING)
        observations.set_active(study.source_id, _invited_judgments(verdict.task_id), True)


def _invited_judgments(task_id: int) -> list[int]:
    judgments = Judgment.objects.filter(task=task_id, superseded=False)
    return list(judgments.filter(rater__role=Rater.Role.INVITED).values_list("pk", flat=True))


def _values(task_id: int) -> list[list[float]]:
    items = defaultdict(list)
    for labels in counted_judgments(Judgment.objects.filter(task=task_id)).values_list(
        "labels", flat=True
    ):
        for item, value in by_item(labels).items():
            items[item].append(value)
    return list(items.values())
