"""Opening a study, watching it and changing it."""

import io
from tempfile import TemporaryFile

from django.contrib import messages
from django.http import FileResponse, Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_http_methods, require_POST

from annotation import protocols
from annotation.models import Study, Task, new_secret
from annotation.protocols.forms.protocol import Form
from annotation.review import (
    adjudication,
    answer_search,
    facets,
    gate_outlook,
    image_reports,
    tally,
)
from annotation.studies import bonuses, copying, invites, lifecycle, presets, scope, spreadsheets
from annotation.studies.presets import PRESETS
from annotation.team import people
from annotation.views import builder, cards, teams
from annotation.views.forms import NewStudyForm, SettingsForm
from annotation.views.guards import manages_study
from benchmarks import permissions
from benchmarks.models import Benchmark, PromptInput
from benchmarks.views.guards import telling
from imagejury.core.errors import UserError
from imagejury.core.plurals import counted

DISPUTES_SHOWN = 6


@permissions.manages_benchmark
def new(request: HttpRequest, benchmark: Benchmark) -> HttpResponse:
    design, known = request.GET.get("design"), protocols.known()
    if design not in (*known, *PRESETS):
        edits = PromptInput.objects.filter(prompt__benchmark=benchmark).exists()
        usable = [each for each in known.values() if edits or not each.needs_inputs]
        usable.sort(key=lambda each: not issubclass(each, Form))
        designs = [(each, presets.of_protocol(each.name)) for each in usable]
        context = {"benchmark": benchmark, "designs": designs}
        return render(request, "annotation/designs.html", context)
    admin = getattr(request.user, "is_superuser", False)
    form = NewStudyForm(request.POST or None, benchmark, design or "", admin=admin)
    if "estimate" in request.POST:
        return render(request, "annotation/estimate.html", form.estimate())
    if study := form.create(builder.pictures_of(request)):
        messages.success(request, f"The study is open, with {counted(study.task_count, 'task')}.")
        return redirect("annotation:study", study.name)
    context = {"benchmark": benchmark, "form": form, "preset": PRESETS.get(design or "")}
    context["published"] = presets.of_protocol(form.protocol.name)
    return render(request, "annotation/new.html", context)


@manages_study
def overview(request: HttpRequest, study: Study) -> HttpResponse:
    from annotation.studies import dashboard  # Loads SciPy.

    if study.is_arena_alone:
        return redirect("annotation:arena-overview", study.name)
    figures = dashboard.figures(study)
    disputed = study.tasks.filter(gap__gt=0, withdrawn=False)
    flagged = Task.objects.select_related("prompt").in_bulk(row[0] for row in figures.flags)
    warnings = lifecycle.warnings(study) + dashboard.suspicions(study)
    gate = gate_outlook.in_words(outlook) if (outlook := gate_outlook.forecast(study)) else ""
    context = {
        "study": study,
        "figures": figures,
        "warnings": warnings,
        "scope": scope.in_words(study),
        "gate": "" if any(gate in each for each in warnings) else gate,
        "people": [
            (each, request.build_absolute_uri(lifecycle.invite_path(study, each.secret)))
            for each in invites.listed(study)
        ],
        "finished": [each for each in invites.listed(study) if invites.has_finished(study, each)],
        "due": None if bonuses.why_not(study) else bonuses.due(study),
        "latest": dashboard.LATEST,
        "judges": list(figures.agreement[0].judges) if figures.agreement else [],
        "has_form": isinstance(study.configured_protocol, Form),
        "written": cards.latest_written(study),
        "invite": request.build_absolute_uri(lifecycle.invite_path(study)),
        "to_review": _to_review(study),
        "teams": people.led_by(request.user).prefetch_related("people"),
        "reviewers": study.reviewers.filter(active=True)
        .order_by("name")
        .values_list("name", flat=True),
        "waiting": adjudication.undecided(study).count(),
        "reports": image_reports.reported(study).filter(reviewed=False).count(),
        "disputed": cards.with_judgments(study, disputed.order_by("-gap")[:DISPUTES_SHOWN]),
        "flags": [
            (flagged[task], flag.replace("_", " "), n)
            for task, flag, n in figures.flags
            if task in flagged
        ],
    }
    return render(request, "annotation/study.html", context)


def _to_review(study: Study) -> int:
    if study.review_share or study.invites.exists():
        tally.catch_up([study])
    return answer_search.count(study, facets.WAITING)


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
    elif "give" in request.POST:
        messages.success(request, teams.give(request, study))
    elif "copy" in request.POST:
        with telling(request):
            return _copy(request, study)
    elif "new-invite" in request.POST:
        study.invite = new_secret()
        study.save(update_fields=["invite"])
        messages.success(request, "The old invite link no longer works.")
    elif revoked := invites.with_secret(study, request.POST.get("revoke", "")):
        invites.revoke(revoked)
        messages.success(request, f"The old link of {revoked.name} no longer works.")
    elif names := invites.split_names(request.POST.get("names", "")):
        try:
            invites.add(study, names)
        except UserError as error:
            messages.error(request, str(error))
    return redirect("annotation:study", study.name)


def _copy(request: HttpRequest, study: Study) -> HttpResponse:
    new = lifecycle.create(study.benchmark, like=study, state=Study.State.PAUSED)
    messages.success(request, f"This is like {study.name}. Choose what it judges, and resume it.")
    for warning in copying.warnings(study, new):
        messages.warning(request, warning)
    return redirect("annotation:settings", new.name)


@require_http_methods(["GET", "POST"])
@manages_study
def sheet(request: HttpRequest, study: Study, kind: str) -> HttpResponseBase:
    if kind not in spreadsheets.SHEETS:
        raise Http404
    number = request.GET.get("again", "") if kind == "bonuses" else ""
    # Excel needs the mark at the start, and Prolific's form would take it for part of an id.
    encoding = "utf-8" if kind == "bonuses" else "utf-8-sig"
    with telling(request):
        if kind != "bonuses" or number:
            stream = io.TextIOWrapper(TemporaryFile(), encoding=encoding, newline="")  # noqa: SIM115
            spreadsheets.write(study, kind, stream, number)
            stream.seek(0)
            name = "-".join(filter(None, [study.name, kind, number]))
            return FileResponse(stream.detach(), as_attachment=True, filename=f"{name}.csv")
        if request.method == "POST" and not bonuses.next_sheet(study).lines:
            raise UserError("No bonus is due: the reward and the earlier sheets cover all pay.")
    return redirect(reverse("annotation:study", args=[study.name]) + "#bonuses")
