"""Computes a board from the database. Workers and commands call this; public pages never do."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from importlib.metadata import PackageNotFoundError, version
from itertools import compress

import numpy as np

from annotation.models import Study
from annotation.tasks import planning
from benchmarks import dimensions
from benchmarks.models import Observer, Preference, Score
from benchmarks.visibility import Visible
from imagejury.core.errors import UserError
from imagejury.core.json_values import JSON
from leaderboard.boards import catalogue, lacking_outputs, latest_steps, left_out, published_rows
from leaderboard.boards.comparability import Comparability
from leaderboard.boards.observation_arrays import ObservationArrays
from leaderboard.boards.selection import CATEGORY_MEAN, PROMPT_MEAN, WIN_RATE, Selection
from leaderboard.stats.board import Leaderboard
from leaderboard.stats.estimates import averages, gaps
from leaderboard.stats.observations import UNKNOWN, Mask, Scores, Votes
from leaderboard.stats.rankings import details
from leaderboard.stats.rankings.ranking import rank
from leaderboard.stats.rankings.rows import Ranking
from leaderboard.stats.recipe import LOSE, SKIP, Average, Group, Recipe
from leaderboard.stats.threads import one_thread

try:
    VERSION = version("imagejury")
except PackageNotFoundError:
    VERSION = "checkout"


class Boards:
    """The boards of one dimension under any filter. They share what has to be looked up."""

    def __init__(self, arrays: ObservationArrays) -> None:
        self.arrays, self.entry = arrays, arrays.entry
        self.benchmark = arrays.entry.source.benchmark
        self._options: dict[tuple[bool, str], dict[str, list[str]]] = {}
        self._metrics: dict[str, ObservationArrays] = {}

    def options(self, selection: Selection) -> dict[str, list[str]]:
        if (key := (selection.private, selection.version)) not in self._options:
            every = catalogue.entries(self.benchmark) if self.entry.by_people else []
            metrics = [
                each.name
                for each in every
                if not each.by_people and (each.has(Score) or each.has(Preference))
            ]
            found, scored = self.arrays.options(selection), self.entry.has(Score)
            methods = [WIN_RATE] * (self.entry.ranks and not self.arrays.of_whole_models)
            methods += [CATEGORY_MEAN] * (scored and len(found["category"]) > 1)
            methods += [PROMPT_MEAN] * (scored and bool(self.entry.official))
            self._options[key] = found | {"metric": metrics, "method": methods}
        return self._options[key]

    def average(self, selection: Selection) -> Average | None:
        """How the selection's scores become one figure, if not as the mean over prompts."""
        official, prompts = self.entry.official, self.arrays.by_prompt(selection)["category"]

        def groups(weights: Mapping[str, float]) -> tuple[Group, ...]:
            named = (each for each in weights if each in prompts)
            return tuple(Group(n, tuple(sorted(prompts[n].tolist())), weights[n]) for n in named)

        if selection.method == CATEGORY_MEAN:
            return Average(groups(dict.fromkeys(self.options(selection)["category"], 1)))
        if selection.method or not official or self.arrays.of_whole_models:
            return None
        if self.own_method == WIN_RATE and not selection.series:
            return None
        scorer = official.scorer
        shown = groups(scorer.tasks or dict.fromkeys(scorer.columns, 1))
        return Average(shown, bool(scorer.tasks), pooled=True, digits=scorer.digits)

    @property
    def own_method(self) -> str:
        return self.entry.facts.get("method", "")

    @cached_property
    def comparability(self) -> Comparability:
        return Comparability(self.arrays)

    def select(self, selection: Selection) -> "Computation":
        selection.check(options := self.options(selection))
        if selection.missing == LOSE and not self.entry.ranks:
            raise UserError("This board is no ranking, so nothing can count as a loss.")
        names = selection.metrics(options["metric"])
        for name in set(names) - self._metrics.keys():
            self._metrics[name] = ObservationArrays(catalogue.named(self.benchmark, name))
        return Computation(self, selection, [self._metrics[name] for name in names])

    @cached_property
    def study(self) -> Study | None:
        return Study.objects.filter(source=self.entry.source).first()

    @cached_property
    def recipe(self) -> Recipe:
        scored = isinstance(self.arrays.observations, Scores)
        return Recipe(
            better=self.entry.better if scored else "higher",
            # Only there is it known that A was on the left, and that chance put it there.
            side_bias=bool(self.study and self.study.has_sides),
            raters_are_a_sample=self.entry.by_people,
            as_given=self.arrays.of_whole_models,
            scale=dimensions.Scale(self.entry.source, self.entry.dimension).range,
        )

    @cached_property
    def gaps(self) -> Scores | None:
        return lacking_outputs.find(self.arrays)

    @cached_property
    def references(self) -> list[str]:
        models = self.benchmark.ranked_models.filter(card__reference=True)
        return sorted(models.values_list("name", flat=True))

    @cached_property
    def failed_judgings(self) -> dict[str, int]:
        return left_out.failed_judgings(self.arrays)

    @cached_property
    def sampled_prompts(self) -> Mask:
        """By number, the prompts of which those that people judged are a sample."""
        prompts = self.arrays.prompts
        if self.study is None:
            return prompts.flags(True for _ in prompts.rows)
        ids, scope = (
            set(planning.eligible_prompts(self.study).values_list("pk", flat=True)),
            self.study.scope,
        )
        if scope.prompt_ids is not None and not scope.how_many:
            ids &= set(scope.prompt_ids)
        return prompts.flags(pk in ids for pk in prompts.column(0))


@dataclass(frozen=True)
class Computation:
    """One board. Each part is worked out when it is first asked for."""

    boards: Boards
    selection: Selection
    metric_arrays: list[ObservationArrays]

    @property
    def arrays(self) -> ObservationArrays:
        return self.boards.arrays

    @cached_property
    def mask(self) -> Mask:
        return self.arrays.mask(self.selection)

    @cached_property
    def observations(self) -> Votes | Scores:
        return self.arrays.observations.where(self.mask & self.arrays.applicable)

    @cached_property
    def metrics(self) -> list[Votes | Scores]:
        # An output that a metric does not apply to still counts, as one that it failed on does.
        return [each.observations.where(self._metric_mask(each)) for each in self.metric_arrays]

    @cached_property
    def gaps(self) -> Scores | None:
        if self.arrays.of_whole_models:
            return None
        if (known := self.boards.gaps) is None:
            return gaps.inferred(self.arrays.observations.where(self.mask))
        shown = self.arrays.models.flags(name not in self._hidden for name in known.models)
        # A model without labels here belongs on the board only for what it refused.
        ranked = known.numbers_in(self.observations.compact().models) != UNKNOWN
        matters = shown[known.model] & (ranked[known.model] | np.isnan(known.value))
        return known.where(matters & np.isin(known.prompt, self.observations.prompt))

    @cached_property
    def _hidden(self) -> set[str]:
        return {*self._visible.hidden_models.values(), *self._passed_over}

    @cached_property
    def _passed_over(self) -> set[str]:
        return set(
            compress(self.arrays.observations.models, self.arrays.passed_over(self.selection))
        )

    @cached_property
    def _earlier_steps(self) -> int:
        """How many checkpoints of this view have observations, and are passed over."""
        if not self._passed_over:
            return 0
        shown = self.arrays.observations.where(self.arrays.visible(self.selection))
        return int((latest_steps.labelled(shown) & self.arrays.passed_over(self.selection)).sum())

    @cached_property
    def _visible(self) -> Visible:
        return Visible(self.boards.benchmark, private=self.selection.private)

    @cached_property
    def recipe(self) -> Recipe:
        chosen = self.selection
        # Checkpoints have not all met the same rivals, which a win rate needs.
        own = "" if chosen.series else self.boards.own_method
        return replace(
            self.boards.recipe,
            average=self.boards.average(chosen),
            win_rate=(chosen.method or own) == WIN_RATE,
            speaks_for=chosen.speaks_for,
            preliminary=isinstance(self.observations, Votes)
            and Observer.Pool.ARENA in self.facts["pools"],
            missing=chosen.missing or SKIP,
            references=tuple(name for name in self.boards.references if name not in self._hidden),
        )

    @cached_property
    def ranking(self) -> Ranking:
        return rank(self.observations, self.recipe, self.metrics, self.gaps)

    @cached_property
    def facts(self) -> JSON:
        """What the board is of, as opposed to what it found."""
        entry, benchmark = self.boards.entry, self.boards.benchmark
        observers = self.arrays.observers_of(self.mask)
        pools = sorted({observer[2] for observer in observers} - {""})
        sources = [entry.source]
        metrics = [] if entry.by_people else observers
        for arrays in self.metric_arrays:
            sources.append(arrays.entry.source)
            metrics += [
                j for j in arrays.observers_of(self._metric_mask(arrays)) if j not in metrics
            ]
        return {
            "benchmark": benchmark.slug,
            "board": entry.name,
            "source": entry.source.kind,
            "dimension": entry.dimension,
            "observed": "preferences" if isinstance(self.arrays.observations, Votes) else "scores",
            "filters": self.selection.chosen,
            **({"version": version} if (version := self.arrays.version(self.selection)) else {}),
            "simulated": Observer.Pool.SIMULATED in pools
            or benchmark.simulated
            or any(source.simulated for source in sources),
            **({"earlier_steps": self._earlier_steps} if self._earlier_steps else {}),
            "pools": pools,
            "metrics": [{"name": observer[1], "version": observer[4]} for observer in metrics],
            "options": self.boards.options(self.selection),
        }

    @property
    def summary(self) -> Leaderboard:
        found = self.ranking.summary
        counts = {
            **found["counts"],
            "not_applicable": int((self.mask & ~self.arrays.applicable).sum()),
        }
        summary = {**self.facts, **found, "counts": counts}
        summary["warnings"] = [*found["warnings"], *self._left_out]
        if own := found.get("own_orders"):
            ids = self.arrays.observers.column(0)
            names = Visible(self.boards.benchmark).observer_names(
                ids[each["rater"]] for each in own
            )
            summary["own_orders"] = [each | {"rater": names[ids[each["rater"]]]} for each in own]
        summary = left_out.with_failures(summary, self._failed_judgings)
        return Leaderboard.load(published_rows.beside(summary, self._standing, self._published))

    @cached_property
    def _standing(self) -> JSON:
        return self.boards.comparability.of(self.selection, self.mask)

    @cached_property
    def _published(self) -> list[JSON]:
        return published_rows.of_board(self.boards.entry, self.selection)

    @cached_property
    def _failed_judgings(self) -> dict[str, int]:
        failed = self.boards.failed_judgings
        return {model: failed[model] for model in sorted(failed.keys() - self._hidden)}

    @cached_property
    def _left_out(self) -> list[str]:
        if Observer.Pool.ARENA in self.facts["pools"]:
            return left_out.of_arena(self.arrays, self.selection)
        known = None if self.arrays.of_whole_models else self.boards.gaps
        return left_out.refused_off_the_board(self.arrays, self.selection, known, self.observations)

    @property
    def fingerprint(self) -> str:
        lacking = self.gaps
        return catalogue.digest(
            self.arrays.checksum(self.mask),
            [arrays.checksum(self._metric_mask(arrays)) for arrays in self.metric_arrays],
            lacking and [each.tobytes() for each in (lacking.prompt, lacking.model, lacking.value)],
            self._failed_judgings,
            self.arrays.observations.models,
            self.facts,
            self._left_out,
            self._standing,
            self._published,
            self.recipe,
            VERSION,
        )

    def borrow_from(self, whole: "Computation") -> None:
        """Take what the unfiltered board has computed, if this is its one pool of raters."""
        by_pool = replace(self.selection, pool="") == whole.selection
        if by_pool and np.array_equal(self.mask, whole.mask):
            vars(self).update((k, v) for k, v in vars(whole).items() if k in ("ranking", "details"))

    @cached_property
    def details(self) -> JSON:
        """Find the hardest prompts, each model's best and worst, and the ranks over time."""
        observations, better = self.observations, self.recipe.better
        if self.recipe.as_given or not self.boards.entry.ranks:
            return {"hardest": [], "extremes": {}, "history": {"after": [], "places": {}}}
        if isinstance(observations, Votes):
            hardest = details.hardest_by_votes(observations)
        else:
            hardest = details.hardest_by_scores(observations, better)
        extremes = details.extremes(observations, better)
        for listed in (hardest, *(end for ends in extremes.values() for end in ends.values())):
            for item in listed:
                item[0] = int(self.arrays.prompts.ids[int(item[0])])
        if isinstance(observations, Scores):
            observations = averages.stand_ins(observations, self.recipe.average)
        with one_thread():
            history = details.history(
                observations, better, fair=self.ranking.summary["ordered_by"] == "fair"
            )
        return {"hardest": hardest, "extremes": extremes, "history": history}

    def _metric_mask(self, arrays: ObservationArrays) -> Mask:
        """Choose the metric's scores, leaving out the hidden splits as people's are."""
        keep = arrays.of_every_step(replace(self.selection, pool="", language=""))
        if self._passed_over:
            keep = arrays.without(keep, np.isin(arrays.observations.models, [*self._passed_over]))
        keep = (
            keep
            & self.boards.sampled_prompts[
                np.minimum(arrays.observations.prompt, len(self.arrays.prompts.ids))
            ]
        )
        hidden = self._visible.hidden_splits
        return keep & ~np.any(
            [arrays.matching("split", split, self.selection) for split in hidden], axis=0
        )


def fresh(entry: catalogue.Entry, selection: Selection) -> Computation:
    return Boards(ObservationArrays(entry)).select(selection)
