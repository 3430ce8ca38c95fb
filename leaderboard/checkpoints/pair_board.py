"""What one board holds of two models, in the form that `stats/regressions.py` takes."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from django.db.models import Case, Exists, OuterRef, When

from annotation.models import Study
from benchmarks.models import Model, Observer, Output
from benchmarks.visibility import Visible
from evaluation import metric_registry
from evaluation.metrics.whole_set import WholeSet
from evaluation.models import Evaluation, Run
from evaluation.runs import metric_runs, samples, score_sets
from imagejury.core.plurals import counted
from leaderboard.boards import array_queries, latest_steps
from leaderboard.boards.computing import Boards
from leaderboard.boards.observation_arrays import ObservationArrays
from leaderboard.boards.selection import Selection
from leaderboard.stats.comparing.paired import FEWEST_PROMPTS, NEW, OLD, Outputs
from leaderboard.stats.comparing.regressions import (
    Basis,
    Evidence,
    Finding,
    Margin,
    failed_more_often,
)
from leaderboard.stats.estimates import audience, gaps
from leaderboard.stats.observations import UNKNOWN, Ints, Mask, Scores, Votes
from leaderboard.stats.recipe import THESE_RATERS

SIDES = ("the new model", "the old model")
RUN_GOING = "A run is still scoring these models."
#: A distance between sets depends on their size, which may therefore differ by this share at most.
SET_SIZES = 0.05


@dataclass(frozen=True)
class Pair:
    """The two models, with what all boards need to know of them."""

    visible: Visible
    new: Model
    old: Model

    @property
    def ids(self) -> list[int]:
        return [self.new.pk, self.old.pk]

    @cached_property
    def outputs(self) -> array_queries.Rows:
        return array_queries.fetch(
            Output.objects.filter(model__in=self.ids),
            prompt="prompt",
            side=Case(When(model=self.new, then=NEW), default=OLD),
            refused=Case(When(state=Output.State.OK, then=0), default=1),
            image=array_queries.or_zero("image"),
        )

    @cached_property
    def prompts(self) -> set[int]:
        return set(self.visible.prompts.values_list("pk", flat=True))

    @cached_property
    def running(self) -> set[str]:
        """The names of the sources whose runs have not ended."""
        going = self.visible.benchmark.runs.filter(state__in=Run.UNFINISHED)
        return set(going.values_list("name", flat=True))

    @cached_property
    def shown_runs(self) -> dict[str, Run]:
        return {run.name: run for run in metric_runs.on_boards(self.visible.benchmark)}


class PairBoard:
    def __init__(self, pair: Pair, arrays: ObservationArrays) -> None:
        self.pair, self.entry, self.arrays = pair, arrays.entry, arrays
        self.boards, self.run = Boards(arrays), pair.shown_runs.get(self.entry.source.name)
        self.selection = Selection.of(pair.visible.parameters)
        self.mask = arrays.of_every_step(self.selection) & arrays.applicable
        self.labels = _two_first(arrays.observations.where(self.mask), pair.new, pair.old)
        self.votes = isinstance(self.labels, Votes)

    def evidence(self, margin: Margin) -> Evidence:
        categories = {
            name: (
                self.arrays.matching("category", name, self.selection)[self.mask],
                self.arrays.prompts_with("category", name, self.selection)[:-1],
            )
            for name in self.arrays.options(self.selection)["category"]
        }
        for (
            own,
            prompts,
        ) in categories.values():  # A vote may name a category that its prompt lacks.
            prompts[self.labels.prompt[own & (self.labels.prompt != UNKNOWN)]] = True
        recipe = replace(self.boards.recipe, average=self.boards.average(self.selection))
        return Evidence(self.labels, self.outputs, recipe, categories, margin)

    @cached_property
    def outputs(self) -> Outputs:
        rows, shape = self.pair.outputs, (len(self.arrays.prompts.ids), 2)
        rows = rows[(prompt := self.arrays.prompts.number(rows["prompt"])) != UNKNOWN]
        cell = (prompt[prompt != UNKNOWN], rows["side"])
        made, refused = np.zeros((2, *shape))
        np.add.at(made, cell, 1)
        np.add.at(refused, cell, rows["refused"])
        absent = made == 0
        for side in (NEW, OLD):
            # With neither images nor stated failures, only its labels show what a model made.
            if not ((rows["image"] + rows["refused"])[rows["side"] == side]).any():
                absent[:, side] = self._unlabelled[:, side]
        labelled = self._labelled
        outputs = Outputs(refused / np.maximum(made, 1), absent & ~labelled)
        return outputs.within(self._in_scope | labelled.any(axis=1))

    @cached_property
    def obstacle(self) -> str:
        """Why the two must not be compared here, however many prompts they share."""
        if self.arrays.of_whole_models:
            lacking = [side for at, side in enumerate(SIDES) if at not in self.given]
            return f"It has no figure for {' or '.join(lacking)}." if lacking else ""
        if self.entry.source.name in self.pair.running and self._awaits_scores:
            return RUN_GOING
        if self._of_whole_sets and self._labelled.any(axis=0).all():
            sizes = np.bincount(self.pair.outputs["side"][self._ranked_outputs], minlength=2)
            if sizes.min() < (1 - SET_SIZES) * sizes.max():
                return (
                    f"The sets have {sizes[NEW]:,} and {sizes[OLD]:,} images, and a distance "
                    "between sets depends on their size."
                )
        if isinstance(labels := self.labels, Scores) and self.entry.by_people:
            raters = [set(labels.rater[labels.model == side].tolist()) for side in (NEW, OLD)]
            few = audience.speaks_for(labels, self.boards.recipe) == THESE_RATERS
            if few and all(raters) and not raters[NEW] & raters[OLD]:
                return "No rater scored both models, so a difference may be the raters'."
        return ""

    @cached_property
    def given(self) -> dict[int, float]:
        """By side, the figure of a board that has one for each whole model."""
        if not (self.arrays.of_whole_models and isinstance(labels := self.labels, Scores)):
            return {}
        return dict(zip(labels.model.tolist(), labels.value.tolist(), strict=True))

    def more_failures(self, alpha: float) -> str:
        """Say so if the judge clearly failed more on the new model, whose images may be why."""
        if self.entry.by_people or self.arrays.of_whole_models:
            return ""
        new, old = self._failures[:2].tolist()
        tried = np.bincount(self.pair.outputs["side"], minlength=2)
        if isinstance(labels := self.labels, Scores):
            tried = np.bincount(labels.model, minlength=2)
        if not failed_more_often(new, old, *tried[:2].tolist(), alpha=alpha):
            return ""
        failed = f"{counted(new, 'output')} of the new model, and {old:,} of the old"
        return f"The judge failed on {failed}."

    @property
    def shortage(self) -> str:
        """Why there is too little to compare."""
        has, label = latest_steps.labelled(self.labels)[:2], "vote" if self.votes else "score"
        if has.all():
            shared = "met each other or the same rival" if self.votes else "both have a score"
            return f"Too little to tell: they {shared} on fewer than {FEWEST_PROMPTS} prompts."
        if self.entry.source.name in self.pair.running:
            return RUN_GOING
        if self._failures[~has].any():
            side = int(np.flatnonzero(~has & (self._failures > 0))[0])
            return f"The judge failed on every output of {SIDES[side]}."
        if has.any():
            return f"{SIDES[int(has.argmin())].capitalize()} has no {label} here."
        return f"Neither model has a {label} here."

    @property
    def simulated(self) -> bool:
        pools = {observer[2] for observer in self.arrays.observers_of(self.mask)}
        source = self.entry.source
        return source.simulated or source.benchmark.simulated or Observer.Pool.SIMULATED in pools

    def warnings(self, finding: Finding) -> list[str]:
        """What to know beside the figures. They hold no user's text."""
        found, outputs, basis = [], self.outputs, finding.change.basis
        fate = "as lost votes" if self.votes else "as the worst score"
        fate = f"Refusals count {fate}."
        if basis == Basis.ANSWERED:
            fate = "The figures leave that out, as the other prompts are clear by themselves."
        if said := _of_each("{side} refused or failed {count}", outputs.refusals, "prompt"):
            found.append(f"{said} {fate}")
        if said := _of_each("{side} has no output for {count}", outputs.skipped, "prompt"):
            wider = " The interval allows for the worst there." * (basis == Basis.SKIPPED)
            found.append(f"{said} The figures leave that out.{wider}")
        if said := _of_each("the judge failed on {count} of {side}", self._failures, "output"):
            found.append(f"{said} The figures leave that out.")
        if not (self.entry.by_people or self.votes):
            unscored = (outputs.made[:, None] & ~self._labelled & self._labelled[:, ::-1]).sum(0)
            if said := _of_each("{side} has no score for {count}", unscored, "prompt"):
                found.append(f"{said} The figures leave that out.")
        if self.boards.study and self.boards.study.state == Study.State.OPEN:
            found.append("The study is still open, so this may change.")
        if self.run and (warning := score_sets.warning(self.run)):
            found.append(warning)
        return found

    @cached_property
    def _labelled(self) -> Mask:
        """By prompt and side, whether there is an observation, or a judge's failure."""
        found, labels = np.zeros((len(self.arrays.prompts.ids) + 1, 3), bool), self.labels
        for side in (labels.a, labels.b) if isinstance(labels, Votes) else (labels.model,):
            found[labels.prompt, np.minimum(side, 2)] = True
        return found[:-1, :2]

    @cached_property
    def _unlabelled(self) -> Mask:
        found = np.zeros(self._labelled.shape, bool)
        if len(self.labels) and (known := gaps.inferred(self.labels)) is not None:
            ours = known.where(known.model <= OLD)
            found[ours.prompt, ours.model] = True
        new, old = found.sum(axis=0)
        # People's labels may be scattered, and then leave both models about as many gaps.
        return found & (not self.entry.by_people or max(new, old) > 2 * min(new, old))

    @property
    def _in_scope(self) -> Mask:
        hidden, prompts = self.pair.visible.hidden_splits_of(self.entry.source), self.arrays.prompts
        shown = (pk in self.pair.prompts and split not in hidden for pk, _, split in prompts.rows)
        return (prompts.flags(shown) & self.boards.sampled_prompts)[:-1]

    @cached_property
    def _failures(self) -> Ints:
        """By side, the judge's failures on outputs that the model did make."""
        if isinstance(labels := self.labels, Votes):
            failed = self.boards.failed_judgings
            names = (self.pair.new.name, self.pair.old.name)
            return np.array([failed.get(name, 0) for name in names])
        ours = np.isnan(labels.value) & (self.outputs.refused[labels.prompt, labels.model] == 0)
        return np.bincount(labels.model[ours], minlength=2)

    @property
    def _awaits_scores(self) -> bool:
        if self.run is None:
            return False
        scored = Evaluation.objects.filter(observer=self.run.observer, output=OuterRef("pk"))
        ours = samples.scorable(self.pair.visible.benchmark).filter(model__in=self.pair.ids)
        return ours.filter(~Exists(scored)).exists()

    @property
    def _of_whole_sets(self) -> bool:
        metric = metric_registry.known().get(self.run.metric) if self.run else None
        return metric is not None and issubclass(metric, WholeSet)

    @property
    def _ranked_outputs(self) -> Mask:
        return np.isin(self.pair.outputs["prompt"], list(self.pair.prompts))


def _two_first(labels: Votes | Scores, new: Model, old: Model) -> Votes | Scores:
    models = tuple(dict.fromkeys([new.name, old.name, *labels.models]))
    number = labels.numbers_in(models)
    if isinstance(labels, Votes):
        return replace(labels, models=models, a=number[labels.a], b=number[labels.b])
    return replace(labels, models=models, model=number[labels.model])


def _of_each(sentence: str, counts: Ints, noun: str) -> str:
    parts = [
        sentence.format(side=side, count=counted(int(count), noun))
        for side, count in zip(SIDES, counts, strict=True)
        if count
    ]
    return f"{', and '.join(parts).capitalize()}." if parts else ""
