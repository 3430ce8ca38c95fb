"""Words what the apps below signal. No message names a rater, or the model behind an image.

Each receiver has a savepoint, so that a fault in it does not undo what it tells of.
Every command loads this file, so some of its imports are late.
"""

from typing import Any

from django.db import transaction
from django.urls import reverse

from annotation.models import Assignment, Study
from benchmarks.models import Import, Submission
from evaluation.models import Run
from imagejury.core.plurals import counted
from imagejury.webhooks.models import Event
from imagejury.webhooks.outbox import Message, listening, post


@transaction.atomic
def run_ended(job: Run, **_: Any) -> None:
    from evaluation.runs import metric_runs

    if job.state == Run.State.CANCELLED:
        return
    if not (webhooks := listening(job.benchmark_id, Event.RUN_FINISHED)):
        return
    counts = metric_runs.counts(job)
    tally = "{ok:,} scored, {failed:,} failed, {not_applicable:,} not applicable."
    outcome = f"has finished: {tally.format(**counts)}"
    if job.state == Run.State.FAILED:
        outcome = f"has failed. {job.error}"
    facts = {"run": job.pk, "metric": job.metric, "board": job.name, "state": job.state}
    message = Message(
        Event.RUN_FINISHED,
        f"run:{job.pk}:{job.finished}",  # One that is resumed ends again.
        f"the run of {job.name} {outcome}",
        reverse("evaluation:run", args=[job.benchmark.slug, job.pk]),
        job.benchmark,
        facts | {"error": job.error, "counts": counts},
    )
    post(message, webhooks)


@transaction.atomic
def import_ended(job: Import, **_: Any) -> None:
    submission = Submission.objects.filter(job=job).first()
    if submission is None or submission.status != "waiting":
        return
    who, benchmark = job.user.get_username(), submission.benchmark
    message = Message(
        Event.SUBMISSION_WAITING,
        f"submission:{submission.pk}",
        f"the model {submission.model}, submitted by {who}, waits for approval.",
        reverse("workflows:submission", args=[benchmark.slug, submission.pk]),
        benchmark,
        {"submission": submission.pk, "model": submission.model, "submitter": who},
    )
    post(message, listening(benchmark.pk, Event.SUBMISSION_WAITING))


@transaction.atomic
def study_finished(study: Study, why: str, settled: bool, **_: Any) -> None:
    """A study ends once for each number of judgments: closing a complete one is no news.

    One that settles has finished too, which a webhook is told only if it takes no `study.settled`.
    """
    from annotation.studies import lifecycle

    for event in [Event.STUDY_SETTLED] * settled + [Event.STUDY_FINISHED]:
        webhooks = listening(study.benchmark_id, event)
        if webhooks and study.state != Study.State.CLOSED:
            # It may have been complete since before the webhook was added.
            last = study.judgments.order_by("pk").values_list("created", flat=True).last()
            webhooks = [each for each in webhooks if last and each.created <= last]
        if not webhooks:
            continue
        judgments = lifecycle.status(study)["judgments"]
        verb = "settled" if event == Event.STUDY_SETTLED else "finished"
        message = Message(
            event,
            f"study:{study.pk}:{judgments}",
            f"the study {study.name} has {verb}, with {counted(judgments, 'judgment')}. {why}",
            reverse("annotation:study", args=[study.name]),
            study.benchmark,
            {"study": study.name, "state": study.state, "reason": why, "judgments": judgments},
        )
        post(message, webhooks)


@transaction.atomic
def image_reported(assignment: Assignment, **_: Any) -> None:
    study = assignment.study
    if not (webhooks := listening(study.benchmark_id, Event.IMAGE_REPORTED)):
        return
    prompt, reason = assignment.task.prompt.key, assignment.reason
    # Anyone in an arena can write a note, so it stays out of the text that a chat shows.
    message = Message(
        Event.IMAGE_REPORTED,
        f"report:{assignment.task_id}:{assignment.rater_id}",
        f"a rater of {study.name} reported an image for the prompt {prompt} as {reason}.",
        reverse("annotation:reports", args=[study.name]),
        study.benchmark,
        {"study": study.name, "prompt": prompt, "reason": reason, "note": assignment.note},
    )
    post(message, webhooks)
