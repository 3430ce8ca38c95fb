"""The prompts that an arena's visitors bring."""

import uuid
from typing import ClassVar

from django.db import models

from annotation.models.raters import Rater
from annotation.models.studies import Study
from benchmarks.models import Image, Model, Preference
from imagejury.core.models import Job, Priority


class OwnPrompt(Job):
    """Only its author sees it, unless they offer it. Its job screens it and makes two images."""

    class Outcome(models.TextChoices):
        WAITING = ""
        SUGGESTED = "suggested", "No image was asked for"
        READY = "ready"
        FLAGGED = "flagged", "The judge flagged the prompt"
        IMAGES_FLAGGED = "images-flagged", "The judge flagged an image"
        DELETED = "deleted"

    #: Their votes have this board beside the arena's, since nobody else can check what they judged.
    DIMENSION = "own-prompts"
    priority: ClassVar[Priority] = Priority.AWAITED

    key = models.UUIDField(default=uuid.uuid4, unique=True, help_text="In its addresses.")
    study = models.ForeignKey(Study, models.CASCADE, related_name="own_prompts", db_index=False)
    rater = models.ForeignKey(Rater, models.CASCADE, related_name="own_prompts")
    text = models.TextField()
    picture = models.ForeignKey(Image, models.PROTECT, null=True, related_name="+")
    offered = models.BooleanField(default=False, help_text="Its author lets it join the benchmark.")
    outcome = models.CharField(max_length=15, choices=Outcome, blank=True)
    models_asked = models.BooleanField(default=False, help_text="False for a mere suggestion.")
    charged = models.BooleanField(default=False, help_text="It counts against its day's budget.")
    ordered = models.BooleanField(default=False, help_text="The generators have been asked.")

    model_a = models.ForeignKey(Model, models.SET_NULL, null=True, related_name="+")
    model_b = models.ForeignKey(Model, models.SET_NULL, null=True, related_name="+")
    image_a = models.ForeignKey(Image, models.PROTECT, null=True, related_name="+")
    image_b = models.ForeignKey(Image, models.PROTECT, null=True, related_name="+")
    vote = models.CharField(max_length=8, choices=Preference.Outcome, blank=True)

    class Meta:
        indexes = [models.Index(fields=["study", "created"], name="own_prompts_in_time")]
