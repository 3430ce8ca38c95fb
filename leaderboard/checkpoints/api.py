"""Comparisons and series over HTTP."""

from django.http import Http404
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers
from rest_framework.exceptions import NotFound
from rest_framework.permissions import IsAuthenticated
from rest_framework.request import Request
from rest_framework.response import Response

from benchmarks.api.routes import BenchmarkRoute
from benchmarks.files.findings import listed, quoted
from benchmarks.images.addresses import image_url
from benchmarks.models import Output, Prompt, StaleMark
from benchmarks.visibility import Visible
from imagejury.core.errors import UserError
from imagejury.core.json_values import JSON
from leaderboard.checkpoints import comparison, curves, margins
from leaderboard.stats.comparing.differences import Verdict

VERSION = OpenApiParameter("version", str, description="Of the benchmark: a number or `draft`.")


def _texts(help_text: str = "") -> serializers.ListField:
    return serializers.ListField(child=serializers.CharField(), help_text=help_text)


class DifferenceSerializer(serializers.Serializer[None]):
    difference = serializers.FloatField(allow_null=True, help_text="`new_score` less `old_score`.")
    low = serializers.FloatField(allow_null=True)
    high = serializers.FloatField(allow_null=True)
    verdict = serializers.ChoiceField([each.value for each in Verdict])
    new_score = serializers.FloatField(allow_null=True)
    old_score = serializers.FloatField(allow_null=True)
    n = serializers.IntegerField(help_text="The prompts that it rests on.")


class MovedCategorySerializer(DifferenceSerializer):
    category = serializers.CharField()


class LostPromptSerializer(serializers.Serializer[None]):
    id = serializers.CharField()
    prompt = serializers.CharField(allow_blank=True)
    new_score = serializers.FloatField()
    old_score = serializers.FloatField()
    refused = serializers.BooleanField(help_text="By the new model.")
    inputs = _texts("The addresses of the images to edit.")
    new_images = _texts("Their addresses.")
    old_images = _texts()


class ComparedBoardSerializer(DifferenceSerializer):
    board = serializers.CharField()
    title = serializers.CharField()
    by_itself = serializers.CharField(help_text="The verdict if this were the only board.")
    regression = serializers.BooleanField(
        help_text="Surely worse, by more than the margin or in failures."
    )
    reason = serializers.CharField(allow_blank=True, help_text="Why there is no difference.")
    measure = serializers.ChoiceField(["mean", "win rate", "distance from zero"])
    better = serializers.CharField(help_text="higher or lower")
    margin = serializers.FloatField(allow_null=True, help_text="In the board's units.")
    speaks_for = serializers.CharField(allow_null=True)
    simulated = serializers.BooleanField()
    warnings = _texts()
    categories = MovedCategorySerializer(many=True, help_text="Those that moved.")
    prompts = LostPromptSerializer(many=True, help_text="Those that lost most.")


class TwoModelsSerializer(serializers.Serializer[None]):
    benchmark = serializers.CharField()
    version = serializers.CharField(required=False, help_text="Of the benchmark.")
    new = serializers.CharField()
    old = serializers.CharField()
    regression = serializers.BooleanField(help_text="On any board, or no board could be compared.")
    rows = ComparedBoardSerializer(many=True)
    markdown = serializers.CharField(help_text="For a pull request.")
    url = serializers.CharField(help_text="Its page.")


class CheckpointSerializer(serializers.Serializer[None]):
    model = serializers.CharField()
    step = serializers.IntegerField()
    public = serializers.BooleanField()
    image = serializers.CharField(allow_null=True, help_text="Its address, for `prompt`.")


class CurvePointSerializer(serializers.Serializer[None]):
    model = serializers.CharField()
    step = serializers.IntegerField()
    score = serializers.FloatField(help_text="The one that its board is ordered by.")
    low = serializers.FloatField(allow_null=True)
    high = serializers.FloatField(allow_null=True)
    n = serializers.IntegerField()
    coverage = serializers.FloatField()
    refused = serializers.IntegerField()


class CurveSerializer(serializers.Serializer[None]):
    board = serializers.CharField()
    title = serializers.CharField()
    pending = serializers.BooleanField(help_text="A worker has yet to compute it.")
    stale = serializers.BooleanField(help_text="Newer observations wait for a worker.")
    method = serializers.CharField(allow_null=True)
    better = serializers.CharField(help_text="higher, lower or zero")
    speaks_for = serializers.CharField(allow_null=True)
    simulated = serializers.BooleanField()
    warnings = _texts()
    points = CurvePointSerializer(many=True)


class SeriesSerializer(serializers.Serializer[None]):
    series = serializers.CharField()
    url = serializers.CharField(help_text="Its page.")
    checkpoints = CheckpointSerializer(many=True)
    boards = CurveSerializer(many=True)


class SeriesListSerializer(serializers.Serializer[None]):
    rows = SeriesSerializer(many=True)


class CheckpointRoute(BenchmarkRoute):
    pagination_class = None

    def visible(self) -> Visible:
        try:
            (visible := super().visible()).check_version()
        except Http404 as error:
            raise NotFound(str(error)) from None
        return visible.with_private


class Compare(CheckpointRoute):
    permission_classes = [IsAuthenticated, *BenchmarkRoute.permission_classes]

    @extend_schema(
        operation_id="compare_retrieve",
        parameters=[
            OpenApiParameter("new", str, required=True, description="A model."),
            OpenApiParameter("old", str, required=True, description="The one to hold it against."),
            OpenApiParameter("margin", str, many=True, description=margins.HELP),
            VERSION,
        ],
        responses=TwoModelsSerializer,
    )
    def get(self, request: Request, slug: str) -> Response:
        """Two models on every board, paired by prompt, from the observations as they are now.

        Those who run the benchmark may name private models.
        """
        visible, asked = self.visible(), request.query_params
        new, old = asked.get("new"), asked.get("old")
        if not (new and old):
            raise UserError("Name two models, as in ?new=NAME&old=NAME.")
        try:
            given = asked.getlist("margin")
            return Response(
                comparison.compare(visible, new, old, given, request.build_absolute_uri)
            )
        except comparison.UnknownModel as error:
            raise NotFound(str(error)) from None


class SeriesList(CheckpointRoute):
    @extend_schema(
        operation_id="series_list",
        parameters=[
            OpenApiParameter("series", str, description="This one alone."),
            OpenApiParameter("prompt", str, description="An id, for each checkpoint's image."),
            VERSION,
        ],
        responses={200: SeriesListSerializer, 202: SeriesListSerializer},
    )
    def get(self, request: Request, slug: str) -> Response:
        """Each series' checkpoints, and each board against the step. 202 while one is pending.

        The header `Board-Stale: true` says that newer observations wait for a worker. Those who run
        the benchmark get its private checkpoints too.
        """
        visible, prompt = self.visible(), None
        names = curves.names(visible)
        if name := request.query_params.get("series"):
            if name not in names:
                raise NotFound(
                    f"There is no series {quoted(name)}. Known: {listed(names) or 'none'}."
                )
            names = [name]
        key = request._request.GET.get("prompt")
        if key and not (prompt := visible.listed_prompts.filter(key=key).first()):
            raise NotFound(f"There is no prompt {quoted(key)}.")
        rows = [self._row(curves.Series(visible, each), prompt) for each in names]
        boards = [board for row in rows for board in row["boards"]]
        stale = StaleMark.objects.filter(source__benchmark=visible.benchmark).exists()
        headers = {"Board-Stale": str(stale).lower()}
        if any(each["pending"] for each in boards):
            return Response({"rows": rows}, status=202, headers={**headers, "Retry-After": "1"})
        return Response({"rows": rows}, headers=headers)

    def _row(self, series: curves.Series, prompt: Prompt | None) -> JSON:
        absolute, outputs = (
            self.request.build_absolute_uri,
            series.outputs(prompt) if prompt else {},
        )

        def image(output: Output | None) -> str | None:
            return absolute(image_url(output.image, "screen")) if output and output.image else None

        return {
            "series": series.name,
            "url": absolute(curves.link(series.visible, series.name)),
            "checkpoints": [
                {"model": each.name, "step": each.step, "public": each.public}
                | {"image": image(outputs.get(each.pk))}
                for each in series.checkpoints
            ],
            "boards": [each.facts for each in series.curves],
        }
