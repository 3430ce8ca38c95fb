"""Images that raters reported, and taking them out of a study."""

from django.db import transaction
from django.db.models import QuerySet

from annotation.models import Assignment, Study
from annotation.rating import seats
from benchmarks.models import Output


def reported(study: Study) -> QuerySet[Assignment]:
    reasons = [Assignment.Reason.BROKEN, Assignment.Reason.OFFENSIVE]
    return study.assignments.filter(reason__in=reasons).order_by("-created")


@transaction.atomic
def withdraw(study: Study, output: Output) -> int:
    """Stop handing out the tasks that show the output, and return how many they are."""
    near = study.tasks.filter(prompt=output.prompt_id, withdrawn=False)
    tasks = [pk for pk, outputs in near.values_list("pk", "outputs") if output.pk in outputs]
    for task in seats.in_lock_order(tasks):
        near.filter(pk=task).update(withdrawn=True)
    return len(tasks)
