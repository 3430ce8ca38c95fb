from celery import shared_task
from django.apps import apps

from imagejury.core import jobs


@shared_task
def advance(label: str, pk: int) -> None:
    """Give a job one turn."""
    if job := apps.get_model(label).objects.filter(pk=pk).first():
        jobs.work(job, seconds=jobs.TURN_SECONDS)
