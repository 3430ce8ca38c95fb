"""An export being written.

A format's writer goes through `export.cases()` and takes from each case what its files can hold.
Whatever it leaves is written beside them in the plain format, so that no export loses anything.
"""

import dataclasses
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar

from benchmarks.files import paths, table_writers
from benchmarks.files.columns import Column
from benchmarks.formats.base.records import (
    About,
    Labels,
    ModelScoreRecord,
    OutputRecord,
    Picture,
    PromptRecord,
    ScoreRecord,
    Series,
    SourceRecord,
    VoteRecord,
)
from imagejury.core.errors import UserError

T = TypeVar("T")


@dataclasses.dataclass
class Case:
    """One prompt with all that belongs to it. Votes that name no prompt come with an empty key."""

    prompt: PromptRecord
    outputs: list[OutputRecord] = dataclasses.field(default_factory=list)
    scores: list[ScoreRecord] = dataclasses.field(default_factory=list)
    votes: list[VoteRecord] = dataclasses.field(default_factory=list)
    prompt_taken: bool = False

    def take_prompt(self, *fields: str, extra: Iterable[str] = ()) -> PromptRecord:
        """Mark these fields and keys of `extra` as written, and return the prompt as it was."""
        whole, blank, taken = self.prompt, PromptRecord(""), set(extra)
        left: dict[str, Any] = {field: getattr(blank, field) for field in fields}
        left["extra"] = {key: value for key, value in whole.extra.items() if key not in taken}
        self.prompt, self.prompt_taken = dataclasses.replace(whole, **left), True
        return whole

    def take_output(self, output: OutputRecord, *fields: str) -> None:
        """Mark the output and these of its fields as written."""
        blank = OutputRecord(output.prompt, output.model, output.sample)
        left = dataclasses.replace(output, **{field: getattr(blank, field) for field in fields})
        place = next(index for index, each in enumerate(self.outputs) if each is output)
        self.outputs[place : place + 1] = [] if left == blank else [left]

    def take_scores(self, wanted: Callable[[ScoreRecord], object]) -> list[ScoreRecord]:
        taken, self.scores = _divide(self.scores, wanted)
        return taken

    def take_votes(self, wanted: Callable[[VoteRecord], object]) -> list[VoteRecord]:
        taken, self.votes = _divide(self.votes, wanted)
        return taken


@dataclasses.dataclass
class Contents:
    """A benchmark to be exported. `dimensions` lists those of each source's scores."""

    about: About
    sources: dict[str, SourceRecord]
    dimensions: dict[str, set[str]]
    #: Call it once, with whether they should hold their labels.
    cases: Callable[[bool], Iterator[Case]]
    #: All of them, for after the cases that hold none.
    labels: Iterator[Labels]
    model_scores: list[ModelScoreRecord] = dataclasses.field(default_factory=list)


class Export:
    """The folder that a format writes into.

    With `single_file`, only the file of that name is kept, so no image is written beside it.
    """

    def __init__(
        self,
        folder: Path,
        contents: Contents,
        leftovers: Callable[["Export", Case], None],
        single_file: str = "",
        *,
        with_labels: bool = True,
    ) -> None:
        self.folder, self.contents, self.single_file = folder, contents, single_file
        self.tables: dict[str, table_writers.Columns] = {}
        self.images_left_out = 0
        self._leftovers = leftovers
        self._sinks: dict[str, table_writers.TableWriter] = {}
        self._cases = self._each_case(with_labels)

    def cases(self) -> Iterator[Case]:
        """Return the cases not yet seen. What a writer leaves of one is written before the next."""
        return self._cases

    def _each_case(self, with_labels: bool) -> Iterator[Case]:
        for case in self.contents.cases(with_labels):
            yield case
            self._leftovers(self, case)

    def add(self, name: str, columns: table_writers.Columns, record: Mapping[str, Any]) -> None:
        """Add a record to a table, which is made on first use."""
        self._sink(name, columns).add(record)

    def add_many(self, name: str, columns: table_writers.Columns, given: dict[str, Column]) -> None:
        """Add rows to a CSV table."""
        sink = self._sink(name, columns)
        assert isinstance(sink, table_writers.CsvWriter)
        sink.add_many(given)

    def _sink(self, name: str, columns: table_writers.Columns) -> table_writers.TableWriter:
        if name not in self._sinks:
            self._sinks[name] = table_writers.open_writer(self._path(name), columns)
            self.tables[name] = columns
        return self._sinks[name]

    def put_text(self, name: str, text: str) -> None:
        self._path(name).write_text(text, encoding="utf-8", newline="")

    def put_image(self, name: str, picture: Picture) -> None:
        """Write an image. Only one that is named after its content may be written twice."""
        if self.single_file:
            self.images_left_out += 1
            return
        path = self._path(name)
        if not path.exists():
            path.write_bytes(picture.read())
        elif path.name != picture.name and path.read_bytes() != picture.read():
            raise UserError(
                f"Two images would both be {name}, as happens where ids differ only in letter "
                "case and the disk ignores case. Export as huggingface, or to another disk."
            )

    def close(self) -> None:
        while self._sinks:
            self._sinks.popitem()[1].close()

    def _path(self, name: str) -> Path:
        parts = name.split("/")
        if any(part in {"", ".", ".."} or "\\" in part for part in parts):
            raise ValueError(f"{name!r} would lead out of the export")
        path = self.folder / paths.on_disk(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        return path


def judge_fields(series: Series) -> dict[str, str]:
    """Build the cells that name a metric's judge and version."""
    return {
        "judge": "" if series.observer == series.source else series.observer,
        "version": series.version,
    }


def series_fields(series: Series, default_board: str) -> dict[str, str]:
    """Build the cells that `plain.series_in` reads."""
    if not series.human:
        named = judge_fields(series)
        cells = {"metric": series.source, "rater": named["judge"], "version": named["version"]}
    else:
        board = "" if series.source == default_board else series.source
        cells = {"board": board, "rater": series.observer}
    return {**cells, "dimension": series.dimension}


def _divide(items: list[T], wanted: Callable[[T], object]) -> tuple[list[T], list[T]]:
    parts: tuple[list[T], list[T]] = [], []
    for item in items:
        parts[not wanted(item)].append(item)
    return parts
