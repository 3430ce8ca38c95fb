"""The page on which a report is chosen and previewed. A worker writes it, as it does an export."""

from dataclasses import asdict, replace
from typing import Any

from django import forms
from django.contrib.auth.models import User
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from benchmarks import model_cards, permissions
from benchmarks.models import Benchmark, Category
from benchmarks.views.guards import person
from imagejury.core.errors import UserError
from imagejury.core.inputs import InputForm, in_terms, page_terms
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
    initial, gone = _last_choices(benchmark, user, allowed)
    if "study" in request.GET:
        initial, gone = {"study": request.GET["study"]}, []
    form = ReportForm(request.POST or None, initial=initial)
    form.offer("study", (each.name for each in benchmark.studies.order_by("-pk")), "All")
    others = list(allowed.exclude(pk=benchmark.pk).order_by("name"))
    models = _models([benchmark, *others])
    titles = {name: title for own in models.values() for name, title in own.items()}
    names = dict.fromkeys([*titles, *filter(None, [initial.get("ours")])])
    form.offer("ours", names, "The study's own, or else the best", lambda n: titles.get(n, n))
    if "estimate" in request.POST:
        return render(
            request, "leaderboard/report_preview.html", _preview(form, benchmark, allowed)
        )
    if form.is_valid():
        with form.refusing():
            reports.start(benchmark, form.value, allowed, user)
            chosen = {"choices": asdict(form.value)}
            benchmark.report_choices.update_or_create(user=user, defaults=chosen)
            return redirect("workflows:report", benchmark.slug)
    context = {
        "benchmark": benchmark,
        "form": form,
        "gone": [] if form.is_bound else [in_terms(each, page_terms(form.fields)) for each in gone],
        "exports": exports.readable(benchmark, allowed).filter(format="report"),
        "offered": {
            "board": {
                "empty": "The usual ones. Or choose…",
                "groups": _boards([benchmark, *others]),
            },
            "model": {"empty": "All. Or choose…", "groups": models},
            "category": {"empty": "Choose…", "groups": _categories([benchmark, *others])},
        },
    }
    return render(request, "leaderboard/report.html", context)


def _last_choices(
    benchmark: Benchmark, user: User, allowed: QuerySet[Benchmark]
) -> tuple[JSON, list[str]]:
    """Under today's names, and why any is left out. A model that has turned private stays."""
    if not (last := benchmark.report_choices.filter(user=user).first()):
        return {}, []
    chosen = ReportChoices(**last.choices)
    found = Selected(benchmark, replace(chosen, private=True), allowed, lenient=True)
    gone = [fault.partition(" Known: ")[0] for fault in found.faults]
    return asdict(replace(found.under_todays_names(), private=chosen.private)), gone


def _categories(benchmarks: list[Benchmark]) -> dict[str, dict[str, str]]:
    found: dict[str, dict[str, str]] = {each.name: {} for each in benchmarks}
    named = Category.objects.filter(benchmark__in=benchmarks).exclude(name="").order_by("name")
    for benchmark, name in named.values_list("benchmark__name", "name"):
        found[benchmark][name] = name
    return {benchmark: own for benchmark, own in found.items() if own}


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
    """The table of those choices that hold, under what is wrong with the others."""
    from leaderboard.reports import image_grid, latex_table, results, subject  # They load SciPy.

    if not form.is_valid():
        return {"faults": [f"{each.label}: {each.errors[0]}" for each in form if each.errors]}
    found = Selected(benchmark, form.value, allowed, lenient=True)
    shown, faults = {}, found.faults
    try:
        about = subject.Subject(
            benchmark, found.under_todays_names() if faults else form.value, allowed
        )
        notes = [*about.left_out, *image_grid.unpictured(about)]
        if found.boards and all(each.visible.benchmark != benchmark for each in found.boards):
            notes.append(f"This is a report on {benchmark.name}, so its headline is added.")
        if (parts := len(latex_table.split(table := results.Results(about)))) > 1:
            notes.append(f"At this page width, LaTeX sets it as {parts} tables.")
        hidden = any(each.hidden_models for each in about.views)
        shown = {"table": table, "notes": notes, "hidden": hidden, "ours": about.titles[about.ours]}
    except UserError as error:
        faults = faults or [str(error)]
    return shown | {"faults": [in_terms(each, page_terms(form.fields)) for each in faults]}
