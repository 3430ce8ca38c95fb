"""A benchmark's models, boards and prompts, and the pages that rename, merge and delete them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from django.contrib import messages
from django.db.models import Count
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_safe

from benchmarks import dimensions, former_names, permissions
from benchmarks.corrections.consequences import Consequences
from benchmarks.files import cells
from benchmarks.former_names import as_asked
from benchmarks.models import Benchmark, Source
from benchmarks.views.guards import telling
from imagejury.core.errors import UserError
from imagejury.workflows.corrections import deleting, merging, renaming
from imagejury.workflows.views.confirmations import Confirmation


@dataclass(frozen=True)
class Target:
    """The thing that an address names."""

    kind: str
    name: str
    rename: Callable[[str], None]
    delete: Callable[..., Consequences]


@require_safe
@permissions.manages_benchmark
def overview(request: HttpRequest, benchmark: Benchmark) -> HttpResponse:
    models = benchmark.ranked_models.annotate(count=Count("outputs"))
    models = models.order_by("series", "step", "name")
    sources = benchmark.sources.order_by("name").prefetch_related("former_names")
    context = {
        "benchmark": benchmark,
        "models": models.prefetch_related("former_names"),
        "sources": [(source, _parts(source)) for source in sources],
        "has_scales": bool(dimensions.scales(benchmark)),
        "has_prompts": benchmark.prompts.exists(),
    }
    return render(request, "benchmarks/contents.html", context)


@permissions.manages_benchmark
def rename(request: HttpRequest, benchmark: Benchmark, kind: str) -> HttpResponse:
    with telling(request):
        target = _target(request, benchmark, kind)
        new, error = cells.text(request.POST.get("new", target.name)), None
        try:
            if request.method == "POST":
                target.rename(new)
                messages.success(
                    request, f"{target.name} is now {new}. The old name keeps working."
                )
                return redirect(_contents(benchmark))
        except UserError as refusal:
            error = refusal
            benchmark.refresh_from_db()
        context = {"benchmark": benchmark, "target": target, "new": new, "error": error}
        return render(request, "benchmarks/rename.html", context)
    return redirect(_contents(benchmark))


@permissions.manages_benchmark
def delete(request: HttpRequest, benchmark: Benchmark, kind: str) -> HttpResponse:
    with telling(request):
        target = _target(request, benchmark, kind)
        asked = as_asked(request, "slug") if kind == "benchmark" else request.GET.get("name")
        former_names.refuse_former(cells.text(asked), target.name)
        page = Confirmation(request, benchmark, target.delete(dry_run=True), target.name)
        if not page.accepted:
            title = f"Delete the {target.kind} {target.name}"
            return page.render(title, f"Delete the {target.kind}", _contents(benchmark))
        target.delete()
        messages.success(request, f"The {target.kind} {target.name} is deleted.")
        if kind == "benchmark":
            return redirect("manage")
    return redirect(_contents(benchmark))


@permissions.manages_benchmark
def merge(request: HttpRequest, benchmark: Benchmark) -> HttpResponse:
    with telling(request):
        model = former_names.model_to_remove(benchmark, request.GET.get("name", ""))
        into = former_names.model_named(benchmark, request.GET.get("into", ""))
        found = merging.merge_models(model, into, dry_run=True)
        page = Confirmation(request, benchmark, found, model.name)
        if not page.accepted:
            title = f"Merge {model.name} into {into.name}"
            return page.render(title, "Merge the models", _contents(benchmark))
        merging.merge_models(model, into, confirmed=bool(found.warnings))
        messages.success(request, f"{model.name} is merged into {into.name}.")
    return redirect(_contents(benchmark))


def _target(request: HttpRequest, benchmark: Benchmark, kind: str) -> Target:
    name = cells.text(request.GET.get("name"))
    match kind:
        case "benchmark":
            rename = partial(renaming.rename_benchmark, benchmark)
            return Target(
                kind, benchmark.slug, rename, partial(deleting.delete_benchmark, benchmark)
            )
        case "model":
            model = former_names.model_to_change(benchmark, name)
            rename = partial(renaming.rename_model, model)
            return Target(kind, model.name, rename, partial(deleting.delete_model, model))
        case "prompt":
            prompt = former_names.prompt_named(benchmark, name)
            delete = partial(deleting.delete_prompts, benchmark, [prompt])
            return Target(kind, prompt.key, partial(renaming.rename_prompt, prompt), delete)
        case "board":
            source, dimension = board = former_names.board_named(benchmark, name)
            kind = "study" if hasattr(source, "study") else kind
            name = source.name if dimension is None else f"{source.name}.{dimension}"
            rename = partial(renaming.rename_board, *board)
            return Target(kind, name, rename, partial(deleting.delete_board, *board))
    raise Http404


def _parts(source: Source) -> list[str]:
    """The dimensions of imported labels, where there are several to delete one of."""
    if source.kind != Source.Kind.IMPORTED:
        return []
    tables = (source.scores, source.preferences)
    found = {
        name for rows in tables for name in rows.values_list("dimension", flat=True).distinct()
    }
    return sorted(found) if len(found) > 1 else []


def _contents(benchmark: Benchmark) -> str:
    return reverse("workflows:contents", args=[benchmark.slug])
