"""A row whose columns are our fields, as a prompt, a score or a vote."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from benchmarks.files import cells
from benchmarks.files.rows import Row
from benchmarks.formats.base import statuses, vote_tables
from benchmarks.formats.base.answers import SKIP
from benchmarks.formats.base.reading import Reading
from benchmarks.formats.base.records import (
    OVERALL,
    RATINGS,
    VOTES,
    PromptRecord,
    ScoreRecord,
    Series,
    VoteRecord,
    split_element,
)

# The dimension, or its ending, under which votes that were not blind are kept apart.
NOT_BLIND = "not-blind"
_NUMBERED = re.compile(r"(-?[0-9]{1,3}) *[-–:=(.] *[^\W\d_]{2}\D*")  # As in "4 - Good".
_YES_OR_NO = {
    spelt: value
    for word, value in {"true": 1, "yes": 1, "false": 0, "no": 0}.items()
    for spelt in (word, word.upper(), word.capitalize())
}
SKIPPED = "answers skipped, as asked"


def prompt_in(reading: Reading, row: Row, key: str, text: str) -> PromptRecord:
    """Read a prompt from a row."""
    return PromptRecord(
        key,
        text,
        split=row.text("split"),
        explanation=row.text("explanation"),
        categories=row.labels("category"),
        elements=[split_element(label) for label in row.labels("elements")],
        inputs=reading.images(row, "input"),
        reference=reading.image(row.raw("reference"), row, given=True),
        mask=reading.image(row.raw("mask"), row, given=True),
        extra=row.mapping("extra"),
        where=row.where,
    )


def structured_fields(row: Row) -> dict[str, Any]:
    """The lists and objects in a prompt's JSON that are no field of ours, for scorers."""
    if row.table.kind != "json":
        return {}
    taken, named = set(row.columns.values()), enumerate(zip(row.header, row.values, strict=False))
    found = {n: x for at, (n, x) in named if isinstance(x, list | dict) and at not in taken}
    row.table.also_read.update(found)
    return dict(cells.storable(found))


def series_in(reading: Reading, row: Row, default: str) -> Series:
    """Read a series from a row."""
    dimension, judge = row.text("dimension") or OVERALL, row.text("rater")
    if metric := row.text("metric"):
        return Series(metric, False, dimension, judge or metric, row.text("version"))
    source = row.text("board") or reading.options.board or default
    return Series(source, True, dimension, judge)


def value_in(reading: Reading, row: Row) -> float | None:
    meant = reading.meanings.of(row.text("value")) if reading.meanings else None
    raw = row.raw("value")
    if type(raw) is str and raw[1:]:
        numbered = _NUMBERED.fullmatch(raw)
        raw = numbered[1] if numbered else _YES_OR_NO.get(raw, raw)
    return row.as_number(meant or raw, "value")


def score_in(reading: Reading, row: Row, key: str, model: str, sample: int) -> ScoreRecord | None:
    if reading.meanings and reading.meanings.of(row.text("value")) == SKIP:
        reading.report.leave_row(row.table.name, SKIPPED, row.line)
        return None
    series, value = series_in(reading, row, RATINGS), value_in(reading, row)
    state, label = row.text("state"), row.text("element")
    if row.faulty:
        return None
    if value is None and state not in {"failed", "not-applicable"}:
        fate = "was left out" if series.human else "counts as a failure of the metric"
        reading.report.warn(row.table.name, f"has no value, and {fate}.", row.line)
        if series.human:
            reading.report.leave_row(row.table.name, "ratings with no value", row.line)
            return None
    element = split_element(label) if label else None
    applicable = state != "not-applicable"
    return ScoreRecord(series, key, model, sample, value, row.where, element, applicable)


def vote_of(
    reading: Reading,
    row: Row,
    key: str,
    a: str,
    b: str,
    winner: str,
    sample_a: int,
    sample_b: int,
    times: int = 1,
) -> VoteRecord | None:
    """Make a vote that was cast `times` times. Returns None, and says why, if it is left out."""
    report, file = reading.report, row.table.name
    if winner == SKIP:
        report.leave_row(file, SKIPPED, row.line)
        return None
    if statuses.is_left_out(reading, row, times):
        return None
    if a == b and sample_a == sample_b:
        report.warn(file, "sets a model against itself: left out.", row.line)
        report.leave_row(file, "votes of an output against itself", row.line, times)
        return None
    series, category = series_of_vote(reading, row), row.text("category")
    return VoteRecord(series, key, a, b, winner, row.where, sample_a, sample_b, category)


def series_of_vote(reading: Reading, row: Row) -> Series:
    series = series_in(reading, row, VOTES)
    if vote_tables.was_blind(row):
        return series
    apart = NOT_BLIND if series.dimension == OVERALL else f"{series.dimension}.{NOT_BLIND}"
    cause = f"its votes that were not blind are kept apart on {series.source}.{apart}."
    reading.report.warn(row.table.name, cause)
    return series._replace(dimension=apart)


def answers_in(row: Row, column: str, answers: Sequence[Any]) -> Iterator[Row]:
    """Yield a row for each of a cell's answers, with its rater and status where those are lists."""
    beside = {n: cell for n in ("rater", "status") if isinstance(cell := row.raw(n), list)}
    for name, cell in beside.items():
        if len(cell) != len(answers):
            row.problem(f"has {len(answers)} answers, and {len(cell)} values of {name}.")
            return
    for place, answer in enumerate(answers):
        yield row.with_cells(**{column: answer}, **{n: cell[place] for n, cell in beside.items()})
