"""The titles, descriptions, order and weights of a benchmark's boards."""

import math
from collections import Counter
from dataclasses import dataclass
from typing import Any

from django import forms
from django.db import transaction

from benchmarks.models import Benchmark, Source
from benchmarks.models.observations import OVERALL
from imagejury.core.errors import UserError
from imagejury.core.inputs import ask
from leaderboard.boards.catalogue import Entry
from leaderboard.models import BoardLabel


@dataclass(frozen=True)
class Labelled:
    entry: Entry
    title: str
    description: str
    stored: BoardLabel


def in_order(benchmark: Benchmark, entries: list[Entry]) -> list[Labelled]:
    """Label the boards. Those that were given a place come first, and the rest stay as they are."""
    rows = BoardLabel.objects.filter(source__benchmark=benchmark)
    stored = {(each.source_id, each.dimension): each for each in rows}
    usual = Counter(_usual_title(entry) for entry in entries)
    found = []
    for entry in entries:
        own = stored.get((entry.source.pk, entry.dimension)) or BoardLabel()
        title = _usual_title(entry)
        title += f" ({entry.source.name})" if usual[title] > 1 else ""
        found.append(Labelled(entry, own.title or title, own.description or entry.about, own))
    return sorted(
        found, key=lambda each: math.inf if each.stored.order is None else each.stored.order
    )


@dataclass(frozen=True)
class LabelChoices:
    title: str = ask("", max_length=120)
    order: int | None = ask(None, "The lowest comes first.", min_value=-(10**6), max_value=10**6)
    weight: float = ask(0, label="Weight in the overall board", min_value=0)
    description: str = ask("", widget=forms.Textarea({"rows": 2}))


@transaction.atomic
def change(entry: Entry, **fields: Any) -> None:
    """Change these fields of `LabelChoices`, or `headline`."""
    if not entry.ranks and (fields.get("headline") or fields.get("weight")):
        raise UserError(f"{entry.name} is no ranking, so it cannot lead or count towards one.")
    if fields.get("headline"):
        clear_headline(entry.source.benchmark)
    BoardLabel.objects.update_or_create(
        source=entry.source, dimension=entry.dimension, defaults=fields
    )


def clear_headline(benchmark: Benchmark) -> None:
    """The headline is then the overall board, or else the first."""
    BoardLabel.objects.filter(source__benchmark=benchmark).update(headline=False)


def _usual_title(entry: Entry) -> str:
    source, dimension = entry.source, entry.dimension
    if option := entry.facts.get("option"):
        words = f"{_words(dimension.partition('.')[0])}: {option}"
        return words[:1].upper() + words[1:] if entry.by_people else f"{source.name}: {words}"
    if not entry.by_people:
        return source.name + (
            "" if dimension == source.main_dimension else f": {_words(dimension)}"
        )
    if dimension not in (OVERALL, ""):
        return _capitalised(dimension)
    imported = source.kind == Source.Kind.IMPORTED and source.name in ("votes", "ratings")
    own = entry.retrieval_measure or _capitalised(source.name)
    return f"People's {source.name}" if imported else own


def _words(name: str) -> str:
    return name.replace("_", " ").replace("-", " ")


def _capitalised(name: str) -> str:
    return _words(name[:1].upper() + name[1:])
