"""An import from start to end."""

import re
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from django.db.models import QuerySet

from benchmarks import fetching, former_names, model_cards
from benchmarks.files import limits
from benchmarks.files.findings import listed, quoted
from benchmarks.formats.base.options import Options
from benchmarks.formats.base.reading import Known, Reading
from benchmarks.formats.base.records import OutputRecord, Record
from benchmarks.former_names import FormerNames
from benchmarks.models import (
    SLUG,
    Benchmark,
    ImportRecord,
    Output,
)
from imagejury.core.errors import InputError, UserError
from imagejury.workflows.importing import (
    advice,
    history,
    plausibility,
    renamed_records,
    samples,
    staged_images,
    standards,
)
from imagejury.workflows.importing.saving import Progress, Summary, save
from imagejury.workflows.importing.stage import Stage

RecordFilter = Callable[[Reading, Iterator[Record]], Iterator[Record]]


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
    with staged(source, slug, options or Options(), progress) as (stage, format, _):
        return save(stage, slug, format, record=record, dry_run=dry_run, progress=progress)


@contextmanager
def staged(
    source: str | Path,
    slug: str,
    options: Options,
    progress: Progress,
    record_filter: RecordFilter | None = None,
) -> Iterator[tuple[Stage, str, Callable[[InputError], None]]]:
    """Read and check the files.

    Gives the stage, whose report holds any problems, the format, and a function that adds advice
    to a refusal. One that leaves the block gets that by itself.
    """
    if not re.fullmatch(SLUG, slug):
        raise UserError(f"{quoted(slug)} cannot name a benchmark. Use letters, digits, - and _.")
    with fetching.scratch_folder() as scratch:
        progress("Fetching", 0, 0)
        benchmark = Benchmark.objects.filter(slug=former_names.benchmark_slug(slug)).first()
        path, known = (
            standards.fetch(source, options, benchmark, scratch, progress),
            _known(benchmark),
        )
        stage = Stage(Reading(path, scratch, options, known))

        def attempt(options: Options) -> advice.Trial:
            progress("Looking for a way to read it", 0, 0)
            with tempfile.TemporaryDirectory(dir=scratch) as folder:
                return _trial(Stage(Reading(path, Path(folder), options, known)), slug, benchmark)

        def advise(error: InputError) -> None:
            if not record_filter and (stage.reading.notes.ideas or stage.doubted):
                advice.add(error, stage.reading, advice.Found.of(stage), attempt)
            if stage.doubted and not (error.flags or options.as_is):
                error.outcome += " If it is right as it is, choose --as-is."

        with closing(stage.db):
            try:
                format = _gather(stage, benchmark, progress, record_filter)
                _check(stage, format, benchmark, progress, submitted=bool(record_filter))
                yield stage, format, advise
            except InputError as error:
                advise(error)
                raise


def _trial(stage: Stage, slug: str, benchmark: Benchmark | None) -> advice.Trial:
    with closing(stage.db):
        try:
            format = _gather(stage, benchmark, _quietly)
            stage.report.raise_problems()
            _check(stage, format, benchmark, _quietly)
            save(stage, slug, format, dry_run=True, progress=_quietly)
        except InputError:
            return advice.Trial(ideas=stage.reading.notes.ideas)
        return advice.Trial(advice.Found.of(stage), plausibility.may_be_advised(stage))


def _quietly(*progress: object) -> None:
    pass


def _gather(
    stage: Stage,
    benchmark: Benchmark | None,
    progress: Progress,
    record_filter: RecordFilter | None = None,
) -> str:
    """Read the files into the stage. Returns their format."""
    reading = stage.reading
    if (path := reading.cards_file) and not record_filter:
        table = reading.table(path, ["model"], model_cards.FIELDS, model_cards.ALIASES)
        reading.cards = model_cards.read(table)
    format, records = standards.read(stage, None if record_filter else benchmark)
    reading.in_columns = not (record_filter or stage.official)
    if benchmark:
        records = renamed_records.renamed(records, FormerNames(benchmark), reading)
    stage.gather(
        record_filter(reading, records) if record_filter else records,
        lambda done: progress("Reading", done, 0),
    )
    samples.match_labels(stage, benchmark)
    stage.add_what_is_implied()
    return format or "plain"


def _check(
    stage: Stage,
    format: str,
    benchmark: Benchmark | None,
    progress: Progress,
    *,
    submitted: bool = False,
) -> None:
    reading, report, name = stage.reading, stage.report, stage.reading.source_name
    staged_images.check(stage, lambda done, total: progress("Checking images", done, total))
    staged_images.account_for_blanks(stage)
    models = {*stage.models(), *reading.known.models}
    if len(models) > limits.MODELS:
        cause = f"would make over {limits.MODELS:,} models, the limit. Check that the "
        report.problem(name, f"{cause}column or folder of models is the right one.")
    something = stage.count("prompts") or stage.votes.count or stage.model_scores
    if not (something or stage.about.standard or report.problems):
        report.problem(name, "holds no prompts, outputs or labels.")
    if unknown := sorted(reading.cards.keys() - models):
        report.leave("models.csv", f"the rows of no model: {listed(unknown)}")
    if (model := reading.options.model) and not reading.used_model:
        report.warn(name, f"names its own models or none, so {quoted(model)} was not used.")
    if not submitted:
        plausibility.check(stage, format, benchmark)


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

    def pictured(key: str, model: str) -> QuerySet[Output]:
        own = Output.objects.filter(prompt__benchmark=benchmark, image__isnull=False)
        return own.filter(prompt__key=former.prompts.get(key, key), model__name=former.model(model))

    return Known(
        texts | {old: texts[new] for old, new in former.prompts.items()},
        frozenset([*benchmark.ranked_models.values_list("name", flat=True), *former.models]),
        lambda: (OutputRecord(*row[:3], name=row[3]) for row in rows.iterator()),
        lambda key: extras.filter(key=former.prompts.get(key, key)).first() or {},
        frozenset(former.prompts),
        lambda key, model: pictured(key, model).filter(sample=0, name="").exists(),
        lambda key, model: sorted(pictured(key, model).values_list("sample", flat=True)),
    )
