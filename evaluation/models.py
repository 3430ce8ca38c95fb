from django.db import models

from benchmarks.models import Benchmark, Job, Judge, Output, Score, Source


class Run(Job):
    """One job of a metric over those of a benchmark's outputs that it has not scored yet."""

    steps = "evaluation.runner.steps"

    benchmark = models.ForeignKey(Benchmark, models.CASCADE, related_name="runs")
    metric = models.CharField(max_length=100)
    name = models.TextField(help_text="Of its source, and so of its board.")
    options = models.JSONField(default=dict)
    judge = models.ForeignKey(
        Judge, models.CASCADE, null=True, related_name="runs", help_text="Set by the worker."
    )


class Evaluation(models.Model):
    """What one version of a metric made of one output. Its scores name it as their origin."""

    source = models.ForeignKey(Source, models.CASCADE, related_name="evaluations")
    judge = models.ForeignKey(Judge, models.CASCADE, related_name="evaluations", db_index=False)
    output = models.ForeignKey(Output, models.CASCADE, related_name="evaluations")
    state = models.CharField(max_length=15, choices=Score.State)
    reason = models.TextField(blank=True)
    details = models.JSONField(default=dict)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["judge", "output"], name="one_evaluation_an_output")
        ]
