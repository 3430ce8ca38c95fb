"""The gallery's grid: many prompts by a few models."""

from typing import Any

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from benchmarks import model_cards, visibility
from benchmarks.models import PromptInput
from leaderboard.boards.front_page import FrontPage
from leaderboard.boards.outputs import outputs_by_cell
from leaderboard.views import meetings
from leaderboard.views.board_context import BoardPage
from leaderboard.views.gallery import absence, gallery_link

PROMPTS_A_PAGE = 12
MODELS_AT_FIRST, MOST_MODELS = 5, 12


@require_safe
def grid(request: HttpRequest, slug: str) -> HttpResponse:
    visible = visibility.for_request(request, slug)
    visible.check_version()
    front, asked = FrontPage(visible), request.GET
    best = [row.model for row in front.leading[1].rows] if front.leading else []
    named = visible.models.filter(name__in=[*best, *asked.getlist("model")[:MOST_MODELS]])
    models = {each.name: each for each in (visible.listed_models | named).order_by("name")}
    order = [name for name in dict.fromkeys([*best, *models]) if name in models]
    names = [name for name in order if name in asked.getlist("model")][:MOST_MODELS]
    chosen = [models[name] for name in names or order[:MODELS_AT_FIRST]]
    prompts, differ = visible.named_prompts.order_by("pk"), asked.get("differ", "")
    if category := asked.get("category", ""):
        prompts = prompts.filter(visible.in_category(category))
    boards = [label for label, board in front.boards if len(board.rows) > 1]
    ids: Any = prompts.values_list("pk", flat=True)
    if len(chosen) > 1 and any(each.entry.name == differ for each in boards):
        page = BoardPage.open(request, slug, differ, filtered=False)
        allowed = set(ids)
        met = meetings.between(page, *chosen[:2]).by_difference if page.stored.board else []
        ids = [pk for pk in met if pk in allowed]
    listed = Paginator(ids, PROMPTS_A_PAGE).get_page(asked.get("page"))
    by_id = prompts.prefetch_related(PromptInput.with_images()).in_bulk(shown := list(listed))
    outputs = outputs_by_cell(visible, shown, [each.pk for each in chosen], 1)
    cards = model_cards.of_models(visible.benchmark, order)
    rows = [
        {
            "prompt": by_id[pk],
            "link": gallery_link(visible, by_id[pk]),
            "input": next((each.image for each in by_id[pk].inputs.all()), None),
            "cells": [
                (model.name, own and own.image, absence(own))
                for model in chosen
                for own in [next(iter(outputs[pk, model.pk]), None)]
            ],
        }
        for pk in shown
    ]
    has_inputs = any(row["input"] for row in rows)
    context = {
        "benchmark": visible.benchmark,
        "manages": visible.member,
        "blind": visible.blind,
        "any_named": not visible.blind or visible.named_prompts.exists(),
        "models": [(name, cards.get(name, name), models[name] in chosen) for name in order],
        "columns": ["Input"] * has_inputs + [cards.get(each.name, each.name) for each in chosen],
        "has_inputs": has_inputs,
        "boards": boards,
        "differ": differ,
        "category": category,
        "categories": visible.categories,
        "kept": visible.parameters,
        "listed": listed,
        "rows": rows,
    }
    return render(request, "leaderboard/grid.html", context)
