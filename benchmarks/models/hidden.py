"""What was hidden in a benchmark. These rows outlast the models and outputs that they are about."""

from django.db import models
from django.utils import timezone

from benchmarks.models.catalogue import Benchmark, Model


class PrivateName(models.Model):
    """A model that was private when it was deleted. A new one of its name starts private."""

    benchmark = models.ForeignKey(Benchmark, models.CASCADE, related_name="private_names")
    name = models.TextField()
    held = models.BooleanField(default=True, help_text="Only staff may show it.")

    class Meta:
        constraints = [models.UniqueConstraint("benchmark", "name", name="one_private_name")]


class CodeName(models.Model):
    """Lets a private model fight in arenas. The row stays, since boards count those tried."""

    benchmark = models.ForeignKey(Benchmark, models.CASCADE, related_name="code_names")
    model = models.OneToOneField(Model, models.SET_NULL, null=True, related_name="code")
    name = models.TextField(blank=True, help_text="Empty once it is taken out or published.")
    since = models.DateTimeField(default=timezone.now, help_text="When it got this name.")
    tried = models.BooleanField(default=False, help_text="It had a vote while it was private.")


class WithdrawnImage(models.Model):
    benchmark = models.ForeignKey(Benchmark, models.CASCADE, related_name="withdrawn_images")
    sha256 = models.CharField(max_length=64)

    class Meta:
        constraints = [models.UniqueConstraint("sha256", "benchmark", name="one_withdrawn_image")]
