"""Files of votes: ours, and the logs that arenas publish."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from benchmarks.files.columns import Column
from benchmarks.files.findings import Report, quoted, refusal
from benchmarks.files.rows import Row
from benchmarks.files.tables import Table, leave_unread_columns
from benchmarks.formats.base.answers import SKIP, WINNERS, Meanings, flag_spelled, winner_spelled

__all__ = ["WINNERS", "VoteColumns", "open_votes", "read_votes", "winner_spelled"]

# Some logs have a column of 0 and 1 for each outcome instead of `winner`.
FLAGS = {"winner_model_a": "model_a", "winner_model_b": "model_b", "winner_tie": "tie"}
ALIASES: dict[str, Sequence[str]] = {
    "model_a": ["left", "model_1", "left_model", "model_left"],
    "model_b": ["right", "model_2", "right_model", "model_right"],
    "winner": ["outcome", "vote"],
    "prompt": ["prompt_id", "question_id", "prompt"],
    "rater": ["judge", "rater_id", "user_id", "worker", "annotator", "voter"],
    "blind": ["anony", "anonymous", "is_blind", "blinded", "is_anonymous"],
    "not_blind": ["unblinded", "names_shown", "revealed"],
}
NOT_BLIND = "votes cast with the models' names showing"


@dataclass(frozen=True)
class VoteColumns:
    """Votes as arrays, with one entry a vote.

    `a` and `b` index `models`, and `winner` indexes `WINNERS`. The last four are None where the
    file has no such column.
    """

    models: list[str]
    a: NDArray[np.int32]
    b: NDArray[np.int32]
    winner: NDArray[np.int8]
    prompt: Column | None
    rater: Column | None
    category: Column | None
    dimension: Column | None = None


def open_votes(
    path: Path,
    report: Report,
    *,
    name: str | None = None,
    optional: Sequence[str] = (),
    aliases: Mapping[str, Sequence[str]] = ALIASES,
) -> Table:
    wanted = ["winner", *FLAGS, "prompt", "rater", "category", "blind", "not_blind", *optional]
    table = Table(path, ["model_a", "model_b"], wanted, aliases=aliases, name=name, report=report)
    if "winner" not in table.columns and not FLAGS.keys() <= table.columns.keys():
        has = ", ".join(map(quoted, table.header[:30]))
        cause = f'has no column "winner". Its columns are {has}.'
        raise refusal(table.name, cause, table.header_row or None)
    return table


def winner_in(row: Row, a: str, b: str, meanings: Meanings | None = None) -> str:
    """One of `WINNERS`, or `SKIP`. Check `row.faulty` afterwards."""
    if "winner" not in row.columns:
        return flagged_winner(row)
    winner = winner_of(written := row.text("winner"), a, b, meanings) or ""
    if not winner:
        row.problem(unknown_winner(written))
    return winner


def flagged_winner(row: Row) -> str:
    marked = [winner for flag, winner in FLAGS.items() if flag_spelled(row.text(flag))]
    if len(marked) != 1:
        row.problem(f"exactly one of {', '.join(FLAGS)} should be 1.")
    return marked[0] if marked else ""


def winner_of(written: str, a: str, b: str, meanings: Meanings | None) -> str | None:
    if meanings and (meant := meanings.of(written)):
        return meant if meant in (*WINNERS, SKIP) else None
    if written in WINNERS:
        return written
    if written and written in (a, b):
        return "model_a" if written == a else "model_b"
    return winner_spelled(written)


def unknown_winner(written: str) -> str:
    shown = quoted(written) if written else "empty"
    cause = f"winner is {shown}. Use model_a, model_b, tie or both_bad."
    # One word may be a slip of the pen, but a number or a phrase is a way of answering.
    if written and not written.isalpha():
        return f"{cause} Or say which it is, as in --means {shlex.quote(f'{written}=model_a')}."
    return cause


def was_blind(row: Row) -> bool:
    for column, blind_if in (("blind", True), ("not_blind", False)):
        if column in row.columns and (written := row.text(column)):
            if (flag := flag_spelled(written)) is None:
                row.problem(f"{column} is {quoted(written)}. Use true or false.")
            return flag is blind_if
    return True


def read_votes(path: Path, report: Report | None = None) -> VoteColumns:
    """Read a whole file as arrays. Raises an InputError that lists every faulty row.

    Votes that were not blind are left out. `report` says afterwards what was assumed or unread.
    """
    report = report or Report()
    table = open_votes(path, report, optional=["dimension"])
    columns = table.columnar()
    report_was_clean = not report.problems
    models = sorted({*columns["model_a"].values, *columns["model_b"].values})
    winner = _plain_winners(columns.get("winner"), models) if report_was_clean else None
    if winner is None:
        written = [winner_in(row, row.need("model_a"), row.need("model_b")) for row in table]
        report.raise_problems()
        winner = np.array([WINNERS.index(each) for each in written], np.int8)
    place = {model: index for index, model in enumerate(models)}
    a, b = (
        np.array([place[model] for model in column.values], np.int32)[column.codes]
        for column in (columns["model_a"], columns["model_b"])
    )
    if not len(a):
        raise refusal(table.name, "holds no votes.")
    leave_unread_columns([table], report)
    others = [columns.get(name) for name in ("prompt", "rater", "category", "dimension")]
    blind = _blind_rows(table, columns)
    if blind is None or blind.all():
        return VoteColumns(models, a, b, winner, *others)
    report.leave(table.name, f"{NOT_BLIND}: {np.count_nonzero(~blind):,}")
    if not blind.any():
        raise refusal(table.name, f"holds only {NOT_BLIND}. To rank them, add {_count_all(table)}.")
    used, sides = np.unique(np.stack([a[blind], b[blind]]), return_inverse=True)
    a, b = sides.reshape(2, -1).astype(np.int32)
    kept = [column and Column(column.codes[blind], column.values) for column in others]
    return VoteColumns([models[each] for each in used], a, b, winner[blind], *kept)


def _count_all(table: Table) -> str:
    index = table.columns.get("blind", table.columns.get("not_blind", 0))
    return f"--skip {shlex.quote(table.header[index])}"


def _blind_rows(table: Table, columns: Mapping[str, Column]) -> NDArray[np.bool_] | None:
    for name, blind_if in (("blind", True), ("not_blind", False)):
        if column := columns.get(name):
            flags = [flag_spelled(value) if value else blind_if for value in column.values]
            if None in flags:
                for row in table:
                    was_blind(row)
                table.report.raise_problems()
            return np.array([flag is blind_if for flag in flags])[column.codes]
    return None


def _plain_winners(column: Column | None, models: list[str]) -> NDArray[np.int8] | None:
    """Decode all winners at once. Returns None if one is unknown, or is the name of a model."""
    if column is None or any(value in models and value not in WINNERS for value in column.values):
        return None
    winners = [winner_spelled(value) for value in column.values]
    if None in winners:
        return None
    return np.array([WINNERS.index(winner) for winner in winners], np.int8)[column.codes]
