"""Importing in the browser: choose the files, look at the preview, confirm."""

from typing import Any

from django import forms
from django.contrib.auth.decorators import login_required
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from benchmarks import permissions
from benchmarks.files import cells, limits
from benchmarks.formats import registry
from benchmarks.formats.base.reading import Options
from benchmarks.importing import background
from benchmarks.models import SLUG, Benchmark, Import
from benchmarks.views.guards import person, takes_uploads, telling

_KINDS = ("prompts", "models", "outputs", "observations")


class SourceForm(forms.Form):
    file = forms.FileField(required=False)
    source = forms.CharField(
        required=False,
        max_length=2000,
        label="Or name a source",
        help_text="A path on the worker's machine, the URL of a file, or hf://owner/name.",
    )
    benchmark = forms.RegexField(
        f"^{SLUG}$",
        help_text="A new name starts a benchmark; an existing one is added to. "
        "Letters, digits, - and _.",
        error_messages={"invalid": "Use up to 80 letters, digits, - and _."},
        widget=forms.TextInput({"pattern": SLUG, "list": "slugs", "autocapitalize": "none"}),
    )

    def __init__(self, user: User, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.user = user
        if not user.is_superuser:  # It would let staff read any file or host that a worker can.
            del self.fields["source"]

    def clean_benchmark(self) -> str:
        slug: str = self.cleaned_data["benchmark"]
        if not background.may_import(self.user, slug):
            raise forms.ValidationError("You do not run that benchmark. Choose another name.")
        return slug

    def clean(self) -> None:
        given = [name for name in ("file", "source") if self.cleaned_data.get(name)]
        if len(given) > 1:
            raise forms.ValidationError("Upload files or name a source, not both.")
        if not (given or self.has_error("file")):
            raise forms.ValidationError("Choose the files to import.")


class OptionsForm(forms.Form):
    format = forms.ChoiceField(
        required=False, choices=lambda: [("", "Detect it"), *((n, n) for n in registry.names())]
    )
    model = forms.CharField(
        required=False,
        max_length=limits.NAME_CHARACTERS,
        help_text="Whose outputs these are, if the files do not say.",
    )
    board = forms.CharField(
        required=False,
        max_length=limits.NAME_CHARACTERS,
        help_text="Where the labels go, in place of the usual board.",
    )
    append = forms.BooleanField(
        required=False, label="Add every label, also those like stored ones"
    )
    replace = forms.BooleanField(
        required=False, label="Replace the texts of rated prompts, and scores that name no rater"
    )

    def __init__(self, job: Import, data: Any) -> None:
        mapped = job.options["columns"]
        super().__init__(data, initial=job.options | {f"column-{f}": c for f, c in mapped.items()})
        tables = (job.preview or {}).get("tables", [])
        names = dict.fromkeys(
            [*(n for table in tables for n in table["columns"]), *mapped.values()]
        )
        choices = [("", "–"), *((name, name) for name in names)]
        for field, label in registry.FIELDS.items() if names else ():
            self.fields[f"column-{field}"] = forms.ChoiceField(
                label=label, required=False, choices=choices
            )

    def columns(self) -> list[forms.BoundField]:
        return [field for field in self if field.name.startswith("column-")]

    def options(self) -> Options:
        given = self.cleaned_data
        columns = {f: c for f in registry.FIELDS if (c := given.get(f"column-{f}"))}
        model, board = cells.text(given["model"]), cells.text(given["board"])
        return Options(
            given["format"], model, board, columns, given["append"], replace=given["replace"]
        )


def _imports(request: HttpRequest) -> QuerySet[Import]:
    user = person(request)
    if not (user.is_staff or user.is_superuser):
        raise PermissionDenied
    imports = Import.objects.filter(submission__isnull=True).order_by("-pk")
    return imports if user.is_superuser else imports.filter(user=user)


@takes_uploads
@login_required
def choose(request: HttpRequest) -> HttpResponse:
    recent, user = _imports(request)[:10], person(request)
    data = (request.POST, request.FILES) if request.method == "POST" else ()
    form = SourceForm(user, *data, initial={"benchmark": request.GET.get("benchmark", "")})
    if form.is_valid():
        given = form.cleaned_data
        source = given["file"] or given["source"]
        job = background.prepare(user, given["benchmark"], source, Options())
        background.start(job)
        return redirect("benchmarks:import-job", job.pk)
    context = {
        "form": form,
        "recent": recent,
        "slugs": permissions.managed_benchmarks(user)
        .order_by("slug")
        .values_list("slug", flat=True),
        "formats": registry.descriptions(),
        "limit": limits.UPLOAD_BYTES,
    }
    return render(request, "benchmarks/import.html", context)


@login_required
def follow(request: HttpRequest, pk: int) -> HttpResponse:
    job = get_object_or_404(_imports(request), pk=pk)
    action = request.POST.get("action")
    form = OptionsForm(job, request.POST if action == "check" else None)
    actions = {
        "check": lambda job: background.check_again(job, form.options()),
        "confirm": background.confirm,
        "retry": background.retry,
        "discard": background.discard,
    }
    if action in actions and (action != "check" or form.is_valid()):
        with telling(request):
            actions[action](job)
        return redirect("benchmarks:import-job", job.pk)
    found = job.summary or job.preview or {}
    counts = found.get("totals") or found.get("counts", {})
    context = {
        "job": job,
        "form": form,
        "found": found,
        "counts": [
            (kind, counts[kind], found.get("added", {}).get(kind)) for kind in _KINDS if counts
        ],
        "about": registry.descriptions().get(found.get("format", "")),
        "benchmark": Benchmark.objects.filter(slug=job.slug).first(),
    }
    return render(request, "benchmarks/import_job.html", context)
