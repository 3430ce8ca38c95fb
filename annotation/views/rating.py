"""The rating screen and its images."""

import re
from typing import Any
from uuid import UUID

from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBadRequest
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.utils import translation
from django.utils.crypto import constant_time_compare
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from annotation import protocols
from annotation.arena import voters
from annotation.models import GuidelinePicture, Rater, Study, new_secret
from annotation.protocols.base import Protocol
from annotation.rating import cookies, languages, task_images
from annotation.seating import raters
from annotation.studies import invites
from annotation.team import homes
from annotation.views import arenas, screen
from annotation.views.guards import manages_study
from benchmarks.images import renditions, scaled_copies

STAFF_NOTES = {
    Rater.Role.PREVIEW: translation.gettext_lazy(
        "This is a preview. Your answers count for nothing."
    ),
    Rater.Role.EXPERT: translation.gettext_lazy(
        "Your answers become controls: known answers against which raters are held."
    ),
    Rater.Role.ADJUDICATOR: translation.gettext_lazy(
        "These tasks are in dispute. Your answer replaces the raters'."
    ),
}


@require_safe
@never_cache
def rate(request: HttpRequest, name: str, invite: str) -> HttpResponse:
    study = Study.objects.filter(name=name).first()
    named = study and invites.with_secret(study, invite)
    if not (study and (named or constant_time_compare(invite, study.invite))):
        with translation.override(languages.of_page(request)):
            return render(request, "annotation/wrong_link.html", status=404)
    worker = raters.platform_id(request.GET.get(study.worker_parameter or "PROLIFIC_PID", ""))
    submission = request.GET.get(study.submission_parameter or "SESSION_ID", "")
    joining = {"invite": invite, "worker": worker, "submission": raters.platform_id(submission)}
    token = request.COOKIES.get(cookies.cookie_name(study, named=bool(named)), "")
    rater = _rater_with_token(study, token)
    # Two people may share a computer.
    if rater and (rater.invite != named or (not named and worker and rater.worker != worker)):
        rater = None
    return _screen(request, study, Rater.Role.INVITED, rater, token, joining)


@require_safe
@never_cache
def arena(request: HttpRequest, name: str) -> HttpResponse:
    study = voters.open_to_all(name)
    rater, token = voters.of_request(request, study), voters.token_of(request, study)
    if rater and rater.token_hash != raters.digest(token):
        rater = None  # They last voted in another browser. Start gives this one the token.
    if study.sign_in and not voters.account_of(request):
        rater = None
    return _screen(request, study, Rater.Role.ARENA, rater, token, {})


@require_safe
@never_cache
@manages_study
def as_staff(request: HttpRequest, study: Study, role: str) -> HttpResponse:
    if role not in STAFF_NOTES:
        raise Http404
    rater, token = raters.as_staff(study, Rater.Role(role), request.user.get_username())
    return _screen(request, study, rater.role, rater, token, {})


@require_safe
def image(request: HttpRequest, id: str, slot: str, size: str) -> HttpResponse:
    """Serve an assignment's image. `?side=` says how many pixels the screen has for it."""
    if size == "full":
        format, data = "png", task_images.on_zoom(UUID(id), slot)
    else:
        side = request.GET.get("side", str(scaled_copies.STEPS[-1]))
        if not re.fullmatch("[0-9]{1,5}", side):
            return HttpResponseBadRequest("side must be a number of pixels, such as 768.")
        modern = "image/avif" in request.headers.get("Accept", "")
        format = scaled_copies.best_format() if modern else "jpeg"
        data = task_images.on_screen(UUID(id), slot, int(side), format)
    if data is None:
        raise Http404
    response = renditions.serve(data, format)
    response["Vary"] = "Accept"
    return response


@require_safe
def picture(request: HttpRequest, id: UUID) -> HttpResponse:
    return renditions.response(get_object_or_404(GuidelinePicture, pk=id).image, "screen")


@require_safe
@never_cache
def protocol_script(request: HttpRequest, protocol: str) -> HttpResponse:
    """Serve the module that a protocol brings, since the page may load scripts only from us."""
    script = protocols.known().get(protocol, Protocol).script
    if not (script and script.is_file()):
        raise Http404
    return HttpResponse(script.read_bytes(), "text/javascript; charset=utf-8")


def _rater_with_token(study: Study, token: str) -> Rater | None:
    return next((each for each in raters.with_tokens([token]) if each.study_id == study.pk), None)


def _screen(
    request: HttpRequest,
    study: Study,
    role: str,
    rater: Rater | None,
    token: str,
    joining: dict[str, str],
) -> HttpResponse:
    staff, benchmark = role not in Rater.CROWD, study.benchmark
    config: dict[str, Any] = {
        "api": reverse("api:join", args=[study.name]).removesuffix(f"studies/{study.name}/join"),
        "study": study.name,
        "joining": joining,
        "token": token if rater else None,
        "rater": rater and rater.name,
        "arena": role == Rater.Role.ARENA,
        "staff": staff,
        "read": homes.edition_read(rater),
    }
    # A board names the models, so invited raters of a real benchmark get no link to one.
    shows_board = benchmark.public and benchmark.simulated
    board = reverse("leaderboard:board", args=[benchmark.slug, study.name])
    context = {
        "staff_note": STAFF_NOTES.get(Rater.Role(role)),
        "home": joining.get("invite", study.invite) != study.invite
        and reverse("annotation:home", args=[joining["invite"]]),
        "needs_consent": study.consent and not rater,
        "board": shows_board and board,
    }
    if role == Rater.Role.ARENA:
        context |= arenas.navigation(request, study)
    language = languages.of_page(request, study)
    response = HttpResponse(screen.page(request, study, language, config, context))
    if request.GET.get(languages.PARAMETER) == language:
        cookies.set_cookie(response, languages.PARAMETER, language)
    if not staff and cookies.BROWSER_COOKIE not in request.COOKIES:
        cookies.set_cookie(response, cookies.BROWSER_COOKIE, new_secret())
    return response
