"""What waits for a decision, for those who can make it."""

from collections.abc import Iterator
from dataclasses import dataclass

from django.contrib.auth.models import User
from django.db.models import Count, QuerySet
from django.template.defaultfilters import pluralize
from django.urls import reverse

from annotation.models import Assignment, Task
from annotation.review import image_reports
from benchmarks import permissions
from benchmarks.models import Benchmark, Import, Submission
from evaluation.curation import review
from evaluation.runs import score_sets
from imagejury.accounts import account_requests


@dataclass(frozen=True)
class Waiting:
    what: str
    where: str
    url: str


def for_person(user: User) -> list[Waiting]:
    found = []
    if user.is_superuser and (n := account_requests.waiting().count()):
        what = f"{n:,} request{pluralize(n)} for an account"
        found.append(Waiting(what, "People", reverse("people") + "#requests"))
    if user.is_staff or user.is_superuser:
        found += _imports(user)
    return found + in_benchmarks(permissions.managed_benchmarks(user))


def in_benchmarks(benchmarks: QuerySet[Benchmark]) -> list[Waiting]:
    kinds = (_submissions, _samples, _disputes, _reports, _runs)
    return [each for kind in kinds for each in kind(benchmarks)]


def _imports(user: User) -> Iterator[Waiting]:
    """A person's own, which were checked and never confirmed."""
    own = Import.objects.filter(user=user, submission__isnull=True, summary__isnull=True)
    for job in own.filter(state=Import.State.DONE).order_by("pk"):
        if job.status == "ready":
            url = reverse("workflows:import-job", args=[job.pk])
            yield Waiting(f"The import of {job.title}", job.slug, url)


def _submissions(benchmarks: QuerySet[Benchmark]) -> Iterator[Waiting]:
    undecided = Submission.objects.filter(benchmark__in=benchmarks, job__summary__isnull=True)
    checked = undecided.filter(job__state=Import.State.DONE)
    for each in checked.select_related("job__user", "benchmark").order_by("pk"):
        if each.status == "waiting":
            url = reverse("workflows:submission", args=[each.benchmark.slug, each.pk])
            what = f"The model {each.model}, submitted by {each.job.user.username}"
            yield Waiting(what, each.benchmark.name, url)


def _samples(benchmarks: QuerySet[Benchmark]) -> Iterator[Waiting]:
    for benchmark in benchmarks.filter(collections__isnull=False).distinct().order_by("name"):
        if n := review.queue(benchmark).count():
            url = reverse("curation:review", args=[benchmark.slug])
            yield Waiting(f"{n:,} prompt{pluralize(n)} from posts or visitors", benchmark.name, url)


def _disputes(benchmarks: QuerySet[Benchmark]) -> Iterator[Waiting]:
    tasks = Task.objects.filter(
        study__benchmark__in=benchmarks, gap__gt=0, dispute=Task.Dispute.WAITING, withdrawn=False
    )
    for name, n in tasks.values_list("study__name").annotate(Count("pk")).order_by("study__name"):
        url = reverse("annotation:as", args=[name, "adjudicator"])
        yield Waiting(f"{n:,} disputed task{pluralize(n)}", name, url)


def _reports(benchmarks: QuerySet[Benchmark]) -> Iterator[Waiting]:
    reports = Assignment.objects.filter(
        study__benchmark__in=benchmarks, reason__in=image_reports.REPORTS, reviewed=False
    )
    for name, n in reports.values_list("study__name").annotate(Count("pk")).order_by("study__name"):
        url = reverse("annotation:reports", args=[name])
        yield Waiting(f"{n:,} reported image{pluralize(n)}", name, url)


def _runs(benchmarks: QuerySet[Benchmark]) -> Iterator[Waiting]:
    for run in score_sets.held_back(benchmarks):
        url = reverse("evaluation:run", args=[run.benchmark.slug, run.pk])
        yield Waiting(f"A run of {run.name} that is not on its board", run.benchmark.name, url)
