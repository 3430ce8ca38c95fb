"""The pages from which an admin runs metrics."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from benchmarks import access, jobs
from benchmarks.errors import UserError
from benchmarks.models import Benchmark
from evaluation import metrics, runs
from evaluation.metrics.base import Metric


class RunForm(forms.Form):
    def __init__(self, metric: type[Metric], *args: Any, admin: bool) -> None:
        super().__init__(*args)
        for option in metric.takes:
            self.fields[option.name] = forms.CharField(
                required=False,
                initial=option.default,
                help_text=option.about,
                disabled=option.admin_only and not admin,
            )
        self.fields["board"] = forms.CharField(
            required=False,
            initial=metric.name,
            help_text="Give another name to keep two versions of the metric side by side.",
        )


@access.manages_benchmark
def new(request: HttpRequest, benchmark: Benchmark, metric: str) -> HttpResponse:
    if metric not in metrics.known():
        raise Http404
    chosen = metrics.named(metric)
    posted = request.POST if request.method == "POST" else None
    form = RunForm(chosen, posted, admin=getattr(request.user, "is_superuser", False))
    if form.is_valid():
        options = dict(form.cleaned_data)
        name = options.pop("board")
        try:
            runs.start(benchmark, metric, options, name=name)
        except UserError as error:
            form.add_error(None, str(error))
        else:
            return redirect("manage-benchmark", benchmark.slug)
    context = {"benchmark": benchmark, "metric": chosen, "form": form}
    return render(request, "evaluation/new.html", context)


@require_POST
@access.manages_benchmark
def act(request: HttpRequest, benchmark: Benchmark, pk: int) -> HttpResponse:
    run = get_object_or_404(benchmark.runs, pk=pk)
    try:
        if "cancel" in request.POST:
            jobs.cancel(run)
        else:
            runs.resume(run, retry_failures="retry" in request.POST)
    except UserError as error:
        messages.error(request, str(error))
    return redirect("manage-benchmark", benchmark.slug)
