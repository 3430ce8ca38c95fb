from django.db import models

from benchmarks.models import Benchmark, Prompt
from imagejury.core.models import Job


class Stage(models.IntegerChoices):
    READ = 0, "Has an image"
    RELEVANT = 1, "On topic"
    SPLIT = 2, "Turned into samples"
    SORTED = 3, "Inputs told from outputs"
    TRANSCRIBED = 4, "Screenshots read"
    FILLED = 5, "Templates filled in"
    HEARD = 6, "Feedback sorted"
    GRADED = 7, "Graded"
    UNIQUE = 8, "No duplicate"


class Collection(Job):
    """One archive of posts on its way into a benchmark."""

    benchmark = models.ForeignKey(Benchmark, models.CASCADE, related_name="collections")
    title = models.TextField()
    upload = models.TextField(blank=True, help_text="Its name in storage, until it has been read.")
    judge = models.TextField()
    identity = models.JSONField(default=dict, help_text="The judge's model and weights.")
    topic = models.TextField(help_text="What posts must be about.")
    budget = models.PositiveBigIntegerField(null=True, help_text="In tokens.")
    tokens = models.PositiveBigIntegerField(default=0)
    retried = models.DateTimeField(null=True, help_text="Failures from before are asked again.")
    posts = models.PositiveIntegerField(default=0)
    from_visitors = models.BooleanField(default=False, help_text="It has an arena's prompts.")
    made_up = models.BooleanField(default=False)
    warnings = models.JSONField(default=list)


class Sample(models.Model):
    """Starts as one person's story, and ends as a prompt with its images, or is dropped."""

    class Grade(models.TextChoices):
        BENCHMARK = "benchmark"
        ANALYSIS = "analysis"
        NEITHER = "neither"

    class Decision(models.TextChoices):
        ACCEPTED = "accepted"
        REJECTED = "rejected"
        WITHDRAWN = "withdrawn"

    collection = models.ForeignKey(Collection, models.CASCADE, related_name="samples")
    key = models.CharField(max_length=40, db_index=True, help_text="Its prompt's id.")
    # Posts are {"id", "url", "text", "images"}, and images are named by their hashes.
    posts = models.JSONField(help_text="The author's own.")
    context = models.JSONField(help_text="Others' posts that the author answered.")
    feedback = models.JSONField(help_text="Others' replies; later with a theme and a tone.")
    stage = models.PositiveSmallIntegerField(choices=Stage, help_text="The last that looked at it.")
    dropped = models.TextField(blank=True, help_text="Why that stage did not keep it.")
    failed = models.BooleanField(default=False, help_text="For want of a readable reply.")
    text = models.TextField(blank=True)
    images = models.JSONField(default=dict, help_text="Lists by role: input, output, screenshot.")
    grade = models.CharField(max_length=10, choices=Grade, blank=True)
    remark = models.TextField(blank=True, help_text="The judge's reason for the grade.")
    decision = models.CharField(max_length=10, choices=Decision, blank=True)
    prompt = models.OneToOneField(Prompt, models.SET_NULL, null=True, related_name="sample")
