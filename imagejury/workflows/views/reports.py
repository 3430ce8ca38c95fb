"""The page on which a report is chosen and previewed. A worker writes it, as it does an export."""

from contextlib import suppress
from dataclasses import asdict
from typing import Any

from django import forms
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from benchmarks import model_cards, permissions
from benchmarks.models import Benchmark, Category
from benchmarks.views.guards import person
from imagejury.core.errors import UserError
from imagejury.core.inputs import InputForm
from imagejury.core.json_values import JSON
from imagejury.workflows.exporting import exports, reports
from leaderboard.boards import catalogue, labels
from leaderboard.reports.choices import ReportChoices
from leaderboard.reports.selecting import Selected

FIRST = ("board", "by_category", "ours", "model")


class ReportForm(InputForm[ReportChoices]):
    takes = ReportChoices

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        del self.fields["benchmarks"]  # The columns name them.
        self.fields["board"].help_text = self.fields["model"].help_text = ""

    def first(self) -> list[forms.BoundField]:
        return [self[name] for name in FIRST]

    def more(self) -> list[forms.BoundField]:
        return [each for each in self if each.name not in FIRST]

    def has_more(self) -> bool:
        """Whether anything under More is chosen, or wrong."""
        return any(
            e.errors or str(e.value() or "") != str(e.field.initial or "") for e in self.more()
        )


@permissions.manages_benchmark
def page(request: HttpRequest, benchmark: Benchmark) -> HttpResponse:
    user, allowed = person(request), permissions.managed_benchmarks(request.user)
    kept = benchmark.report_choices.filter(user=user).values_list("choices", flat=True).first()
    with suppress(UserError):  # The preview says what has gone.
        kept = kept and asdict(
            Selected(benchmark, ReportChoices(**kept), allowed).under_todays_names()
        )
    initial = {"study": request.GET["study"]} if "study" in request.GET else kept or {}
    form = ReportForm(request.POST or None, initial=initial)
    form.offer("study", (each.name for each in benchmark.studies.order_by("-pk")), "All")
    others = list(allowed.exclude(pk=benchmark.pk).order_by("name"))
    models = _models([benchmark, *others])
    own = models.get(benchmark.name, {})
    form.offer("ours", own, "The study's own, or else the best", own.__getitem__)
    if "estimate" in request.POST:
        return render(
            request, "leaderboard/report_preview.html", _preview(form, benchmark, allowed)
        )
    if form.is_valid():
        with form.refusing():
            reports.start(benchmark, form.value, allowed)
            chosen = {"choices": asdict(form.value)}
            benchmark.report_choices.update_or_create(user=user, defaults=chosen)
            return redirect("workflows:report", benchmark.slug)
    categories = Category.objects.filter(benchmark__in=allowed).exclude(name="").order_by("name")
    context = {
        "benchmark": benchmark,
        "form": form,
        "exports": exports.readable(benchmark, allowed).filter(format="report"),
        "offered": {
            "board": {
                "empty": "The usual ones. Or choose…",
                "groups": _boards([benchmark, *others]),
            },
            "model": {"empty": "All. Or choose…", "groups": models},
            "category": _names("Choose…", categories.values_list("name", flat=True)),
        },
    }
    return render(request, "leaderboard/report.html", context)


def _names(empty: str, names: Any) -> JSON:
    return {"empty": empty, "groups": {"": {name: name for name in names}}}


def _models(benchmarks: list[Benchmark]) -> dict[str, dict[str, str]]:
    """By benchmark, the titles of the models that no earlier one has. Of the first, every step."""
    found, had = {}, set[str]()
    for benchmark in benchmarks:
        own = benchmark.ranked_models.filter(**{"series": ""} if had else {}).order_by("name")
        if new := [name for name in own.values_list("name", flat=True) if name not in had]:
            found[benchmark.name] = model_cards.titles(benchmark, new)
        had.update(new)
    return found


def _boards(benchmarks: list[Benchmark]) -> dict[str, dict[str, str]]:
    found = {}
    for benchmark in benchmarks:
        every = labels.in_order(benchmark, catalogue.listed(benchmark))
        titles = {"overall": "Overall"} if any(each.stored.weight for each in every) else {}
        titles |= {each.entry.name: each.title for each in every}
        name = benchmark.slug if benchmark.name in found else benchmark.name
        found[name] = {f"{benchmark.slug}/{board}": title for board, title in titles.items()}
    return {name: boards for name, boards in found.items() if boards}


def _preview(form: ReportForm, benchmark: Benchmark, allowed: QuerySet[Benchmark]) -> JSON:
    from leaderboard.reports import latex_table, results, subject  # They load SciPy.

    if form.is_valid():
        with form.refusing():
            table = results.Results(subject.Subject(benchmark, form.value, allowed))
            return {"table": table, "parts": len(latex_table.split(table))}
    faults = [f"{each.label}: {each.errors[0]}" for each in form if each.errors]
    return {"faults": [*faults, *form.non_field_errors()]}
