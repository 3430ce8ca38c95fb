from celery import shared_task

from annotation.models import Study
from annotation.review import consensus_boards


@shared_task
def recompute_consensus(pk: int) -> None:
    for study in Study.objects.filter(pk=pk).exclude(consensus_due=None):
        consensus_boards.recompute(study)
