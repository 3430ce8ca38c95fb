"""An import from start to end."""

import re
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from django.db import transaction

from benchmarks import dimensions, observations
from benchmarks.files.findings import Unread, quoted
from benchmarks.formats import registry
from benchmarks.formats.base.reading import Known, Options, Reading, as_typed
from benchmarks.formats.base.records import OutputRecord, Record
from benchmarks.importing import (
    bulk_insert,
    catalogue_writer,
    fetching,
    similar_names,
    staged_images,
)
from benchmarks.importing.observation_writer import ObservationWriter
from benchmarks.importing.stage import Stage
from benchmarks.models import Benchmark, Element, Model, Output, Preference, Prompt, Score
from imagejury.core.errors import Problem, UserError

SLUG = r"[\-A-Za-z0-9_]{1,80}"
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
    unread: list[Unread]
    # The part of the mapping that was worked out, as flags.
    guessed: str


def import_files(
    source: str | Path,
    slug: str,
    options: Options | None = None,
    *,
    dry_run: bool = False,
    progress: Progress = lambda *_: None,
) -> Summary:
    """Add a folder, file, archive or hf:// dataset to a benchmark, which is made if need be.

    Raises an InputError with every problem, and then nothing has changed.
    """
    with staged(source, slug, options or Options(), progress) as (stage, format):
        return save(stage, slug, format, dry_run=dry_run, progress=progress)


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
        reading = Reading(fetching.fetch(source, scratch), scratch, options, _known(slug))
        format = registry.detect(reading)
        records = registry.records(reading, format)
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
    dry_run: bool,
    progress: Progress,
    before_commit: Callable[[Benchmark, Summary], None] = lambda *_: None,
) -> Summary:
    """Write a stage to the database, in one transaction.

    A dry run does the same writes and takes them back, so that it finds the same faults.
    """
    report = stage.report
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
        staged_images.register(stage)
        written = catalogue_writer.CatalogueWriter(benchmark, stage)
        written.write(advance)
        bulk_insert.check_keys()
        catalogue_writer.describe(benchmark, stage, created)
        labels = ObservationWriter(benchmark, stage, written.models)
        labels.write(advance)
        dimensions.set_from_import(benchmark, stage)
        report.raise_problems()
        after = totals(benchmark)
        added = {kind: after[kind] - before[kind] for kind in after}
        warnings = [*report.warnings, *_changes(slug, written, labels)]
        summary = Summary(
            format, after, added, warnings, report.unread, as_typed(stage.reading.guessed)
        )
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
    if labels.repeated_anonymous and labels.added:
        yield Problem(
            slug,
            f"{labels.repeated_anonymous:,} votes that name no rater or no prompt are like stored "
            "ones, and were taken as the same. If all votes are new, import with --append.",
        )


def _known(slug: str) -> Known:
    benchmark = Benchmark.objects.filter(slug=slug).first()
    if benchmark is None:
        return Known()
    named = Output.objects.filter(model__benchmark=benchmark).exclude(name="")
    rows = named.order_by("sample").values_list("prompt__key", "model__name", "sample", "name")
    extras = benchmark.prompts.values_list("extra", flat=True)
    return Known(
        dict(benchmark.prompts.order_by("pk").values_list("key", "text")),
        frozenset(benchmark.ranked_models.values_list("name", flat=True)),
        lambda: (OutputRecord(*row[:3], name=row[3]) for row in rows.iterator()),
        lambda key: extras.filter(key=key).first() or {},
    )
