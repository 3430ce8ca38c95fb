"""Counts the tasks that a study's scope holds, and keeps the study in step with its benchmark.

No task is made here: `drawing.py` does that when raters ask.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from django.db import transaction
from django.db.models import Count, F, Max, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Coalesce, Greatest

from annotation.models import Assignment, Judgment, Rater, Study, StudyPrompt, Task
from annotation.seating import seats
from annotation.tasks import (
    blindness,
    image_preparation,
    prompt_order,
    prompt_plans,
    shares,
    showcase,
)
from benchmarks import observations
from benchmarks.models import Benchmark, Prompt, Source
from benchmarks.visibility import Visible
from imagejury.core.bulk_delete import batches

PROMPTS_AT_ONCE = 500


@dataclass
class Survey:
    #: For each prompt that has tasks, how many are no rows yet.
    undrawn: dict[int, int] = field(default_factory=dict)
    #: The rows that the scope holds, and those of them that it did not hold before.
    held: set[int] = field(default_factory=set)
    returning: list[int] = field(default_factory=list)
    #: By row, the outputs that it is now to do without, where that has changed.
    left_out: dict[int, list[int]] = field(default_factory=dict)
    showcase: list[int] = field(default_factory=list)

    @property
    def tasks(self) -> int:
        return len(self.held) + sum(self.undrawn.values())


def eligible_prompts(study: Study) -> QuerySet[Prompt]:
    """The prompts of the study's split and category, from which its own are chosen."""
    return _of_split_and_category(study, Visible(study.benchmark).listed_prompts)


def _of_split_and_category(study: Study, prompts: QuerySet[Prompt]) -> QuerySet[Prompt]:
    if study.split:
        prompts = prompts.filter(split=study.split)
    if study.scope.category:
        prompts = prompts.filter(categories__name=study.scope.category)
    return prompts


def survey(study: Study, prompts: Sequence[int] | None = None) -> Survey:
    """Count the tasks of some prompts, by default the scope's. It writes nothing."""
    found = Survey()
    if prompts is None:
        eligible = set(eligible_prompts(study).values_list("pk", flat=True))
        chosen = study.scope.prompt_ids
        eligible = eligible if chosen is None else eligible.intersection(chosen)
        links = categories(study.benchmark) if study.arena else {}
        found.showcase = showcase.choose(study, eligible, links)
        prompts = sorted(eligible.difference(found.showcase))
    for start in range(0, len(prompts), PROMPTS_AT_ONCE):
        plans = prompt_plans.of_prompts(study, prompts[start : start + PROMPTS_AT_ONCE])
        for prompt, plan in plans.items():
            rows = [row for row in plan.drawn if row.outside or not row.withdrawn]
            rows = [row for row in rows if plan.to_show(row)]
            for row in rows:
                if (lacking := sorted({*row.outputs} - {*plan.to_show(row)})) != row.left_out:
                    found.left_out[row.pk] = lacking
            found.held.update(row.pk for row in rows)
            found.returning += [row.pk for row in rows if row.outside]
            if (missing := plan.count_missing()) or rows:
                found.undrawn[prompt] = missing
    return found


def update(study: Study) -> None:
    """Take in what has joined the scope, and stop handing out what has left it.

    It locks tasks and then raters, so call it outside any transaction.
    """
    # Rows are listed first, so that one drawn during the survey is not taken to have left.
    live = set(study.tasks.filter(withdrawn=False).values_list("pk", flat=True))
    found = survey(study)
    store(study, found)
    leaving = live - found.held
    with transaction.atomic():
        for some in batches(sorted({*leaving, *found.returning, *found.left_out})):
            seats.lock(some)
        for tasks, outside in ((leaving, True), (found.returning, False)):
            for some in batches(tasks):
                Task.objects.filter(pk__in=some).update(withdrawn=outside, outside=outside)
        for pk, lacking in found.left_out.items():
            Task.objects.filter(pk=pk).update(left_out=lacking)
    count_controls(study)
    seats.recall(study.assignments.filter(state=Assignment.State.OPEN, task__withdrawn=True))
    for pk, lacking in found.left_out.items():
        leases = Assignment.objects.filter(task=pk)
        old = [each for each, shown in leases.values_list("pk", "shown") if {*lacking} & {*shown}]
        seats.recall_screens(leases.filter(pk__in=old))
    if leaving or found.returning:
        count_spent(study)
    shares.follow(study)
    blindness.review(study)
    image_preparation.start(study)


def count_spent(study: Study) -> None:
    """Note for each rater how many of their answers were to tasks that the study no longer has."""
    live = Judgment.objects.filter(rater=OuterRef("pk"), superseded=False, task__withdrawn=False)
    live = live.exclude(assignment__kind=Assignment.Kind.REPEAT, task__left_out__0__isnull=False)
    count = Coalesce(Subquery(live.values("rater").annotate(n=Count("pk")).values("n")), 0)
    for pk in study.raters.filter(role=Rater.Role.INVITED).values_list("pk", flat=True):
        Rater.objects.filter(pk=pk).update(spent=Greatest(F("answered") - count, 0))


@transaction.atomic
def store(study: Study, found: Survey) -> None:
    """Write a survey's counts. New prompts come after the others, in an order of their own."""
    study.task_count, study.prompt_count = found.tasks, len(found.undrawn)
    study.save(update_fields=["task_count", "prompt_count"])
    study.scope.showcase_ids = found.showcase if study.arena else None
    study.scope.save(update_fields=["showcase_ids"])
    _note_undealt(study)
    known, changed = dict(study.prompts.values_list("prompt", "undrawn")), defaultdict(list)
    for prompt, before in known.items():
        if (now := found.undrawn.get(prompt)) != before:
            changed[now].append(prompt)
    for now, prompts in changed.items():
        for some in batches(prompts):
            rows = study.prompts.filter(prompt__in=some)
            rows.delete() if now is None else rows.update(undrawn=now)
    if new := found.undrawn.keys() - known.keys():
        ordered = prompt_order.proportionally(new, categories(study.benchmark), study.scope.seed)
        first = study.prompts.aggregate(last=Max("position", default=-1))["last"] + 1
        StudyPrompt.objects.bulk_create(
            StudyPrompt(study=study, prompt_id=pk, position=at, undrawn=found.undrawn[pk])
            for at, pk in enumerate(ordered, first)
        )


def _note_undealt(study: Study) -> None:
    """Let the public see the models of images on the prompts that the scope leaves out.

    That goes by the scope and not by the tasks, which would tell where a private model has images.
    """
    outside = Q(pk=0)
    if study.split or study.scope.category:
        outside = ~Q(pk__in=_of_split_and_category(study, Prompt.objects.all()).values("pk"))
    chosen, every = study.scope.prompt_ids, study.benchmark.prompts
    now = set(every.filter(outside).values_list("pk", flat=True))
    now |= set() if chosen is None else set(every.values_list("pk", flat=True)) - set(chosen)
    now.update(study.scope.showcase_ids or ())
    rows = Source.undealt.through.objects.filter(source=study.source_id)
    had = set(rows.values_list("prompt", flat=True))
    for some in batches(had - now):
        rows.filter(prompt__in=some).delete()
    new = (rows.model(source_id=study.source_id, prompt_id=pk) for pk in sorted(now - had))
    rows.bulk_create(new, 500, ignore_conflicts=True)


def count_controls(study: Study) -> None:
    study.control_count = Task.objects.filter(study=study, is_control=True, withdrawn=False).count()
    study.save(update_fields=["control_count"])


def categories(benchmark: Benchmark) -> prompt_order.Categories:
    found = defaultdict(list)
    links = Prompt.categories.through.objects.filter(category__benchmark=benchmark)
    for prompt, category in links.values_list("prompt", "category"):
        found[prompt].append(category)
    return found


def update_running(benchmark: Benchmark) -> None:
    for study in benchmark.studies.exclude(state=Study.State.CLOSED):
        update(study)
        if study.sampling == Study.Sampling.ADAPTIVE:  # A refresh gives a new model its share.
            observations.mark_changed([study.source_id])
