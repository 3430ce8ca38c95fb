"""Tells an adaptive study what to ask next, and stops it when there is no more to learn."""

from dataclasses import replace
from itertools import combinations

import numpy as np
from django.db.models import Exists, OuterRef, Sum

from annotation.models import HAS_ROOM, Study
from annotation.review import arena_addresses, tally
from annotation.seating import seats
from annotation.studies import lifecycle
from annotation.tasks import blindness, pair_priorities, planning, prompt_plans
from benchmarks import code_names
from benchmarks.models import Observer, Source
from leaderboard.boards.computing import Computation
from leaderboard.stats.observations import Scores, Votes
from leaderboard.stats.rankings.rows import Ranking
from leaderboard.stats.rankings.vote_ranking import votes_to_be_ranked
from leaderboard.stats.recipe import merit
from leaderboard.stats.sampler import LEVEL, Settled, model_chances, pair_weights, settled
from leaderboard.stats.threads import one_thread

#: With fewer, the intervals cannot tell how much raters and prompts differ.
SETTLES_FROM = {"raters": 3, "prompts": 10}
STEERS_SCORES_FROM = 15  # Prompts. With fewer, the models' deviations are guesses.
LEVEL_SCORES = 0.1  # Two models count as level within this share of the scores' deviation.
_AS_FAR_AS = {
    Settled.FULLY: "",
    Settled.AS_FAR_AS_POSSIBLE: " as far as these prompts and raters allow",
}


def prepare(source: Source) -> None:
    """Before a running study's board is computed, see to all that its answers may have changed."""
    for study in Study.objects.filter(source=source).exclude(state=Study.State.CLOSED):
        seats.expire_leases(study)
        blindness.review(study)
        tally.keep_up(study)
        if study.arena:
            if study.scope.showcase_ids is None:
                planning.update(study)
            arena_addresses.limit(study)


def steer(whole: Computation) -> None:
    """Set a study's next models, or stop it, from its first board."""
    study = Study.objects.filter(source=whole.boards.entry.source, state=Study.State.OPEN).first()
    if study is None:
        return
    if study.budget and (study.tasks.aggregate(n=Sum("judged"))["n"] or 0) >= study.budget:
        _stop(study, f"Its budget of {study.budget:,} judgments is spent.")
        return
    if study.arena and study.configured_protocol.allows_adaptive:
        _find_newcomers(study, whole)
    if study.sampling == Study.Sampling.ADAPTIVE:
        _adapt(study, whole)
    if study.state == Study.State.OPEN:
        lifecycle.signal_if_complete(study)


def _find_newcomers(study: Study, whole: Computation) -> None:
    """Note the models that the arena has too few votes of, or none."""
    arrays, found = whole.arrays, set[int]()
    fighting = set(prompt_plans.arena_models(study))
    coded = set(code_names.in_use(study.benchmark).values_list("model", flat=True))
    # A public model is ranked by its battles with public ones.
    for view, models in {"": fighting - coded, "private": fighting & coded}.items():
        chosen = replace(whole.selection, pool=Observer.Pool.ARENA, view=view)
        votes = arrays.observations.where(arrays.mask(chosen)) if models else None
        if isinstance(votes, Votes) and len(votes):
            wins = votes.wins()
            played = (wins + wins.T).sum(axis=1)
            least, ids = votes_to_be_ranked(played), arrays.models.ids.tolist()
            found |= models - {pk for pk, n in zip(ids, played, strict=False) if n >= least}
    if sorted(found) != study.newcomers:
        Study.objects.filter(pk=study.pk).update(newcomers=sorted(found))


def _adapt(study: Study, whole: Computation) -> None:
    # Raters judge private models and hidden splits too.
    if not whole.arrays.public.all():
        whole = whole.boards.select(replace(whole.selection, view="private"))
    with one_thread():
        if isinstance(whole.observations, Votes):
            _steer_votes(study, whole, whole.observations)
        elif len(whole.observations):
            _steer_scores(study, whole, whole.observations)


def _steer_scores(study: Study, whole: Computation, scores: Scores) -> None:
    ranking, ids = whole.ranking, {name: pk for pk, name in whole.arrays.models.rows}
    if ranking.estimate is None or ranking.summary["counts"]["prompts"] < STEERS_SCORES_FROM:
        return
    estimate, better = ranking.estimate, ranking.summary["better"]
    estimate = replace(estimate, score=merit(estimate.score, better))
    playing = {ids[name] for name in ranking.models}.union(*_pairs_with_room(study))
    level = LEVEL_SCORES * float(np.nanstd(scores.value))
    if not _stop_if_settled(
        study, replace(ranking, estimate=estimate), scores, len(playing), level
    ):
        labelled = {row["model"]: row["prompts"] for row in ranking.summary["rows"]}
        counts = np.array([labelled[name] for name in ranking.models])
        chances = model_chances(estimate, counts, top=study.top).tolist()
        pair_priorities.set_chances(
            study, {ids[name]: each for name, each in zip(ranking.models, chances, strict=True)}
        )


def _steer_votes(study: Study, whole: Computation, votes: Votes) -> None:
    arrays = whole.arrays
    pairs = _pairs_with_room(study)
    ends = arrays.models.number(np.array(pairs, np.int64).ravel()).reshape(-1, 2)
    ends = ends[(ends >= 0).all(axis=1)]
    wins = votes.wins()
    offered = np.zeros(wins.shape, bool)
    offered[ends[:, 0], ends[:, 1]] = offered[ends[:, 1], ends[:, 0]] = True
    playing = np.flatnonzero((offered | (wins + wins.T > 0)).any(axis=1))
    if _stop_if_settled(study, whole.ranking, votes, len(playing), LEVEL):
        return
    among = np.ix_(playing, playing)
    weights = pair_weights(wins[among], top=study.top, offered=offered[among])
    ids = arrays.models.ids[playing].tolist()
    chosen = zip(*np.nonzero(np.triu(weights)), strict=True)
    pair_priorities.set_priorities(
        study, {(ids[a], ids[b]): float(weights[a, b]) for a, b in chosen}
    )


def _stop(study: Study, because: str, *, settled: bool = False) -> None:
    lifecycle.set_state(study, Study.State.CLOSED, because, settled=settled)


def _pairs_with_room(study: Study) -> list[tuple[int, int]]:
    """While some tasks are not drawn yet, any pair of the scope may have one."""
    free = study.tasks.filter(HAS_ROOM).exclude(pair="").values_list("pair", flat=True).distinct()
    pairs = [pair_priorities.models_of(key) for key in free]
    if (undrawn := study.prompts.filter(undrawn__gt=0)).exists():
        outputs = prompt_plans.showable_outputs(study).filter(
            model=OuterRef("pk"), prompt__in=undrawn.values("prompt")
        )
        models = study.benchmark.ranked_models.filter(Exists(outputs)).values_list("pk", flat=True)
        ours = study.scope.against
        pairs += [pair for pair in combinations(models, 2) if ours is None or ours in pair]
    return pairs


def _stop_if_settled(
    study: Study, ranking: Ranking, labels: Votes | Scores, models: int, level: float
) -> bool:
    counts = ranking.summary["counts"]
    early = any(counts[name] < least for name, least in SETTLES_FROM.items())
    if ranking.estimate is None or early or len(ranking.models) < models:
        return False
    how = settled(ranking.estimate, labels.rater, top=study.top, within=level)
    # The prompts are no limit while some have had no task, or few labels each.
    unvisited = study.prompts.filter(visits=0, undrawn__gt=0)
    thin = len(labels) < counts["prompts"] * models
    if how is None or (how is Settled.AS_FAR_AS_POSSIBLE and (thin or unvisited.exists())):
        return False
    goals = {None: "The ranking has", 1: "The first place has"}
    goal = goals.get(study.top, f"The first {study.top} places have")
    _stop(study, f"{goal} settled{_AS_FAR_AS[how]}.", settled=True)
    return True
