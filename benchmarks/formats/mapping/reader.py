"""Goes through a folder by the mapping: lists of prompts, then tables, then the other images."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from weakref import WeakKeyDictionary

from benchmarks.files.findings import Report, listed, quoted
from benchmarks.files.rows import Row
from benchmarks.files.tables import leave_columns
from benchmarks.formats.base.reading import Reading
from benchmarks.formats.base.records import Record
from benchmarks.formats.mapping import (
    category_ids,
    contents,
    doubts,
    layouts,
    long_logs,
    prompt_lists,
    score_rows,
    surveys,
    trees,
    vote_rows,
)
from benchmarks.formats.mapping.patterns import Pattern
from benchmarks.formats.mapping.row_subjects import Subjects
from benchmarks.formats.mapping.table_layout import Layout
from imagejury.core.errors import InputError

_OF_LABELS = ("rater", "dimension", "metric", "board", "version", "element", "status")


@dataclass
class Survey:
    """What the files hold, as far as their names and first rows show."""

    prompt_files: prompt_lists.PromptFiles
    layouts: list[Layout]
    # Those from which something can be read.
    usable: list[Layout]


_surveys: WeakKeyDictionary[Reading, Survey] = WeakKeyDictionary()


def survey(reading: Reading) -> Survey:
    if reading not in _surveys:
        prompt_files = prompt_lists.find(reading)
        taken = prompt_files.paths
        found = layouts.of_files(reading, [p for p in reading.data_files if p not in taken])
        usable = [each for each in found if is_usable(reading, each)]
        _surveys[reading] = Survey(prompt_files, found, usable)
    return _surveys[reading]


def read(
    reading: Reading,
    wanted: Callable[[Layout], bool] = lambda layout: True,
    split_of: Callable[[Path], str] = lambda path: "",
) -> Iterator[Record]:
    """Read the files. A ready-made format narrows the tables with `wanted`."""
    found = survey(reading)
    chosen = [each for each in found.usable if reading.options.maps or wanted(each)]
    doubts.check_mapping(reading, found.layouts, [p.as_posix() for p in found.prompt_files.paths])
    yield from prompt_lists.read(reading, found.prompt_files)
    yield from read_tables(reading, chosen, split_of)
    if not (chosen or found.prompt_files.paths or reading.image_files):
        for error in reading.unreadable.values():
            reading.report.absorb(error)
        for layout in found.layouts:
            cause = f'has no column "prompt" or "id". Its columns are {listed(layout.header[:30])}.'
            reading.report.problem(layout.name, cause)
    if not reading.report.problems:
        yield from trees.outputs(reading, numbered=any("sample" in each.has for each in chosen))


def read_tables(
    reading: Reading, chosen: Sequence[Layout], split_of: Callable[[Path], str] = lambda path: ""
) -> Iterator[Record]:
    """Read some of the survey's tables, and name their workbooks' other sheets as unread."""
    doubts.check_names(reading, chosen)
    surveys.read_statuses(reading, survey(reading).layouts)
    categorised = (each for each in chosen if each.has >= {"id", "prompt", "category"})
    again = category_ids.start_again(chain.from_iterable(map(_rows_quietly, categorised)))
    # Tables of prompts go first, because labels may name a prompt by its id alone.
    for layout in sorted(chosen, key=lambda each: (each.has_labels, "prompt" not in each.has)):
        with reading.noting_faults():
            yield from _table(reading, layout, split_of(layout.path), again)
    books = {layout.path for layout in chosen}
    for layout in survey(reading).layouts:
        if layout.sheet and layout.path in books and layout not in chosen:
            reading.report.leave(reading.name(layout.path), f"the sheet {quoted(layout.sheet)}")


def is_usable(reading: Reading, layout: Layout) -> bool:
    has, options = layout.has, reading.options
    if layout.sheet and options.skips(layout.sheet):
        return False
    if layout.is_key or layout.compares or "prompt" in has or "ranking" in has:
        return True
    if "id" in has:
        about_outputs = has & {"model", "image", "value"} or doubts.numeric_columns(layout)
        return bool(about_outputs) or "id" in options.columns
    if "image" in has and "value" in has:
        return True
    located = reading.prompts or any(Pattern(text).for_images for text in options.patterns)
    return bool("image" in has and located)


def _rows_quietly(layout: Layout) -> Iterator[Row]:
    """Any fault is named when the table is read."""
    with suppress(InputError):
        yield from layout.rows(layout.open(Report()))


def _table(reading: Reading, layout: Layout, split: str, ids_start_again: bool) -> Iterator[Record]:
    reading.opened.add(layout.path)
    causes = [*layout.faults, long_logs.mixed_values(reading, layout)]
    if cause := next(filter(None, causes), "") or doubts.unread_labels(reading, layout):
        reading.report.problem(layout.name, cause)
        reading.notes.columns_used |= layout.columns
        return
    table = layout.open(reading.report)
    if reading.options.metric and "metric" not in layout.has:
        layout.constants["metric"] = reading.options.metric
    for name in () if layout.has_labels or layout.is_key else _OF_LABELS:
        layout.columns.pop(name, None)
    # A log of votes often gives the addresses of its input images, which are never fetched.
    for name in ("input", "mask", "reference") if layout.compares else ():
        given = contents.items(layout.cells_of(name))
        files = [
            reading.finder.at(e, layout.path.parent, reading.root) for e in given if type(e) is str
        ]
        if not (contents.are_embedded(given) or any(files)):
            layout.columns.pop(name, None)
    if not layout.is_key:
        before = len(reading.notes.unknown_answers)
        subjects = Subjects(reading, layout, split, ids_start_again)
        yield from (vote_rows if layout.compares else score_rows).read(subjects, table)
        if "image" in layout.has and not layout.has & {"id", "prompt"}:
            doubts.suggest_image_patterns(reading, layout)
        _advise_on_answers(reading, layout, list(reading.notes.unknown_answers)[before:])
    reading.notes.columns_used |= {
        ours: theirs
        for part in layout.parts
        for ours, theirs in (layout.columns | part.columns).items()
    }
    if "metric" not in layout.has and not layout.is_key:
        reading.notes.rating_columns[layout.name] = layout.columns_of("value")
    used = set(layout.header) - set(layout.unused) | layout.also_read | table.also_read
    leave_columns(reading.report, layout.name, [n for n in table.columns_read() if n not in used])


def _advise_on_answers(reading: Reading, layout: Layout, unknown: Sequence[str]) -> None:
    statuses = set(contents.answers(layout.cells_of("status"))) | {*reading.notes.statuses.values()}
    unknown = [answer for answer in unknown if answer not in statuses]
    if unknown[1:] or any(re.search(r"\s", answer) for answer in unknown):
        meaning = "model_a, model_b, tie, both_bad" if layout.compares else "a number"
        flags = " ".join(f"--means {quoted(f'{answer}=…')}" for answer in unknown[:12])
        cause = f"has answers of unknown meaning. Give each {meaning} or skip: {flags}."
        reading.report.problem(layout.name, cause)
