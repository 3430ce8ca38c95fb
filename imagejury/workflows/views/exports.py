"""Exporting in the browser. A worker makes the zip."""

from pathlib import PurePosixPath

from django import forms
from django.core.files.storage import default_storage
from django.db.models import QuerySet
from django.http import FileResponse, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from benchmarks import dimensions, permissions, pseudonyms, series
from benchmarks.models import Benchmark, Export
from benchmarks.visibility import Visible
from imagejury.core import inputs
from imagejury.core.inputs import InputForm
from imagejury.workflows.exporting import exports, official
from imagejury.workflows.exporting.choices import ExportChoices, PairChoices, formats


class ExportForm(InputForm[ExportChoices]):
    takes = ExportChoices

    def for_pairs(self) -> list[forms.BoundField]:
        return [each for each in self if each.name in inputs.fields_of(PairChoices)]

    def others(self) -> list[forms.BoundField]:
        return [each for each in self if each not in self.for_pairs() and each.name != "format"]


@permissions.manages_benchmark
def overview(request: HttpRequest, benchmark: Benchmark) -> HttpResponse:
    form = ExportForm(request.POST or None)
    form.offer("board", boards := dimensions.labelled_boards(benchmark), "People's first")
    form.offer("series", known := series.in_order(benchmark.ranked_models.all()), "None")
    offered = formats()
    if official.is_offered(benchmark):
        pictured = benchmark.ranked_models.filter(outputs__image__isnull=False).distinct()
        form.offer("model", pictured.order_by("name").values_list("name", flat=True), "None")
        form.fields["model"].help_text = "For the format official."
    else:
        del form.fields["model"], offered["official"]
    if not known:
        del form.fields["series"]
    if not (exports.omissions(Visible(benchmark)) or pseudonyms.by_observer(benchmark)):
        del form.fields["include_hidden"]
    if form.is_valid():
        with form.refusing():
            chosen = form.value
            exports.start(benchmark, chosen.format, chosen.include_hidden, **chosen.options)
            return redirect("workflows:export", benchmark.slug)
    context = {
        "benchmark": benchmark,
        "form": form,
        "formats": offered,
        "chosen": request.POST.get("format") or request.GET.get("format") or "plain",
        "boards": boards,
        "exports": exports.readable(benchmark, permissions.managed_benchmarks(request.user)),
    }
    return render(request, "benchmarks/export.html", context)


@permissions.manages_benchmark
def file(request: HttpRequest, benchmark: Benchmark, pk: int) -> FileResponse:
    return download(exports.readable(benchmark, permissions.managed_benchmarks(request.user)), pk)


def download(readable: QuerySet[Export], pk: int) -> FileResponse:
    export = get_object_or_404(readable, pk=pk, state=Export.State.DONE)
    name = PurePosixPath(export.file).name
    return FileResponse(default_storage.open(export.file), as_attachment=True, filename=name)
