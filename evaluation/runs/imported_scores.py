"""Takes a board's imported scores off it for a run, and brings them back.

Both functions need the source's row to be locked.
"""

from typing import Any

from django.db.models import QuerySet

from benchmarks.models import Preference, Score, Source

TABLES: tuple[type[Score] | type[Preference], ...] = (Score, Preference)
_AT_ONCE = 5000


def rows(source: Source, table: type[Score] | type[Preference]) -> QuerySet[Any]:
    """The imported rows that may be taken off the board and brought back."""
    return table.objects.filter(source=source, origin=None, superseded_by=None)


def on_board(source: Source) -> bool:
    return any(rows(source, table).filter(active=True).exists() for table in TABLES)


def set_aside(source: Source) -> dict[str, list[int]]:
    """Deactivate them. Returns, by table, the ids of those that were inactive already."""
    superseded = {}
    for table in TABLES:
        own = rows(source, table)
        superseded[table.__name__] = list(own.filter(active=False).values_list("pk", flat=True))
        own.filter(active=True).update(active=False)
    return superseded


def bring_back(source: Source, superseded: dict[str, list[int]]) -> None:
    """Activate them, but for those that `set_aside` found superseded."""
    for table in TABLES:
        own, ids = rows(source, table), superseded.get(table.__name__, [])
        own.update(active=True)
        for start in range(0, len(ids), _AT_ONCE):
            own.filter(pk__in=ids[start : start + _AT_ONCE]).update(active=False)
