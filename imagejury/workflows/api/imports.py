"""Imports, their history and undo over HTTP."""

import dataclasses
import json
from typing import Any

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.exceptions import PermissionDenied
from rest_framework.request import Request
from rest_framework.response import Response

from benchmarks.api.bodies import Body, yes_field
from benchmarks.api.routes import CONSEQUENCES, MemberRoute, told
from benchmarks.formats.base.options import Options, as_typed
from benchmarks.formats.mapping import recipes
from benchmarks.models import Import
from evaluation.standards import registry
from imagejury.core import inputs
from imagejury.core.json_bodies import ShallowJSONField
from imagejury.core.json_values import JSON
from imagejury.workflows.api.uploads import TakesFiles, parts_field
from imagejury.workflows.corrections import undoing
from imagejury.workflows.importing import background, choices, history
from imagejury.workflows.importing.choices import ImportChoices


class ImportSerializer(Body):
    takes = ImportChoices

    file = serializers.FileField(required=False)
    parts = parts_field()
    source = serializers.CharField(  # type: ignore[assignment]
        default="", max_length=2000, help_text="For admins: a worker's path, a URL or hf://…"
    )
    standard = serializers.CharField(
        default="", help_text="Start this standard benchmark: from the files, or else by download."
    )
    title = serializers.CharField(default="upload", max_length=200, help_text="Of `parts`.")
    recipe = ShallowJSONField(default=dict, help_text="As `import --recipe` saves it.")
    dry_run = serializers.BooleanField(default=False)


class ImportJobSerializer(serializers.Serializer[None]):
    id = serializers.IntegerField()
    status = serializers.CharField(
        help_text="checking, importing, imported, faulty, failed, discarded, or ready for a dry run"
    )
    record = serializers.IntegerField(allow_null=True, help_text="Its id in the history.")
    added = serializers.DictField(child=serializers.IntegerField())
    problems = serializers.ListField(child=serializers.CharField())
    suggested = serializers.CharField(help_text="Flags of `import` that have passed a dry run.")
    outcome = serializers.CharField(help_text="What those would store, or what was understood.")
    warnings = serializers.ListField(child=serializers.CharField())
    unread = serializers.ListField(child=serializers.DictField())


class ImportRecordSerializer(serializers.Serializer[None]):
    id = serializers.IntegerField()
    time = serializers.DateTimeField()
    user = serializers.CharField()
    source = serializers.CharField()  # type: ignore[assignment]
    added = serializers.DictField(child=serializers.IntegerField())
    replaced = serializers.DictField(child=serializers.IntegerField())
    state = serializers.CharField()


class UndoSerializer(Body):
    record = serializers.IntegerField(default=None, allow_null=True, help_text="Else the last.")
    dry_run = serializers.BooleanField(default=False)
    yes = yes_field()


class StartsImports(MemberRoute):
    def start(self, source: Any, options: Options, *, dry_run: bool = False) -> Response:
        job = background.prepare(self.user, self.kwargs["slug"], source, options)
        job.confirmed = not dry_run
        background.start(job)
        location = self.address("api:import-job", job.slug, job.pk)
        return Response(_as_row(job), status=202, headers={"Location": location})


class ImportList(TakesFiles, StartsImports):
    @extend_schema(operation_id="imports_list", responses=ImportRecordSerializer(many=True))
    def get(self, request: Request, slug: str) -> Response:
        """The history, oldest first."""
        records = self.benchmark().history.filter(unfinished="").defer("repeated").order_by("pk")
        return self.paged(records, history.as_row)

    @extend_schema(
        operation_id="imports_create",
        request=ImportSerializer,
        responses={202: ImportJobSerializer},
    )
    def post(self, request: Request, slug: str) -> Response:
        """Import files, all or nothing. A new benchmark starts private. Ask `Location` for news."""
        if not background.may_import(self.user, slug):
            raise PermissionDenied(
                f"The name {slug} is taken, by a benchmark that you do not run."
                if self.user.is_staff
                else f"You do not run {slug}, and only staff can start a benchmark."
            )
        given = self.body(ImportSerializer)
        if (source := given["source"]) and not self.user.is_superuser:
            raise PermissionDenied("Only an admin may name a source. Upload the files.")
        if source and (given.get("file") or given.get("parts")):
            raise serializers.ValidationError({"source": ["Upload files or name one, not both."]})
        options = dataclasses.replace(
            recipes.from_recipe(json.dumps(given["recipe"]).encode(), "recipe"),
            **{name: given[name] for name in inputs.fields_of(ImportChoices) if given[name]},
        )
        if given["standard"]:
            options = Options(standard=(standard := registry.named(given["standard"])).name)
            source = source or standard.home * (not (given.get("file") or given.get("parts")))
        files = source or self.files(given, given["title"])
        return self.start(files, options, dry_run=given["dry_run"])


class ImportJob(MemberRoute):
    @extend_schema(operation_id="imports_retrieve", responses=ImportJobSerializer)
    def get(self, request: Request, slug: str, pk: int) -> Response:
        """How far an import of yours is, and what it found."""
        jobs = Import.objects.filter(slug=slug, submission__isnull=True)
        own = jobs if self.user.is_superuser else jobs.filter(user=self.user)
        return Response(_as_row(get_object_or_404(own, pk=pk)))


class Undo(MemberRoute):
    @extend_schema(operation_id="imports_undo", request=UndoSerializer, responses=CONSEQUENCES)
    def post(self, request: Request, slug: str) -> Response:
        """Take an import back."""
        benchmark, given = self.benchmark(), self.body(UndoSerializer)
        last = self.as_at_first(undoing.record_of(benchmark, given["record"]).pk)
        record, name = undoing.record_of(benchmark, last), self.user.get_username()
        return told(undoing.undo(record, name, confirmed=given["yes"], dry_run=given["dry_run"]))


def _as_row(job: Import) -> JSON:
    found = choices.in_api(job.summary or job.preview or {})
    failed = job.status == "failed"
    return {
        "id": job.pk,
        "status": job.status,
        "record": found.get("record"),
        "added": found.get("added", {}),
        "problems": [job.error] if failed else found.get("problems", []),
        "suggested": as_typed(found.get("suggested", [])),
        "outcome": found.get("outcome", ""),
        "warnings": found.get("warnings", []),
        "unread": found.get("unread", []),
    }
