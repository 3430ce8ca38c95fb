"""A model's page: its place on each board, and its best and worst prompts."""

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_safe

from benchmarks import model_configs, visibility
from benchmarks.models import Model, Output
from benchmarks.visibility import Visible
from imagejury.core.errors import UserError
from imagejury.core.json_values import JSON
from imagejury.core.plurals import counted
from leaderboard.boards import stored
from leaderboard.boards.front_page import FrontPage
from leaderboard.boards.outputs import outputs_by_cell
from leaderboard.boards.selection import Selection
from leaderboard.checkpoints import comparison, curves
from leaderboard.rendering import charts
from leaderboard.stats.board import Leaderboard
from leaderboard.views import pictures
from leaderboard.views.arenas import open_arenas
from leaderboard.views.board_context import link
from leaderboard.views.gallery import gallery_link

PICTURES = 6


@require_safe
def model(request: HttpRequest, slug: str, name: str) -> HttpResponse:
    visible = visibility.for_request(request, slug)
    benchmark, subject = visible.benchmark, get_object_or_404(visible.models, name=name)
    selection = Selection.of(request.GET.dict() | visible.parameters)
    standings, front = [], FrontPage(visible)
    for label, whole in front.boards:
        entry, board = label.entry, whole.summary
        table = charts.interval_table(board, {}) if board.rows else {"rows": []}
        for row in (row for row in table["rows"] if row["model"] == name):
            field = [other["at"] for other in table["rows"] if other is not row]
            standings.append(
                {
                    "entry": entry,
                    "title": label.title,
                    "board": board,
                    "row": row,
                    "field": field,
                    "link": link("board", entry, whole.selection),
                }
            )
    rankings = [each["entry"] for each in standings if each["entry"].ranks]
    chosen = [each for each in rankings if each.name == request.GET.get("board")]
    chosen += [each for each in rankings if front.headline and each == front.headline[0].entry]
    outputs = subject.outputs.filter(state=Output.State.OK, prompt__in=visible.prompts)
    prompts, made = visible.prompts.count(), outputs.values("prompt").distinct().count()
    context: JSON = {
        "benchmark": benchmark,
        "model": subject,
        "card": getattr(subject, "card", None),
        "place": _place(front, name),
        "arenas": open_arenas(benchmark)[:1],
        "standings": standings,
        "prompts": prompts,
        "made": made,
        "making": model_configs.facts(subject, outputs),
        "blind": visible.blind,
        "series": curves.link(visible, subject.series),
        "on_every_board": comparison.link(visible, name),
    }
    if rankings:
        entry = (chosen or rankings)[0]
        try:
            board_shown = stored.read(entry, selection)
        except UserError as error:
            raise Http404(str(error)) from None
        context |= {
            "entry": entry,
            "board": board_shown.summary,
            "compare": link("compare", entry, selection, a=name),
            "ends": _ends(visible, board_shown, subject),
        }
    if not any(tile["images"] for end in context.get("ends", ()) for tile in end["tiles"]):
        context["pictures"] = [
            (each, gallery_link(visible, each.prompt))
            for each in pictures.of_model(visible, subject, PICTURES)
        ]
    return render(request, "leaderboard/model.html", context)


def _place(front: FrontPage, name: str) -> JSON | None:
    """Its rank on the overall board, or else on the one that leads the benchmark."""
    leading = ("Overall", front.overall) if front.overall else front.leading
    title, board = leading or ("", Leaderboard.load({}))
    for row in charts.interval_table(board, {})["rows"] if board.rows else ():
        if row["model"] == name:
            ranked = sum(bool(each.rank_best) for each in board.rows)
            return {"title": title, "row": row, "of": ranked, "board": board}
    return None


def _ends(visible: Visible, board: stored.Stored, subject: Model) -> list[JSON]:
    """The prompts on which the model did best and worst."""
    ends = board.board.details.get("extremes", {}).get(subject.name, {}) if board.board else {}
    if visible.blind and not board.selection.query:
        named = pictures.named_ends(visible, board.entry, subject)
        ends = named if named["best"] else ends
    prompts = visible.prompts.in_bulk([item[0] for end in ends.values() for item in end])
    outputs = outputs_by_cell(visible, prompts, [subject.pk], 4)
    votes = board.summary.observed == "preferences"

    def tile(pk: int, value: float, count: int) -> JSON:
        return {
            "prompt": prompts[pk],
            "link": gallery_link(visible, prompts[pk]),
            "images": [output.image for output in outputs[pk, subject.pk] if output.image],
            "value": f"Won {value:.0%}" if votes else f"{value:#.3g}",
            "basis": counted(count, "vote" if votes else "score"),
        }

    return [
        {"title": title, "tiles": [tile(*item) for item in ends[end] if item[0] in prompts]}
        for end, title in (("best", "Best"), ("worst", "Worst"))
        if ends.get(end)
    ]
