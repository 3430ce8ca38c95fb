"""Deletes rows with all that refers to them, in one statement a table.

Django's own `delete` loads every row that others refer to, which takes minutes for a benchmark.
"""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, TypeVar

from django.db.models import SET_NULL, Exists, Model, OuterRef, QuerySet

#: SQLite takes 32,766 parameters in a statement.
MOST_IDS = 30_000
T = TypeVar("T")
M = TypeVar("M", bound=Model)


def delete(rows: QuerySet[Any]) -> int:
    """Delete the rows, and return how many. Call it in a transaction.

    Protected rows go too. The query runs once for each table that refers to this one, so it must
    not select by what is in those tables.
    """
    if not rows.exists():
        return 0
    for relation in _relations(rows.model):
        name = relation.field.name
        referring = relation.related_model._base_manager.filter(**{f"{name}__in": rows})
        if relation.on_delete is SET_NULL:
            referring.update(**{name: None})
        else:
            delete(referring)
    return rows._raw_delete(rows.db)


def unreferenced(rows: QuerySet[M]) -> QuerySet[M]:
    """Those of the rows that no foreign key refers to."""
    for relation in _relations(rows.model):
        referring = relation.related_model._base_manager
        rows = rows.exclude(Exists(referring.filter(**{relation.field.name: OuterRef("pk")})))
    return rows


def batches(items: Iterable[T], size: int = 900) -> Iterator[list[T]]:
    """Lists that are short enough to be a query's parameters."""
    each = iter(items)
    return iter(lambda: list(islice(each, size)), [])


def _relations(model: type[Model]) -> list[Any]:
    fields = model._meta.get_fields(include_hidden=True)
    reverse = (each for each in fields if each.auto_created and not each.concrete)
    return [each for each in reverse if each.one_to_many or each.one_to_one]
