"""Files of votes: ours, and the logs that arenas publish."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from benchmarks.files import cells
from benchmarks.files.columns import Column
from benchmarks.files.findings import Report, quoted, refusal
from benchmarks.files.rows import Row
from benchmarks.files.tables import Table

WINNERS = ("model_a", "model_b", "tie", "both_bad")

_SPELLINGS = {
    cells.header_key(spelling): winner
    for winner, spellings in {
        "model_a": ("model_a", "a", "left", "leftvote", "image_a", "image_1"),
        "model_b": ("model_b", "b", "right", "rightvote", "image_b", "image_2"),
        "tie": ("tie", "draw", "equal", "same", "tievote", "both_good"),
        "both_bad": ("both_bad", "tie (bothbad)", "bothbad_vote"),
    }.items()
    for spelling in spellings
}
# Some logs have a column of 0 and 1 for each outcome instead of `winner`.
_FLAGS = {"winner_model_a": "model_a", "winner_model_b": "model_b", "winner_tie": "tie"}
ALIASES: dict[str, Sequence[str]] = {
    "model_a": ["left", "model_1", "left_model", "model_left"],
    "model_b": ["right", "model_2", "right_model", "model_right"],
    "winner": ["outcome", "vote"],
    "prompt": ["prompt_id", "question_id", "prompt"],
    "rater": ["judge", "rater_id", "user_id", "worker", "annotator", "voter"],
}


@dataclass(frozen=True)
class VoteColumns:
    """Votes as arrays, with one entry a vote.

    `a` and `b` index `models`, and `winner` indexes `WINNERS`. The last three are None where the
    file has no such column.
    """

    models: list[str]
    a: NDArray[np.int32]
    b: NDArray[np.int32]
    winner: NDArray[np.int8]
    prompt: Column | None
    rater: Column | None
    category: Column | None


def open_votes(
    path: Path,
    report: Report,
    *,
    name: str | None = None,
    optional: Sequence[str] = (),
    aliases: Mapping[str, Sequence[str]] = ALIASES,
) -> Table:
    wanted = ["winner", *_FLAGS, "prompt", "rater", "category", *optional]
    table = Table(path, ["model_a", "model_b"], wanted, aliases=aliases, name=name, report=report)
    if "winner" not in table.columns and not _FLAGS.keys() <= table.columns.keys():
        has = ", ".join(map(quoted, table.header[:30]))
        cause = f'has no column "winner". Its columns are {has}.'
        raise refusal(table.name, cause, table.header_row or None)
    return table


def winner_spelled(written: str) -> str | None:
    return _SPELLINGS.get(cells.header_key(written))


def read_vote(row: Row) -> tuple[str, str, str]:
    """Read the two models and one of `WINNERS`. Check `row.faulty` afterwards."""
    a, b = row.need("model_a"), row.need("model_b")
    if "winner" not in row.table.columns:
        marked = [winner for flag, winner in _FLAGS.items() if _is_set(row.text(flag))]
        if len(marked) != 1:
            row.problem(f"exactly one of {', '.join(_FLAGS)} should be 1.")
        return a, b, marked[0] if marked else ""
    written = row.text("winner")
    if written in WINNERS:
        return a, b, written
    if written and written in (a, b):
        return a, b, "model_a" if written == a else "model_b"
    winner = winner_spelled(written) or ""
    if not winner:
        shown = quoted(written) if written else "empty"
        row.problem(f"winner is {shown}. Use model_a, model_b, tie or both_bad.")
    return a, b, winner


def read_votes(path: Path, report: Report | None = None) -> VoteColumns:
    """Read a whole file as arrays. Raises an InputError that lists every faulty row.

    `report.warnings` says afterwards what was assumed or left out.
    """
    report = report or Report()
    table = open_votes(path, report)
    columns = table.columnar()
    report_was_clean = not report.problems
    models = sorted({*columns["model_a"].values, *columns["model_b"].values})
    winner = _plain_winners(columns.get("winner"), models) if report_was_clean else None
    if winner is None:
        written = [read_vote(row)[2] for row in table]
        report.raise_problems()
        winner = np.array([WINNERS.index(each) for each in written], np.int8)
    place = {model: index for index, model in enumerate(models)}
    a, b = (
        np.array([place[model] for model in column.values], np.int32)[column.codes]
        for column in (columns["model_a"], columns["model_b"])
    )
    if not len(a):
        raise refusal(table.name, "holds no votes.")
    return VoteColumns(models, a, b, winner, *map(columns.get, ("prompt", "rater", "category")))


def _plain_winners(column: Column | None, models: list[str]) -> NDArray[np.int8] | None:
    """Decode all winners at once. Returns None if one is unknown, or is the name of a model."""
    if column is None or any(value in models and value not in WINNERS for value in column.values):
        return None
    winners = [winner_spelled(value) for value in column.values]
    if None in winners:
        return None
    return np.array([WINNERS.index(winner) for winner in winners], np.int8)[column.codes]


def _is_set(flag: str) -> bool:
    return flag.casefold() in {"1", "1.0", "true"}
