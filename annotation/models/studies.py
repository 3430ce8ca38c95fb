"""Studies and their tasks."""

import secrets
from decimal import Decimal
from functools import cached_property

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.db.models import F, Q

from annotation import protocols
from annotation.protocols.base import Protocol
from benchmarks.models import Benchmark, Prompt, Source

SHARE = [MinValueValidator(0.0), MaxValueValidator(0.5)]
POSITIVE = [MinValueValidator(1)]
# The tasks that take another rater.
HAS_ROOM = Q(taken__lt=F("quota"), withdrawn=False) & ~Q(dispute="settled")

# The tasks that have all their answers, or a verdict.
IS_COMPLETE = Q(judged__gte=F("quota")) | Q(dispute="settled")


def new_secret() -> str:
    return secrets.token_hex(16)


class Study(models.Model):
    class State(models.TextChoices):
        OPEN = "open"
        PAUSED = "paused"
        CLOSED = "closed"

    class Sampling(models.TextChoices):
        UNIFORM = "uniform", "Uniform: every task, a new prompt first"
        ADAPTIVE = "adaptive", "Adaptive: the models most in doubt first"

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
    task_count = models.PositiveBigIntegerField(default=0, help_text="Drawn or not.")
    prompt_count = models.PositiveIntegerField(default=0, help_text="Those that have tasks.")
    control_count = models.PositiveIntegerField(default=0)
    created = models.DateTimeField(auto_now_add=True)

    sampling = models.CharField(max_length=10, choices=Sampling, default=Sampling.UNIFORM)
    top = models.PositiveSmallIntegerField(null=True, blank=True, validators=POSITIVE)
    budget = models.PositiveIntegerField(null=True, blank=True, validators=POSITIVE)
    pair_weights = models.JSONField(default=dict, blank=True, help_text="By `Task.pair`.")
    model_chances = models.JSONField(default=dict, blank=True, help_text="Of being in a block.")

    instructions = models.TextField(blank=True)
    replace_instructions = models.BooleanField(default=False)
    edition = models.PositiveIntegerField(default=1, help_text="Of its guidelines and wording.")
    language = models.CharField(max_length=15, default="en", help_text="That it is written in.")
    languages = models.JSONField(default=list, blank=True, help_text="Of its translations.")
    consent = models.TextField(blank=True)
    content_warning = models.TextField(blank=True)
    arena = models.BooleanField(default=False)
    newcomers = models.JSONField(default=list, blank=True, help_text="Models with few arena votes.")
    address_votes = models.PositiveIntegerField(default=20, validators=POSITIVE)
    showcase = models.PositiveIntegerField(null=True, blank=True)
    sign_in = models.BooleanField(default=False)
    visitors_prompts = models.BooleanField(default=False)
    screening_judge = models.CharField(max_length=100, blank=True)
    daily_prompts_a_person = models.PositiveIntegerField(default=5, validators=POSITIVE)
    daily_prompts = models.PositiveIntegerField(default=100, validators=POSITIVE)
    lease_minutes = models.PositiveSmallIntegerField(default=10, validators=POSITIVE)
    max_tasks = models.PositiveIntegerField(null=True, blank=True, validators=POSITIVE)
    shared_among = models.PositiveIntegerField(
        null=True, blank=True, help_text="Set while `max_tasks` is so many people's equal share."
    )
    worker_parameter = models.CharField(max_length=60, blank=True)
    submission_parameter = models.CharField(max_length=60, blank=True)
    completion_url = models.URLField(max_length=500, blank=True)
    completion_code = models.CharField(max_length=100, blank=True)
    screened_url = models.URLField(max_length=500, blank=True)
    screened_code = models.CharField(max_length=100, blank=True)
    hourly_pay = models.DecimalField(
        max_digits=8, decimal_places=2, null=True, blank=True, validators=[MinValueValidator(0)]
    )
    currency = models.CharField(max_length=12, blank=True)
    reward = models.DecimalField(
        max_digits=8, decimal_places=2, null=True, blank=True, validators=[MinValueValidator(0)]
    )

    control_share = models.FloatField(default=0.1, validators=SHARE)
    repeat_share = models.FloatField(default=0, validators=SHARE)
    review_share = models.FloatField(
        default=0, blank=True, validators=[MinValueValidator(0.0), MaxValueValidator(1.0)]
    )
    share_answers = models.BooleanField(default=False)
    qualification_tasks = models.PositiveSmallIntegerField(default=0)
    gate = models.CharField(max_length=10, choices=Gate, default=Gate.NONE)
    gate_threshold = models.FloatField(
        default=0.7, validators=[MinValueValidator(0.05), MaxValueValidator(1.0)]
    )
    dispute_gap = models.FloatField(null=True, blank=True, validators=[MinValueValidator(0.01)])
    extra_raters = models.PositiveSmallIntegerField(default=2, validators=[MaxValueValidator(100)])
    consensus = models.CharField(max_length=15, choices=Consensus, default=Consensus.MEAN)
    consensus_source = models.OneToOneField(Source, models.SET_NULL, null=True, related_name="+")

    spared = models.JSONField(
        default=list, blank=True, help_text="Images withdrawn since it closed. Their labels count."
    )
    merged_tasks = models.BooleanField(default=False, help_text="A merge made two tasks alike.")

    def __str__(self) -> str:
        return self.name

    @cached_property
    def configured_protocol(self) -> Protocol:
        return protocols.named(self.protocol)(self.options)

    @property
    def has_invited(self) -> bool:
        """Whether anyone was asked to rate. An arena may have only its visitors."""
        return bool(self.pk) and (
            self.invites.exists() or self.raters.filter(role="invited").exists()
        )

    @property
    def is_arena_alone(self) -> bool:
        return self.arena and not self.has_invited

    @property
    def tasks_overlap(self) -> bool:
        """Whether one rater's answers to two tasks may be about the same thing."""
        protocol = self.configured_protocol
        apart = protocol.scores_one_output or protocol.allows_adaptive
        return self.merged_tasks or protocol.scores_again or not apart

    @property
    def has_sides(self) -> bool:
        """Tell whether raters vote for a side. False if the protocol is no longer installed."""
        return self.protocol in protocols.known() and self.configured_protocol.has_sides


class Scope(models.Model):
    """What a study judges. It has its own table, because every answer reads the study's row."""

    study = models.OneToOneField(Study, models.CASCADE, related_name="scope")
    # Plain ids, so that deleting a model or a prompt never widens the scope.
    model_ids = models.JSONField(null=True, help_text="Null for all, later ones included.")
    against = models.BigIntegerField(null=True, help_text="The model that is in every task.")
    prompt_ids = models.JSONField(null=True, help_text="Null for all, later ones included.")
    how_many = models.PositiveIntegerField(null=True, help_text="Set if the prompts were drawn.")
    category = models.TextField(blank=True)
    samples = models.PositiveIntegerField(null=True, help_text="The first so many of each model.")
    seed = models.BigIntegerField(default=0)
    showcase_ids = models.JSONField(null=True, help_text="The prompts that an arena does not deal.")


class StudyPrompt(models.Model):
    """A prompt in a study's scope, and how many of its tasks are not rows yet."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="prompts", db_index=False)
    prompt = models.ForeignKey(Prompt, models.CASCADE, related_name="+")
    position = models.PositiveIntegerField(help_text="Its place in the study's order.")
    visits = models.PositiveIntegerField(default=0, help_text="How often tasks were drawn for it.")
    undrawn = models.PositiveIntegerField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["study", "prompt"], name="one_row_a_prompt")]
        indexes = [
            models.Index(
                fields=["study", "visits", "position"],
                condition=Q(undrawn__gt=0),
                name="prompts_to_draw",
            ),
            models.Index(fields=["study", "position"], name="prompts_in_order"),
        ]


class Task(models.Model):
    """A thing to judge. It becomes a row shortly before a rater needs it."""

    class Dispute(models.TextChoices):
        NONE = ""
        EXTENDED = "extended", "Given more raters"
        WAITING = "waiting", "Waits for adjudication"
        SETTLED = "settled", "Adjudicated"

    study = models.ForeignKey(Study, models.CASCADE, related_name="tasks", db_index=False)
    prompt = models.ForeignKey(Prompt, models.PROTECT, related_name="+", db_index=False)
    outputs = models.JSONField(help_text="Their ids, ascending.")
    left_out = models.JSONField(default=list, help_text="Those withdrawn or out of the scope.")
    key = models.CharField(max_length=40, help_text="Tells it from the study's other tasks.")
    pair = models.CharField(
        max_length=40, blank=True, help_text="Of models: `pair_priorities.pair_key`."
    )
    position = models.BigIntegerField(help_text="Among tasks with equally many raters, the order.")
    quota = models.PositiveSmallIntegerField()
    taken = models.PositiveSmallIntegerField(default=0, help_text="Seats leased or judged.")
    judged = models.PositiveSmallIntegerField(default=0)
    gap = models.FloatField(default=0, help_text="How far apart its raters are.")
    dispute = models.CharField(max_length=10, choices=Dispute, blank=True)
    is_control = models.BooleanField(default=False)
    control_since = models.DateTimeField(
        null=True, help_text="Set if a review made it one. Who had it before is not held to it."
    )
    withdrawn = models.BooleanField(default=False, help_text="No rater is given it.")
    outside = models.BooleanField(default=False, help_text="Withdrawn while the scope lacks it.")
    untallied = models.BooleanField(default=False, help_text="Its answers changed since a tally.")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["study", "key"], name="one_task_a_key"),
            models.CheckConstraint(condition=Q(taken__lte=F("quota")), name="no_more_than_quota"),
            models.CheckConstraint(condition=Q(judged__lte=F("taken")), name="judged_in_a_seat"),
        ]
        indexes = [
            models.Index(
                fields=["study", "taken", "position"], condition=HAS_ROOM, name="tasks_with_room"
            ),
            models.Index(
                fields=["study", "pair", "taken", "position"],
                condition=HAS_ROOM,
                name="tasks_with_room_by_pair",
            ),
            models.Index(fields=["prompt", "study"], name="tasks_by_prompt"),
            models.Index(
                fields=["study", "position"], condition=Q(is_control=True), name="control_tasks"
            ),
            models.Index(fields=["study", "-gap"], condition=Q(gap__gt=0), name="disputed_tasks"),
            models.Index(fields=["study", "id"], condition=Q(untallied=True), name="untallied"),
        ]

    @property
    def to_show(self) -> list[int]:
        return [each for each in self.outputs if each not in self.left_out]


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


class BonusSheet(models.Model):
    """Bonuses that were handed over for paying, so that no later sheet has them again."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="bonus_sheets", db_index=False)
    number = models.PositiveIntegerField()
    lines = models.JSONField(help_text="[rater's id, amount as text]")
    created = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["number"]
        constraints = [models.UniqueConstraint("study", "number", name="one_sheet_a_number")]

    @property
    def total(self) -> Decimal:
        return sum((Decimal(amount) for _, amount in self.lines), Decimal(0))
