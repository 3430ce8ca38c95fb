"""What an import does differently when it starts a standard benchmark, or adds to one."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path

from benchmarks import fetching
from benchmarks.files.findings import quoted
from benchmarks.formats import registry as formats
from benchmarks.formats.base.folder import SUPPLEMENT
from benchmarks.formats.base.options import Options
from benchmarks.formats.base.records import Record
from benchmarks.models import Benchmark, ImportRecord, Source, StandardCopy
from evaluation.standards import copies, readers, registry
from imagejury.core.errors import UserError
from imagejury.workflows.importing.stage import Stage

OFFICIAL = "official"
_DOWNLOADED = "downloaded"


def check_place(name: str, benchmark: Benchmark | None) -> None:
    """A standard starts a benchmark, or is added again to its own."""
    copy = StandardCopy.of(benchmark) if benchmark else None
    if benchmark and benchmark.prompts.exists() and not (copy and copy.standard == name):
        raise UserError(f"{benchmark.slug} holds other prompts. Give the standard another name.")


def fetch(
    source: str | Path,
    options: Options,
    benchmark: Benchmark | None,
    scratch: Path,
    progress: Callable[[str, int, int], None],
) -> Path:
    """As `fetching.fetch`. A standard's home page stands for its published files."""
    if not options.standard:
        if source in registry.known() and not Path(source).exists():
            raise UserError(f"{source} is a standard. Start it with `benchmark add {source}`.")
        return fetching.fetch(source, scratch)
    standard = registry.named(options.standard)
    check_place(standard.name, benchmark)
    if source == standard.home:
        return copies.Download.of(standard).into(scratch / _DOWNLOADED / standard.name, progress)
    copy = fetching.fetch(source, scratch)
    return copies.gather(standard, copy, scratch / "gathered" / standard.name)


def read(stage: Stage, benchmark: Benchmark | None) -> tuple[str, Iterator[Record]]:
    """The name of the files' format, and their records."""
    reading, options = stage.reading, stage.reading.options
    if options.standard:
        copy = StandardCopy.of(benchmark) if benchmark else None
        reading.options = replace(options, allow_unread=True)
        reader = partial(
            readers.own_files,
            registry.named(options.standard),
            downloaded=reading.boundary.parent.name == _DOWNLOADED,
            had=copy.texts if copy else {},
        )
        return options.standard, formats.records(reading, options.standard, reader)
    if not (standard := registry.of_benchmark(benchmark)):
        if reading.single_file and (geneval := registry.named("geneval")).results(reading):
            cause = f"seems to be {geneval.title}'s result. For the official figure, import it "
            reading.report.warn(reading.source_name, f"{cause}after `benchmark add geneval`.")
        return (name := formats.detect(reading)), formats.records(reading, name)
    boards = [scorer.source() for scorer in standard.scorers]
    exported = not reading.single_file and any(
        reading.folder.child(reading.root, name) for name in ("benchmark.json", SUPPLEMENT)
    )
    if not (options.format or options.maps or options.columns or exported):
        results = standard.results(reading)
        if results or standard.has_images(reading):
            stage.official = True
            # A script leaves logs and summaries beside its result. They are named, and no fault.
            reading.options = replace(options, allow_unread=options.allow_unread or bool(results))
            boards += [standard.scorers[0].source(options.board)] * bool(options.board)
            reader = partial(readers.official, standard, results)
            return OFFICIAL, chain(boards, formats.records(reading, OFFICIAL, reader))
    return (name := formats.detect(reading)), chain(boards, formats.records(reading, name))


def remark_on_result(stage: Stage, sources: dict[str, Source]) -> None:
    """Say where an official result is not the whole one. Call it before its labels are written."""
    name, scored = stage.reading.source_name, defaultdict(set)
    labels = stage.scores.firsts("series", "model", "prompt") if stage.official else ()
    for series, model, key, _ in labels:
        scored[sources[series.source], model].add(key)
    for source in dict.fromkeys(source for source, _ in scored if source.differences):
        stage.report.warn(name, f"goes to the board {source.name}. {' '.join(source.differences)}")
    for (source, model), keys in scored.items():
        if not (official := registry.of_source(source)):
            continue
        wanted = official.copy.prompts.keys() - set(official.scorer.excused)
        if lacking := wanted - keys:
            stored = source.scores.filter(active=True, output__model__name=model)
            kept = lacking & set(stored.values_list("output__prompt__key", flat=True))
            cause = f"scores {quoted(model)} on {len(wanted & keys):,} of {len(wanted):,} prompts."
            stay = f" Its earlier scores on {len(kept):,} others stay, and count with these."
            stage.report.warn(name, cause + stay * bool(kept))


def write(record: ImportRecord, stage: Stage, *, was_empty: bool) -> None:
    """Store which standard the benchmark is. Runs inside the import's transaction."""
    given, earlier = stage.about.standard, StandardCopy.of(record.benchmark)
    match given:
        case {"name": str(name), "prompts": dict(prompts), "differing": list(differing)} if len(
            name
        ) <= 80 and all(type(each) is str for each in (*prompts.values(), *differing)):
            copy = StandardCopy(record=record, standard=name, prompts=prompts, differing=differing)
        case _ if given:
            cause = f"standard is {quoted(json.dumps(given))}, and not as an export writes it."
            stage.report.problem("benchmark.json", cause)
            return
        case _:
            return
    if stage.reading.options.standard:
        copy.texts = given["texts"]
    elif not was_empty:  # An export does not change what a benchmark is.
        return
    if earlier and earlier.standard == name:
        # What this copy lacks stays as the earlier one had it.
        kept = earlier.texts.keys() - copy.texts.keys()
        copy.differing += [
            path
            for path in earlier.differing
            if path in kept or not (prompts or path in earlier.texts)
        ]
        copy.prompts, copy.texts = prompts or earlier.prompts, earlier.texts | copy.texts
    copy.save()
