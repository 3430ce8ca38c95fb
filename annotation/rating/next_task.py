"""Chooses a rater's next tasks, by their role and the study's quality settings."""

import random
from dataclasses import dataclass

from django.db.models import QuerySet

from annotation.models import Assignment, Rater, Study, Task
from annotation.protocols.base import REFERENCE
from annotation.quality.gate import CONTROL_SHARE_IN_DOUBT
from annotation.rating import last_seats
from annotation.review import adjudication, screening
from annotation.seating import seats
from annotation.tasks import drawing, pair_priorities, prompt_plans
from benchmarks import code_names
from benchmarks.models import Output, Prompt

# This share of the work is a second opinion while new tasks are left, to measure agreement by.
OVERLAP = 0.1
REPEAT_AFTER = 5  # A task is repeated no sooner than this many tasks later.
RANDOM_DRAWS = 20
FOR_NEWCOMERS = 0.5  # This share of an arena's battles goes to models that have too few votes.

rng: random.Random = random.SystemRandom()


@dataclass(frozen=True)
class Choice:
    task: int
    shown: list[int]
    seated: bool = False
    kind: str = Assignment.Kind.TASK


def choose(rater: Rater, room: int, *, wait: bool = False) -> list[Choice]:
    """Choose the next task, or up to `room` of one prompt, and take the seats that they need.

    With `wait` it waits for the locked tasks that it would pass over.
    """
    study = rater.study
    if rater.role != Rater.Role.INVITED:
        task = _for_staff(rater) if rater.role != Rater.Role.ARENA else _public(rater)
        return [Choice(task.pk, _shuffled(study, task.prompt_id, task.to_show))] if task else []
    if not rater.qualified:
        due = rater.answered < study.qualification_tasks
        return _control(rater, Assignment.Kind.QUALIFICATION) if due else []
    if wait:
        return _seated(rater, _with_block(rater, seats.claim(rater, "any", wait=True), room))
    if found := _control_or_repeat(rater) or _seated(rater, _claim(rater, room)):
        return found
    # A verdict on few controls is unfair, so a rater in doubt gets the rest before leaving.
    return _control(rater) if rater.answered and screening.in_doubt(rater) else []


def _control_or_repeat(rater: Rater) -> list[Choice]:
    """Now and then choose a control or a repeat, as long as ordinary tasks are left."""
    study, doubted = rater.study, screening.needs_more_controls(rater)
    controls = (
        CONTROL_SHARE_IN_DOUBT if doubted else study.control_share * bool(study.control_count)
    )
    if not (extras := controls + study.repeat_share):
        return []
    # They come between blocks, so the larger a block, the likelier.
    ordinary = max(1 - extras, 0) / drawing.block_size(study)
    draw = 0 if doubted and not rater.handed else rng.random() * (extras + ordinary)
    if draw >= extras or not seats.any_free(study):
        return []
    return _control(rater) if draw < controls else _repeat(rater)


def _control(rater: Rater, kind: str = Assignment.Kind.TASK) -> list[Choice]:
    if (task := _any(seats.unseen(rater).filter(is_control=True))) is None:
        return []
    shown = _shuffled(rater.study, task.prompt_id, task.to_show)
    return [Choice(task.pk, shown, seats.take(task.pk, wait=False), kind)]


def _repeat(rater: Rater) -> list[Choice]:
    if rater.handed < REPEAT_AFTER:
        return []
    earlier = rater.assignments.filter(
        number=rng.randrange(rater.handed - REPEAT_AFTER + 1),
        kind=Assignment.Kind.TASK,
        state=Assignment.State.ANSWERED,
        task__withdrawn=False,
        task__left_out=[],
    )
    first = earlier.exclude(task__prompt__in=rater.avoided or ()).first()
    if first is None or rater.assignments.filter(task=first.task_id).count() > 1:
        return []
    return [Choice(first.task_id, first.shown[::-1], kind=Assignment.Kind.REPEAT)]


def _claim(rater: Rater, room: int) -> list[seats.Claimed]:
    study = rater.study
    shared = study.raters_per_task > 1 and rng.random() < OVERLAP
    if last_seats.are_left(rater):
        return last_seats.claim(rater, room, rng, shared=shared)
    if study.configured_protocol.allows_adaptive:
        for pair in pair_priorities.pairs_to_try(study.pair_weights, rng):
            if claimed := _claim_pair(rater, pair, shared):
                return [claimed]
    claimed = (seats.claim(rater, "shared") if shared else None) or seats.claim(rater, "next")
    if claimed is None:
        drawing.draw(study, without=rater.avoided or ())
        claimed = seats.claim(rater, "any")
    return _with_block(rater, claimed, room)


def _claim_pair(rater: Rater, pair: str, shared: bool) -> seats.Claimed | None:
    claimed = seats.claim(rater, "shared", pair=pair) if shared else None
    if claimed := claimed or seats.claim(rater, "new", pair=pair):
        return claimed
    drawing.draw_pair(rater.study, pair)
    return seats.claim(rater, "any", pair=pair)


def _with_block(rater: Rater, first: seats.Claimed | None, room: int) -> list[seats.Claimed]:
    """Add the prompt's other outputs, where each is a task: they are best judged side by side."""
    if first is None or not rater.study.configured_protocol.scores_one_output:
        return [first] if first else []
    others = [pk for pk in seats.free_on_prompt(rater, first.prompt) if pk != first.task]
    return [first, *seats.claim_locked(rng.sample(others, min(len(others), room - 1)))]


def _seated(rater: Rater, claimed: list[seats.Claimed]) -> list[Choice]:
    return [
        Choice(each.task, _shuffled(rater.study, each.prompt, each.outputs), True)
        for each in rng.sample(claimed, len(claimed))
    ]


def _for_staff(rater: Rater) -> Task | None:
    if rater.role == Rater.Role.ADJUDICATOR:
        # A closed study's tasks are as they were, and may have images that are withdrawn now.
        gone = Output.objects.filter(model__benchmark=rater.study.benchmark_id, withdrawn=True)
        withdrawn = set(gone.values_list("pk", flat=True))
        disputed = seats.unseen(rater, adjudication.undecided(rater.study)).iterator(20)
        return next((task for task in disputed if withdrawn.isdisjoint(task.to_show)), None)
    # Other experts' controls come first, so that each control gets several experts' answers.
    known = seats.unseen(rater).filter(is_control=True)
    return (_any(known) if rater.role == Rater.Role.EXPERT else None) or _at_random(rater, set())


def _public(rater: Rater) -> Task | None:
    hidden = code_names.kept_out(rater.study.benchmark)
    return _of_a_newcomer(rater, hidden) or _at_random(rater, hidden)


def _of_a_newcomer(rater: Rater, hidden_models: set[int]) -> Task | None:
    """Now and then, a battle of a model that the arena has too few votes of."""
    study = rater.study
    if not study.newcomers or rng.random() >= FOR_NEWCOMERS:
        return None
    new = rng.choice(study.newcomers)
    rivals = [pk for pk in prompt_plans.arena_models(study) if pk != new]
    rivals = [study.scope.against] if study.scope.against not in (None, new) else rivals
    if not rivals or new in hidden_models:
        return None
    drawing.draw_pair(study, pair := pair_priorities.pair_key(new, rng.choice(rivals)))
    return _among(rater, study.tasks.filter(pair=pair).order_by("-pk"), hidden_models)


def _at_random(rater: Rater, hidden_models: set[int]) -> Task | None:
    """Pick any task of the scope that shows none of these models. It takes no seat."""
    for _ in range(RANDOM_DRAWS):
        if task := _among(rater, drawing.at_random(rater.study, rng), hidden_models):
            return task
    drawing.draw(rater.study)
    return _among(rater, rater.study.tasks.order_by("-pk"), hidden_models)


def _among(rater: Rater, tasks: QuerySet[Task], hidden_models: set[int]) -> Task | None:
    unseen = list(seats.unseen(rater, tasks)[: 10 * RANDOM_DRAWS])
    prompts = {task.prompt_id for task in unseen}
    hidden = Output.objects.filter(model__in=hidden_models, prompt__in=prompts)
    barred = set(hidden.values_list("pk"))
    barred.update(_revealed(rater, prompts) if rater.role == Rater.Role.ARENA else ())
    allowed = [task for task in unseen if not any((pk,) in barred for pk in task.to_show)]
    return rng.choice(sorted(allowed, key=lambda task: task.pk)) if allowed else None


def _revealed(rater: Rater, prompts: set[int]) -> QuerySet[Output, tuple[int]]:
    """The outputs with an image whose model the visitor was told, or is about to be."""
    had = Assignment.objects.filter(
        rater__in=[rater.pk, *(rater.twins or ())], task__prompt__in=prompts
    )
    shown = Output.objects.filter(
        pk__in=[pk for e in had.values_list("shown", flat=True) for pk in e]
    )
    return Output.objects.filter(prompt__in=prompts, image__in=shown.values("image")).values_list(
        "pk"
    )


def _any(tasks: QuerySet[Task]) -> Task | None:
    ids = sorted(tasks.values_list("pk", flat=True))
    return Task.objects.get(pk=rng.choice(ids)) if ids else None


def _shuffled(study: Study, prompt: int, outputs: list[int]) -> list[int]:
    shown = list(outputs)
    if study.configured_protocol.shows_reference:
        shown += [REFERENCE] * Prompt.objects.filter(pk=prompt, reference__isnull=False).count()
    rng.shuffle(shown)
    return shown
