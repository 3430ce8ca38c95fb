"""Exporting in the browser. A worker makes the zip."""

from pathlib import PurePosixPath

from django import forms
from django.core.files.storage import default_storage
from django.http import FileResponse, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from benchmarks import permissions
from benchmarks.exporting import exports
from benchmarks.formats import registry
from benchmarks.models import Benchmark, Export
from benchmarks.visibility import Visible


class ExportForm(forms.Form):
    format = forms.ChoiceField(choices=lambda: [(name, name) for name in registry.names()])
    with_hidden = forms.BooleanField(
        required=False,
        label="Include private models and hidden labels",
        help_text="Such an export is not for publishing.",
    )


@permissions.manages_benchmark
def overview(request: HttpRequest, benchmark: Benchmark) -> HttpResponse:
    form = ExportForm(request.POST or None)
    if form.is_valid():
        exports.start(benchmark, **form.cleaned_data)
        return redirect("benchmarks:export", benchmark.slug)
    context = {
        "benchmark": benchmark,
        "form": form,
        "formats": registry.descriptions(),
        "exports": benchmark.exports.order_by("-pk"),
        "hides": bool(exports.omissions(Visible(benchmark))),
    }
    return render(request, "benchmarks/export.html", context)


@permissions.manages_benchmark
def file(request: HttpRequest, benchmark: Benchmark, pk: int) -> FileResponse:
    export = get_object_or_404(benchmark.exports, pk=pk, state=Export.State.DONE)
    name = PurePosixPath(export.file).name
    return FileResponse(default_storage.open(export.file), as_attachment=True, filename=name)
