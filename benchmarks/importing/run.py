"""An import from start to end."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from django.db import transaction

from benchmarks import former_names, observations
from benchmarks.files.findings import quoted
from benchmarks.formats import registry
from benchmarks.formats.base.reading import Known, Options, Reading
from benchmarks.formats.base.records import OutputRecord, Record
from benchmarks.former_names import FormerNames
from benchmarks.importing import (
    bulk_insert,
    catalogue_writer,
    fetching,
    history,
    renamed_records,
    similar_names,
    staged_images,
    version_writer,
)
from benchmarks.importing.observation_writer import ObservationWriter
from benchmarks.importing.stage import Stage
from benchmarks.models import (
    SLUG,
    Benchmark,
    Element,
    ImportRecord,
    Model,
    Output,
    Preference,
    Prompt,
    Score,
)
from imagejury.core.errors import Problem, UserError

_MANY_ROWS = 1000

# Called with what is being done, how much of it is done, and the total or 0 if that is unknown.
Progress = Callable[[str, int, int], None]
RecordFilter = Callable[[Reading, Iterator[Record]], Iterator[Record]]


@dataclass(frozen=True)
class Summary:
    """What an import did. `totals` are the benchmark's afterwards, and `added` the new part."""

    format: str
    totals: dict[str, int]
    added: dict[str, int]
    warnings: list[Problem]
    #: The id of its line in the history. None for a dry run.
    record: int | None = None


def import_files(
    source: str | Path,
    slug: str,
    options: Options | None = None,
    *,
    dry_run: bool = False,
    user: str = "",
    progress: Progress = lambda *_: None,
) -> Summary:
    """Add a folder, file, archive or hf:// dataset to a benchmark, which is made if need be.

    Raises an InputError with every problem, and then nothing has changed.
    """
    record = ImportRecord(user=user, title=history.title_of(source))
    with staged(source, slug, options or Options(), progress) as (stage, format):
        return save(stage, slug, format, record=record, dry_run=dry_run, progress=progress)


@contextmanager
def staged(
    source: str | Path,
    slug: str,
    options: Options,
    progress: Progress,
    record_filter: RecordFilter | None = None,
) -> Iterator[tuple[Stage, str]]:
    """Read and check the files.

    Gives the stage, whose report holds any problems, and the format.
    """
    if not re.fullmatch(SLUG, slug):
        raise UserError(f"{quoted(slug)} cannot name a benchmark. Use letters, digits, - and _.")
    with fetching.scratch_folder() as scratch:
        progress("Fetching", 0, 0)
        benchmark = Benchmark.objects.filter(slug=former_names.benchmark_slug(slug)).first()
        reading = Reading(fetching.fetch(source, scratch), scratch, options, _known(benchmark))
        format = registry.detect(reading)
        records = registry.records(reading, format)
        if benchmark:
            records = renamed_records.renamed(records, FormerNames(benchmark), reading.report)
        stage = Stage(reading)
        with closing(stage.db):
            stage.gather(
                record_filter(reading, records) if record_filter else records,
                lambda done: progress("Reading", done, 0),
            )
            staged_images.check(stage, lambda done, total: progress("Checking images", done, total))
            name = reading.source_name
            if not (stage.count("prompts") or stage.count("votes") or reading.report.problems):
                reading.report.problem(name, "holds no prompts, outputs or labels.")
            if options.model and not reading.used_model:
                cause = f"names its own models or none, so {quoted(options.model)} was not used."
                reading.report.warn(name, cause)
            yield stage, format or "plain"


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
    """Write a stage to the database, in one transaction.

    `record` is its line in the history, unsaved. A dry run does the same writes and takes them
    back, so that it finds the same faults.
    """
    report, record, slug = stage.report, record or ImportRecord(), former_names.benchmark_slug(slug)
    report.raise_problems()
    if not dry_run:
        staged_images.store(stage, lambda done, total: progress("Storing images", done, total))
    done, total = 0, sum(map(stage.count, ("prompts", "outputs", "scores", "votes")))

    def advance(rows: int) -> None:
        nonlocal done
        done += rows
        progress("Saving", done, total)

    advance(0)
    with transaction.atomic():
        # The lock makes imports into one benchmark take turns. With no_key, raters can go on.
        benchmarks = Benchmark.objects.select_for_update(no_key=True)
        benchmark, created = benchmarks.get_or_create(slug=slug, defaults={"name": slug})
        before = totals(benchmark)
        similar_names.warn_of(stage, benchmark)
        record.benchmark, record.appended = benchmark, stage.reading.options.append
        record.save()
        staged_images.register(stage, stored=not dry_run)
        written = catalogue_writer.CatalogueWriter(record, stage)
        written.write(advance)
        bulk_insert.check_keys()
        catalogue_writer.describe(record, stage, created)
        version_writer.write(record, stage)
        labels = ObservationWriter(record, stage, written.models)
        labels.write(advance)
        report.raise_problems()
        after = totals(benchmark)
        added = {kind: after[kind] - before[kind] for kind in after}
        warnings = [*report.warnings, *_changes(slug, written, labels)]
        record.added = added | {"observations": labels.added}
        replaced = written.replaced + Counter(observations=labels.superseded + written.set_aside)
        record.replaced, record.repeated = dict(replaced), labels.repeated_spans()
        record.save()
        summary = Summary(format, after, added, warnings, None if dry_run else record.pk)
        observations.mark_all_changed(benchmark)
        before_commit(benchmark, summary)
        if dry_run:
            transaction.set_rollback(True)
    if not dry_run and sum(added.values()) >= _MANY_ROWS:
        bulk_insert.analyse(Model, Prompt, Element, Output, Score, Preference)
    advance(total - done)
    # Send it even if nothing is new: an earlier run may have been killed just before this line.
    if not dry_run and (stage.count("pictures") or stage.count("elements")):
        observations.outputs_added.send(None, benchmark=benchmark)
    return summary


def totals(benchmark: Benchmark) -> dict[str, int]:
    sources = list(benchmark.sources.values_list("pk", flat=True))
    return {
        "prompts": benchmark.prompts.count(),
        "models": benchmark.ranked_models.count(),
        "outputs": Output.objects.filter(model__benchmark=benchmark).count(),
        "observations": sum(
            table.objects.filter(source__in=sources, active=True).count()
            for table in (Score, Preference)
        ),
    }


def _changes(
    slug: str, written: catalogue_writer.CatalogueWriter, labels: ObservationWriter
) -> Iterator[Problem]:
    for what, count in [*written.replaced.items(), ("labels", labels.superseded)]:
        if count:
            yield Problem(
                slug, f"{count:,} of its {what} differ from the files', which replace them."
            )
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


def _known(benchmark: Benchmark | None) -> Known:
    if benchmark is None:
        return Known()
    former, texts = (
        FormerNames(benchmark),
        dict(benchmark.prompts.order_by("pk").values_list("key", "text")),
    )
    named = Output.objects.filter(model__benchmark=benchmark).exclude(name="")
    rows = named.order_by("sample").values_list("prompt__key", "model__name", "sample", "name")
    extras = benchmark.prompts.values_list("extra", flat=True)
    return Known(
        texts | {old: texts[new] for old, new in former.prompts.items()},
        frozenset([*benchmark.ranked_models.values_list("name", flat=True), *former.models]),
        lambda: (OutputRecord(*row[:3], name=row[3]) for row in rows.iterator()),
        lambda key: extras.filter(key=former.prompts.get(key, key)).first() or {},
    )
