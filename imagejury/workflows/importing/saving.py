"""Writes a checked stage to the database, all or nothing."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from django.db import transaction

from benchmarks import former_names, model_cards, observations
from benchmarks.files.findings import Unread, listed
from benchmarks.formats.base.options import as_typed
from benchmarks.models import (
    Benchmark,
    Element,
    ImportRecord,
    Model,
    Output,
    Preference,
    Prompt,
    Score,
)
from benchmarks.totals import catalogue_totals, totals
from evaluation import new_outputs
from imagejury.core import bulk_rows
from imagejury.core.errors import Problem
from imagejury.core.plurals import counted
from imagejury.workflows import write_lock
from imagejury.workflows.corrections import unfinished
from imagejury.workflows.importing import (
    catalogue_writer,
    model_score_writer,
    presentation_writer,
    similar_names,
    staged_images,
    standards,
    stated_scales,
    version_writer,
)
from imagejury.workflows.importing.observation_writer import ObservationWriter
from imagejury.workflows.importing.stage import Stage
from imagejury.workflows.versions import publishing

_MANY_ROWS = 1000

# Called with what is being done, how much of it is done, and the total or 0 if that is unknown.
Progress = Callable[[str, int, int], None]


@dataclass(frozen=True)
class Summary:
    """What an import did. `totals` are the benchmark's afterwards, and `added` the new part."""

    format: str
    totals: dict[str, int]
    added: dict[str, int]
    warnings: list[Problem]
    unread: list[Unread]
    #: The part of the mapping that was worked out, as flags.
    guessed: str
    #: The id of its line in the history. None for a dry run.
    record: int | None = None
    #: How many labels by people stop counting, because their images are replaced.
    dropped: int = 0
    #: How many stored prompts, images and labels it replaces.
    overwritten: int = 0


def save(
    stage: Stage,
    slug: str,
    format: str,
    *,
    record: ImportRecord | None = None,
    dry_run: bool,
    progress: Progress,
    before_commit: Callable[[Benchmark, Summary], None] = lambda *_: None,
) -> Summary:
    """Write a stage to the database. `record` is its line in the history, unsaved.

    A dry run does the same writes and takes them back, so that it finds the same faults.
    """
    stage.report.raise_problems()
    if not dry_run:
        staged_images.store(stage, lambda done, total: progress("Storing images", done, total))
    saving = _Saving(
        stage,
        former_names.benchmark_slug(slug),
        format,
        record or ImportRecord(),
        dry_run,
        progress,
        before_commit,
    )
    with write_lock.exclusive():
        unfinished.clear()
        if write_lock.in_batches(stage.labels, dry_run=dry_run):
            summary = saving.in_batches()
        else:
            summary = saving.at_once()
    if not dry_run and stage.reading.cards:
        model_cards.store(saving.record.benchmark, stage.reading.cards)
    if not dry_run and sum(summary.added.values()) >= _MANY_ROWS:
        bulk_rows.analyse(Model, Prompt, Element, Output, Score, Preference)
    progress("Saving", saving.total, saving.total)
    # Send it even if nothing is new: an earlier run may have been killed just before this line.
    if not dry_run and (stage.count("pictures") or stage.count("elements")):
        new_outputs.take_in(saving.record.benchmark)
    return summary


@dataclass
class _Saving:
    stage: Stage
    slug: str
    format: str
    record: ImportRecord
    dry_run: bool
    progress: Progress
    before_commit: Callable[[Benchmark, Summary], None]

    def __post_init__(self) -> None:
        """Do what needs no lock."""
        stage, self.done = self.stage, 0
        self.total = stage.count("prompts") + stage.count("outputs") + stage.labels
        self.models = stage.models()
        # The line gets its job at the end, or a second try could not have one.
        self.job, self.record.job = self.record.job, None
        stored = Benchmark.objects.filter(slug=self.slug).first()
        similar_names.warn_of(stage, stored or Benchmark(pk=0))
        self._advance(0)

    def at_once(self) -> Summary:
        with transaction.atomic():
            self._write_catalogue()
            self.labels.write(self._advance)
            summary = self._summary()
            self._finish(summary)
            if self.dry_run:
                transaction.set_rollback(True)
        return summary

    def in_batches(self) -> Summary:
        with write_lock.short_transaction():
            self._write_catalogue()
            self.stage.report.raise_problems()
            if self.dry_run:
                transaction.set_rollback(True)
        if self.dry_run:
            self.labels.write(self._advance, lambda *_: None)
            return self._summary()
        try:
            insert = write_lock.short_transaction()(bulk_rows.insert_columns)
            self.labels.write(self._advance, insert, active=False)
            summary = self._summary()
            with transaction.atomic():
                self.labels.activate()
                self._finish(summary)
        finally:
            unfinished.clear()
        return summary

    def _write_catalogue(self) -> None:
        """Write all but the labels."""
        stage, record, kinds = self.stage, self.record, ImportRecord.Unfinished
        # The lock makes imports into one benchmark take turns. With no_key, raters can go on.
        benchmarks = Benchmark.objects.select_for_update(no_key=True)
        benchmark, created = benchmarks.get_or_create(slug=self.slug, defaults={"name": self.slug})
        self.before = totals(benchmark)
        record.benchmark, record.appended = benchmark, stage.reading.options.append
        record.unfinished = kinds.NEW if created else kinds.ADDING
        record.save()
        staged_images.register(stage, stored=not self.dry_run)
        self.catalogue = catalogue_writer.CatalogueWriter(record, stage)
        self.catalogue.write(self.models, self._advance)
        bulk_rows.check_keys()
        catalogue_writer.describe(record, stage, created)
        version_writer.write(record, stage)
        standards.write(record, stage, was_empty=not self.before["prompts"])
        self.labels = ObservationWriter(record, stage, self.catalogue.models)
        earlier_sources = list(benchmark.sources.values_list("pk", flat=True))
        self.labels.prepare()
        self.labels.added += model_score_writer.write(
            record, stage, self.labels.sources, self.catalogue.models
        )
        stated_scales.check_import(record, stage)
        standards.remark_on_result(stage, self.labels.sources)
        presentation_writer.write(record, stage, earlier_sources)
        self.after = catalogue_totals(benchmark)

    def _summary(self) -> Summary:
        """Raises the problems that writing has found."""
        report, catalogue, labels = self.stage.report, self.catalogue, self.labels
        reading = self.stage.reading
        if reading.merged_names and labels.superseded and not reading.options.replace:
            report.problem(
                reading.source_name,
                f"has labels of {listed(sorted(reading.merged_names))}, now merged into another "
                f"model, and would supersede {counted(labels.superseded, 'label')}. If you mean "
                "that, use today's name.",
            )
        report.raise_problems()
        gained = labels.added - labels.superseded - catalogue.set_aside
        after = self.after | {"observations": self.before["observations"] + gained}
        added = {kind: after[kind] - self.before[kind] for kind in after}
        warnings = [*report.warnings, *_changes(self.slug, catalogue, labels)]
        guessed = as_typed(self.stage.reading.notes.guessed)
        record = None if self.dry_run else self.record.pk
        losses = catalogue.dropped, catalogue.replaced.total() + labels.superseded
        return Summary(self.format, after, added, warnings, report.unread, guessed, record, *losses)

    def _finish(self, summary: Summary) -> None:
        record, catalogue, labels = self.record, self.catalogue, self.labels
        labels.supersede()
        stated_scales.set_from_import(record, self.stage)
        replaced = catalogue.replaced + Counter(
            observations=labels.superseded + catalogue.set_aside
        )
        record.added, record.replaced = (
            summary.added | {"observations": labels.added},
            dict(replaced),
        )
        record.repeated, record.job, record.unfinished = labels.repeated_spans(), self.job, ""
        record.save()
        observations.mark_all_changed(record.benchmark)
        self.before_commit(record.benchmark, summary)

    def _advance(self, rows: int) -> None:
        self.done += rows
        self.progress("Saving", self.done, self.total)


def _changes(
    slug: str, written: catalogue_writer.CatalogueWriter, labels: ObservationWriter
) -> Iterator[Problem]:
    for what, count in [*written.replaced.items(), ("labels", labels.superseded)]:
        if count:
            yield Problem(slug, f"the files replace {count:,} of its {what} with different ones.")
    if count := publishing.recategorised(written.benchmark):
        cause = f"{counted(count, 'prompt')} would have other categories in the next version."
        yield Problem(slug, f"{cause} Boards follow once it is published.")
    if written.set_aside:
        cause = f"{written.set_aside:,} labels were of the earlier images, and no longer count."
        yield Problem(slug, cause)
    if labels.beside_unnamed:
        yield Problem(
            slug,
            f"{labels.beside_unnamed:,} scores name no rater, and are added beside stored ones as "
            "another person's. If they are corrections, undo this and import with --replace.",
        )
    if labels.repeated_anonymous and labels.added:
        yield Problem(
            slug,
            f"{labels.repeated_anonymous:,} labels that name no rater or no prompt are like stored "
            "ones, and were taken as the same. If all are new, import with --append.",
        )
