"""Setting which scores on a board are better, and between which values they lie."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from benchmarks import dimensions, permissions
from benchmarks.models import Benchmark
from imagejury.core.errors import UserError


class ScaleForm(forms.Form):
    better = forms.ChoiceField(choices=[("higher", "Higher"), ("lower", "Lower")])
    low = forms.FloatField(required=False, label="Lowest score")
    high = forms.FloatField(required=False, label="Highest score")

    def __init__(self, scale: dimensions.Scale, place: int, data: Any) -> None:
        self.scale = scale
        ends = dict(zip(("low", "high"), scale.range or (), strict=False))
        initial = {"better": scale.better, **ends}
        super().__init__(data, initial=initial, auto_id=f"%s-{place}")

    def apply(self) -> bool:
        if self.is_valid():
            given = self.cleaned_data
            ends = [end for end in (given["low"], given["high"]) if end is not None]
            try:
                dimensions.set_scale(self.scale, given["better"], ends)
            except UserError as error:
                self.add_error(None, str(error))
        return self.is_valid()


@permissions.manages_benchmark
def edit(request: HttpRequest, benchmark: Benchmark) -> HttpResponse:
    each = [
        ScaleForm(scale, place, request.POST if request.POST.get("board") == scale.board else None)
        for place, scale in enumerate(dimensions.scales(benchmark))
    ]
    for form in each:
        if form.apply():
            messages.success(request, f"The scale of {form.scale.board} is saved.")
            return redirect("benchmarks:scales", benchmark.slug)
    return render(request, "benchmarks/scales.html", {"benchmark": benchmark, "forms": each})
