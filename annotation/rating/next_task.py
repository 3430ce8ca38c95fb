"""Chooses a rater's next task, by their role and the study's quality settings."""

import random
from dataclasses import dataclass

from django.db.models import Exists, OuterRef, QuerySet

from annotation.models import POSITIONS, Assignment, Rater, Study, Task
from annotation.protocols.base import REFERENCE
from annotation.rating import seats
from annotation.studies import pair_priorities
from benchmarks.models import Output, Prompt
from benchmarks.visibility import Visible

# A gate judges from controls alone, so a rater gets many until it has a verdict on them.
CONTROL_SHARE_IN_DOUBT = 0.9
REPEAT_AFTER = 5  # A task is repeated no sooner than this many tasks later.
ARENA_DRAWS = 50

rng: random.Random = random.SystemRandom()


@dataclass(frozen=True)
class Choice:
    task: int
    shown: list[int]
    seated: bool = False
    kind: str = Assignment.Kind.TASK


def choose(rater: Rater) -> Choice | None:
    """Choose the next task, and take a seat in it if one is needed. The caller saves the rater."""
    study = rater.study
    if rater.role == Rater.Role.INVITED:
        return _qualification(rater) or _control_or_repeat(rater) or _seat(rater)
    unseen = _unseen(rater)
    if rater.role == Rater.Role.ARENA:
        task = _public(rater, unseen)
    elif rater.role == Rater.Role.ADJUDICATOR:
        task = unseen.filter(gap__gt=0, dispute=Task.Dispute.WAITING).order_by("-gap").first()
    elif rater.role == Rater.Role.EXPERT:
        # Other experts' controls come first, so that each control gets several experts' answers.
        task = _any(unseen.filter(is_control=True)) or _any(unseen)
    else:
        task = _any(unseen)
    return Choice(task.pk, _shuffled(study, task.prompt_id, task.outputs)) if task else None


def claim_waiting(rater: Rater) -> Choice | None:
    """Claim a seat, waiting for the locked tasks that `choose` passes over."""
    claimed = seats.claim(rater, wait=True)
    return claimed and _seated(rater, claimed)


def _qualification(rater: Rater) -> Choice | None:
    if rater.qualified:
        return None
    if rater.answered < rater.study.qualification_tasks and (
        choice := _control(rater, Assignment.Kind.QUALIFICATION)
    ):
        return choice
    rater.qualified = True
    return None


def _control_or_repeat(rater: Rater) -> Choice | None:
    """Now and then choose a control or a repeat, as long as ordinary tasks are left."""
    study = rater.study
    controls = study.control_share if study.control_count else 0
    if controls and study.gate != Study.Gate.NONE and not (rater.trusted or rater.pardoned):
        controls = CONTROL_SHARE_IN_DOUBT
    draw = rng.random()
    if draw >= controls + study.repeat_share or not seats.any_free(study):
        return None
    return _control(rater, Assignment.Kind.TASK) if draw < controls else _repeat(rater)


def _control(rater: Rater, kind: str) -> Choice | None:
    task = _any(_unseen(rater).filter(is_control=True))
    if task is None:
        return None
    shown = _shuffled(rater.study, task.prompt_id, task.outputs)
    return Choice(task.pk, shown, seats.take(task.pk, wait=False), kind)


def _repeat(rater: Rater) -> Choice | None:
    if rater.handed < REPEAT_AFTER:
        return None
    first = rater.assignments.filter(
        number=rng.randrange(rater.handed - REPEAT_AFTER + 1),
        kind=Assignment.Kind.TASK,
        state=Assignment.State.ANSWERED,
        task__withdrawn=False,
    ).first()
    if first is None or rater.assignments.filter(task=first.task_id).count() > 1:
        return None
    return Choice(first.task_id, first.shown[::-1], kind=Assignment.Kind.REPEAT)


def _seat(rater: Rater) -> Choice | None:
    for pair in pair_priorities.pairs_to_try(rater.study.pair_weights, rng):
        if claimed := seats.claim(rater, pair=pair):
            return _seated(rater, claimed)
    # The cursor spares a claim from stepping over all the tasks that this rater has had.
    claimed = seats.claim(rater, after=rater.cursor) or seats.claim(rater)
    if claimed is None:
        return None
    rater.cursor = claimed.position
    return _seated(rater, claimed)


def _seated(rater: Rater, claimed: seats.Claimed) -> Choice:
    return Choice(claimed.task, _shuffled(rater.study, claimed.prompt, claimed.outputs), True)


def _public(rater: Rater, unseen: QuerySet[Task]) -> Task | None:
    hidden = Output.objects.filter(model__in=Visible(rater.study.benchmark).hidden_models)
    for _ in range(ARENA_DRAWS):
        task = _any(unseen)
        if not task or not hidden.filter(pk__in=task.outputs).exists():
            return task
    return None


def _unseen(rater: Rater) -> QuerySet[Task]:
    had = Assignment.objects.filter(task=OuterRef("pk"), rater=rater)
    had = had.exclude(kind=Assignment.Kind.REPEAT)
    return rater.study.tasks.filter(~Exists(had), withdrawn=False)


def _any(tasks: QuerySet[Task]) -> Task | None:
    """Pick a random task, through the index on position."""
    ordered, start = tasks.order_by("position"), rng.randrange(POSITIONS)
    return ordered.filter(position__gte=start).first() or ordered.first()


def _shuffled(study: Study, prompt: int, outputs: list[int]) -> list[int]:
    shown = list(outputs)
    if study.rules.shows_reference:
        shown += [REFERENCE] * Prompt.objects.filter(pk=prompt, reference__isnull=False).count()
    rng.shuffle(shown)
    return shown
