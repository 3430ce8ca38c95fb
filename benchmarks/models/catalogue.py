"""What is judged: benchmarks, their prompts and models, and the outputs."""

from django.conf import settings
from django.core.validators import URLValidator
from django.db import models

WEB_ADDRESS = URLValidator(["http", "https"])
SLUG = r"[\-A-Za-z0-9_]{1,80}"


class Image(models.Model):
    """An original file, stored once under the hash of its bytes."""

    sha256 = models.CharField(max_length=64, unique=True)
    format = models.CharField(max_length=8, help_text="The true format, as a file extension.")
    width = models.PositiveIntegerField()
    height = models.PositiveIntegerField()
    size = models.PositiveBigIntegerField(help_text="In bytes.")


class Benchmark(models.Model):
    class Kind(models.TextChoices):
        TEXT_TO_IMAGE = "text-to-image", "Text to image"
        EDITING = "editing", "Image editing"
        RETRIEVAL = "retrieval", "Retrieval"

    slug = models.SlugField(max_length=80, unique=True)
    name = models.CharField(max_length=200)
    job = models.CharField(max_length=20, choices=Kind, default=Kind.TEXT_TO_IMAGE)
    description = models.TextField(blank=True)
    about = models.TextField(blank=True, help_text="Its About page, in Markdown.")
    paper = models.CharField(max_length=500, blank=True, validators=[WEB_ADDRESS])
    citation = models.TextField(blank=True, help_text="A BibTeX entry.")
    licence = models.CharField(max_length=200, blank=True)
    credit = models.TextField(blank=True)
    public = models.BooleanField(default=True)
    simulated = models.BooleanField(default=False, help_text="Its images come from no real model.")
    hidden_splits = models.JSONField(
        default=list, blank=True, help_text="Splits whose human labels only members see."
    )
    members = models.ManyToManyField(
        settings.AUTH_USER_MODEL, related_name="benchmarks", blank=True
    )
    created = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return self.name


class Category(models.Model):
    benchmark = models.ForeignKey(Benchmark, models.CASCADE, related_name="categories")
    name = models.TextField()

    class Meta:
        constraints = [models.UniqueConstraint("benchmark", "name", name="one_category_a_name")]


class Prompt(models.Model):
    benchmark = models.ForeignKey(Benchmark, models.CASCADE, related_name="prompts")
    key = models.TextField(help_text="Its id in the user's files.")
    text = models.TextField()
    split = models.TextField(blank=True)
    explanation = models.TextField(blank=True, help_text="The knowledge that an edit needs.")
    reference = models.ForeignKey(Image, models.PROTECT, null=True, related_name="+")
    mask = models.ForeignKey(
        Image, models.PROTECT, null=True, related_name="+", help_text="Where an edit belongs."
    )
    categories = models.ManyToManyField(Category, related_name="prompts")
    retired = models.BooleanField(default=False, help_text="The next version will not have it.")
    extra = models.JSONField(default=dict, help_text="A format's other fields, kept for export.")
    added_by = models.BigIntegerField(null=True, help_text="The id of its `ImportRecord`.")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["benchmark", "key"], name="one_prompt_a_key")
        ]


class PromptInput(models.Model):
    prompt = models.ForeignKey(Prompt, models.CASCADE, related_name="inputs", db_index=False)
    position = models.PositiveSmallIntegerField(default=0)
    image = models.ForeignKey(Image, models.PROTECT, related_name="+")

    class Meta:
        ordering = ["position"]
        constraints = [models.UniqueConstraint("prompt", "position", name="one_input_a_position")]

    @classmethod
    def with_images(cls) -> "models.Prefetch[str]":
        """To prefetch. SQLite cannot take Django's own query for a thousand images."""
        return models.Prefetch("inputs", cls.objects.select_related("image"))


class Element(models.Model):
    prompt = models.ForeignKey(Prompt, models.CASCADE, related_name="elements", db_index=False)
    position = models.PositiveSmallIntegerField(default=0)
    text = models.TextField()
    skill = models.TextField(blank=True)
    added_by = models.BigIntegerField(null=True, help_text="The id of its `ImportRecord`.")

    class Meta:
        ordering = ["position"]
        constraints = [models.UniqueConstraint("prompt", "position", name="one_element_a_position")]


class Model(models.Model):
    """The generator, editor or retriever being ranked."""

    benchmark = models.ForeignKey(Benchmark, models.CASCADE, related_name="ranked_models")
    name = models.TextField()
    public = models.BooleanField(default=True)
    submitter_may_publish = models.BooleanField(
        default=False, help_text="It is private by its submitter's wish alone."
    )
    series = models.TextField(blank=True, db_default="", help_text="A checkpoint's training run.")
    step = models.PositiveBigIntegerField(
        null=True, help_text="A checkpoint's place in its series."
    )
    config = models.JSONField(default=dict, db_default={}, help_text="How its outputs were made.")
    added_by = models.BigIntegerField(null=True, help_text="The id of its `ImportRecord`.")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["benchmark", "name"], name="one_model_a_name")
        ]


class Output(models.Model):
    """One image from one model for one prompt. Labels imported without images have no image."""

    class State(models.TextChoices):
        OK = "ok"
        REFUSED = "refused"
        FAILED = "failed"

    prompt = models.ForeignKey(Prompt, models.CASCADE, related_name="outputs", db_index=False)
    model = models.ForeignKey(Model, models.CASCADE, related_name="outputs")
    sample = models.PositiveIntegerField(default=0, help_text="For retrieval, the rank from 0.")
    image = models.ForeignKey(Image, models.PROTECT, null=True, related_name="+")
    state = models.CharField(max_length=10, choices=State, default=State.OK)
    withdrawn = models.BooleanField(
        default=False, db_default=False, help_text="Neither raters nor visitors are shown it."
    )
    name = models.TextField(blank=True, help_text="Its file or document, if named.")
    extra = models.JSONField(default=dict, help_text="A format's other fields, kept for export.")
    added_by = models.BigIntegerField(null=True, help_text="The id of its `ImportRecord`.")

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["prompt", "model", "sample"], name="one_output_a_sample"
            )
        ]
