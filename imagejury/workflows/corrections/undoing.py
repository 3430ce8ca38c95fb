"""Takes an import back, so that the benchmark is as if it had never been made.

What a later import brought too is first handed over to that one. What is then still this import's
goes, and what it replaced comes back.
"""

import time
from collections import Counter
from typing import Any

from django.db.models import Count, Max, Min, Q, QuerySet
from django.utils import timezone

from benchmarks.corrections.consequences import Consequences
from benchmarks.corrections.removal import Removal
from benchmarks.models import (
    Benchmark,
    Element,
    ImportRecord,
    ModelScore,
    Output,
    Preference,
    Score,
    Submission,
    Version,
)
from imagejury.core import bulk_delete
from imagejury.core.errors import UserError
from imagejury.core.plurals import counted
from imagejury.workflows import write_lock
from imagejury.workflows.corrections import later_imports, steps, superseded
from imagejury.workflows.corrections.overwritten import Reverted, revert

UNDOING = ImportRecord.Unfinished.UNDO
_BATCH = 40_000


def record_of(benchmark: Benchmark, pk: int | None) -> ImportRecord:
    """The import with this id, or with None the last that has not been undone."""
    history = benchmark.history.order_by("pk")
    if record := (history.filter(undone=None) if pk is None else history.filter(pk=pk)).last():
        return record
    raise UserError(f"{benchmark.slug} has no import {'to undo' if pk is None else pk}.")


def undo(
    record: ImportRecord, user: str = "", *, confirmed: bool = False, dry_run: bool = False
) -> Consequences:
    """Take the import back. Raises Unconfirmed if later work rests on it, unless `confirmed`."""
    if dry_run or not write_lock.in_batches(record.added.get("observations", 0), dry_run=False):
        return _undo(record, user, confirmed, dry_run)
    with write_lock.exclusive():
        (found := _undo(record, user, confirmed, dry_run=True)).insist(confirmed)
        time.sleep(write_lock.POLL_SECONDS)
        with write_lock.short_transaction():
            later_imports.hand_over_labels(record)
            record.unfinished, record.undone_by = record.unfinished or UNDOING, user
            record.save(update_fields=["unfinished", "undone_by"])
        _delete_labels_in_batches(record)
        _undo(record, user, confirmed=True, dry_run=False)
    return found


def _delete_labels_in_batches(record: ImportRecord) -> None:
    """Those that others superseded stay for now, since they decide what comes back."""
    for table in (Score, Preference):
        own = {"added_by": record.pk, "superseded_by": None}
        ends = (
            later_imports.labels(record.benchmark, table)
            .filter(**own)
            .aggregate(Min("pk"), Max("pk"))
        )
        for start in range(ends["pk__min"] or 1, (ends["pk__max"] or 0) + 1, _BATCH):
            with write_lock.short_transaction():
                bulk_delete.delete(
                    table.objects.filter(pk__gte=start, pk__lt=start + _BATCH, **own)
                )


def _undo(record: ImportRecord, user: str, confirmed: bool, dry_run: bool) -> Consequences:
    benchmark = record.benchmark
    with steps.correcting(benchmark, dry_run=dry_run):
        _check(record)
        later_imports.hand_over_labels(record)
        shared = later_imports.sources_of_others(record)
        inherited = later_imports.hand_over_catalogue(record, shared)
        reverted = revert(record, inherited)
        own = {"added_by": record.pk}
        versions = _last_versions(record).count()
        bulk_delete.delete(_last_versions(record))
        removal = Removal(
            benchmark,
            benchmark.prompts.filter(**own),
            benchmark.ranked_models.filter(**own),
            more_outputs=Output.objects.filter(model__in=benchmark.ranked_models.all(), **own),
            more_elements=Element.objects.filter(prompt__benchmark=benchmark, **own),
            more_model_scores=ModelScore.objects.filter(**own),
            reimaged=frozenset(reverted.reimaged),
            images=reverted.images,
        )
        labels = [
            later_imports.labels(benchmark, each).filter(**own) for each in (Score, Preference)
        ]
        found = _describe(record, removal, reverted, labels, shared)
        found.lose(versions, "imported version")
        if dry_run:
            return found
        found.insist(confirmed)
        for rows in _of_replaced_images(record, reverted):
            bulk_delete.delete(rows)
        # Its own labels go first where nothing has to be brought back, since that is quickest.
        brings_back = superseded.count(record)
        for rows in () if brings_back else labels:
            bulk_delete.delete(rows)
        steps.carry_out(removal)
        superseded.bring_back(record, reverted.next_images)
        for rows in labels if brings_back else ():
            bulk_delete.delete(rows)
        steps.tidy(removal)
        _mark_undone(record, user)
    return found


def _check(record: ImportRecord) -> None:
    record.refresh_from_db()
    if record.undone:
        raise UserError(f"Import {record.pk} has been undone already.")
    if not record.undoable:
        raise UserError(
            "What was imported before there was a history cannot be undone. "
            "Delete its models, boards or prompts instead."
        )


def _last_versions(record: ImportRecord) -> QuerySet[Version]:
    """The versions that it brought, unless another has been published after them."""
    versions = record.benchmark.versions
    others = versions.exclude(added_by=record.pk).order_by("number")
    return versions.filter(number__gt=others.values_list("number", flat=True).last() or 0)


def _of_replaced_images(record: ImportRecord, reverted: Reverted) -> list[QuerySet[Any]]:
    """The labels that later imports gave to images which now give way to earlier ones."""
    later = {"added_by__gt": record.pk}
    return [
        rows
        for some in bulk_delete.batches(reverted.restored)
        for rows in (
            Score.objects.filter(output__in=some, **later),
            Preference.objects.filter(Q(output_a__in=some) | Q(output_b__in=some), **later),
        )
    ]


def _describe(
    record: ImportRecord,
    removal: Removal,
    reverted: Reverted,
    labels: list[QuerySet[Any]],
    shared: list[int],
) -> Consequences:
    others = (rows.filter(source__in=shared) for rows in removal.observations())
    resting = [rows.exclude(added_by=record.pk) for rows in others]
    resting += _of_replaced_images(record, reverted)
    found = steps.describe(removal, [*labels, *resting])
    if count := superseded.count(record):
        found.notes.append(f"What it superseded comes back: {counted(count, 'label')}.")
    if reverted.count:
        what = counted(reverted.count, "prompt or output", "prompts or outputs")
        found.notes.append(f"What it changed in {what} is put back.")
    benchmark = record.benchmark
    held = (benchmark.prompts, benchmark.ranked_models)
    if found.gone and not any(rows.exclude(added_by=record.pk).exists() for rows in held):
        found.notes.append(f"{benchmark.slug} is left empty. Import into it again, or delete it.")
    found.warnings += reverted.warnings

    outputs = _by_import(removal.outputs.exclude(added_by=record.pk))
    lost = sum((_by_import(rows.filter(origin=None)) for rows in resting), Counter[int | None]())
    for later in record.benchmark.history.filter(
        pk__in=[pk for pk in outputs + lost if pk]
    ).order_by("pk"):
        parts = [(outputs[later.pk], "output"), (lost[later.pk], "label")]
        what = " and ".join(counted(*part) for part in parts if part[0])
        found.warnings.append(f"Import {later.pk} ({later.title}) rests on it, and loses {what}.")
    if outputs[None]:
        made = counted(outputs[None], "output that was", "outputs that were")
        found.warnings.append(f"{made} made here for its prompts would go too.")
    return found


def _by_import(rows: QuerySet[Any]) -> Counter[int | None]:
    return Counter(dict(rows.order_by().values_list("added_by").annotate(Count("pk"))))


def _mark_undone(record: ImportRecord, user: str) -> None:
    record.undone, record.undone_by, record.repeated = timezone.now(), user, {}
    record.unfinished = "" if record.unfinished == UNDOING else record.unfinished
    record.save(update_fields=["undone", "undone_by", "repeated", "unfinished"])
    Submission.objects.filter(job__record=record).update(
        decision=Submission.Decision.WITHDRAWN, reason="Its import was undone."
    )
