"""Exports and reports over HTTP. A worker makes the zip."""

from typing import Any

from django.db.models import QuerySet
from django.http import FileResponse
from django.shortcuts import get_object_or_404
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from benchmarks import permissions
from benchmarks.api.bodies import Body
from benchmarks.api.routes import AnyAccept, MemberRoute
from benchmarks.models import ApiToken, Benchmark, Export
from imagejury.workflows.exporting import exports, reports
from imagejury.workflows.exporting.choices import ExportChoices
from imagejury.workflows.views.exports import download
from leaderboard.reports.choices import ReportChoices


class NewExportSerializer(Body):
    takes = ExportChoices


class ReportSerializer(Body):
    takes = ReportChoices


class ExportSerializer(serializers.Serializer[None]):
    id = serializers.IntegerField()
    format = serializers.CharField()
    state = serializers.CharField(help_text="queued, running, done, failed or cancelled")
    error = serializers.CharField()
    notes = serializers.ListField(child=serializers.CharField())
    size = serializers.IntegerField()
    file = serializers.CharField(allow_null=True, help_text="The zip's address, once it is done.")


class ExportRoute(MemberRoute):
    scopes = ApiToken.Scope.MANAGE, ApiToken.Scope.MANAGE

    def as_row(self, job: Export) -> dict[str, Any]:
        file = self.address("api:export-file", self.kwargs["slug"], job.pk)
        row = {
            name: getattr(job, name) for name in ("id", "format", "state", "error", "notes", "size")
        }
        return row | {"file": file if job.state == Export.State.DONE else None}

    def allowed(self) -> QuerySet[Benchmark]:
        """The benchmarks that the caller runs, and that their token opens."""
        theirs = permissions.managed_benchmarks(self.user)
        only = getattr(self.request.auth, "benchmark_id", None)
        return theirs.filter(pk=only) if only else theirs

    def readable(self) -> QuerySet[Export]:
        return exports.readable(self.benchmark(), self.allowed())

    def started(self, job: Export) -> Response:
        location = self.address("api:export", self.kwargs["slug"], job.pk)
        return Response(self.as_row(job), status=202, headers={"Location": location})


class ExportList(ExportRoute):
    @extend_schema(operation_id="exports_list", responses=ExportSerializer(many=True))
    def get(self, request: Request, slug: str) -> Response:
        """The latest few exports and reports, newest first."""
        return self.paged(self.readable(), self.as_row)

    @extend_schema(
        operation_id="exports_create",
        request=NewExportSerializer,
        responses={202: ExportSerializer},
    )
    def post(self, request: Request, slug: str) -> Response:
        """Start an export. Ask `Location` until it is done."""
        benchmark, chosen = self.benchmark(), self.take(NewExportSerializer)
        job = exports.start(benchmark, chosen.format, chosen.include_hidden, **chosen.options)
        return self.started(job)


class Reports(ExportRoute):
    @extend_schema(
        operation_id="reports_create", request=ReportSerializer, responses={202: ExportSerializer}
    )
    def post(self, request: Request, slug: str) -> Response:
        """Start a report. Ask `Location` until it is done."""
        benchmark, chosen = self.benchmark(), self.take(ReportSerializer)
        return self.started(reports.start(benchmark, chosen, self.allowed(), self.user))


class ExportDetail(ExportRoute):
    @extend_schema(operation_id="exports_retrieve", responses=ExportSerializer)
    def get(self, request: Request, slug: str, pk: int) -> Response:
        return Response(self.as_row(get_object_or_404(self.readable(), pk=pk)))


class ExportFile(ExportRoute):
    content_negotiation_class = AnyAccept

    @extend_schema(
        operation_id="exports_download", responses={(200, "application/zip"): OpenApiTypes.BINARY}
    )
    def get(self, request: Request, slug: str, pk: int) -> FileResponse:
        return download(self.readable(), pk)
