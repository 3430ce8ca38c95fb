"""The log of what signed-in people change or take out. No view has to remember to write it."""

from typing import Any

from django.core.paginator import Paginator
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from benchmarks.permissions import admin_only
from imagejury.core import edits
from imagejury.middleware import Handler
from imagejury.ops.models import AuditEntry

DOWNLOADS = {
    "annotation:sheet",
    "annotation:team-sheet",
    "workflows:export-file",
    "api:export-file",
    "api:sheet",
}
# An upload is logged once, when it is imported.
UNLOGGED = {"api:part", "api:missing-parts"}
# A rater's words can be erased, and a review has its own record.
UNLOGGED |= {f"annotation:{name}" for name in ("home", "redo", "own-round", "review")}
UNLOGGED |= {"evaluation:ask", "evaluation:own-prompt"}  # A visitor's prompt is theirs alone.
SECRET: tuple[str, ...] = ("password", "csrf", "token", "key", "secret", edits.SHOWN)
SECRET += ("names",)  # Of raters, who can be erased.
# The addresses of these routes hold a secret.
SECRET_PATHS = {"setup": "/setup/", "set-password": "/set-password/"}
LONGEST_VALUE = 80


def record_actions(get_response: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        match = request.resolver_match
        if match and _is_action(request, response, match.view_name):
            AuditEntry.objects.create(
                user=request.user.get_username(),
                action=match.view_name,
                path=SECRET_PATHS.get(match.view_name, request.path),
                details=_details(request, response),
            )
        return response

    return middleware


@admin_only
def page(request: HttpRequest) -> HttpResponse:
    entries = AuditEntry.objects.order_by("-pk")
    if search := request.GET.get("q", "").strip():
        entries = entries.filter(Q(user=search) | Q(path__icontains=search))
    listed = Paginator(entries, 100).get_page(request.GET.get("page"))
    return render(request, "manage/audit.html", {"page": listed, "search": search})


def _is_action(request: HttpRequest, response: HttpResponse, name: str) -> bool:
    safe = request.method in ("GET", "HEAD", "OPTIONS")
    if response.status_code >= 400 or name in UNLOGGED or (safe and name not in DOWNLOADS):
        return False
    return request.user.is_authenticated


def _details(request: HttpRequest, response: HttpResponse) -> str:
    fields: list[Any] = [*request.POST.items(), *request.FILES.items()]  # A file prints its name.
    if not fields and request.content_type == "application/json":
        body = getattr(getattr(response, "renderer_context", {}).get("view"), "given", {})
        fields = list(body.items())
    return ", ".join(
        f"{name}={str(value)[:LONGEST_VALUE]}"
        for name, value in fields
        if not any(word in name.lower() for word in SECRET)
    ).replace("\0", "")[:2000]
