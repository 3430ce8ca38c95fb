"""A board's table as HTML, with what is known of each model."""

import json
from collections.abc import Mapping
from functools import lru_cache

from django.template.loader import render_to_string

from benchmarks.models import ModelCard
from leaderboard.rendering import charts
from leaderboard.stats.board import Leaderboard

FILTERS = ("organisation", "weights", "licence")


def as_html(
    board: Leaderboard,
    cards: Mapping[str, ModelCard],
    links: Mapping[str, str],
    pictures: Mapping[str, list[str]],
    *,
    fair: bool | None = None,
    most: int | None = None,
) -> str:
    shown = {name: value for name, value in board.json.items() if name != "options"}
    facts = {name: card_facts(card) for name, card in cards.items()}
    return _rendered(json.dumps([shown, facts, links, pictures]), fair, most)


def card_facts(card: ModelCard) -> dict[str, str]:
    """Return the fields that are filled, as texts."""
    price = "" if card.price is None else f"{card.price.normalize():f}"
    facts = {name: getattr(card, name) for name in ("title", *FILTERS)}
    facts |= {"released": str(card.released or ""), "price": price, "cost": card.cost}
    return {name: value for name, value in facts.items() if value}


@lru_cache(maxsize=128)
def _rendered(encoded: str, fair: bool | None, most: int | None) -> str:
    """A hundred rows take longer than the rest of the page."""
    board, cards, links, pictures = json.loads(encoded)
    titles = {name: card.get("title", name) for name, card in cards.items()}
    table = charts.interval_table(
        Leaderboard.load(board), titles, fair=fair, published=True, most=most
    )
    table["pictured"] = bool(pictures)
    for row in (each for each in table["rows"] if not each.get("published")):
        row |= {"link": links[row["model"]], "card": cards.get(row["model"], {})}
        row["pictures"] = pictures.get(row["model"], ())
    values = {
        name: sorted({card.get(name, "") for card in cards.values()} - {""})
        for name in (*FILTERS, "released", "price")
    }
    table["filters"] = {name: values[name] for name in FILTERS if len(values[name]) > 1}
    table["has"] = {name: bool(each) for name, each in values.items()}
    table["described"] = any(table["has"].values())
    return render_to_string("leaderboard/table.html", {"table": table})
