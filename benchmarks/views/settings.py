"""A benchmark's settings: what it says of itself, what is hidden, and who runs it."""

from typing import Any

from django import forms
from django.contrib import messages
from django.contrib.auth.models import User
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from benchmarks import observations, permissions
from benchmarks.models import Benchmark
from benchmarks.views.guards import person


class SettingsForm(forms.ModelForm):
    hidden_splits = forms.MultipleChoiceField(
        required=False,
        widget=forms.CheckboxSelectMultiple,
        help_text="Their human labels stay out of every public page, route and export. "
        "Their prompts, outputs and metrics' scores are still shown.",
    )
    private_models = forms.MultipleChoiceField(
        required=False,
        widget=forms.CheckboxSelectMultiple,
        help_text="They are judged like the others, and are on no public page.",
    )
    members = forms.ModelMultipleChoiceField(
        User.objects.filter(is_staff=True, is_superuser=False).order_by("username"),
        required=False,
        label="Staff",
        widget=forms.CheckboxSelectMultiple,
        help_text="They run this benchmark, and see what is hidden. Admins always do.",
    )

    class Meta:
        model = Benchmark
        fields = ["name", "description", "licence", "credit", "public", "hidden_splits", "members"]
        labels = {"public": "Anyone can see this benchmark"}
        help_texts = {
            "licence": "Such as CC-BY-4.0. It goes into every export.",
            "credit": "Who made the prompts, the images and the labels.",
        }
        widgets = {name: forms.Textarea({"rows": 3}) for name in ("description", "credit")}

    def __init__(self, data: Any, benchmark: Benchmark, user: User) -> None:
        # The form writes to its instance even when it is refused, and the page shows the original.
        super().__init__(data, instance=Benchmark.objects.get(pk=benchmark.pk))
        self.order_fields([*self.Meta.fields[:-1], "private_models"])
        splits = benchmark.prompts.exclude(split="").values_list("split", flat=True).distinct()
        models = dict(benchmark.ranked_models.values_list("name", "public"))
        self.initial["private_models"] = [name for name, public in models.items() if not public]
        choices = {
            "hidden_splits": {*splits, *benchmark.hidden_splits},
            "private_models": {*models},
        }
        for name, values in choices.items():
            field = self.fields[name]
            assert isinstance(field, forms.ChoiceField)
            field.choices = [(value, value) for value in sorted(values)]
            if not values:
                del self.fields[name]
        # A model that arrives while the page is open is not in its list, and must stay as it is.
        newest = benchmark.ranked_models.order_by("pk").values_list("pk", flat=True).last()
        self.fields["newest"] = forms.IntegerField(initial=newest or 0, widget=forms.HiddenInput)
        if not (user.is_superuser and User.objects.filter(is_staff=True, is_superuser=False)):
            del self.fields["members"]

    @transaction.atomic
    def apply(self) -> None:
        benchmark = self.save()
        private = self.cleaned_data.get("private_models", [])
        listed = benchmark.ranked_models.filter(pk__lte=self.cleaned_data["newest"])
        listed.filter(name__in=private).update(public=False)
        listed.exclude(name__in=private).update(public=True)
        for name, public in listed.values_list("name", "public"):
            accepted = benchmark.submissions.filter(model=name, job__summary__isnull=False)
            accepted.update(private=not public)
        observations.mark_all_changed(benchmark)


@permissions.manages_benchmark
def edit(request: HttpRequest, benchmark: Benchmark) -> HttpResponse:
    form = SettingsForm(request.POST or None, benchmark, person(request))
    if form.is_valid():
        form.apply()
        messages.success(request, "The settings are saved.")
        return redirect("benchmarks:settings", benchmark.slug)
    return render(request, "benchmarks/settings.html", {"benchmark": benchmark, "form": form})
