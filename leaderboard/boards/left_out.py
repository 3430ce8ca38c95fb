"""What a board leaves out that its observations do not show, so that it can say so."""

from collections import Counter
from dataclasses import replace

import numpy as np
from django.db.models import Count

from annotation.models import Judgment
from benchmarks import code_names
from benchmarks.models import Score
from imagejury.core.json_values import JSON
from imagejury.core.plurals import counted, first_few
from leaderboard.boards.observation_arrays import ObservationArrays
from leaderboard.boards.selection import EVERY_POOL, Selection
from leaderboard.stats.observations import UNKNOWN, Scores, Votes


def of_arena(arrays: ObservationArrays, selection: Selection) -> list[str]:
    """Warn of the votes that are not on a board with an arena's."""
    found, every = [], arrays.mask(replace(selection, pool=EVERY_POOL))
    if not selection.pool and (invited := int((every & ~arrays.mask(selection)).sum())):
        found.append(
            f"This is the arena's board. Invited raters have given only {invited:,} so far: "
            "choose them, or all, under More."
        )
    crowding = Judgment.objects.filter(set_aside=Judgment.SetAside.CROWDING)
    if count := crowding.filter(study__source=arrays.entry.source).count():
        found.append(
            f"Left out: {counted(count, 'vote')} from addresses that cast over their share."
        )
    if tried := code_names.in_words(arrays.entry.source.benchmark):
        found.append(tried)
    return found


def refused_off_the_board(
    arrays: ObservationArrays, selection: Selection, gaps: Scores | None, shown: Votes | Scores
) -> list[str]:
    """Warn of refusals on prompts that no model has a score on, as where a metric ranks only one.

    People judge a sample of the prompts, so their boards say nothing of the others.
    """
    if gaps is None or arrays.entry.by_people or not np.isnan(gaps.value).any():
        return []
    keep = np.isnan(gaps.value) & ~np.isin(gaps.prompt, shown.prompt)
    keep &= gaps.numbers_in(shown.compact().models)[gaps.model] != UNKNOWN
    keep &= ~arrays.numbering.outside_of(arrays.version(selection))[gaps.prompt]
    for name in ("category", "skill", "split"):
        if value := getattr(selection, name):
            keep &= arrays.prompts_with(name, value, selection)[gaps.prompt]
    counts = Counter(gaps.models[model] for model in gaps.model[keep])
    each = first_few(f"{model} ({count:,})" for model, count in sorted(counts.items()))
    said = "Prompts that a model refused or failed, and that no other has a score on, are left out"
    return [f"{said}: {each}."] * bool(counts)


def failed_judgings(arrays: ObservationArrays) -> dict[str, int]:
    """By model, the outputs that a metric of preferences failed on. Those leave no observation."""
    entry = arrays.entry
    if entry.by_people or isinstance(arrays.observations, Scores):
        return {}
    failed = entry.source.evaluations.filter(state=Score.State.FAILED)
    if versions := [observer[0] for observer in arrays.observers_of(arrays.counted)]:
        failed = failed.filter(observer__in=versions)
    return dict(failed.values_list("output__model__name").annotate(Count("pk")))


def with_failures(summary: JSON, failed: dict[str, int]) -> JSON:
    """Add `failed_judgings` to a board."""
    if not failed:
        return summary
    shown = {row["model"] for row in (*summary["rows"], *summary["unranked"])}
    unranked = [{"model": name, "failures": n} for name, n in failed.items() if name not in shown]
    each = first_few(f"{model} ({count:,})" for model, count in failed.items())
    return summary | {
        "rows": [row | {"failures": failed.get(row["model"], 0)} for row in summary["rows"]],
        "unranked": [*summary["unranked"], *unranked],
        "counts": summary["counts"] | {"failures": sum(failed.values())},
        "warnings": [*summary["warnings"], f"The judge failed on some outputs: {each}."],
    }
