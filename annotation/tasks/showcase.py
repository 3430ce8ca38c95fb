"""Keeps some of an arena's prompts out of the voting, so that public pages have named images."""

from collections import Counter, defaultdict
from collections.abc import Collection

from annotation.models import Study
from annotation.tasks import prompt_order, prompt_plans

USUAL_MOST = 12
USUAL_ONE_IN = 5


def choose(
    study: Study, prompts: Collection[int], categories: prompt_order.Categories
) -> list[int]:
    """Choose among the scope's prompts. Those that were chosen before stay.

    It goes by public models alone, or the choice would tell where a private one has images.
    """
    if not study.arena or study.showcase == 0:
        return []
    scope, room = study.scope, max(len(prompts) - 1, 0)
    kept = [pk for pk in scope.showcase_ids or () if pk in prompts]
    if study.showcase is None and study.has_invited:
        return kept[:room]  # Or invited raters would lose tasks that they were promised.
    wanted = study.showcase or min((len(prompts) + 1) // USUAL_ONE_IN, USUAL_MOST)
    shown = prompt_plans.showable_outputs(study).filter(model__benchmark=study.benchmark_id)
    models: dict[int, set[int]] = defaultdict(set)
    for prompt, model in shown.filter(model__public=True).values_list("prompt", "model").distinct():
        if prompt in prompts:
            models[prompt].add(model)
    spread = prompt_order.evenly(models, categories, scope.seed)
    fullest = sorted(spread, key=lambda pk: -len(models[pk]))
    chosen = list(dict.fromkeys([*kept, *fullest]))[: study.showcase or max(wanted, len(kept))]
    if wanted and not study.showcase:
        # A model with no image among them gets a prompt, if it has another one to fight on.
        had = Counter(model for own in models.values() for model in own)
        lacking = {m for m, n in had.items() if n > 1}.difference(*(models[pk] for pk in chosen))
        for pk in fullest:
            if lacking & models[pk] and len(chosen) < len(prompts) // 2:
                chosen.append(pk)
                lacking -= models[pk]
    return chosen[:room]
