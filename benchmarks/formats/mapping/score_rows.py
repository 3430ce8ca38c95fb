"""A table whose rows are prompts, outputs, scores or rankings."""

import itertools
from collections.abc import Generator, Iterable, Iterator
from functools import partial
from typing import Any

from benchmarks.files import cells, limits
from benchmarks.files.blocks import Distinct
from benchmarks.files.findings import quoted
from benchmarks.files.rows import Row
from benchmarks.files.tables import Table
from benchmarks.formats.base import label_blocks, row_records, statuses
from benchmarks.formats.base.records import OVERALL, VOTES, OutputRecord, Record, VoteRecord
from benchmarks.formats.mapping import contents, fields
from benchmarks.formats.mapping.row_subjects import Subjects

_MOST_RANKED = 200


def read(subjects: Subjects, table: Table) -> Iterator[Record]:
    plain = subjects.has >= {"model", "value"} and not subjects.reading.options.parts
    if not (plain and subjects.fit_columns(label_blocks.OF_SCORES)) or subjects.patterns:
        return _rows(subjects, subjects.layout.rows(table))

    def introduce_output(row: Row) -> Generator[Record, None, bool]:
        key, _ = subjects.prompt(row, {})
        yield subjects.output(row, key, row.text("model"), None, {}, "sample")
        return True

    columns = label_blocks.scores(subjects.reading, Row.need)
    for name in ("id", "prompt", "rater"):
        columns.only_where(name, lambda row, name: not fields.SUMMARY.fullmatch(row.text(name)))
    columns.only_where("model", lambda row, name: _listed(row, name) is None)
    columns.only_where("value", lambda row, name: contents.several(row.raw(name)) is None)
    columns.subjects["prompt"] = Distinct(*subjects.prompt_fields), subjects.introduce_prompt
    outputs = Distinct(*subjects.prompt_fields, "model", "sample")
    columns.subjects["output"] = outputs, introduce_output
    return columns.read(subjects.layout.in_blocks(table), partial(_rows, subjects))


def _rows(subjects: Subjects, rows: Iterable[Row]) -> Iterator[Record]:
    labelled = "value" in subjects.has
    for row in rows:
        if labelled and _sums_up(row):
            subjects.reading.report.leave_row(row.table.name, "averages and totals", row.line)
            continue
        images, models = _listed(row, "image"), _listed(row, "model")
        image = images[0] if images else None if images is not None else row.raw("image")
        said = subjects.said_by(row, image)
        key, prompt = subjects.prompt(row, said)
        if row.faulty:
            continue
        yield from [prompt] if prompt else []
        if images is not None or models is not None or row.text("ranking"):
            yield from _several_outputs(subjects, row, key, images or [], models or [])
            continue
        valued = bool(row.text("value") or row.text("state"))
        # Our own exports list an output that has no score in a row of its own.
        if not valued and "value" in subjects.layout.columns and "state" not in row.columns:
            subjects.reading.report.leave_row(row.table.name, "rows with no score", row.line)
        # An empty cell of a wide table says nothing, not even that there is an output.
        named = row.text("model") and row.columns["model"] < len(row.header)
        if valued or named or isinstance(image, dict | bytes) or cells.text(image):
            model = subjects.model(row, "model", said)
            output = subjects.output(row, key, model, image, said, "sample")
            yield output
            if valued:
                yield from _scores(subjects, _with_path(row, said), output)


def _sums_up(row: Row) -> bool:
    about = row.text("id") or row.text("prompt")
    return bool(fields.SUMMARY.fullmatch(about) or fields.SUMMARY.fullmatch(row.text("rater")))


def _listed(row: Row, column: str) -> list[Any] | None:
    value = row.raw(column)
    is_list = isinstance(value, list) or (isinstance(value, str) and value.startswith(('["', "['")))
    return contents.several(value) if is_list else None


def _with_path(row: Row, said: dict[str, str]) -> Row:
    named = {f: said[f] for f in ("rater", "dimension", "metric") if f in said and not row.text(f)}
    return row.with_cells(**named) if named else row


def _scores(subjects: Subjects, row: Row, output: OutputRecord) -> Iterator[Record]:
    reading = subjects.reading
    for each in _one_value_each(subjects, row):
        if statuses.is_left_out(reading, each):
            continue
        score = row_records.score_in(reading, each, output.prompt, output.model, output.sample)
        if score:
            yield score
        elif each.faulty and not contents.are_numbers([each.raw("value")]):
            reading.notes.unknown_answers[each.text("value")] = None


def _one_value_each(subjects: Subjects, row: Row) -> Iterator[Row]:
    """Split a cell of several values: one rater's are dimensions, and others are raters'."""
    values = contents.several(row.raw("value"))
    parts = subjects.reading.options.parts
    if values is None and len(parts) < 2:
        yield row
        return
    values = [row.raw("value")] if values is None else values
    if not parts and (not row.text("rater") or isinstance(row.raw("rater"), list)):
        yield from row_records.answers_in(row, "value", values)
        return
    if not parts and values[1:]:
        numbers = ",".join(f"name{place}" for place in range(1, len(values) + 1))
        cause = f"its cells hold several values, which were numbered. Name them: --parts {numbers}."
        subjects.reading.report.warn(row.table.name, cause)
    if parts and values and len(values) != len(parts):
        shown = quoted(row.text("value"))
        row.problem(f"value is {shown}. It should have one each for {', '.join(parts)}.")
        return
    above = row.text("dimension")
    for place, value in enumerate(values):
        name = parts[place] if parts else str(place + 1) if values[1:] else ""
        dimension = ".".join(filter(None, [above, name])) or OVERALL
        yield row.with_cells(value=value, dimension=dimension)


def _several_outputs(
    subjects: Subjects, row: Row, key: str, images: list[Any], models: list[Any]
) -> Iterator[Record]:
    """Read a row that lists its outputs, with any ranking or scores in the same order."""
    ranks = _ranks(subjects, row, models) if row.text("ranking") else []
    values = contents.several(row.raw("value")) or ([row.raw("value")] if row.text("value") else [])
    lists = {"images": images, "models": models, "ranks": ranks, "scores": values}
    lengths = {kind: len(each) for kind, each in lists.items() if each}
    if len(set(lengths.values())) > 1 or (lengths and not (images or models)):
        counts = ", ".join(f"{count} {kind}" for kind, count in lengths.items())
        row.problem(f"has {counts}. Each needs one image or model, in the same order.")
    if len(ranks) > limits.RANKED:
        row.problem(f"ranks {len(ranks):,} outputs. The limit is {limits.RANKED}.")
    if row.faulty:
        return
    outputs = []
    for image, model, value in itertools.zip_longest(images, models, values):
        said = subjects.said_by(row, image)
        name = cells.text(model) or subjects.model(row, "model", said)
        outputs.append(output := subjects.output(row, key, name, image, said, ""))
        yield output
        if value is not None:
            yield from _scores(subjects, row.with_cells(value=value), output)
    if not ranks or statuses.is_left_out(subjects.reading, row):
        return
    series = row_records.series_in(subjects.reading, row, VOTES)
    for (a, first), (b, second) in itertools.combinations(zip(outputs, ranks, strict=True), 2):
        winner = "tie" if first == second else "model_a" if first < second else "model_b"
        yield VoteRecord(series, key, a.model, b.model, winner, row.where, a.sample, b.sample)


def _ranks(subjects: Subjects, row: Row, models: list[Any]) -> list[float]:
    """Each output's rank, the least being best. A ranking of names also fills in `models`."""
    options, given = subjects.reading.options, contents.several(row.raw("ranking"))
    if given is not None and len(given) > _MOST_RANKED:
        row.problem(f"ranks over {_MOST_RANKED} outputs, the limit.")
        return []
    if given is not None and (not given or contents.are_numbers(given)):
        numbers = [row.as_number(each, "ranking") for each in given]
        if None in numbers:
            row.problem("ranking lacks a rank.")
        better = options.better.get("")
        # Ranks from 0 may as well be marks of preference, or places in the list.
        if better is None and 0 in numbers:
            cause = "ranking has a 0. If that is best, add --better lower, or else --better higher."
            subjects.reading.report.problem(row.table.name, cause)
        elif better is None:
            subjects.reading.notes.guess("better", "lower")
        return [(-1 if better == "higher" else 1) * (number or 0) for number in numbers]
    levels = (
        [[each] for each in given]
        if given
        else [e.split("=") for e in row.text("ranking").split(">")]
    )
    ranks = {cells.text(name): rank for rank, level in enumerate(levels) for name in level}
    models[:] = [cells.text(model) for model in models] or list(ranks)
    if set(models) != ranks.keys() or "" in ranks:
        row.problem(f"ranking is {quoted(row.text('ranking'))}. It should name each model once.")
    return [float(ranks.get(model, 0)) for model in models]
