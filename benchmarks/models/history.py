"""What it takes to put a mistake right: the history of imports, former names, and the trash."""

from django.db import models

from benchmarks.models.catalogue import Benchmark, Model, Output, Prompt
from benchmarks.models.observations import Source
from benchmarks.models.transfers import Import


class ImportRecord(models.Model):
    """One line of a benchmark's history. The rows that the import added have its id as `added_by`.

    Imports into one benchmark take turns, so a higher id is a later import.
    """

    class Unfinished(models.TextChoices):
        NEW = "new", "It made the benchmark"
        ADDING = "adding", "It adds to one"
        UNDO = "undo", "It is being undone"

    benchmark = models.ForeignKey(Benchmark, models.CASCADE, related_name="history")
    job = models.OneToOneField(Import, models.SET_NULL, null=True, related_name="record")
    created = models.DateTimeField(auto_now_add=True)
    user = models.TextField(blank=True)
    title = models.TextField(help_text="What was imported.")
    added = models.JSONField(default=dict, help_text="Counts, by kind.")
    replaced = models.JSONField(default=dict, help_text="Counts, by kind.")
    appended = models.BooleanField(default=False, help_text="Its labels superseded none.")
    repeated = models.JSONField(
        default=dict, help_text="By table, [first, last] ids of stored labels that it had too."
    )
    unfinished = models.CharField(max_length=6, choices=Unfinished, blank=True)
    undoable = models.BooleanField(default=True, help_text="False for all before the history.")
    undone = models.DateTimeField(null=True)
    undone_by = models.TextField(blank=True)
    undo_interrupted = models.BooleanField(default=False, help_text="Nobody was told of its end.")


class Restatement(models.Model):
    """What an import said of a stored prompt, output or source, or with none of the benchmark."""

    record = models.ForeignKey(ImportRecord, models.CASCADE, related_name="restatements")
    prompt = models.ForeignKey(Prompt, models.CASCADE, null=True, related_name="restatements")
    output = models.ForeignKey(Output, models.CASCADE, null=True, related_name="restatements")
    source = models.ForeignKey(Source, models.CASCADE, null=True, related_name="restatements")
    values = models.JSONField(help_text="By field, all that it said.")
    before = models.JSONField(help_text="The earlier values of the fields that it changed.")


class FormerName(models.Model):
    """A name that still leads to a model, source or prompt, or with none to the benchmark."""

    benchmark = models.ForeignKey(Benchmark, models.CASCADE, related_name="former_names")
    name = models.TextField(db_index=True)
    model = models.ForeignKey(Model, models.CASCADE, null=True, related_name="former_names")
    source = models.ForeignKey(Source, models.CASCADE, null=True, related_name="former_names")
    prompt = models.ForeignKey(Prompt, models.CASCADE, null=True, related_name="former_names")
    merged = models.BooleanField(default=False, help_text="It may have named another model.")
    samples = models.JSONField(
        default=list, help_text="[prompt's id, sample then, sample now], where a merge moved one."
    )


class Trash(models.Model):
    """A stored file to delete. It is noted in the transaction that frees it, so none is missed."""

    name = models.TextField(primary_key=True)
