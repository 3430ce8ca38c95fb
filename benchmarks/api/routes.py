"""What every route of a benchmark starts from: who is asking, and how lists and bodies go."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict
from tempfile import TemporaryFile
from typing import Any

from django.contrib.auth.models import User
from django.core.exceptions import RequestDataTooBig
from django.db.models import QuerySet
from django.http import FileResponse, Http404
from django.urls import reverse
from drf_spectacular.utils import OpenApiParameter, inline_serializer
from rest_framework import generics, serializers
from rest_framework.authentication import SessionAuthentication
from rest_framework.exceptions import PermissionDenied
from rest_framework.negotiation import DefaultContentNegotiation
from rest_framework.pagination import PageNumberPagination
from rest_framework.parsers import BaseParser
from rest_framework.permissions import IsAuthenticated
from rest_framework.renderers import JSONRenderer
from rest_framework.request import Request
from rest_framework.response import Response

from benchmarks import visibility
from benchmarks.api.bodies import Body
from benchmarks.api.retries import RepliesOnce
from benchmarks.corrections.consequences import Consequences, Unconfirmed
from benchmarks.files import limits
from benchmarks.models import ApiToken, Benchmark
from benchmarks.tokens import TokenAuthentication, WithinScope
from benchmarks.visibility import Visible
from imagejury.core import inputs
from imagejury.core.bulk_delete import batches
from imagejury.core.errors import UserError
from imagejury.core.json_bodies import ShallowJSON

YES = OpenApiParameter("yes", bool, description="Without it, a 409 says what would be removed.")
CONSEQUENCES = inline_serializer(
    "Consequences",
    {
        name: serializers.ListField(child=serializers.CharField())
        for name in ("gone", "notes", "warnings")
    },
)


class Pages(PageNumberPagination):
    page_size, max_page_size, page_size_query_param = 100, 1000, "size"

    def get_paginated_response(self, data: Any) -> Response:
        response = super().get_paginated_response(data)
        response.data["rows"] = response.data.pop("results")
        return response

    def get_paginated_response_schema(self, schema: Any) -> Any:
        found = super().get_paginated_response_schema(schema)
        found["properties"]["rows"] = found["properties"].pop("results")
        return found | {"required": ["count", "rows"]}


class PagesIfAsked(Pages):
    """For a list that programs already read whole."""

    def get_page_size(self, request: Request) -> int | None:
        asked = {self.page_query_param, self.page_size_query_param} & request.query_params.keys()
        return super().get_page_size(request) if asked else None


class AnyAccept(DefaultContentNegotiation):
    def select_renderer(self, request: Request, renderers: Any, format_suffix: Any = None) -> Any:
        """A client that asks for a zip gets one, and its errors as JSON."""
        return renderers[0], renderers[0].media_type


class LongPages(Pages):
    page_size, max_page_size = 1000, 10_000
    page_size_query_description = "How many rows a page has, or `all` for one page with every row."

    def get_schema_operation_parameters(self, view: Any) -> list[Any]:
        page, size = super().get_schema_operation_parameters(view)
        return [page, size | {"schema": {"oneOf": [{"type": "integer"}, {"enum": ["all"]}]}}]

    @staticmethod
    def whole(rows: Iterable[Any]) -> FileResponse:
        """In one query, since the database counts and sorts all rows again for each page."""
        file, count = TemporaryFile(), 0  # noqa: SIM115 (the response closes it)
        file.write(b'{"next":null,"previous":null,"rows":[')
        for batch in batches(rows):
            file.write(b"," * bool(count) + JSONRenderer().render(batch)[1:-1])
            count += len(batch)
        file.write(b'],"count":%d}' % count)
        file.seek(0)
        return FileResponse(file, content_type="application/json")


class LargeJSON(BaseParser):
    """For a body that lists files or scores, which Django's own limit is too low for."""

    media_type = "application/json"

    def parse(self, stream: Any, media_type: Any = None, parser_context: Any = None) -> Any:
        if int(parser_context["request"].META["CONTENT_LENGTH"]) > limits.REQUEST_BYTES:
            raise RequestDataTooBig
        return ShallowJSON().parse(stream, media_type, parser_context)


class BenchmarkRoute(RepliesOnce, generics.GenericAPIView[Any]):
    authentication_classes: Any = [TokenAuthentication, SessionAuthentication]
    permission_classes: Any = [WithinScope]
    pagination_class: Any = Pages
    #: What a token needs in order to read here, and to change something.
    scopes = ApiToken.Scope.READ, ApiToken.Scope.MANAGE
    #: What the body said, for the audit log.
    given: dict[str, Any]
    #: By a command's flag, the body's field for it.
    terms: Mapping[str, str] = {}

    def visible(self) -> Visible:
        return visibility.for_request(self.request, self.kwargs["slug"])

    def benchmark(self) -> Benchmark:
        return self.visible().benchmark

    def managed(self) -> Benchmark:
        """The benchmark, if the caller runs it."""
        if not (visible := self.visible()).member:
            raise PermissionDenied(f"Only those who run {visible.benchmark.slug} may do that.")
        return visible.benchmark

    @property
    def user(self) -> User:
        if not isinstance(self.request.user, User):
            raise Http404
        return self.request.user

    def body(self, shape: type[serializers.Serializer[Any]]) -> dict[str, Any]:
        given = shape(data=self.request.data)
        self.terms = {inputs.flag_of(name): f"`{name}`" for name in map(str, given.fields)}
        given.is_valid(raise_exception=True)
        self.given = {k: v for k, v in given.validated_data.items() if k in self.request.data}
        return dict(given.validated_data)

    def take(self, shape: type[Body]) -> Any:
        """The body, as the declared input that it `takes`."""
        assert shape.takes
        return inputs.build(shape.takes, self.body(shape))

    def handle_exception(self, exc: Exception) -> Response:
        if type(exc) is UserError:
            exc = UserError(inputs.in_terms(str(exc), self.terms))
        return super().handle_exception(exc)

    def address(self, route: str, *args: Any) -> str:
        return self.request.build_absolute_uri(reverse(route, args=args))

    def paged(self, rows: QuerySet[Any] | list[Any], row: Callable[[Any], Any]) -> Any:
        if self.pagination_class is LongPages and self.request.query_params.get("size") == "all":
            return LongPages.whole(map(row, rows if isinstance(rows, list) else rows.iterator()))
        page = self.paginate_queryset(rows) or []
        return self.get_paginated_response([row(each) for each in page])

    def deleting(self, how: Callable[..., Consequences]) -> Response:
        """Delete by `how`, which takes `dry_run`, if the address says `yes`."""
        if self.request.query_params.get("yes", "").lower() not in ("true", "1"):
            raise Unconfirmed(how(dry_run=True))
        return told(how())


class MemberRoute(BenchmarkRoute):
    """For those who run the benchmark."""

    permission_classes = [IsAuthenticated, WithinScope]

    def benchmark(self) -> Benchmark:
        return self.managed()


def told(found: Consequences) -> Response:
    return Response({name: asdict(found)[name] for name in ("gone", "notes", "warnings")})
