"""A model's page, and two models head to head. Neither shows images while a study is blind."""

from collections import defaultdict
from typing import Any

from django.core.paginator import Paginator
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_safe

from annotation.blinding import is_blind
from benchmarks import permissions
from benchmarks.models import Element, Judge, Model, Output, Prompt
from imagejury.core.errors import UserError
from leaderboard.boards import catalogue, stored, verdicts
from leaderboard.boards.selection import EVERY_POOL, Selection
from leaderboard.rendering import charts, wording
from leaderboard.rendering.wording import JSON
from leaderboard.views.board_context import BoardPage, board_view, link, visible_benchmark
from leaderboard.views.gallery import absence, gallery_link, outputs_by_cell

PROMPTS_A_PAGE = 8


@require_safe
def model(request: HttpRequest, slug: str, name: str) -> HttpResponse:
    benchmark = visible_benchmark(request, slug)
    selection = Selection.of(request.GET)
    private = selection.private and permissions.manages(request.user, benchmark)
    if selection.view and not private:
        raise Http404
    models = (
        benchmark.ranked_models.all() if private else benchmark.ranked_models.filter(public=True)
    )
    subject = get_object_or_404(models, name=name)
    standings = []
    for entry in catalogue.listed(benchmark):
        board = stored.read(entry, Selection(view=selection.view)).summary
        table = charts.interval_table(board) if board["rows"] else {"rows": []}
        for row in (row for row in table["rows"] if row["model"] == name):
            field = [other["at"] for other in table["rows"] if other is not row]
            standings.append(
                {
                    "entry": entry,
                    "board": board,
                    "row": row,
                    "field": field,
                    "link": link("board", entry),
                }
            )
    chosen = [each["entry"] for each in standings if each["entry"].name == request.GET.get("board")]
    prompts = benchmark.prompts.count()
    made = subject.outputs.filter(state=Output.State.OK).values("prompt").distinct().count()
    context = {
        "benchmark": benchmark,
        "model": subject,
        "standings": standings,
        "prompts": prompts,
        "made": made,
        "blind": is_blind(benchmark, request.user),
    }
    if standings:
        entry = chosen[0] if chosen else standings[0]["entry"]
        try:
            board_shown = stored.read(entry, selection)
        except UserError as error:
            raise Http404(str(error)) from None
        context |= {
            "entry": entry,
            "board": board_shown.summary,
            "compare": link("compare", entry, selection, a=name),
            "ends": _ends(board_shown, subject, images=not context["blind"]),
        }
    return render(request, "leaderboard/model.html", context)


def _ends(board: stored.Stored, subject: Model, *, images: bool) -> list[JSON]:
    ends = board.board.details.get("extremes", {}).get(subject.name, {}) if board.board else {}
    prompts = Prompt.objects.in_bulk([item[0] for end in ends.values() for item in end])
    outputs = outputs_by_cell(prompts, [subject.pk] if images else [], 4)
    votes = board.summary.get("observed") == "preferences"

    def tile(pk: int, value: float, count: int) -> JSON:
        return {
            "prompt": prompts[pk],
            "link": gallery_link(subject.benchmark, prompts[pk]),
            "images": [output.image for output in outputs[pk, subject.pk] if output.image],
            "value": f"Won {value:.0%}" if votes else f"{value:#.3g}",
            "basis": wording.counted(count, "vote" if votes else "score"),
        }

    return [
        {"title": title, "tiles": [tile(*item) for item in ends[end] if item[0] in prompts]}
        for end, title in (("best", "Best"), ("worst", "Worst"))
        if ends.get(end)
    ]


@board_view
def compare(page: BoardPage) -> HttpResponse:
    if len(page.models) < 2 or page.stored.board is None:
        return page.render("compare")
    asked = page.request.GET
    a = asked.get("a") or next(name for name in page.models if name != asked.get("b"))
    b = asked.get("b") or next(name for name in page.models if name != a)
    try:
        found = verdicts.verdict(page.summary, page.stored.board.pairs, a, b)
    except UserError as error:
        return page.render("compare", a=a, b=b, error=error)
    sides = [get_object_or_404(page.benchmark.ranked_models, name=name) for name in (a, b)]
    rows = [row for name in (a, b) for row in page.stored.rows if row["model"] == name]
    votes = page.summary["observed"] == "preferences"
    blind = is_blind(page.benchmark, page.request.user)
    meetings = _votes if votes else _scores
    prompts, listed = meetings(page, *sides)
    outputs = outputs_by_cell([p.pk for p in prompts], [] if blind else [s.pk for s in sides], 4)

    def side(prompt: Prompt, subject: Model) -> JSON:
        own, said = outputs[prompt.pk, subject.pk], listed[prompt.pk].get(subject.pk, [])
        numbers = [each["number"] for each in said if each.get("number") is not None]
        return {
            "model": subject.name,
            "images": [output.image for output in own if output.image],
            "absent": absence(own[0] if own else None),
            "said": said,
            "mean": wording.figure(sum(numbers) / len(numbers), 2) if len(numbers) > 1 else None,
        }

    rounds = [
        {
            "prompt": prompt,
            "link": gallery_link(page.benchmark, prompt),
            "sides": [side(prompt, subject) for subject in sides],
            "level": listed[prompt.pk].get(0, []),
        }
        for prompt in prompts
    ]
    return page.render(
        "compare",
        a=a,
        b=b,
        found=found,
        headline=verdicts.headline(found),
        evidence=verdicts.evidence(page.summary, found),
        advice=verdicts.advice(page.summary, found),
        table=charts.interval_table({**page.summary, "rows": rows}),
        wins=[f"{count:,g}" for count in found["wins"]],
        votes=votes,
        blind=blind,
        pictured=any(side["images"] for each in rounds for side in each["sides"]),
        prompts=prompts,
        rounds=rounds,
    )


#: By prompt, then by the model that it speaks for (0 for neither): who said what.
Listed = dict[int, dict[int, list[JSON]]]


def _votes(page: BoardPage, a: Model, b: Model) -> tuple[Any, Listed]:
    votes = permissions.preferences(page.entry.source, public=not page.selection.private)
    votes = _selected(page, votes, "prompt").filter(
        Q(model_a=a, model_b=b) | Q(model_a=b, model_b=a)
    )
    met = sorted(votes.exclude(prompt=None).values_list("prompt", flat=True).distinct())
    prompts: Any = Paginator(met, PROMPTS_A_PAGE).get_page(page.request.GET.get("page"))
    prompts.object_list = list(Prompt.objects.filter(pk__in=prompts.object_list).order_by("pk"))
    listed: Listed = defaultdict(lambda: defaultdict(list))
    fields = ("prompt", "model_a", "model_b", "outcome", "judge__name")
    own = votes.filter(prompt__in=prompts.object_list).order_by("pk")
    for prompt, left, right, outcome, rater in own.values_list(*fields):
        level = {"tie": "tie", "both_bad": "both bad"}.get(outcome, "")
        listed[prompt][{"a": left, "b": right}.get(outcome, 0)].append(
            {"rater": rater, "value": level}
        )
    return prompts, listed


def _scores(page: BoardPage, a: Model, b: Model) -> tuple[Any, Listed]:
    scores = permissions.scores(page.entry.source, public=not page.selection.private)
    scores = _selected(page, scores, "output__prompt")
    both = (Exists(scores.filter(output__prompt=OuterRef("pk"), output__model=m)) for m in (a, b))
    met = page.benchmark.prompts.filter(*both).order_by("pk")
    prompts = Paginator(met, PROMPTS_A_PAGE).get_page(page.request.GET.get("page"))
    listed: Listed = defaultdict(lambda: defaultdict(list))
    own = scores.filter(output__prompt__in=list(prompts), output__model__in=[a, b])
    fields = ("output__prompt", "output__model", "value", "state", "judge__name", "element__text")
    for prompt, subject, value, state, rater, element in own.order_by("-value", "pk").values_list(
        *fields
    ):
        said = state if value is None else f"{value:.4g}"
        listed[prompt][subject].append(
            {"rater": rater, "value": said, "number": value, "element": element}
        )
    return prompts, listed


def _selected(page: BoardPage, rows: QuerySet[Any], prompt: str) -> QuerySet[Any]:
    """The observations that `Sheet.mask` selects, as a query."""
    selection, votes = page.selection, prompt == "prompt"
    rows = rows.filter(dimension=page.entry.dimension)
    if selection.pool not in ("", EVERY_POOL):
        rows = rows.filter(judge__pool=selection.pool)
    elif not selection.pool and Judge.Pool.ARENA not in page.summary["pools"]:
        rows = rows.exclude(judge__pool=Judge.Pool.ARENA)
    if selection.split:
        rows = rows.filter(**{f"{prompt}__split": selection.split})
    if selection.category:
        labelled = page.benchmark.prompts.filter(categories__name=selection.category)
        by_prompt = Q(**{f"{prompt}__in": labelled})
        rows = rows.filter(by_prompt | Q(category=selection.category) if votes else by_prompt)
    if selection.skill:
        elements = Element.objects.filter(prompt__benchmark=page.benchmark, skill=selection.skill)
        by_prompt = Q(**{f"{prompt}__in": elements.values("prompt")})
        own = Q(element__skill=selection.skill)
        rows = rows.filter(by_prompt if votes else own | (by_prompt & Q(element=None)))
    return rows
