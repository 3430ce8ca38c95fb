"""Benchmarks, their models and their outputs over HTTP."""

from collections import defaultdict
from functools import partial
from typing import Any

from django.db.models import Count, QuerySet
from django.http import Http404
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from benchmarks import code_names, former_names, model_cards, permissions, series
from benchmarks.api.bodies import Body, yes_field
from benchmarks.api.routes import CONSEQUENCES, YES, BenchmarkRoute, LongPages, MemberRoute, told
from benchmarks.files.findings import quoted
from benchmarks.images.addresses import image_url
from benchmarks.models import Benchmark, Image, Model, Output, PromptInput
from imagejury.core.json_values import JSON
from imagejury.workflows import checkpoints
from imagejury.workflows.corrections import deleting, hiding, merging, renaming
from imagejury.workflows.corrections.hiding import BenchmarkTexts


class BenchmarkSerializer(serializers.ModelSerializer[Benchmark]):
    member = serializers.SerializerMethodField(help_text="You run it.")

    class Meta:
        model = Benchmark
        fields = ("slug", "job", "public", "simulated", "hidden_splits", "member")
        fields += tuple(BenchmarkTexts.base_fields)  # type: ignore[assignment]

    def get_member(self, benchmark: Benchmark) -> bool:
        return permissions.manages(self.context["request"].user, benchmark)


class BenchmarkChangeSerializer(Body):
    takes = BenchmarkTexts

    slug = serializers.CharField(required=False, help_text="The old one keeps working.")
    public = serializers.BooleanField(required=False)
    hide_splits = serializers.ListField(child=serializers.CharField(), default=list)
    show_splits = serializers.ListField(child=serializers.CharField(), default=list)
    yes = yes_field()


class ModelSerializer(serializers.Serializer[None]):
    model = serializers.CharField()
    public = serializers.BooleanField()
    code_name = serializers.CharField(help_text="Under which a private model fights in arenas.")
    series = serializers.CharField()
    step = serializers.IntegerField(allow_null=True)
    outputs = serializers.IntegerField()
    card = serializers.DictField()
    config = serializers.DictField(help_text="The settings with which its outputs were made.")


class ModelChangeSerializer(Body):
    name = serializers.CharField(required=False, help_text="The old one keeps working.")
    public = serializers.BooleanField(required=False)
    code_name = serializers.CharField(required=False, allow_blank=True, help_text="For arenas.")
    series = serializers.CharField(required=False, allow_blank=True)
    step = serializers.IntegerField(required=False, allow_null=True)
    yes = yes_field()

    def get_fields(self) -> dict[str, Any]:
        text = partial(serializers.CharField, required=False, allow_blank=True, max_length=500)
        return super().get_fields() | {name: text() for name in model_cards.FIELDS}


class MergeSerializer(Body):
    model = serializers.CharField()
    into = serializers.CharField()
    yes = yes_field()


class OutputSerializer(serializers.Serializer[None]):
    prompt = serializers.CharField()
    text = serializers.CharField(help_text="The prompt's.")
    model = serializers.CharField()
    sample = serializers.IntegerField()
    state = serializers.CharField(help_text="ok, refused or failed")
    image = serializers.CharField(allow_null=True, help_text="The address of a full-size PNG.")
    inputs = serializers.ListField(child=serializers.CharField(), help_text="The images to edit.")
    withdrawn = serializers.BooleanField(help_text="Its address then needs a member's session.")


class BenchmarkList(BenchmarkRoute):
    serializer_class = BenchmarkSerializer

    @extend_schema(operation_id="benchmarks_list", responses=BenchmarkSerializer(many=True))
    def get(self, request: Request) -> Response:
        """Those that you may open."""
        found = permissions.visible_benchmarks(request.user).order_by("slug")
        if only := getattr(request.auth, "benchmark_id", None):
            found = found.filter(pk=only)
        return self.paged(found, lambda each: self.get_serializer(each).data)


class BenchmarkDetail(BenchmarkRoute):
    serializer_class = BenchmarkSerializer

    @extend_schema(operation_id="benchmarks_retrieve")
    def get(self, request: Request, slug: str) -> Response:
        return Response(self.get_serializer(self.benchmark()).data)

    @extend_schema(operation_id="benchmarks_change", request=BenchmarkChangeSerializer)
    def patch(self, request: Request, slug: str) -> Response:
        """Change what it says of itself, what is hidden, or its address."""
        benchmark, given = self.managed(), self.body(BenchmarkChangeSerializer)
        hide, show, yes = (given.pop(name) for name in ("hide_splits", "show_splits", "yes"))
        new = given.pop("slug", slug)
        if new != slug:
            renaming.rename_benchmark(benchmark, new, dry_run=True)
        hiding.set_benchmark(benchmark, given, hide=hide, show=show, confirmed=yes)
        if new != slug:
            renaming.rename_benchmark(benchmark, new)
        benchmark.refresh_from_db()
        return Response(self.get_serializer(benchmark).data)

    @extend_schema(operation_id="benchmarks_delete", parameters=[YES], responses=CONSEQUENCES)
    def delete(self, request: Request, slug: str) -> Response:
        """Delete it with all that it holds."""
        benchmark = self.managed()
        former_names.refuse_former(former_names.as_asked(request, "slug"), slug)
        return self.deleting(partial(deleting.delete_benchmark, benchmark))


class ModelRoute(BenchmarkRoute):
    def models(self) -> QuerySet[Model]:
        models = self.visible().widest.models.select_related("card", "code")
        return models.annotate(count=Count("outputs")).order_by("name")

    def as_row(self, model: Any) -> JSON:
        card = getattr(model, "card", None)
        return {
            "model": model.name,
            **{name: getattr(model, name) for name in ("public", "series", "step", "config")},
            "code_name": model.code.name if hasattr(model, "code") and not model.public else "",
            "outputs": model.count,
            "card": {name: getattr(card, name) for name in model_cards.FIELDS} if card else {},
        }


class ModelList(ModelRoute):
    @extend_schema(operation_id="models_list", responses=ModelSerializer(many=True))
    def get(self, request: Request, slug: str) -> Response:
        """With the private ones, if you run the benchmark."""
        return self.paged(self.models(), self.as_row)


class ModelDetail(ModelRoute):
    def model(self, name: str) -> Model:
        if model := self.models().filter(name=name).first():
            return model
        raise Http404(f"There is no model {quoted(name)}.")

    @extend_schema(operation_id="models_retrieve", responses=ModelSerializer)
    def get(self, request: Request, slug: str, name: str) -> Response:
        return Response(self.as_row(self.model(name)))

    @extend_schema(
        operation_id="models_change", request=ModelChangeSerializer, responses=ModelSerializer
    )
    def patch(self, request: Request, slug: str, name: str) -> Response:
        """Rename, hide, show or describe it, or give it its place in a series."""
        benchmark, model = self.managed(), self.model(name)
        former_names.model_to_change(benchmark, former_names.as_asked(request, "name"))
        given = self.body(ModelChangeSerializer)
        card, run = model_cards.checked(given), given.get("series", model.series)
        step = given.get("step", model.step if run else None)
        series.checked(benchmark, name, run, step)
        if renames := given.get("name", name) != name:
            renaming.rename_model(self.model(name), given["name"], dry_run=True)
        model.public = given.get("public", model.public)
        code_names.checked(model, given.get("code_name", ""))
        if "public" in given:
            hiding.set_model_public(model, given["public"], confirmed=given["yes"])
        model_cards.store(benchmark, {name: card})
        if given.keys() & {"series", "step"}:
            checkpoints.place(model, run, step)
        if "code_name" in given:
            hiding.set_code_name(model, given["code_name"])
        if renames:
            renaming.rename_model(model, given["name"])
        return Response(self.as_row(self.model(model.name)))

    @extend_schema(operation_id="models_delete", parameters=[YES], responses=CONSEQUENCES)
    def delete(self, request: Request, slug: str, name: str) -> Response:
        """Delete it with its outputs and labels."""
        self.managed()
        former_names.refuse_former(former_names.as_asked(request, "name"), name)
        return self.deleting(partial(deleting.delete_model, self.model(name)))


class Merge(MemberRoute):
    @extend_schema(operation_id="models_merge", request=MergeSerializer, responses=CONSEQUENCES)
    def post(self, request: Request, slug: str) -> Response:
        """Give one model's outputs and labels to another."""
        benchmark, given = self.benchmark(), self.body(MergeSerializer)
        model = former_names.model_to_remove(benchmark, given["model"])
        into = former_names.model_named(benchmark, given["into"])
        return told(merging.merge_models(model, into, confirmed=given["yes"]))


class OutputList(MemberRoute):
    pagination_class = LongPages

    @extend_schema(
        operation_id="outputs_list",
        parameters=[OpenApiParameter("model", str, many=True), OpenApiParameter("prompt", str)],
        responses=OutputSerializer(many=True),
    )
    def get(self, request: Request, slug: str) -> Response:
        benchmark, asked = self.benchmark(), request.query_params
        outputs = self.visible().widest.outputs.select_related("prompt", "model", "image")
        if models := [former_names.model_named(benchmark, each) for each in asked.getlist("model")]:
            outputs = outputs.filter(model__in=models)
        if "prompt" in asked:
            outputs = outputs.filter(prompt=former_names.prompt_named(benchmark, asked["prompt"]))
        self._inputs = defaultdict(list)
        given = PromptInput.objects.filter(prompt__in=outputs.values("prompt"))
        for each in given.select_related("image").order_by("position"):
            self._inputs[each.prompt_id].append(each.image)
        return self.paged(outputs.order_by("prompt", "model", "sample"), self._as_row)

    def _address(self, image: Image) -> str:
        return self.request.build_absolute_uri(image_url(image, "full"))

    def _as_row(self, output: Output) -> JSON:
        image = output.image and self._address(output.image)
        place = {"prompt": output.prompt.key, "model": output.model.name, "sample": output.sample}
        place["text"] = output.prompt.text
        place["inputs"] = list(map(self._address, self._inputs[output.prompt_id]))
        return place | {"state": output.state, "image": image, "withdrawn": output.withdrawn}
