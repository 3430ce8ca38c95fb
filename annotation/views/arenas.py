"""An arena's pages: a voter's own record, and for its keeper, opening and running it."""

from datetime import timedelta

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Count
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from annotation.arena import record, voters
from annotation.models import Rater, Study
from annotation.review import image_reports
from annotation.studies import lifecycle
from annotation.tasks import planning, prompt_plans
from annotation.views.guards import manages_study
from benchmarks import code_names, permissions
from benchmarks.models import Benchmark
from benchmarks.views.guards import telling
from imagejury.core.json_values import JSON

VOTES_A_PAGE = 12


def navigation(request: HttpRequest, study: Study) -> JSON:
    """What `arena_links.html` needs."""
    board = reverse("leaderboard:board", args=[study.benchmark.slug, study.name])
    voted = study.raters.filter(answered__gt=0, excluded="")
    if all(voted.filter(role=each).exists() for each in Rater.CROWD):
        board += "?pool=arena"  # The one that their votes feed.
    return {"study": study, "board": board, "signed_in": bool(voters.account_of(request))}


@require_safe
@never_cache
def own_votes(request: HttpRequest, name: str) -> HttpResponse:
    study = voters.open_to_all(name)
    context = navigation(request, study)
    if rater := voters.of_request(request, study):
        page = Paginator(record.votes(rater), VOTES_A_PAGE).get_page(request.GET.get("page"))
        context |= {"page": page, "cards": record.as_cards(rater, list(page))}
        context |= {"order": record.own_order(rater)}
    return render(request, "annotation/own_votes.html", context)


@require_POST
@permissions.manages_benchmark
def new(request: HttpRequest, benchmark: Benchmark) -> HttpResponse:
    running = benchmark.studies.filter(arena=True).exclude(state=Study.State.CLOSED)
    with telling(request):
        study = running.first() or lifecycle.create(benchmark, arena=True)
        return redirect("annotation:arena-overview", study.name)
    return redirect("manage-studies", benchmark.slug)


@require_http_methods(["GET", "HEAD", "POST"])
@manages_study
def overview(request: HttpRequest, study: Study) -> HttpResponse:
    from annotation.studies import dashboard  # Loads SciPy.

    if not study.arena:
        raise Http404
    benchmark = study.benchmark
    if request.method == "POST":
        model = get_object_or_404(benchmark.ranked_models, name=request.POST.get("model", ""))
        with telling(request):
            code_names.give(model, request.POST.get("code_name", ""))
            planning.update_running(benchmark)
            messages.success(request, f"The code name of {model.name} is saved.")
        return redirect("annotation:arena-overview", study.name)
    votes = study.judgments.filter(rater__role=Rater.Role.ARENA)
    fighting = set(prompt_plans.arena_models(study))
    models = benchmark.ranked_models.select_related("code").order_by("name")
    context = {
        "study": study,
        "address": request.build_absolute_uri(lifecycle.arena_path(study)),
        "warnings": lifecycle.warnings(study) + dashboard.suspicions(study),
        "reports": image_reports.reported(study).filter(reviewed=False).count(),
        "status": lifecycle.status(study),
        "today": votes.filter(created__gt=timezone.now() - timedelta(days=1)).count(),
        "voters": study.raters.filter(role=Rater.Role.ARENA, answered__gt=0).aggregate(
            all=Count("pk"), signed_in=Count("account")
        ),
        "fighting": len(fighting),
        "newcomers": [each.name for each in models if each.pk in study.newcomers],
        "private": [(each, each.pk in fighting) for each in models if not each.public],
        "tried": code_names.in_words(benchmark),
        "showcase": benchmark.prompts.filter(pk__in=study.scope.showcase_ids or ()).order_by("pk"),
    }
    return render(request, "annotation/arena.html", context)
