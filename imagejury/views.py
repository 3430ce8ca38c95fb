"""Pages that span every app."""

from typing import Any

from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.contrib.auth.models import User
from django.db.models import Prefetch
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST, require_safe

from annotation.models import Study
from annotation.studies import lifecycle
from annotation.team import people
from benchmarks import permissions
from benchmarks.models import Benchmark
from benchmarks.views.guards import person
from evaluation import metric_registry
from evaluation.models import Run
from evaluation.runs import metric_runs
from evaluation.standards import registry as standards
from imagejury import approvals, next_steps
from imagejury.accounts import roles
from imagejury.core.errors import UserError
from imagejury.core.libraries import model_libraries
from imagejury.demo.seeding import demo_study


@require_safe
@login_required
def overview(request: HttpRequest) -> HttpResponse:
    if people.role_of(person(request)):
        return redirect("annotation:home")
    if roles.of(person(request)) == roles.Role.VOTER:
        return redirect("/")
    benchmarks = permissions.managed_benchmarks(request.user).order_by("name")
    newest_first = Study.objects.order_by("-pk")
    context = {
        "benchmarks": benchmarks.prefetch_related(Prefetch("studies", newest_first)),
        "running": Run.objects.filter(benchmark__in=benchmarks, state__in=Run.UNFINISHED),
        "awaiting": approvals.for_person(person(request)),
        "libraries_pending": model_libraries.pending(),
        "libraries_failure": model_libraries.failure(),
        "empty_install": not Benchmark.objects.exists(),
    }
    return render(request, "manage/overview.html", context)


@permissions.manages_benchmark
def benchmark_overview(request: HttpRequest, benchmark: Benchmark) -> HttpResponse:
    standard = standards.of_benchmark(benchmark)
    scorers = {each.name for each in standard.scorers} if standard else ()
    general = (each for each in metric_registry.general() if each.name in scorers)
    context = {
        "benchmark": benchmark,
        "standard": standard,
        "official_metrics": [*_official_judges(benchmark), *general],
        "awaiting": approvals.in_benchmarks(Benchmark.objects.filter(pk=benchmark.pk)),
        "steps": next_steps.of_benchmark(benchmark),
        "prompts": benchmark.prompts.count(),
        "models": benchmark.ranked_models.count(),
        "studies": _studies(request, benchmark),
        "runs": _runs(benchmark),
    }
    return render(request, "manage/benchmark.html", context)


@permissions.manages_benchmark
def studies(request: HttpRequest, benchmark: Benchmark) -> HttpResponse:
    context = {"benchmark": benchmark, "studies": _studies(request, benchmark)}
    arenas = benchmark.studies.filter(arena=True).exclude(state=Study.State.CLOSED)
    return render(request, "manage/studies.html", context | {"has_arena": arenas.exists()})


@permissions.manages_benchmark
def metrics(request: HttpRequest, benchmark: Benchmark) -> HttpResponse:
    every = (*_official_judges(benchmark), *metric_registry.general())
    found = [(each, metric_runs.why_unusable(benchmark, each)) for each in every]
    context = {
        "benchmark": benchmark,
        "runs": _runs(benchmark),
        "metrics": [each for each, why_not in found if not why_not],
        "unusable": [(each, why_not) for each, why_not in found if why_not],
    }
    return render(request, "manage/metrics.html", context)


def _official_judges(benchmark: Benchmark) -> list[Any]:
    standard = standards.of_benchmark(benchmark)
    return [each.judge for each in standard.scorers if each.judge] if standard else []


def _studies(request: HttpRequest, benchmark: Benchmark) -> list[tuple[Study, Any, str]]:
    """Each with its status, and the link that brings people to it."""
    return [
        (study, lifecycle.status(study), request.build_absolute_uri(path(study)))
        for study in benchmark.studies.order_by("-pk")
        for path in [lifecycle.arena_path if study.is_arena_alone else lifecycle.invite_path]
    ]


def _runs(benchmark: Benchmark) -> list[tuple[Run, Any]]:
    return [(run, metric_runs.counts(run)) for run in metric_runs.latest(benchmark)]


@require_POST
def demo(request: HttpRequest) -> HttpResponse:
    """Open to whoever finds an install that has neither people nor benchmarks yet."""
    untouched = not User.objects.exists() and not Benchmark.objects.filter(simulated=False).exists()
    if not (untouched or getattr(request.user, "is_superuser", False)):
        return redirect("sign-in")
    try:
        return redirect(lifecycle.invite_path(demo_study()))
    except UserError as error:
        messages.error(request, str(error))
        return redirect("/")
