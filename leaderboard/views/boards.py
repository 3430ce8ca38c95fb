"""A board and the pages beside it."""

from dataclasses import replace
from typing import Any

from django.http import Http404, HttpResponse
from django.utils.http import content_disposition_header
from django.utils.text import slugify
from django.views.decorators.clickjacking import xframe_options_exempt

from imagejury.core.errors import UserError
from imagejury.core.json_values import JSON
from leaderboard.boards import stored
from leaderboard.boards.selection import EVERY_METRIC
from leaderboard.rendering import charts, scatters, tables, wording
from leaderboard.rendering.downloads import TEXT_FORMATS, as_csv, as_latex
from leaderboard.rendering.drawing import FORMATS as FIGURE_FORMATS
from leaderboard.rendering.interval_plots import interval_plot
from leaderboard.snapshots import freezing
from leaderboard.stats.board import Leaderboard
from leaderboard.views import pictures
from leaderboard.views.board_context import BoardPage, board_view, model_links
from leaderboard.views.gallery import gallery_link

DOWNLOADS = {"csv": "CSV", "json": "JSON", "tex": "LaTeX", "svg": "SVG", "pdf": "PDF", "png": "PNG"}
MATRIX_MODELS = 24
BREAKDOWN_ROWS = 150

_TEXT = {
    "csv": ("text/csv", as_csv),
    "json": ("application/json", TEXT_FORMATS["json"]),
    "tex": ("application/x-tex", as_latex),
}


@board_view
def board(page: BoardPage) -> HttpResponse:
    rows = page.stored.rows
    level = all(row.rank_best in (1, None) for row in rows)
    collecting = list(page.summary.pools) == ["arena"] and page.summary.ranks and level
    return page.render(
        "board",
        table=_table(page),
        collecting=collecting,
        scatters=rows and not collecting and scatters.scatters(page.summary, page.cards),
        fair=_fair(page),
        orders=rows
        and rows[0].fair is not None
        and (page.link("board", order="plain"), page.link("board", order="fair")),
        fair_name=rows and wording.fair_name(page.summary).removeprefix("Fair "),
        sharpened=_sharpened(page),
        downloads=[(label, page.link(f"download-{form}")) for form, label in DOWNLOADS.items()],
        embed=page.request.build_absolute_uri(page.link("embed")),
        embed_height=150 + 42 * len(rows) + 50 * len(page.summary.warnings),
        freeze=page.link("freeze"),
        snapshots=freezing.shown(page.visible, board=page.entry.name),
    )


@xframe_options_exempt
@board_view
def embed(page: BoardPage) -> HttpResponse:
    names: Any = {"benchmark": page.benchmark.name, "board": page.label.title}
    title = wording.title(replace(page.summary, simulated=False, **names))
    return page.render("embed", table=_table(page), title=title, whole=page.link("board"))


@board_view
def download(page: BoardPage, form: str) -> HttpResponse:
    if page.stored.pending:
        return not_yet()
    if not page.stored.rows:
        raise UserError("This board has nothing to download yet.")
    response = file_of(page.summary, form)
    if page.benchmark.public and not page.selection.private:
        response["Access-Control-Allow-Origin"] = "*"
    return response


def not_yet() -> HttpResponse:
    wait = "A worker has yet to compute this board. Try again in a moment.\n"
    return HttpResponse(wait, "text/plain", status=503, headers={"Retry-After": "2"})


def file_of(summary: Leaderboard, form: str) -> HttpResponse:
    if form in FIGURE_FORMATS:
        response = HttpResponse(interval_plot(summary, form), FIGURE_FORMATS[form])
    elif form in _TEXT:
        media_type, write = _TEXT[form]
        response = HttpResponse(write(summary), f"{media_type}; charset=utf-8")
    else:
        raise Http404
    name = slugify(wording.title(summary).replace(".", " "), allow_unicode=True)[:120]
    # A link's preview picture is fetched, and not saved.
    response["Content-Disposition"] = (
        content_disposition_header(form != "png", f"{name}.{form}") or ""
    )
    return response


@board_view
def pairs(page: BoardPage) -> HttpResponse:
    if not (page.stored.board and page.stored.rows):
        return page.render("pairs")
    most = None if page.request.GET.get("models") == "all" else MATRIX_MODELS
    rows = charts.matrices(page.summary, page.stored.board.pairs, most)
    return page.render(
        "pairs",
        rows=rows,
        compare=page.link("compare", a=""),
        everyone=page.link("pairs", models="all") if len(rows) < len(page.models) else "",
    )


@board_view
def breakdown(page: BoardPage) -> HttpResponse:
    models, maps = page.models[:MATRIX_MODELS], []
    for name, title in (("skill", "By skill"), ("category", "By category"), ("split", "By split")):
        values = page.stored.options.get(name, [])[:BREAKDOWN_ROWS]
        # Boards of one filter are always kept ready; those of several may not be.
        wanted = {value: replace(page.selection, **{name: value}) for value in values}
        found = stored.slices(page.entry, wanted.values())
        if missing := [each for each in wanted.values() if each not in found]:
            stored.ask_for(page.entry, missing[: stored.MOST_WAITING])
        rows = [
            {
                "name": value,
                "link": page.filtered(**{name: value}),
                "basis": wording.basis(summary) if summary else "Being computed",
                "cells": charts.scores_by_model(summary or Leaderboard.load({}), models),
            }
            for value, selection in wanted.items()
            for summary in [found.get(selection)]
        ]
        if rows:
            maps.append({"title": title, "rows": rows})
    return page.render("breakdown", models=models, maps=maps)


@board_view
def hardest(page: BoardPage) -> HttpResponse:
    listed = _details(page).get("hardest", [])
    prompts = page.visible.prompts.in_bulk([pk for pk, _, _ in listed])
    votes = page.summary.observed == "preferences"
    rows = [
        {
            "prompt": prompts[pk],
            "link": gallery_link(page.visible, prompts[pk]),
            "value": f"{value:.0%}" if votes else f"{value:#.3g}",
            "n": count,
        }
        for pk, value, count in listed
        if pk in prompts
    ]
    return page.render("hardest", rows=rows, votes=votes)


@board_view
def history(page: BoardPage) -> HttpResponse:
    found = _details(page).get("history")
    if not (found and found["places"].keys() & page.models and page.stored.board):
        return page.render("history")
    chart = charts.bump_chart(found, page.stored.board.timeline, page.models)
    return page.render("history", chart=chart)


def _details(page: BoardPage) -> JSON:
    return page.stored.board.details if page.stored.board else {}


def _fair(page: BoardPage) -> bool:
    rows = page.stored.rows
    order = page.request.GET.get("order") or page.summary.ordered_by
    return bool(rows) and rows[0].fair is not None and order == "fair"


def _sharpened(page: BoardPage) -> JSON | None:
    """The offer to sharpen an unfiltered board with the metrics, where that would help."""
    if page.selection.query or not (gain := stored.gain_from_metrics(page.entry)):
        return None
    return {"gain": f"{gain:.0%}", "link": page.filtered(metric=EVERY_METRIC)}


def _table(page: BoardPage) -> str:
    if not page.stored.rows:
        return ""
    query = page.link("board", board=page.entry.name).partition("?")[2]
    links = model_links(page.benchmark, page.models, query)
    return tables.as_html(
        page.summary,
        page.cards,
        links,
        pictures.of_rows(page.visible, page.models),
        fair=_fair(page),
    )
