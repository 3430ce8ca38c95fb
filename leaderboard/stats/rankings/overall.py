"""One ranking from several boards, with weights.

Nothing is known of how two boards' errors go together. The deviation of a sum is at most the sum of
the deviations, so that is what the intervals use: they hold whatever the boards share.
"""

from collections.abc import Mapping

import numpy as np
from scipy import special

from imagejury.core.json_values import JSON
from imagejury.core.plurals import first_few
from leaderboard.stats.recipe import merit
from leaderboard.stats.uncertainty import ALPHA, holm

LEFT_OUT = "Left out, as they are not on every board"


def combine(boards: Mapping[str, tuple[float, JSON, JSON]]) -> JSON:
    """Rank the models that are on all the boards: each a weight, a summary and pairs, by title."""
    total = sum(weight for weight, _, _ in boards.values())
    on_each = [
        {row["model"]: row for row in summary["rows"] if not row.get("published")}
        for _, summary, _ in boards.values()
    ]
    models = sorted(set.intersection(*map(set, on_each)))
    size, summaries = len(models), [summary for _, summary, _ in boards.values()]
    score, margin, error = np.zeros(size), np.zeros(size), np.zeros((size, size))
    freedom = np.full((size, size), np.inf)
    for (weight, summary, pairs), rows in zip(boards.values(), on_each, strict=True):
        fair = summary.get("ordered_by") == "fair"
        names = ("fair", "fair_low", "fair_high") if fair else ("score", "low", "high")
        own, low, high = (np.array([rows[m][name] for m in models], float) for name in names)
        if size < 2 or not (good := merit(own, summary["better"])).std():
            continue
        factor, at = weight / total / good.std(), [list(rows).index(model) for model in models]
        among = {name: np.array(each, float)[np.ix_(at, at)] for name, each in pairs.items()}
        score += factor * (good - good.mean())
        margin += factor * np.maximum(high - own, own - low)
        error += factor * np.sqrt(among["independent"] + among["prompts"] + among["raters"])
        freedom = np.fmin(freedom, among.get("freedom", np.inf))
    gap, upper = np.subtract.outer(score, score), np.triu_indices(size, 1)
    t = np.abs(gap[upper]) / np.maximum(error[upper], 1e-150)
    apart = np.zeros((size, size), bool)
    apart[upper] = holm(np.nan_to_num(2 * special.stdtr(freedom[upper], -t), nan=1)) < ALPHA
    ranked = np.array([on_each[0][model]["rank_best"] is not None for model in models], bool)
    apart = (apart | apart.T) & ranked

    def row(m: int) -> JSON:
        known = np.isfinite(margin[m])
        return {
            "model": models[m],
            "score": float(score[m]),
            "low": float(score[m] - margin[m]) if known else None,
            "high": float(score[m] + margin[m]) if known else None,
            "rank_best": int(1 + (apart[m] & (gap[m] < 0)).sum()) if ranked[m] else None,
            "rank_worst": int(ranked.sum() - (apart[m] & (gap[m] > 0)).sum())
            if ranked[m]
            else None,
            "n": sum(rows[models[m]]["n"] for rows in on_each),
        }

    warnings = [
        f"{title}: {each}" for title, (_, own, _) in boards.items() for each in own["warnings"]
    ]
    if missing := sorted(set().union(*on_each) - set(models)):
        warnings.insert(0, f"{LEFT_OUT}: {first_few(missing)}.")
    return {
        "method": "overall",
        "better": "higher",
        "ordered_by": "score",
        "weights": {title: weight / total for title, (weight, _, _) in boards.items()},
        "simulated": any(each.get("simulated") for each in summaries),
        "counts": {"prompts": 0, "raters": 0, "failures": 0},
        "warnings": warnings,
        "unranked": [],
        "rows": [row(m) for m in np.argsort(-score.round(10), kind="stable")] if size > 1 else [],
    }
