"""The prompt browser, and its downloads."""

from collections.abc import Mapping
from typing import Any

from django.core.paginator import Paginator
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from benchmarks import visibility
from benchmarks.exporting import prompt_downloads
from benchmarks.models import Element, PromptInput
from benchmarks.visibility import Visible

_A_PAGE = 50
_CHOICES = 500


@require_safe
def browse(request: HttpRequest, slug: str) -> HttpResponse:
    visible = visibility.for_request(request, slug)
    listed = visible.listed_prompts
    found = prompt_downloads.search(visible, request.GET).prefetch_related("elements")
    categories = visible.benchmark.categories.filter(prompts__in=listed)
    choices = {
        "split": ("splits", _distinct(listed, "split")),
        "category": ("categories", _distinct(categories, "name")),
        "skill": ("skills", _distinct(Element.objects.filter(prompt__in=listed), "skill")),
    }
    context = {
        "benchmark": visible.benchmark,
        "manages": visible.member,
        "listed": Paginator(found, _A_PAGE).get_page(request.GET.get("page")),
        "filters": [
            {"name": name, "plural": plural, "values": values, "chosen": request.GET.get(name)}
            for name, (plural, values) in choices.items()
            if values
        ],
        "filtered": any(request.GET.get(name) for name in ("q", *choices)),
        "has_inputs": PromptInput.objects.filter(prompt__in=listed).exists(),
    }
    return render(request, "benchmarks/prompts.html", context)


@require_safe
def file(request: HttpRequest, slug: str, form: str) -> HttpResponseBase:
    return download(visibility.for_request(request, slug), request.GET, form)


def download(visible: Visible, query: Mapping[str, Any], form: str) -> HttpResponseBase:
    found, name = prompt_downloads.search(visible, query), f"{visible.benchmark.slug}-prompts"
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
