"""What holds for every request and response."""

import logging
from collections.abc import Callable
from typing import Any

from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse, HttpResponseBadRequest, JsonResponse
from django.urls import Resolver404, resolve
from django.utils.deprecation import MiddlewareMixin
from rest_framework.response import Response
from rest_framework.views import exception_handler

from benchmarks.errors import UserError, is_disk_full

logger = logging.getLogger(__name__)

Handler = Callable[[HttpRequest], HttpResponse]

# Inline style attributes place the marks of charts; scripts come from our own files alone.
POLICY = (
    "default-src 'self'; img-src 'self' data: blob:; style-src-attr 'unsafe-inline'; "
    "object-src 'none'; base-uri 'none'; form-action 'self'"
)


def content_security_policy(get_response: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        response.headers.setdefault("Content-Security-Policy", POLICY)
        return response

    return middleware


def refuse_nul(get_response: Handler) -> Handler:
    """Postgres refuses a NUL in text, so an address that holds one can name nothing."""

    def middleware(request: HttpRequest) -> HttpResponse:
        if "\0" in request.path or "%00" in request.META.get("QUERY_STRING", ""):
            return HttpResponseBadRequest("The address holds a NUL character.")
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


def rating_shortcut(get_response: Handler) -> Handler:
    """Answers skip the middleware below: a rater has no session, messages or CSRF token."""
    outages = Outages(get_response)

    def middleware(request: HttpRequest) -> HttpResponse:
        if not request.path_info.startswith("/api/v1/assignments/"):
            return get_response(request)
        try:
            request.resolver_match = match = resolve(request.path_info)
        except Resolver404:
            return get_response(request)
        try:
            response: HttpResponse = match.func(request, **match.kwargs).render()
        except Exception as error:
            if not (unavailable := outages.process_exception(request, error)):
                raise
            response = unavailable
        response["Content-Length"] = len(response.content)
        return response

    return middleware


def api_exception(error: Exception, context: dict[str, Any]) -> Response | None:
    if isinstance(error, UserError):
        return Response({"detail": str(error)}, status=400)
    return exception_handler(error, context)
