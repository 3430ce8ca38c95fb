"""Reads observation tables into arrays, and spares a large study being read again at each vote."""

from collections import OrderedDict
from collections.abc import Collection, Sequence
from itertools import chain
from typing import Any

import numpy as np
from django.db.models import (
    BigIntegerField,
    Case,
    Count,
    F,
    FloatField,
    Q,
    QuerySet,
    Sum,
    Value,
    When,
)
from django.db.models.functions import Coalesce
from numpy.typing import NDArray

from benchmarks.models import ModelScore, Output, Preference, Score, Source
from imagejury.core import bulk_rows
from leaderboard.boards.catalogue import Entry

Rows = NDArray[np.void]

OUTCOMES = Preference.Outcome.values
STATES = Score.State.values

#: Undo, and transactions that commit out of order, touch recent rows. These are always read anew.
RECENT = 5000
REMEMBERED_FROM = 50_000
REMEMBERED_BOARDS = 4
_remembered: OrderedDict[tuple[int, str, type], Rows] = OrderedDict()


def fetch(rows: QuerySet[Any], **columns: Any) -> Rows:
    """Read rows into a record array, by id. `value` is a float, and the rest are integers."""
    names = ["id", *columns]
    dtype = np.dtype([(name, float if name == "value" else np.int64) for name in names])
    parts = bulk_rows.read(rows.values_list("pk", *columns.values()))
    found = np.fromiter(chain.from_iterable(parts), dtype)
    return found.take(np.argsort(found["id"], kind="stable"))


def or_zero(field: str) -> Coalesce:
    """Read a null id as 0, which no row has."""
    return Coalesce(F(field), 0, output_field=BigIntegerField())


def active(entry: Entry, table: type[Score] | type[Preference]) -> Rows:
    """The board's observations that were not superseded."""
    rows, columns = _of_board(entry, table), _columns(table)
    # A study's rows change only by a merge, so a few sums show whether they are still the same.
    if entry.source.kind != Source.Kind.STUDY:
        return fetch(rows, **columns)
    key = (entry.source.pk, entry.dimension, table)
    old = _remembered.pop(key, None)
    if old is not None and _unchanged(rows, old):
        found = np.concatenate([old, fetch(rows.filter(pk__gt=old["id"][-1]), **columns)])
    else:
        found = fetch(rows, **columns)
    if len(found) >= REMEMBERED_FROM:
        _remembered[key] = found[:-RECENT]
        if len(_remembered) > REMEMBERED_BOARDS:
            _remembered.popitem(last=False)
    return found


def votes_of(entry: Entry, models: Collection[int]) -> Rows:
    theirs = Q(model_a__in=models) | Q(model_b__in=models)
    return fetch(_of_board(entry, Preference).filter(theirs), **_columns(Preference))


def scores_of(entries: Sequence[Entry], outputs: QuerySet[Output]) -> list[Rows]:
    """Board by board. They are read at once, since the outputs' index has all boards mixed."""
    names, columns = sorted({name for e in entries for name in e.made_of}), _columns(Score)
    every = Score.objects.filter(output__in=outputs, active=True)
    rows = fetch(every, **columns, source="source", dimension=_place("dimension", names, other=-1))
    return [
        rows[["id", *columns]][
            (rows["source"] == each.source.pk)
            & np.isin(rows["dimension"], [names.index(name) for name in each.made_of])
        ]
        for each in entries
    ]


def of_whole_models(entry: Entry) -> Rows:
    """In the columns of scores, with the model's id for the output's."""
    zeros = {name: Value(0) for name in ("observer", "element", "state")}
    return fetch(ModelScore.newest(source=entry.source), output="model", value="value", **zeros)


def _unchanged(rows: QuerySet[Any], old: Rows) -> bool:
    fields = {"id": "pk", "a": "model_a", "b": "model_b", "output": "output"}
    sums = {f"sum_{name}": Sum(fields[name]) for name in fields.keys() & set(old.dtype.names or ())}
    now = rows.filter(pk__lte=old["id"][-1]).aggregate(count=Count("*"), **sums)
    return now == {"count": len(old)} | {name: int(old[name[4:]].sum()) for name in sums}


def _of_board(entry: Entry, table: type[Score] | type[Preference]) -> QuerySet[Any]:
    return table.objects.filter(source=entry.source, dimension__in=entry.made_of, active=True)


def _place(field: str, choices: list[str], other: int | None = None) -> Case:
    places = (When(**{field: choice}, then=at) for at, choice in enumerate(choices))
    return Case(*places, default=other)


def _columns(table: type[Score] | type[Preference]) -> dict[str, Any]:
    if table is Preference:
        return {
            "observer": or_zero("observer"),
            "prompt": or_zero("prompt"),
            "a": "model_a",
            "b": "model_b",
            "outcome": _place("outcome", OUTCOMES),
        }
    return {
        "observer": or_zero("observer"),
        "output": "output",
        "element": or_zero("element"),
        "value": Coalesce("value", Value(0.0), output_field=FloatField()),
        "state": _place("state", STATES),
    }
