"""The views of the rating API."""

from functools import cache
from typing import Any
from uuid import UUID

from django.conf import settings
from django.http import Http404, HttpRequest
from django.shortcuts import get_object_or_404
from django.utils import translation
from django.utils.crypto import constant_time_compare
from drf_spectacular.utils import extend_schema
from rest_framework import exceptions, serializers
from rest_framework.renderers import JSONRenderer
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from annotation.api import replies, schemas
from annotation.arena import voters
from annotation.models import Assignment, Rater, Study
from annotation.rating import answers, languages
from annotation.rating.cookies import BROWSER_COOKIE, COOKIE, cookie_name, set_cookie
from annotation.seating import raters
from annotation.studies import guidelines, invites
from imagejury.core.throttle import Limit, client_address

ARENA_JOINS = Limit("arena joins", 20, 3600)
INVITED_JOINS = Limit("invited joins", settings.JOINS_PER_HOUR, 3600)


def tokens(request: HttpRequest | Request) -> list[str]:
    """Return the bearer token, or else the tokens in the browser's cookies."""
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return [token.strip()]
    return [value for name, value in request.COOKIES.items() if name.startswith(COOKIE)]


@cache
def _serializer(shape: type[serializers.Serializer[Any]]) -> serializers.Serializer[Any]:
    """Make one serializer for all requests. Building its fields costs more than validating does."""
    return shape()


class RaterView(APIView):
    """A route that a rater's token opens.

    It needs no CSRF token: the cookie is SameSite=Lax, and only JSON is parsed.
    """

    authentication_classes = ()

    def dispatch(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        with translation.override(next(languages.accepted(request), settings.LANGUAGE_CODE)):
            return super().dispatch(request, *args, **kwargs)

    def perform_content_negotiation(self, request: Request, force: bool = False) -> Any:
        return JSONRenderer(), JSONRenderer.media_type

    def get_authenticate_header(self, request: Request) -> str:
        return "Bearer"

    def read(self, shape: type[serializers.Serializer[Any]]) -> dict[str, Any]:
        return dict(_serializer(shape).run_validation(self.request.data))

    @property
    def address(self) -> str:
        return client_address(self.request._request)

    def token(self, assignment: UUID) -> str:
        """Pick the token of the assignment's rater. A browser sends one for each of its studies."""
        sent = {raters.digest(token): token for token in tokens(self.request)}
        if len(sent) < 2:
            return next(iter(sent.values()), "")
        return sent[self.rater(assignment=assignment).token_hash]

    def rater(self, study: str = "", assignment: UUID | None = None) -> Rater:
        """Find the rater in the study, or with the assignment, among those whose token was sent."""
        known = raters.with_tokens(tokens(self.request))
        if assignment and len(known) > 1:
            owner = Assignment.objects.filter(pk=assignment).values_list("rater", flat=True).first()
            known.sort(key=lambda rater: rater.pk != owner)
        for rater in known:
            if assignment or rater.study.name == study:
                return rater
        raise Rater.DoesNotExist

    def handle_exception(self, exc: Exception) -> Response:
        if isinstance(exc, Rater.DoesNotExist):
            exc = exceptions.NotAuthenticated("Join the study first, and send its token.")
        elif isinstance(exc, Assignment.DoesNotExist):
            exc = Http404()
        return super().handle_exception(exc)


class Join(RaterView):
    @extend_schema(request=schemas.Join, responses=schemas.Joined, auth=[])
    def post(self, request: Request, study: str) -> Response:
        """Become a rater. An arena needs no invite."""
        body, found = self.read(schemas.Join), get_object_or_404(Study, name=study)
        invite = body.pop("invite", "")
        arena = not invite and found.arena and found.benchmark.public
        (ARENA_JOINS if arena else INVITED_JOINS).insist(self.address)
        named = invites.with_secret(found, invite)
        if not (arena or named or constant_time_compare(invite, found.invite)):
            raise exceptions.PermissionDenied(translation.gettext("This invite is not valid."))
        address, browser = self.address, request.COOKIES.get(BROWSER_COOKIE, "")
        body["account"] = voters.account_of(request._request) if arena else None
        rater, token = raters.join(
            found, arena=arena, invite=named, address=address, browser=browser, **body
        )
        response = Response({"token": token, "rater": rater.name})
        set_cookie(response, cookie_name(found, arena=bool(arena), named=bool(named)), token)
        return response


class Next(RaterView):
    @extend_schema(request=schemas.Ahead, responses=schemas.Reply, auth=schemas.BEARER)
    def post(self, request: Request, study: str) -> Response:
        """The open assignment. Asking again returns the same one."""
        rater = self.rater(study=study)
        return Response(replies.what_next(rater, self.read(schemas.Ahead)["ahead"]))


class Guidelines(RaterView):
    @extend_schema(responses=schemas.Guidelines, auth=schemas.BEARER)
    def get(self, request: Request, study: str) -> Response:
        """What raters are told, in its latest edition."""
        found = self.rater(study=study).study
        html = guidelines.as_html(found, languages.of_study(found))
        return Response({"edition": found.edition, "html": html})


class Answer(RaterView):
    @extend_schema(request=schemas.Answer, responses=schemas.Reply, auth=schemas.BEARER)
    def post(self, request: Request, id: UUID) -> Response:
        """Store an answer, once however often it is sent, and reply as `next` does."""
        token = self.token(id)
        try:
            body = self.read(schemas.Answer)
        except exceptions.APIException:
            self.rater(assignment=id)  # An unknown token is the more useful complaint.
            raise
        answered = answers.store_answer(token, id, address=self.address, **body)
        return Response(replies.after_answer(answered))


class Skip(RaterView):
    @extend_schema(request=schemas.Skip, responses=schemas.Reply, auth=schemas.BEARER)
    def post(self, request: Request, id: UUID) -> Response:
        """Pass over a task, or report it as broken or offensive."""
        rater, body = self.rater(assignment=id), self.read(schemas.Skip)
        answers.limit_arena_votes(rater, self.address)
        answers.skip(rater, id, body.get("reason", Assignment.Reason.SKIP), body.get("note", ""))
        return Response(replies.what_next(rater, body["ahead"]))


class Undo(RaterView):
    @extend_schema(request=schemas.Ahead, responses=schemas.Reply, auth=schemas.BEARER)
    def post(self, request: Request, id: UUID) -> Response:
        """Take back the last answer or skip. That assignment is then the open one."""
        rater, body = self.rater(assignment=id), self.read(schemas.Ahead)
        answers.undo(rater, id)
        return Response(replies.what_next(rater, body["ahead"]))
