"""What comes in and goes out through the site: imports, exports, submissions and their tokens."""

from django.conf import settings
from django.db import models

from benchmarks.models.catalogue import Benchmark
from imagejury.core.models import Job, Priority


class Import(Job):
    """Checks the files and, once `confirmed`, stores them. That takes two runs, or else one."""

    priority = Priority.AWAITED

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    slug = models.SlugField(max_length=80, help_text="Its benchmark, which may not exist yet.")
    title = models.TextField(help_text="The upload's name, or the source that an admin named.")
    upload = models.TextField(blank=True, help_text="Its name in storage, if it was uploaded.")
    in_parts = models.BooleanField(default=False, help_text="`upload` only lists files' parts.")
    options = models.JSONField(default=dict)
    phase = models.TextField(blank=True)
    preview = models.JSONField(null=True, help_text="What the check found.")
    confirmed = models.BooleanField(default=False)
    summary = models.JSONField(null=True, help_text="Set in the transaction that stores the data.")

    @property
    def status(self) -> str:
        if self.unfinished:
            return "importing" if self.confirmed and self.preview else "checking"
        if self.summary:
            return "imported"
        if self.state != self.State.DONE:
            return "failed" if self.state == self.State.FAILED else "discarded"
        return "faulty" if not self.preview or self.preview["problems"] else "ready"


class Export(Job):
    priority = Priority.AWAITED

    benchmark = models.ForeignKey(Benchmark, models.CASCADE, related_name="exports")
    format = models.CharField(max_length=20)
    with_hidden = models.BooleanField(default=False)
    options = models.JSONField(default=dict, help_text="Those of a product that is no format.")
    user = models.ForeignKey(
        settings.AUTH_USER_MODEL,
        models.SET_NULL,
        null=True,
        related_name="+",
        help_text="Who asked for a report.",
    )
    draws_on = models.JSONField(default=list, help_text="The ids of a report's other benchmarks.")
    phase = models.TextField(blank=True)
    file = models.TextField(blank=True, help_text="Its name in storage.")
    size = models.PositiveBigIntegerField(default=0)
    notes = models.JSONField(default=list)


class Submission(models.Model):
    """One model's outputs, which enter the benchmark only once they are approved."""

    class Decision(models.TextChoices):
        APPROVED = "approved"
        REJECTED = "rejected"
        WITHDRAWN = "withdrawn"

    #: Stored, and not undone since.
    ACCEPTED = models.Q(job__summary__isnull=False) & ~models.Q(decision=Decision.WITHDRAWN)

    benchmark = models.ForeignKey(Benchmark, models.CASCADE, related_name="submissions")
    job = models.OneToOneField(Import, models.CASCADE, related_name="submission")
    model = models.TextField()
    private = models.BooleanField(default=False)
    notes = models.TextField(blank=True)
    series = models.TextField(blank=True)
    step = models.PositiveBigIntegerField(null=True)
    card = models.JSONField(default=dict, help_text="Fields of the model's `ModelCard`, as texts.")
    config = models.JSONField(default=dict, db_default={})
    may_drop = models.PositiveIntegerField(
        default=0, help_text="Whoever approved it accepted that so many labels stop counting."
    )
    decision = models.CharField(max_length=10, choices=Decision, blank=True)
    decided_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+"
    )
    reason = models.TextField(blank=True)

    @property
    def status(self) -> str:
        if self.decision in (self.Decision.REJECTED, self.Decision.WITHDRAWN):
            return self.decision
        return {"ready": "waiting", "imported": "accepted"}.get(self.job.status, self.job.status)


class ApiToken(models.Model):
    """Only the hash of its secret is kept."""

    class Scope(models.TextChoices):
        READ = "read", "Read prompts, boards, scores and comparisons"
        SUBMIT = "submit", "Add models and their scores"
        RUN = "run", "Run metrics"
        MANAGE = "manage", "Import, undo, delete, run studies, freeze boards and export"

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="api_tokens")
    name = models.CharField(max_length=80)
    sha256 = models.CharField(max_length=64, unique=True)
    scope = models.CharField(max_length=80, default="submit", help_text="With spaces between.")
    benchmark = models.ForeignKey(
        Benchmark, models.CASCADE, null=True, blank=True, related_name="+"
    )
    created = models.DateTimeField(auto_now_add=True)
    last_used = models.DateTimeField(null=True)

    @property
    def scopes(self) -> list[str]:
        """Every token may read."""
        return [each for each in self.Scope.values if each in ("read", *self.scope.split())]

    def opens(self, slug: str) -> bool:
        return self.benchmark is None or self.benchmark.slug == slug


class UploadPart(models.Model):
    """An image or a piece of a file that a person has sent ahead of its import."""

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="upload_parts")
    sha256 = models.CharField(max_length=64)
    size = models.PositiveBigIntegerField()
    wanted = models.DateTimeField(db_index=True, help_text="When it was last sent or asked about.")

    class Meta:
        constraints = [models.UniqueConstraint("user", "sha256", name="one_part_a_hash")]


class KeptReply(models.Model):
    """The reply to a request that may be sent again. It has no status while that is under way."""

    key = models.CharField(max_length=64, primary_key=True)
    status = models.PositiveSmallIntegerField(null=True)
    body = models.JSONField(null=True)
    headers = models.JSONField(default=dict)
    created = models.DateTimeField(auto_now_add=True, db_index=True)
