"""The prompt browser, and its downloads."""

from collections.abc import Mapping
from typing import Any

from django.core.paginator import Paginator
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_safe

from benchmarks import permissions
from benchmarks.exporting import prompt_downloads
from benchmarks.models import Benchmark, Element, PromptInput

_A_PAGE = 50
_CHOICES = 500


@require_safe
def browse(request: HttpRequest, slug: str) -> HttpResponse:
    benchmark = get_object_or_404(permissions.visible_benchmarks(request.user), slug=slug)
    found = prompt_downloads.search(benchmark, request.GET).prefetch_related("elements")
    choices = {
        "split": ("splits", _distinct(benchmark.prompts.all(), "split")),
        "category": ("categories", _distinct(benchmark.categories.all(), "name")),
        "skill": (
            "skills",
            _distinct(Element.objects.filter(prompt__benchmark=benchmark), "skill"),
        ),
    }
    context = {
        "benchmark": benchmark,
        "manages": permissions.manages(request.user, benchmark),
        "listed": Paginator(found, _A_PAGE).get_page(request.GET.get("page")),
        "filters": [
            {"name": name, "plural": plural, "values": values, "chosen": request.GET.get(name)}
            for name, (plural, values) in choices.items()
            if values
        ],
        "filtered": any(request.GET.get(name) for name in ("q", *choices)),
        "has_inputs": PromptInput.objects.filter(prompt__benchmark=benchmark).exists(),
    }
    return render(request, "benchmarks/prompts.html", context)


@require_safe
def file(request: HttpRequest, slug: str, form: str) -> HttpResponseBase:
    benchmark = get_object_or_404(permissions.visible_benchmarks(request.user), slug=slug)
    return download(benchmark, request.GET, form)


def download(benchmark: Benchmark, query: Mapping[str, Any], form: str) -> HttpResponseBase:
    found, name = prompt_downloads.search(benchmark, query), f"{benchmark.slug}-prompts"
    headers = {"Content-Disposition": f'attachment; filename="{name}.{form}"'}
    if form == "csv":
        return HttpResponse(
            prompt_downloads.as_csv(found), "text/csv; charset=utf-8", headers=headers
        )
    return StreamingHttpResponse(
        prompt_downloads.as_zip(found, name), "application/zip", headers=headers
    )


def _distinct(rows: QuerySet[Any], field: str) -> list[str]:
    values = rows.exclude(**{field: ""}).order_by(field).values_list(field, flat=True)
    return list(values.distinct()[:_CHOICES])
