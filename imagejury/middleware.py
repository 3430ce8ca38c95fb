"""What holds for every request and response."""

import logging
from collections.abc import Callable
from typing import Any

from django.core.exceptions import RequestDataTooBig
from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse, HttpResponseBadRequest, JsonResponse
from django.utils.deprecation import MiddlewareMixin
from rest_framework.response import Response
from rest_framework.views import exception_handler

from benchmarks.corrections.consequences import Unconfirmed
from imagejury.core.errors import UserError, is_disk_full

logger = logging.getLogger(__name__)

Handler = Callable[[HttpRequest], HttpResponse]

# Inline style attributes place the marks of charts; scripts come from our own files alone.
POLICY_WITH_PROVIDERS = (
    "default-src 'self'; img-src 'self' data: blob:; style-src-attr 'unsafe-inline'; "
    "object-src 'none'; base-uri 'none'"
)
# Only the sign-in page has a form that leads on to another site.
POLICY = f"{POLICY_WITH_PROVIDERS}; form-action 'self'"


def content_security_policy(get_response: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        response.headers.setdefault("Content-Security-Policy", POLICY)
        return response

    return middleware


def refuse_nul(get_response: Handler) -> Handler:
    """Answer 400 to an address with a NUL in it, which Postgres would refuse in a query."""

    def middleware(request: HttpRequest) -> HttpResponse:
        if "\0" in request.path or "%00" in request.META.get("QUERY_STRING", ""):
            return HttpResponseBadRequest("The address holds a NUL character.")
        return get_response(request)

    return middleware


def require_length(get_response: Handler) -> Handler:
    """Refuse a body that still comes in chunks. `request_threads` gathers those up to 1 MB."""

    def middleware(request: HttpRequest) -> HttpResponse:
        if "HTTP_TRANSFER_ENCODING" in request.META:
            message = "Send a Content-Length with a body of more than 1 MB.\n"
            return HttpResponse(message, "text/plain", status=411)
        return get_response(request)

    return middleware


class Outages(MiddlewareMixin):
    """A database that is away, or a disk that is full, is a 503: the caller may try again."""

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if not (is_disk_full(error) or isinstance(error, OperationalError | InterfaceError)):
            return None
        logger.warning("A request failed: %s", str(error).strip().partition("\n")[0])
        message = "The site cannot store or read data just now. Please try again."
        if request.path.startswith("/api/"):
            return JsonResponse({"detail": message}, status=503)
        return HttpResponse(message, "text/plain", status=503)


def api_exception(error: Exception, context: dict[str, Any]) -> Response | None:
    if isinstance(error, RequestDataTooBig):
        return Response({"detail": "The request's body is too large."}, status=413)
    if isinstance(error, Unconfirmed):
        return Response(
            {"detail": f"{error}\nNothing was changed. To go on, add yes=True."}, status=409
        )
    if isinstance(error, UserError):
        return Response({"detail": str(error)}, status=400)
    return exception_handler(error, context)
