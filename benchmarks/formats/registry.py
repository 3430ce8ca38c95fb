"""The formats by name, and how a user's files find their reader.

Ours are in `BUILT_IN`. Other packages add theirs to the entry point group `imagejury.formats`.
"""

from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks.files import paths
from benchmarks.files.findings import quoted
from benchmarks.files.table_previews import TablePreview, preview_tables
from benchmarks.formats import (
    arena,
    echo,
    evalmuse,
    flat,
    huggingface,
    kris,
    label_studio,
    plain,
    pqpp,
    trec,
)
from benchmarks.formats.base import dataset_card, plain_writer
from benchmarks.formats.base.interface import Format
from benchmarks.formats.base.reading import SUPPLEMENT, Reading
from benchmarks.formats.base.records import PromptRecord, Record
from benchmarks.formats.base.writing import Contents, Export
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

# What a column can be mapped to.
FIELDS = {
    "id": "The prompt's id",
    "prompt": "The prompt",
    "category": "Category",
    "split": "Split",
    "input": "Input image",
    "reference": "Reference image",
    "model": "Model",
    "image": "Output image",
    "sample": "Sample number",
    "value": "Score",
    "dimension": "Dimension",
    "rater": "Rater",
    "metric": "Metric",
    "model_a": "A vote's first model",
    "model_b": "A vote's second model",
    "winner": "A vote's winner",
}

_PICKLES = {".pkl", ".pickle", ".pt", ".pth", ".npy", ".npz", ".joblib"}
_ARCHIVES = {".zip", ".tar", ".gz", ".tgz", ".7z", ".rar"}
_NOT_DATA = {"croissant.json", "dataset_infos.json", "dataset_info.json", "benchmark.json"}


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


def names() -> list[str]:
    return sorted(_FORMATS.known())


def format_named(name: str) -> Format:
    return _FORMATS.named(name)()


def descriptions() -> dict[str, str]:
    """Return each format's summary by its name, with `plain` first."""
    ordered = sorted(names(), key=lambda name: name != "plain")
    return {name: format_named(name).summary for name in ordered}


def detect(reading: Reading) -> str:
    """Return the name of the files' format, or "" for an export that holds only its supplement."""
    if reading.options.format:
        return format_named(reading.options.format).name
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


def records(reading: Reading, name: str) -> Iterator[Record]:
    """Yield everything in the files. What is wrong with them is in `reading.report` afterwards."""
    readers: list[Callable[[Reading], Iterator[Record]]] = (
        [] if reading.single_file else [dataset_card.read]
    )
    readers += [format_named(name).read] if name else []
    if folder := _supplement(reading):
        readers.append(lambda reading: plain.read_supplement(reading, folder))
    for reader in readers:
        with reading.noting_faults():
            for record in reader(reading):
                if type(record) is PromptRecord:
                    reading.prompts.add(record.key)
                yield record
    _warn_of_unread_files(reading)


def write(
    contents: Contents, name: str, folder: Path, omitted: list[str], single_file: str = ""
) -> list[str]:
    """Write an export into an empty folder. Returns what a user should know about it."""
    rest = plain_writer.PlainWriter("" if name == "plain" else f"{SUPPLEMENT}/")
    export = Export(folder, contents, rest, single_file)
    try:
        format_named(name).write(export)
        for _ in export.cases():  # The cases that a writer never asked for must not be lost.
            pass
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
    return None if reading.single_file else reading.folder_named(SUPPLEMENT)(reading.root)


def _unknown(reading: Reading) -> InputError:
    problems = [*reading.report.problems]
    problems += [problem for error in reading.unreadable.values() for problem in error.problems]
    if problems:
        return InputError(problems)
    if tables := preview_tables(reading):
        return UnknownColumns(tables)
    suffixes = {path.suffix.lower() for path in reading.walk(reading.root)}
    if suffixes & _PICKLES:
        cause = "holds pickled data, which can run code when read. Save it as Parquet or CSV."
    elif suffixes & _ARCHIVES:
        cause = "holds only archives. Import one of them, or unpack them here."
    else:
        cause = "holds no prompts. Add a prompts.csv with the columns id and prompt."
    return InputError([Problem(reading.title, cause)])


def _warn_of_unread_files(reading: Reading) -> None:
    """Warn of each file that the format did not read: it may be a split that lost its header."""
    if reading.single_file:
        return
    kinds = {(path.parent, path.suffix.lower()) for path in reading.opened}
    for path in reading.data_files:
        near = path.parent == reading.root or (path.parent, path.suffix.lower()) in kinds
        if path in reading.opened or not near or path.name in _NOT_DATA:
            continue
        if path in reading.unreadable and (path.parent, path.suffix.lower()) in kinds:
            reading.report.absorb(reading.unreadable[path])
        elif path.suffix.lower() != ".txt":
            reading.report.warn(reading.name(path), "is no part of this format, and was not read.")
    for path in reading.entries(reading.root):
        if path.suffix.lower() in _ARCHIVES and not path.with_suffix("").is_dir():
            cause = "was not read. If it holds the images, unpack it here and import again."
            reading.report.warn(paths.shown(path.name), cause)
