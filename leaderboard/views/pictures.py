"""The images that stand for a model: in its row of a ranking, and on its page."""

from collections import defaultdict
from collections.abc import Collection
from statistics import fmean
from typing import Any

from django.db.models import Exists, OuterRef, Q, QuerySet

from benchmarks import visibility
from benchmarks.images.addresses import image_url
from benchmarks.models import Model, Output, Preference
from benchmarks.visibility import Visible
from leaderboard.boards.catalogue import Entry
from leaderboard.rendering.charts import goodness

IN_A_ROW = 3
MOST_ROWS = 40
MOST_RANKED = 100


def of_rows(visible: Visible, models: Collection[str]) -> dict[str, list[str]]:
    """The addresses of each model's images for the same few prompts, so that they compare."""
    shown = _shown(visible).filter(model__name__in=list(models)[:MOST_ROWS])
    pictured = visible.named_prompts.filter(Exists(shown.filter(prompt=OuterRef("pk"))))
    prompts = list(pictured.order_by("pk").values_list("pk", flat=True)[: 2 * IN_A_ROW])
    found: dict[str, dict[int, Output]] = defaultdict(dict)
    for output in shown.filter(prompt__in=prompts).select_related("image", "model"):
        found[output.model.name].setdefault(output.prompt_id, output)
    return {
        name: [image_url(each.image) for each in list(own.values())[:IN_A_ROW] if each.image]
        for name, own in found.items()
    }


def of_model(visible: Visible, model: Model, most: int) -> list[Output]:
    """Its first image for each of the first prompts."""
    own = _shown(visible).filter(model=model)
    earlier = own.filter(prompt=OuterRef("prompt"), sample__lt=OuterRef("sample"))
    return list(own.filter(~Exists(earlier)).select_related("image", "prompt")[:most])


def named_ends(visible: Visible, entry: Entry, model: Model) -> dict[str, list[list[float]]]:
    """As a board's `extremes`, among the first prompts whose images may be named."""
    prompts = [each.prompt_id for each in of_model(visible, model, MOST_RANKED)]
    scores = visible.scores(entry.source).filter(dimension=entry.dimension, value__isnull=False)
    scores = visibility.narrowed(scores, output__model=model, output__prompt__in=prompts)
    given: list[Any] = list(scores.values_list("output__prompt", "value"))
    better = entry.better if given else "higher"
    votes = visible.preferences(entry.source).filter(dimension=entry.dimension)
    votes = visibility.narrowed(votes, prompt__in=prompts).filter(
        Q(model_a=model) | Q(model_b=model)
    )
    for prompt, a, outcome in () if given else votes.values_list("prompt", "model_a", "outcome"):
        decided = outcome in (Preference.Outcome.A, Preference.Outcome.B)
        given.append((prompt, float((outcome == "a") == (a == model.pk)) if decided else 0.5))
    by_prompt = defaultdict(list)
    for prompt, value in given:
        by_prompt[prompt].append(value)
    rows = [[pk, fmean(values), len(values)] for pk, values in sorted(by_prompt.items())]
    rows.sort(key=lambda row: -goodness(row[1], better))
    half = (len(rows) + 1) // 2
    return {"best": rows[:half][:6], "worst": rows[half:][::-1][:6]}


def _shown(visible: Visible) -> QuerySet[Output]:
    return visible.outputs.filter(image__isnull=False, withdrawn=False).order_by("prompt", "sample")
