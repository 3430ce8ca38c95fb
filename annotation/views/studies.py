"""Opening a study, watching it and changing it."""

import io
from tempfile import TemporaryFile

from django.contrib import messages
from django.http import FileResponse, Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from annotation import protocols
from annotation.models import Study, Task, new_secret
from annotation.review import image_reports
from annotation.studies import lifecycle, spreadsheets
from annotation.studies.presets import PRESETS
from annotation.views import cards
from annotation.views.forms import NewStudyForm, SettingsForm
from annotation.views.guards import manages_study
from benchmarks import permissions
from benchmarks.models import Benchmark

DISPUTES_SHOWN = 6


@permissions.manages_benchmark
def new(request: HttpRequest, benchmark: Benchmark) -> HttpResponse:
    design, known = request.GET.get("design"), protocols.known()
    if design not in (*known, *PRESETS):
        context = {"benchmark": benchmark, "protocols": known, "presets": PRESETS}
        return render(request, "annotation/designs.html", context)
    admin = getattr(request.user, "is_superuser", False)
    form = NewStudyForm(request.POST or None, benchmark, design or "", admin=admin)
    if study := form.create():
        messages.success(request, f"The study is open, with {study.task_count:,} tasks.")
        return redirect("annotation:study", study.name)
    context = {"benchmark": benchmark, "form": form, "preset": PRESETS.get(design or "")}
    return render(request, "annotation/new.html", context)


@manages_study
def overview(request: HttpRequest, study: Study) -> HttpResponse:
    from annotation.studies import dashboard  # Loads SciPy.

    figures = dashboard.figures(study)
    disputed = study.tasks.filter(gap__gt=0)
    flagged = Task.objects.select_related("prompt").in_bulk(row[0] for row in figures.flags)
    context = {
        "study": study,
        "figures": figures,
        "warnings": lifecycle.warnings(study),
        "latest": dashboard.LATEST,
        "invite": request.build_absolute_uri(lifecycle.invite_path(study)),
        "arena": request.build_absolute_uri(reverse("annotation:arena", args=[study.name])),
        "waiting": disputed.filter(dispute=Task.Dispute.WAITING).count(),
        "reports": image_reports.reported(study).count(),
        "disputed": cards.with_judgments(study, disputed.order_by("-gap")[:DISPUTES_SHOWN]),
        "flags": [(flagged[task], flag.replace("_", " "), n) for task, flag, n in figures.flags],
    }
    return render(request, "annotation/study.html", context)


@manages_study
def settings(request: HttpRequest, study: Study) -> HttpResponse:
    form = SettingsForm(request.POST or None, instance=study)
    if form.apply():
        messages.success(request, "Saved.")
        return redirect("annotation:study", study.name)
    return render(request, "annotation/settings.html", {"study": study, "form": form})


@require_POST
@manages_study
def act(request: HttpRequest, study: Study) -> HttpResponse:
    if (state := request.POST.get("state", "")) in Study.State.values:
        lifecycle.set_state(study, state)
    elif "new-invite" in request.POST:
        study.invite = new_secret()
        study.save(update_fields=["invite"])
        messages.success(request, "The old invite link no longer works.")
    return redirect("annotation:study", study.name)


@manages_study
def sheet(request: HttpRequest, study: Study, kind: str) -> FileResponse:
    if kind not in spreadsheets.SHEETS:
        raise Http404
    stream = io.TextIOWrapper(TemporaryFile(), encoding="utf-8-sig", newline="")  # noqa: SIM115
    spreadsheets.SHEETS[kind](study, stream)
    stream.seek(0)
    return FileResponse(stream.detach(), as_attachment=True, filename=f"{study.name}-{kind}.csv")
