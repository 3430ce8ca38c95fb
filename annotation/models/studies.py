"""Studies and their tasks."""

import secrets
from functools import cached_property

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.db.models import F, Q

from annotation import protocols
from annotation.protocols.base import Protocol
from benchmarks.models import Benchmark, Prompt, Source

POSITIONS = 2**62  # `Task.position` lies below this.
SHARE = [MinValueValidator(0.0), MaxValueValidator(0.5)]
POSITIVE = [MinValueValidator(1)]


def new_secret() -> str:
    return secrets.token_hex(16)


class Study(models.Model):
    class State(models.TextChoices):
        OPEN = "open"
        PAUSED = "paused"
        CLOSED = "closed"

    class Sampling(models.TextChoices):
        UNIFORM = "uniform", "Uniform: every task, in random order"
        ADAPTIVE = "adaptive", "Adaptive: the pairs most in doubt first"

    class Gate(models.TextChoices):
        NONE = "none", "None"
        ACCURACY = "accuracy", "Accuracy"
        KAPPA = "kappa", "Cohen's κ"

    class Consensus(models.TextChoices):
        MEAN = "mean", "Mean"
        MAJORITY = "majority", "Majority"
        DAWID_SKENE = "dawid-skene", "Dawid–Skene"
        PQPP = "pqpp", "PQPP's rule"

    benchmark = models.ForeignKey(Benchmark, models.PROTECT, related_name="studies")
    source = models.OneToOneField(Source, models.PROTECT, related_name="study")
    name = models.SlugField(max_length=120, unique=True)
    protocol = models.CharField(max_length=40)
    options = models.JSONField(default=dict, blank=True, help_text="The protocol's own settings.")
    state = models.CharField(max_length=10, choices=State, default=State.OPEN)
    closed_because = models.TextField(blank=True)
    invite = models.CharField(max_length=32, default=new_secret)
    raters_per_task = models.PositiveSmallIntegerField(
        default=3, validators=[*POSITIVE, MaxValueValidator(1000)]
    )
    split = models.CharField(max_length=200, blank=True, help_text="Empty for all prompts.")
    task_count = models.PositiveIntegerField(default=0)
    control_count = models.PositiveIntegerField(default=0)
    created = models.DateTimeField(auto_now_add=True)

    sampling = models.CharField(max_length=10, choices=Sampling, default=Sampling.UNIFORM)
    top = models.PositiveSmallIntegerField(null=True, blank=True, validators=POSITIVE)
    budget = models.PositiveIntegerField(null=True, blank=True, validators=POSITIVE)
    pair_weights = models.JSONField(default=dict, blank=True, help_text="By `Task.pair`.")

    instructions = models.TextField(blank=True)
    consent = models.TextField(blank=True)
    content_warning = models.TextField(blank=True)
    arena = models.BooleanField(default=False)
    lease_minutes = models.PositiveSmallIntegerField(default=10, validators=POSITIVE)
    max_tasks = models.PositiveIntegerField(null=True, blank=True, validators=POSITIVE)
    worker_parameter = models.CharField(max_length=60, blank=True)
    submission_parameter = models.CharField(max_length=60, blank=True)
    completion_url = models.URLField(max_length=500, blank=True)
    completion_code = models.CharField(max_length=100, blank=True)
    screened_url = models.URLField(max_length=500, blank=True)
    screened_code = models.CharField(max_length=100, blank=True)
    hourly_pay = models.DecimalField(
        max_digits=8, decimal_places=2, null=True, blank=True, validators=[MinValueValidator(0)]
    )

    control_share = models.FloatField(default=0.1, validators=SHARE)
    repeat_share = models.FloatField(default=0, validators=SHARE)
    qualification_tasks = models.PositiveSmallIntegerField(default=0)
    gate = models.CharField(max_length=10, choices=Gate, default=Gate.NONE)
    gate_threshold = models.FloatField(
        default=0.7, validators=[MinValueValidator(0.05), MaxValueValidator(1.0)]
    )
    dispute_gap = models.FloatField(null=True, blank=True, validators=[MinValueValidator(0.01)])
    extra_raters = models.PositiveSmallIntegerField(default=2, validators=[MaxValueValidator(100)])
    consensus = models.CharField(max_length=15, choices=Consensus, default=Consensus.MEAN)
    consensus_source = models.OneToOneField(Source, models.SET_NULL, null=True, related_name="+")
    consensus_due = models.DateTimeField(null=True, help_text="Set while its consensus is stale.")

    def __str__(self) -> str:
        return self.name

    @cached_property
    def rules(self) -> Protocol:
        return protocols.named(self.protocol)(self.options)

    @property
    def has_sides(self) -> bool:
        """Tell whether raters vote for a side. False if the protocol is no longer installed."""
        return protocols.known().get(self.protocol, Protocol).has_sides


class Task(models.Model):
    class Dispute(models.TextChoices):
        NONE = ""
        EXTENDED = "extended", "Given more raters"
        WAITING = "waiting", "Waits for adjudication"
        SETTLED = "settled", "Adjudicated"

    study = models.ForeignKey(Study, models.CASCADE, related_name="tasks", db_index=False)
    prompt = models.ForeignKey(Prompt, models.PROTECT, related_name="+")
    outputs = models.JSONField(help_text="Their ids, ascending.")
    key = models.CharField(max_length=40, help_text="Tells it from the study's other tasks.")
    pair = models.CharField(
        max_length=40, blank=True, help_text="Of models: `priorities.pair_key`."
    )
    position = models.BigIntegerField(help_text="Random. Tasks are handed out in this order.")
    quota = models.PositiveSmallIntegerField()
    taken = models.PositiveSmallIntegerField(default=0, help_text="Seats leased or judged.")
    judged = models.PositiveSmallIntegerField(default=0)
    gap = models.FloatField(default=0, help_text="How far apart its raters are.")
    dispute = models.CharField(max_length=10, choices=Dispute, blank=True)
    is_control = models.BooleanField(default=False)
    withdrawn = models.BooleanField(default=False, help_text="No rater is given it.")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["study", "key"], name="one_task_a_key"),
            models.CheckConstraint(condition=Q(taken__lte=F("quota")), name="no_more_than_quota"),
            models.CheckConstraint(condition=Q(judged__lte=F("taken")), name="judged_in_a_seat"),
        ]
        indexes = [
            models.Index(
                fields=["study", "position"], condition=Q(taken__lt=F("quota")), name="free_tasks"
            ),
            models.Index(
                fields=["study", "pair", "taken", "position"],
                condition=Q(taken__lt=F("quota")),
                name="free_tasks_by_pair",
            ),
            models.Index(fields=["study", "position"], name="tasks_in_order"),
            models.Index(
                fields=["study", "position"], condition=Q(is_control=True), name="control_tasks"
            ),
            models.Index(fields=["study", "-gap"], condition=Q(gap__gt=0), name="disputed_tasks"),
        ]


class Control(models.Model):
    """One expert's known answer to a task. It may cover only some of what the task asks."""

    task = models.ForeignKey(Task, models.CASCADE, related_name="controls", db_index=False)
    expert = models.TextField(blank=True)
    labels = models.JSONField(help_text="`labels.Label` rows.")
    feedback = models.TextField(blank=True, help_text="Shown in the qualification round.")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["task", "expert"], name="one_control_an_expert")
        ]
