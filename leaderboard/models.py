"""Boards as pages read them, and their frozen copies."""

from django.conf import settings
from django.db import models

from benchmarks.models import Benchmark, Source


class Board(models.Model):
    """One selection of one dimension of a source, as of its last refresh. It can be made again."""

    source = models.ForeignKey(Source, models.CASCADE, related_name="boards")
    dimension = models.TextField()
    selection = models.TextField(blank=True, help_text="`Selection.query`; blank for the whole.")
    key = models.CharField(max_length=32, help_text="A hash of the two, which may be long.")
    on_demand = models.BooleanField(default=False, help_text="Kept because a visitor asked for it.")
    summary = models.JSONField(null=True, help_text="As `board` prints it. Null until computed.")
    pairs = models.JSONField(default=dict)
    details = models.JSONField(default=dict)
    sharpening = models.JSONField(default=dict, help_text="What the metrics would add to it.")
    timeline = models.JSONField(default=list, help_text="[observations, time] at past refreshes.")
    fingerprint = models.CharField(max_length=64, blank=True, help_text="Of all that it rests on.")
    visibility = models.CharField(max_length=32, blank=True, help_text="Of what was then hidden.")
    as_of = models.DateTimeField(null=True, help_text="When its observations were read.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["source", "key"], name="one_board_a_key")]


class BoardLabel(models.Model):
    """How those who run a benchmark present one of its boards. `boards/labels.py` has defaults."""

    source = models.ForeignKey(Source, models.CASCADE, related_name="labels")
    dimension = models.TextField()
    title = models.CharField(max_length=120, blank=True)
    description = models.TextField(blank=True)
    order = models.IntegerField(null=True, blank=True, help_text="The lowest comes first.")
    weight = models.FloatField(default=0, help_text="In the overall board.")
    headline = models.BooleanField(default=False)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["source", "dimension"], name="one_label_a_board")
        ]


class KeptReportChoices(models.Model):
    """What someone last chose on a benchmark's Report page."""

    benchmark = models.ForeignKey(Benchmark, models.CASCADE, related_name="report_choices")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    choices = models.JSONField()
    changed = models.DateTimeField(auto_now=True)

    class Meta:
        constraints = [models.UniqueConstraint("benchmark", "user", name="one_report_a_user")]


class Snapshot(models.Model):
    """A board that never changes, under an id that is a hash of its bundle's contents."""

    key = models.CharField(max_length=32, unique=True)
    benchmark = models.ForeignKey(Benchmark, models.PROTECT, related_name="snapshots")
    board = models.TextField()
    summary = models.JSONField()
    edition = models.PositiveSmallIntegerField(help_text="Of the method that made it.")
    titles = models.JSONField(default=dict, help_text="By model, its card's title back then.")
    holds = models.JSONField(help_text="The models, and the splits of human labels, in its bundle.")
    cited_as = models.JSONField(default=dict, help_text="Its benchmark's name and slug back then.")
    bundle = models.BinaryField()
    created = models.DateTimeField(auto_now_add=True)
