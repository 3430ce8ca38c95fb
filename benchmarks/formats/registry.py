"""The formats by name, and how a user's files find their reader.

Ours are in `BUILT_IN`. Other packages add theirs to the entry point group `imagejury.formats`.
"""

from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks.files import paths
from benchmarks.files.findings import quoted
from benchmarks.formats import (
    accounting,
    arena,
    echo,
    evalmuse,
    flat,
    huggingface,
    kris,
    label_studio,
    model_scores,
    plain,
    pqpp,
    trec,
)
from benchmarks.formats.base import dataset_card, plain_writer
from benchmarks.formats.base.folder import SUPPLEMENT
from benchmarks.formats.base.interface import Format
from benchmarks.formats.base.reading import Reading
from benchmarks.formats.base.records import (
    Labels,
    OutputRecord,
    Picture,
    PromptRecord,
    Record,
    ScoreRecord,
    VoteRecord,
)
from benchmarks.formats.base.writing import Contents, Export
from benchmarks.formats.mapping import reader, trees
from benchmarks.formats.table_previews import TablePreview, preview_tables
from imagejury.core.errors import InputError, Problem, UserError
from imagejury.core.plugins import Plugins

# In the order of detection: formats with telling names before those that take almost anything.
BUILT_IN = (
    pqpp.Pqpp,
    evalmuse.EvalMuse,
    kris.Kris,
    echo.Echo,
    label_studio.LabelStudio,
    arena.Arena,
    trec.Trec,
    huggingface.HuggingFace,
    plain.Plain,
    flat.Flat,
)
_FORMATS = Plugins[Format]("format", Format, BUILT_IN)

Reader = Callable[[Reading], Iterator[Record]]

_NO_PROMPTS = "holds no prompts. Add a prompts.csv with the columns id and prompt."
_PICKLES = {".pkl", ".pickle", ".pt", ".pth", ".npy", ".npz", ".joblib"}


class UnknownColumns(InputError):
    """Tables in no known format. Mapping their columns to ours would make them readable."""

    def __init__(self, tables: list[TablePreview]) -> None:
        self.tables = tables
        columns = ", ".join(map(quoted, tables[0].columns[:30]))
        cause = (
            f"is in no known format. Its columns are {columns}. "
            "Say which holds what, as in --column prompt=Caption --column image=File."
        )
        super().__init__([Problem(tables[0].file, cause)])


class UnknownLayout(InputError):
    """Images and no prompts."""

    def __init__(self, reading: Reading) -> None:
        names = [paths.shown(path.relative_to(reading.boundary)) for path in reading.image_files]
        trees.suggest_patterns(reading, names)
        cause = f"{_NO_PROMPTS} If the images' names hold them, say where with --pattern."
        super().__init__([Problem(reading.title, cause)])


def names() -> list[str]:
    return sorted(_FORMATS.known())


def format_named(name: str) -> Format:
    return _FORMATS.named(name)()


def descriptions() -> dict[str, str]:
    """Return each format's summary by its name, with `plain` first."""
    ordered = sorted(names(), key=lambda name: name != "plain")
    return {name: format_named(name).summary for name in ordered}


def detect(reading: Reading) -> str:
    """Return the name of the files' format, or "" where only a supplement or models' scores are."""
    if reading.options.format:
        return format_named(reading.options.format).name
    if (path := model_scores.found_in(reading)) and reading.files == [path]:
        return ""
    if reading.options.metric and evalmuse.EvalMuse().detect(reading):
        return "evalmuse"
    if (reading.options.maps or reading.options.columns) and plain.is_mapped_beside(reading):
        return "plain"
    if reading.options.maps:
        return "label-studio" if label_studio.LabelStudio().detect(reading) else "flat"
    name = _by_content(reading)
    return "flat" if _mapping_wins(reading, name) else name


def _mapping_wins(reading: Reading, name: str) -> bool:
    """Did the user map a column that the detected format would pass over, or take otherwise?"""
    mapped = reading.options.columns
    if not mapped or name not in {"pqpp", "evalmuse", "kris", "echo", "trec", "plain"}:
        return False
    if not reader.survey(reading).usable:
        return False
    of_prompts = mapped.keys() <= {"id", "prompt", *plain.PROMPT_FIELDS}
    return not of_prompts or (name in {"plain", "echo"} and not plain.is_certain(reading))


def _by_content(reading: Reading) -> str:
    if plain.is_certain(reading):
        return "plain"
    # Installed formats are asked first, because some of ours accept almost any table.
    for name, format in sorted(_FORMATS.known().items(), key=lambda each: each[1] in BUILT_IN):
        try:
            if format().detect(reading):
                return name
        except Exception as error:
            if format in BUILT_IN:
                raise
            cause = f"was not tried as {name}, whose package failed on it: {error!r}."
            reading.report.warn(reading.source_name, cause)
    if _supplement(reading):
        return ""
    raise _unknown(reading)


def records(reading: Reading, name: str, reader: Reader | None = None) -> Iterator[Record]:
    """Yield everything in the files. What is wrong with them is in `reading.report` afterwards.

    A `reader` takes the place of the named format's.
    """
    readers: list[Reader] = [] if reading.single_file else [dataset_card.read]
    readers += [reader or format_named(name).read] if name else []
    if folder := _supplement(reading):
        readers.append(lambda reading: plain.read_supplement(reading, folder))
    if not (reading.single_file and name) and (path := model_scores.found_in(reading)):
        readers.append(lambda reading: model_scores.read(reading, path))
    images = labels = 0
    for read in readers:
        with reading.noting_faults():
            for record in read(reading):
                kind = type(record)
                if kind is ScoreRecord or kind is VoteRecord:
                    labels += 1
                elif isinstance(record, Labels):
                    labels += len(record)
                elif isinstance(record, PromptRecord):
                    reading.prompts.add(record.key)
                    reading.index.add(record.key, record.text, [i.name for i in record.inputs])
                    images += _take(reading, *record.inputs, record.reference, record.mask)
                elif isinstance(record, OutputRecord) and record.image:
                    reading.took_outputs = True
                    images += _take(reading, record.image)
                yield record
    accounting.settle(reading, images, labels)


def _take(reading: Reading, *pictures: Picture | None) -> int:
    """Mark images as read, and count those that were not before."""
    before = len(reading.opened)
    reading.opened.update(p.source for p in pictures if p and isinstance(p.source, Path))
    return len(reading.opened) - before


def write(
    contents: Contents, name: str, folder: Path, omitted: list[str], single_file: str = ""
) -> list[str]:
    """Write an export into an empty folder. Returns what a user should know about it."""
    rest = plain_writer.PlainWriter("" if name == "plain" else f"{SUPPLEMENT}/")
    export = Export(folder, contents, rest, single_file, with_labels=name != "plain")
    try:
        format_named(name).write(export)
        for _ in export.cases():  # The cases that a writer never asked for must not be lost.
            pass
        for labels in contents.labels if name == "plain" else ():
            rest.labels(export, labels)
        if scores := contents.model_scores:
            rest.written["models' scores"] = len(scores)
            model_scores.write(export, [] if single_file else scores, rest.prefix)
    finally:
        export.close()
    left = ", ".join(f"{count:,} rows of {table}" for table, count in rest.written.items())
    if single_file:
        if single_file not in export.tables:
            raise UserError(f"Nothing in it fits a {name} file. Export to a folder or a zip.")
        left = ", ".join(
            filter(
                None, [f"{export.images_left_out:,} images" * bool(export.images_left_out), left]
            )
        )
        return [f"One file has no place for {left}. A folder or a zip holds everything."] * bool(
            left
        )
    export.put_text(f"{rest.prefix}benchmark.json", plain_writer.description(contents))
    dataset_card.write(export, name, omitted)
    return (
        [f"What {name} has no place for is in {rest.prefix}: {left}."]
        if left and rest.prefix
        else []
    )


def _supplement(reading: Reading) -> Path | None:
    return None if reading.single_file else reading.folder.folder_named(SUPPLEMENT)(reading.root)


def _unknown(reading: Reading) -> InputError:
    problems = [*reading.report.problems]
    problems += [problem for error in reading.unreadable.values() for problem in error.problems]
    if problems:
        return InputError(problems)
    if tables := preview_tables(reading):
        return UnknownColumns(tables)
    suffixes = {path.suffix.lower() for path in reading.folder.walk(reading.root)}
    if suffixes & _PICKLES:
        cause = "holds pickled data, which can run code when read. Save it as Parquet or CSV."
    elif suffixes & accounting.ARCHIVES:
        cause = "holds only archives. Import one of them, or unpack them here."
    elif reading.image_files:
        return UnknownLayout(reading)
    else:
        cause = _NO_PROMPTS
    return InputError([Problem(reading.title, cause)])
