"""Two models head to head, with the votes or scores behind the verdict."""

from collections import defaultdict
from typing import Any

from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import get_object_or_404

from benchmarks.models import Model, Output, Prompt
from benchmarks.visibility import narrowed
from imagejury.core.errors import UserError
from imagejury.core.figures import as_given, figure
from imagejury.core.json_values import JSON
from leaderboard.boards import verdicts
from leaderboard.boards.outputs import outputs_by_cell
from leaderboard.rendering import charts, wording
from leaderboard.views import meetings
from leaderboard.views.board_context import BoardPage, board_view
from leaderboard.views.gallery import absence, gallery_link

PROMPTS_A_PAGE = 8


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
    sides = [get_object_or_404(page.visible.models, name=name) for name in (a, b)]
    titles = page.titles
    votes = page.summary.observed == "preferences"
    together, by_difference = meetings.between(page, *sides), asked.get("order") == "difference"
    met = together.by_difference if by_difference else together.in_order
    named = set(
        page.visible.named_prompts.values_list("pk", flat=True) if page.visible.blind else met
    )
    met = met if by_difference else sorted(met, key=lambda pk: pk not in named)
    prompts: Any = Paginator(met, PROMPTS_A_PAGE).get_page(asked.get("page"))
    listed = (_votes if votes else _scores)(page, ids := list(prompts), *sides)
    by_id = page.visible.prompts.in_bulk(ids)
    prompts.object_list = [by_id[pk] for pk in ids if pk in by_id]
    labels = [each for by_model in listed.values() for own in by_model.values() for each in own]
    names = page.visible.observer_names(each["observer"] for each in labels)
    for each in labels:
        each["rater"] = names.get(each["observer"])
    outputs = outputs_by_cell(page.visible, [p.pk for p in prompts], [s.pk for s in sides], 4)

    def side(prompt: Prompt, subject: Model) -> JSON:
        own, said = outputs[prompt.pk, subject.pk], listed[prompt.pk].get(subject.pk, [])
        numbers = [each["number"] for each in said if each.get("number") is not None]
        return {
            "model": titles[subject.name],
            "images": [output.image for output in own if output.image],
            "absent": prompt.pk in named and absence(own[0] if own else None),
            "said": said,
            "mean": figure(sum(numbers) / len(numbers), 2) if len(numbers) > 1 else None,
        }

    rounds = [
        {
            "prompt": prompt,
            "link": gallery_link(page.visible, prompt),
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
        headline=verdicts.headline(found, titles),
        titles=[titles[a], titles[b]],
        evidence=verdicts.evidence(page.summary, found),
        advice=verdicts.advice(page.summary, found),
        table=charts.interval_table(page.summary, titles, only=(a, b)),
        record=list(zip(("won", "tied", "lost"), together.record, strict=True)),
        votes=votes,
        blind=page.visible.blind,
        pictured=any(side["images"] for each in rounds for side in each["sides"]),
        prompts=prompts,
        rounds=rounds,
        by_difference=by_difference,
    )


#: By prompt, then by the model that it speaks for (0 for neither): who said what.
Listed = dict[int, dict[int, list[JSON]]]


def _votes(page: BoardPage, prompts: list[int], a: Model, b: Model) -> Listed:
    listed: Listed = defaultdict(lambda: defaultdict(list))
    fields = ("prompt", "model_a", "model_b", "outcome", "observer")
    own = narrowed(meetings.votes(page, a, b), prompt__in=prompts).order_by("pk")
    for prompt, left, right, outcome, rater in own.values_list(*fields):
        level = {"tie": "tie", "both_bad": "both bad"}.get(outcome, "")
        listed[prompt][{"a": left, "b": right}.get(outcome, 0)].append(
            {"observer": rater, "value": level}
        )
    return listed


def _scores(page: BoardPage, prompts: list[int], a: Model, b: Model) -> Listed:
    listed: Listed = defaultdict(lambda: defaultdict(list))
    outputs = Output.objects.filter(prompt__in=prompts, model__in=[a, b])
    own = meetings.scores(page, list(outputs.values_list("pk", flat=True)))
    fields = ("output__prompt", "output__model", "value", "state", "observer", "element__text")
    places = wording.decimals(page.summary) + 1
    for prompt, subject, value, state, rater, element in own.order_by("-value", "pk").values_list(
        *fields
    ):
        said = state if value is None else as_given(value, places)
        listed[prompt][subject].append(
            {"observer": rater, "value": said, "number": value, "element": element}
        )
    return listed
