"""What a board leaves out that its observations do not show, so that it can say so."""

from dataclasses import replace

from django.db.models import Count

from annotation.models import Judgment
from benchmarks import code_names
from benchmarks.models import Score
from imagejury.core.json_values import JSON
from imagejury.core.plurals import counted, first_few
from leaderboard.boards.observation_arrays import ObservationArrays
from leaderboard.boards.selection import EVERY_POOL, Selection
from leaderboard.stats.observations import Scores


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
