"""The list of benchmarks, and each one's overview and About page."""

from typing import Any
from urllib.parse import urlencode

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_safe
from markdown_it import MarkdownIt

from benchmarks import model_cards, permissions, visibility
from benchmarks.models import Benchmark, Image, ModelCard
from benchmarks.visibility import Visible
from imagejury.core.json_values import JSON
from imagejury.core.plurals import counted
from leaderboard.boards import published_rows
from leaderboard.boards.front_page import ARENA_LEADS_FROM, FrontPage
from leaderboard.rendering import charts, scatters, tables, wording
from leaderboard.snapshots import freezing
from leaderboard.stats.board import Leaderboard
from leaderboard.views import pictures
from leaderboard.views.arenas import open_arenas
from leaderboard.views.board_context import link, model_links
from leaderboard.views.boards import DOWNLOADS, file_of, not_yet

# HTML stays text, and no page loads an image from another host.
_MARKDOWN = MarkdownIt("js-default").disable("image")
COVERS = 4
CARD_ROWS, HOME_ROWS = 8, 10


@require_safe
def home(request: HttpRequest) -> HttpResponse:
    benchmarks = permissions.visible_benchmarks(request.user).order_by("simulated", "name", "pk")
    if visibility.STATIC_SITE in request.META:
        benchmarks = benchmarks.filter(slug__in=request.META[visibility.STATIC_SITE])
    fronts = [FrontPage(visibility.for_request(request, each.slug)) for each in benchmarks]
    first = max((each for each in fronts if each.leading), key=_prominence, default=None)
    context = {
        "leading": first and _leading(first),
        "cards": [_card(each) for each in fronts if each is not first],
        "empty_install": not fronts and not Benchmark.objects.exists(),
    }
    return render(request, "leaderboard/home.html", context)


def _prominence(front: FrontPage) -> tuple[Any, ...]:
    """Of those with enough labels, the home page leads with one that takes votes."""
    benchmark, board = front.visible.benchmark, front.leading and front.leading[1]
    by_people = not front.headline or front.headline[0].entry.by_people
    size = board.counts.observations if board else 0
    return (
        benchmark.public,
        not benchmark.simulated,
        size >= ARENA_LEADS_FROM or not front.headline,
        open_arenas(benchmark).exists(),
        by_people,
        size,
    )


def _leading(front: FrontPage) -> JSON:
    assert front.leading
    (title, board), visible = front.leading, front.visible
    benchmark = visible.benchmark
    cards = model_cards.of_models(benchmark, board.models)
    shown = pictures.of_rows(visible, board.models[:HOME_ROWS])
    links = model_links(benchmark, board.models)
    return {
        "benchmark": benchmark,
        "title": title,
        "board": board,
        "basis": wording.basis(board).partition(";")[0],
        "titles": {name: str(card) for name, card in cards.items()},
        "table": tables.as_html(board, cards, links, shown, most=HOME_ROWS),
        "link": front.headline and link("board", front.headline[0].entry),
        "arenas": open_arenas(benchmark)[:1],
        "models": len(board.rows) > HOME_ROWS and len(board.rows),
    }


def _card(front: FrontPage) -> JSON:
    visible = front.visible
    title, board = front.leading or ("", None)
    return {
        "benchmark": visible.benchmark,
        "covers": _covers(visible),
        "pending": any(each.pending for _, each in front.boards),
        "arenas": open_arenas(visible.benchmark)[:1],
        "size": f"{_size(visible)} · {counted(len(front.labelled), 'board')}",
        "title": title,
        "board": board,
        "table": board
        and _small_table(board, model_cards.of_models(visible.benchmark, board.models), 3),
    }


def _small_table(board: Leaderboard, cards: dict[str, ModelCard], most: int) -> JSON:
    return charts.interval_table(board, {n: str(card) for n, card in cards.items()}, most=most)


def _covers(visible: Visible) -> list[Image]:
    """One image each of the first prompts."""
    prompts = (
        visible.named_prompts.order_by("pk")[:COVERS] or visible.prompts.order_by("pk")[:COVERS]
    )
    return [image for prompt in prompts for image in visible.unnamed_images(prompt)[:1]]


def _size(visible: Visible) -> str:
    models, prompts = visible.listed_models.count(), visible.prompts.count()
    return f"{counted(models, 'model')} · {counted(prompts, 'prompt')}"


@require_safe
def overview(request: HttpRequest, slug: str) -> HttpResponse:
    visible = visibility.for_request(request, slug)
    benchmark, front = visible.benchmark, FrontPage(visible)
    boards = [board for _, board in front.boards]
    ranked = sorted((b for b in boards if b.rows), key=lambda board: not board.entry.by_people)
    first = [front.leading[1]] if front.leading else []
    models = list(
        dict.fromkeys(m for each in (*first, *(b.summary for b in ranked)) for m in each.models)
    )
    known = model_cards.of_models(benchmark, models)
    cards = [
        {
            "title": label.title,
            "stored": board,
            "board": board.summary,
            "link": link("board", board.entry, board.selection),
            "table": board.rows and _small_table(board.summary, known, CARD_ROWS),
            "basis": board.rows and wording.basis(board.summary),
        }
        for label, board in front.boards
    ]
    columns = [charts.scores_by_model(board.summary, models) for board in ranked]
    groups = [
        _group(
            title, [c for c, b in zip(cards, boards, strict=True) if b.entry.by_people == people]
        )
        for title, people in (("People", True), ("Metrics", False))
    ]
    context = {
        "benchmark": benchmark,
        "size": _size(visible),
        "manages": visible.member,
        "arenas": open_arenas(benchmark),
        "groups": [group for group in groups if group["cards"] or group["blank"]],
        "ranked": [card for group in groups for card in group["cards"] if card["table"]],
        "side_by_side": [
            (model, known.get(model, model), cells)
            for model, cells in zip(models, zip(*columns, strict=True), strict=True)
        ],
        **_headline(request, front, known),
        "snapshots": freezing.shown(visible),
    }
    return render(request, "leaderboard/benchmark.html", context)


def _headline(request: HttpRequest, front: FrontPage, cards: dict[str, ModelCard]) -> JSON:
    if front.leading is None:
        return _published_alone(front.visible.benchmark)
    (title, board), visible = front.leading, front.visible
    slug, query = visible.benchmark.slug, urlencode(visible.parameters)
    files = {form: reverse("leaderboard:overall-file", args=[slug, form]) for form in DOWNLOADS}
    files = {form: path + (f"?{query}" if query else "") for form, path in files.items()}
    shown = {name: cards[name] for name in board.models if name in cards}
    found = {
        "title": title,
        "board": board,
        "basis": wording.basis(board),
        "table": tables.as_html(
            board,
            shown,
            model_links(visible.benchmark, board.models, query),
            pictures.of_rows(visible, board.models),
        ),
        "titles": {name: str(card) for name, card in shown.items()},
        "scatters": scatters.scatters(board, shown),
        "description": " ".join(wording.explanation(board)),
        "downloads": [(label, files[form]) for form, label in DOWNLOADS.items()],
    }
    picture = files["png"]
    if front.headline:
        label, own = front.headline
        picture = link("download-png", own.entry, own.selection)
        ended = label.description + "." * label.description[-1:].isalnum()
        described = " ".join([ended, *wording.origins(board)])
        found |= {"description": described, "downloads": []}
        found["link"] = link("board", own.entry, own.selection)
    overall = front.overall if front.headline else None
    return {
        "headline": found,
        "picture": request.build_absolute_uri(picture),
        "overall": overall
        and {"table": _small_table(overall, cards, CARD_ROWS), "board": overall}
        | {"description": " ".join(wording.explanation(overall))},
    }


def _published_alone(benchmark: Benchmark) -> JSON:
    if not (board := published_rows.alone(benchmark)):
        return {}
    said = {"basis": wording.basis(board), "description": " ".join(wording.origins(board))}
    table = tables.as_html(board, {}, {}, {})
    return {"headline": {"title": "Published figures", "board": board, "table": table, **said}}


@require_safe
def overall_file(request: HttpRequest, slug: str, form: str) -> HttpResponse:
    front = FrontPage(visibility.for_request(request, slug))
    if front.overall:
        return file_of(front.overall, form)
    if any(label.stored.weight and board.pending for label, board in front.boards):
        return not_yet()
    raise Http404("This benchmark has no overall board.")


@require_safe
def about(request: HttpRequest, slug: str) -> HttpResponse:
    visible = visibility.for_request(request, slug)
    context = {"benchmark": visible.benchmark, "manages": visible.member}
    text = _MARKDOWN.render(visible.benchmark.about)
    return render(request, "leaderboard/about.html", context | {"about": text})


def _group(title: str, cards: list[JSON]) -> JSON:
    """Group boards under a title. Empty ones share a line, as a new study may bring six."""
    shown, blank = list[JSON](), list[JSON]()
    for card in cards:
        says_something = card["table"] or card["stored"].pending or card["board"].unranked
        (shown if says_something else blank).append(card)
    ranked = sum(bool(card["table"]) for card in cards)
    return {"title": title, "cards": shown, "blank": blank, "ranked": ranked}
