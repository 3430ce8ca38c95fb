"""The page that sets two models against each other on every board.

It computes, so it is for those who are signed in.
"""

from itertools import chain

from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from benchmarks import model_cards, visibility
from benchmarks.models import Model
from benchmarks.visibility import Visible
from imagejury.core.errors import UserError
from imagejury.core.figures import figure
from imagejury.core.json_values import JSON
from leaderboard.boards.outputs import outputs_by_cell
from leaderboard.checkpoints import comparison, curves
from leaderboard.checkpoints import comparison_text as text
from leaderboard.views.gallery import absence, gallery_link


@require_safe
@login_required
def page(request: HttpRequest, slug: str) -> HttpResponse:
    visible, asked = visibility.for_request(request, slug).with_private, request.GET
    visible.check_version()
    models = list(visible.models.order_by("series", "-step", "name"))
    margins = [each for each in asked.getlist("margin") if each.strip()]
    context: JSON = {
        "benchmark": visible.benchmark,
        "manages": visible.member,
        "models": models,
        "titles": (titles := model_cards.titles(visible.benchmark, [each.name for each in models])),
        "margins": margins or [""],
        "version": visible.version,
    }
    status = 200
    try:
        if len(models) > 1 or asked.get("new"):
            new, old = _sides(visible, models, asked.get("new", ""), asked.get("old", ""))
            context |= {"new": new, "old": old}
            found = comparison.compare(
                visible, new.name, old.name, margins, request.build_absolute_uri
            )
            context["headline"] = text.headline(found, titles.__getitem__)
            context |= _shown(found) | _losses(visible, found, asked.get("board", ""), new, old)
    except UserError as error:
        context["error"], status = error, 404 if isinstance(error, comparison.UnknownModel) else 400
    return render(request, "leaderboard/comparison.html", context, status=status)


def _sides(visible: Visible, models: list[Model], new: str, old: str) -> tuple[Model, Model]:
    """Unless they are named: the newest checkpoint or model, and the one before it."""
    named = comparison.model_named(visible, old) if old else None
    others = sorted((each for each in models if each != named), key=lambda each: -each.pk)
    series = next((each.series for each in others if each.series), None)
    newest = next((m for m in models if m.series == series and m != named), None)
    ours = comparison.model_named(visible, new) if new else newest or others[0]
    earlier = (m for m in models if m.series == ours.series and (m.step or 0) < (ours.step or 0))
    latest = (each for each in visible.listed_models.order_by("-pk") if each != ours)
    return ours, named or next(chain(earlier, latest), ours)


def _shown(found: JSON) -> JSON:
    return {
        "found": found,
        "failure": text.failure(found),
        "rows": [
            _drawn(row, row)
            | {
                "title": row["title"],
                "said": text.verdict(row),
                "remarks": text.remarks(row) if row["difference"] is not None else [],
                "reason": row["reason"],
                "regression": row["regression"],
                "margin": row["margin"] and figure(row["margin"], text.decimals(row)),
            }
            for row in sorted(found["rows"], key=lambda row: not text.compared([row]))
        ],
        "categories": [
            _drawn(each, row) | {"title": each["category"], "remarks": [row["title"]]}
            for row, each in text.moved(found)
        ],
        "notes": text.once_each((row["title"], row["warnings"]) for row in found["rows"]),
        "method": text.METHOD,
    }


def _drawn(change: JSON, row: JSON) -> JSON:
    """A change's figures, and its place on a plot with 0 in the middle and gains to the right."""
    shown = text.figures(change) | {"verdict": change["verdict"], "said": change["verdict"]}
    if change["low"] is None:
        return shown
    sign = 1 if row["better"] == "higher" else -1
    every = [row] if change is row else row["categories"]
    reach = max(abs(each[end]) for each in every for end in ("low", "high")) or 1
    low, at, high = sorted(
        50 + 50 * sign * change[end] / reach for end in ("low", "difference", "high")
    )
    return shown | {"at": f"{at:.1f}", "from": f"{low:.1f}", "to": f"{high:.1f}"}


def _losses(visible: Visible, found: JSON, board: str, new: Model, old: Model) -> JSON:
    """The prompts that lost most on the chosen board, by default one that got worse."""
    boards = [row for row in found["rows"] if row["prompts"]]
    chosen = [row for row in boards if row["board"] == board]
    if not (row := next(iter([*chosen, *text.with_losses(found), *boards]), None)):
        return {}
    prompts = {p.key: p for p in visible.prompts.filter(key__in=[p["id"] for p in row["prompts"]])}
    ids = [each.pk for each in prompts.values()]
    outputs = outputs_by_cell(visible, ids, [new.pk, old.pk], comparison.SAMPLES_SHOWN)
    named = set(visible.named_prompts.filter(pk__in=ids).values_list("pk", flat=True))
    rounds: list[JSON] = []
    for lost in (each for each in row["prompts"] if each["id"] in prompts):
        prompt = prompts[lost["id"]]
        sides = [
            {
                "model": model.name,
                "score": score,
                "images": [each.image for each in own if each.image],
                "absent": prompt.pk in named and absence(own[0] if own else None),
            }
            for model, score in zip((new, old), text.scores_on(lost, row), strict=True)
            for own in [outputs[prompt.pk, model.pk]]
        ]
        link = gallery_link(visible, prompt)
        if new.series:
            link = curves.link(visible, new.series, prompt.key) + "#images"
        rounds.append({"prompt": prompt, "link": link, "sides": sides})
    return {
        "boards": boards,
        "chosen": row,
        "rounds": rounds,
        "blind": visible.blind,
        "pictured": any(side["images"] for each in rounds for side in each["sides"]),
    }
