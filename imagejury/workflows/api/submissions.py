"""Submissions over HTTP."""

from collections.abc import Mapping
from typing import Any

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from django.urls import reverse
from drf_spectacular.utils import extend_schema
from rest_framework import generics, serializers
from rest_framework.exceptions import PermissionDenied
from rest_framework.permissions import IsAuthenticated
from rest_framework.request import Request
from rest_framework.response import Response

from benchmarks import model_cards
from benchmarks.api.bodies import Body, refuse_unknown, yes_field
from benchmarks.api.routes import BenchmarkRoute
from benchmarks.models import ApiToken, Submission
from benchmarks.tokens import WithinScope, check_scope
from imagejury.workflows.api.uploads import TakesFiles, parts_field
from imagejury.workflows.importing import background, submissions


class UploadSerializer(serializers.Serializer[None]):
    model = serializers.CharField()
    file = serializers.FileField(
        required=False, help_text="A zip or tar of images named by their prompts' ids."
    )
    parts = parts_field()
    series = serializers.CharField(default="", allow_blank=True, help_text="Its training run.")
    step = serializers.IntegerField(default=None, allow_null=True, help_text="In that series.")
    config = serializers.JSONField(default=None, allow_null=True, help_text="How it was run.")
    private = serializers.BooleanField(
        default=None, allow_null=True, help_text="By default, only if all of its series is."
    )
    notes = serializers.CharField(default="", allow_blank=True, max_length=5000)

    def get_fields(self) -> dict[str, Any]:
        card = (name for name in model_cards.FIELDS if name != "reference")
        told: dict[str, Any] = {"required": False, "allow_blank": True, "max_length": 500}
        return super().get_fields() | {name: serializers.CharField(**told) for name in card}

    def to_internal_value(self, data: Any) -> Any:
        # Programs that send a `file` may rely on other fields being ignored.
        if isinstance(data, Mapping) and "parts" in data:
            refuse_unknown(data, self.fields)
        return super().to_internal_value(data)


class DecisionSerializer(Body):
    action = serializers.ChoiceField(["approve", "reject", "publish", "retry"])
    reason = serializers.CharField(default="", allow_blank=True, max_length=5000)
    yes = yes_field()


class SubmissionSerializer(serializers.Serializer[Submission]):
    id = serializers.IntegerField()
    model = serializers.CharField()
    private = serializers.BooleanField()
    status = serializers.CharField(
        help_text="checking, faulty, waiting, importing, accepted, rejected, withdrawn or failed"
    )
    reason = serializers.CharField()
    created = serializers.DateTimeField(source="job.created")
    url = serializers.SerializerMethodField(help_text="Its page.")

    def get_url(self, submission: Submission) -> str:
        path = reverse("workflows:submission", args=[submission.benchmark.slug, submission.pk])
        return str(self.context["request"].build_absolute_uri(path))


class CheckedSubmissionSerializer(SubmissionSerializer):
    outputs = serializers.SerializerMethodField()
    missing = serializers.SerializerMethodField(help_text="The ids of prompts with no output.")
    problems = serializers.SerializerMethodField()
    warnings = serializers.SerializerMethodField()

    def get_outputs(self, submission: Submission) -> int | None:
        return (submission.job.preview or {}).get("counts", {}).get("outputs")

    def get_missing(self, submission: Submission) -> list[str] | None:
        return (submission.job.preview or {}).get("missing")

    def get_problems(self, submission: Submission) -> list[str]:
        job = submission.job
        return [job.error] if job.error else (job.preview or {}).get("problems", [])

    def get_warnings(self, submission: Submission) -> list[str]:
        return (submission.job.summary or submission.job.preview or {}).get("warnings", [])


class SubmissionRoute(BenchmarkRoute):
    permission_classes = [IsAuthenticated, WithinScope]
    scopes = ApiToken.Scope.READ, ApiToken.Scope.SUBMIT
    queryset = Submission.objects.none()

    def get_queryset(self) -> QuerySet[Submission]:
        return submissions.visible(self.request.user).filter(benchmark=self.benchmark())


class SubmissionList(TakesFiles, SubmissionRoute, generics.ListAPIView[Submission]):
    serializer_class = SubmissionSerializer

    @extend_schema(operation_id="submissions_list")
    def get(self, request: Request, *args: Any, **kwargs: Any) -> Response:
        """Your submissions, newest first. Those who run the benchmark get everyone's."""
        return self.list(request)

    @extend_schema(
        operation_id="submissions_create",
        request=UploadSerializer,
        responses={202: CheckedSubmissionSerializer},
    )
    def post(self, request: Request, slug: str) -> Response:
        """Upload one model's outputs. Ask `Location` until the status is no longer `checking`."""
        benchmark, given = self.benchmark(), self.body(UploadSerializer)
        files = self.files(given, title="Images")
        submission = submissions.submit(benchmark, self.user, files, **given)
        body = CheckedSubmissionSerializer(submission, context={"request": request}).data
        location = self.address("api:submission", slug, submission.pk)
        return Response(body, status=202, headers={"Location": location})


class SubmissionDetail(SubmissionRoute):
    serializer_class = CheckedSubmissionSerializer

    @extend_schema(operation_id="submissions_retrieve")
    def get(self, request: Request, slug: str, pk: int) -> Response:
        """Its status, and what the check found."""
        return Response(self.get_serializer(get_object_or_404(self.get_queryset(), pk=pk)).data)

    @extend_schema(operation_id="submissions_act", request=DecisionSerializer)
    def post(self, request: Request, slug: str, pk: int) -> Response:
        """Approve or reject it if you run the benchmark, make yours public, or retry a failure."""
        submission = get_object_or_404(self.get_queryset(), pk=pk)
        given = self.body(DecisionSerializer)
        if given["action"] == "retry":
            background.retry(submission.job)
        elif given["action"] == "publish":
            if submission.job.user != self.user:
                raise PermissionDenied("Only its submitter can make a submission public.")
            submissions.publish(submission)
        else:
            self.managed()
            check_scope(request, ApiToken.Scope.MANAGE)
            if given["action"] == "approve":
                submissions.approve(submission, self.user, confirmed=given["yes"])
            else:
                submissions.reject(submission, self.user, given["reason"])
        return self.get(request, slug, pk)

    @extend_schema(operation_id="submissions_withdraw", responses={204: None})
    def delete(self, request: Request, slug: str, pk: int) -> Response:
        """Withdraw your submission, if it has not been accepted yet."""
        submission = get_object_or_404(self.get_queryset(), pk=pk)
        if submission.job.user != request.user:
            raise PermissionDenied("Only its submitter can withdraw a submission.")
        submissions.withdraw(submission, submission.job.user)
        return Response(status=204)
