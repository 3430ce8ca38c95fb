"""Keeps studies whole when outputs, models or boards are removed, merged or renamed.

Tasks, assignments, judgments and controls hold ids in JSON, where no foreign key reaches.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Set
from dataclasses import dataclass, field
from typing import Any

from django.db.models import F, Q, QuerySet, Sum

from annotation.models import (
    Assignment,
    GuidelinePicture,
    Judgment,
    Rater,
    Scope,
    Study,
    Task,
)
from annotation.protocols.labels import Label
from annotation.review import consensus_boards, counting, tally
from annotation.studies import lifecycle
from annotation.tasks import image_preparation, planning
from annotation.tasks.pair_priorities import pair_key
from annotation.tasks.prompt_plans import task_key
from benchmarks.corrections.consequences import Consequences
from benchmarks.corrections.merge import Merge
from benchmarks.corrections.removal import Removal
from benchmarks.files.findings import quoted
from benchmarks.models import SLUG, Benchmark, Output, Preference, Score, Source
from imagejury.core import bulk_delete
from imagejury.core.errors import UserError
from imagejury.core.plurals import counted


@dataclass
class _Edit:
    """What becomes of the ids that a study holds."""

    #: By output, the one that takes its place, or None.
    outputs: Mapping[int, int | None]
    elements: Set[int] = frozenset()
    #: The outputs of two models that become one, which are no longer compared.
    one_model: Set[int] = field(default_factory=frozenset)

    def ids(self, outputs: list[int]) -> list[int]:
        """Two outputs that become one are there once."""
        now = dict.fromkeys(self.outputs.get(old, old) for old in outputs)
        return [pk for pk in now if pk is not None]

    def labels(self, rows: list[list[Any]]) -> list[list[Any]]:
        kept = []
        for label in map(Label._make, rows):
            sides = [label.output, *filter(None, [label.rival])]
            now = self.ids(sides)
            itself = label.rival is not None and self.one_model >= set(sides)
            if len(now) == len(sides) and not itself and label.element not in self.elements:
                kept.append(list(label._replace(output=now[0], rival=label.rival and now[1])))
        return kept

    def ends(self, study: Study, outputs: list[int]) -> bool:
        """Whether nothing is left to judge in a task of these outputs."""
        if not study.configured_protocol.compares:
            return not self.ids(outputs)
        return len(self.ids(outputs)) < 2 or self.one_model >= set(outputs)


def describe(removal: Removal, consequences: Consequences) -> None:
    doomed = Study.objects.filter(source__in=removal.sources)
    consequences.lose(doomed.count(), "study", "studies")
    consequences.lose(Judgment.objects.filter(study__in=doomed).count(), "answer")
    consequences.loses_judgments |= Judgment.objects.filter(study__in=doomed).exists()
    for study in Study.objects.filter(consensus_source__in=removal.sources).exclude(pk__in=doomed):
        if consensus_boards.has_consensus(study):
            raise UserError(f"It is the consensus of {study.name}. Change that study's settings.")
    for study in _staying(removal):
        edit, answers = _edit_for(removal, study), 0
        for tasks in bulk_delete.batches(_tasks(study, edit)):
            judged = study.judgments.filter(task__in=[pk for pk, _ in tasks], superseded=False)
            given = judged.values_list("labels", flat=True)
            answers += sum(len(edit.labels(labels)) < len(labels) for labels in given)
        if answers:
            consequences.loses_judgments = True
            consequences.warnings.append(
                f"The study {study.name} loses what {counted(answers, 'answer')} said of it."
            )


def remove(removal: Removal) -> None:
    doomed = Study.objects.filter(source__in=removal.sources)
    consensus = list(
        doomed.exclude(consensus_source=None).values_list("consensus_source", flat=True)
    )
    bulk_delete.delete(Source.objects.filter(pk__in=consensus))
    pictures = GuidelinePicture.objects.filter(study__in=doomed)
    removal.images.update(pictures.values_list("image", flat=True))
    for work in (image_preparation.PREPARATION, consensus_boards.CONSENSUS, tally.TALLY):
        work.entries(doomed.values("pk")).delete()
    for study in _staying(removal):
        _apply(study, _edit_for(removal, study))
        for some in bulk_delete.batches(removal.reimaged):
            bulk_delete.delete(study.source.scores.filter(output__in=some))
            votes = study.source.preferences.filter(Q(output_a__in=some) | Q(output_b__in=some))
            bulk_delete.delete(votes)


def merge(merge: Merge) -> None:
    models = [merge.model, merge.into]
    both = frozenset(Output.objects.filter(model__in=models).values_list("pk", flat=True))
    for study in merge.into.benchmark.studies.all():
        _apply(study, _Edit(merge.replacements, one_model=both))
        study.tasks.update(untallied=True)
        old, new = str(merge.model.pk), merge.into.pk
        _merge_scope(study.scope, merge.model.pk, new)
        for pair in set(study.tasks.exclude(pair="").values_list("pair", flat=True).distinct()):
            if old in (sides := pair.split(":")):
                now = pair_key(*(new if side == old else int(side) for side in sides))
                study.tasks.filter(pair=pair).update(pair=now)


def count_merged(merge: Merge) -> None:
    """Where two outputs have become one, a rater may have labelled it twice."""
    for study in merge.into.benchmark.studies.all():
        for some in bulk_delete.batches({kept.prompt_id for _, kept in merge.twins}):
            counting.recount(study, study.judgments.filter(task__prompt__in=some))


def _merge_scope(scope: Scope, old: int, new: int) -> None:
    if scope.model_ids is not None:
        scope.model_ids = sorted({new if pk == old else pk for pk in scope.model_ids})
    scope.against = new if scope.against == old else scope.against
    scope.save(update_fields=["model_ids", "against"])


def rename(source: Source, old: str) -> Source | None:
    """Give a study its source's new name. Returns its consensus's source, if that should follow."""
    if (study := Study.objects.filter(source=source).first()) is None:
        return None
    if not re.fullmatch(SLUG, name := source.name):
        raise UserError(f"{quoted(name)} cannot name a study. Use letters, digits, - and _.")
    if lifecycle.is_taken(source.benchmark, name, by_other_than=study):
        raise UserError(f"The name {quoted(name)} is taken. Choose another.")
    Study.objects.filter(pk=study.pk).update(name=name)
    consensus = study.consensus_source
    follows = consensus and consensus.name == old + consensus_boards.SUFFIX
    taken = source.benchmark.sources.filter(name=name + consensus_boards.SUFFIX).exists()
    return consensus if follows and not taken else None


def start_afresh(benchmark: Benchmark) -> None:
    """Drop what was worked out from the studies' old tasks. The next refresh makes it again."""
    benchmark.studies.filter(sampling=Study.Sampling.ADAPTIVE).update(
        pair_weights={}, model_chances={}
    )
    for study in benchmark.studies.all():
        consensus_boards.mark_stale(study)


def _staying(removal: Removal) -> QuerySet[Study]:
    return removal.benchmark.studies.exclude(source__in=removal.sources)


def _edit_for(removal: Removal, study: Study) -> _Edit:
    outputs: dict[int, int | None] = dict.fromkeys(removal.output_ids)
    if outputs and study.configured_protocol.pools_images:
        # One output stood for all with its image, so another of those takes its place.
        shown = Output.objects.filter(prompt__benchmark=study.benchmark_id).exclude(image=None)
        rows = list(shown.values_list("pk", "prompt", "image"))
        left = {(prompt, image): pk for pk, prompt, image in rows if pk not in outputs}
        outputs |= {pk: left.get((prompt, image)) for pk, prompt, image in rows if pk in outputs}
    return _Edit(outputs, removal.element_ids)


def _tasks(study: Study, edit: _Edit) -> Iterator[tuple[int, list[int]]]:
    """The ids and outputs of the tasks that the edit may touch."""
    if edit.outputs or edit.elements or edit.one_model:
        for pk, outputs in study.tasks.values_list("pk", "outputs"):
            meets_itself = len(edit.one_model & set(outputs)) > 1
            if edit.elements or meets_itself or edit.outputs.keys() & outputs:
                yield pk, outputs


def _apply(study: Study, edit: _Edit) -> None:
    if not (touched := dict(_tasks(study, edit))):
        return
    # Raters come first in the order of locks, so no answer is under way from here on.
    list(study.raters.select_for_update(no_key=True).order_by("pk").values("pk"))
    ended = {pk for pk, outputs in touched.items() if edit.ends(study, outputs)}
    _keep_voters_blind(study, ended)
    for some in bulk_delete.batches(ended):
        judgments = Judgment.objects.filter(task__in=some)
        for table in (Score, Preference):
            bulk_delete.delete(table.objects.filter(source=study.source_id, origin__in=judgments))
        prompts = set(Task.objects.filter(pk__in=some).values_list("prompt", flat=True))
        bulk_delete.delete(Task.objects.filter(pk__in=some))
        if study.configured_protocol.scores_again:  # A rater's next score may now be their first.
            counting.recount(study, study.judgments.filter(task__prompt__in=prompts))
    for some in bulk_delete.batches(touched.keys() - ended):
        for task in Task.objects.filter(pk__in=some):
            _trim(task, edit)
    held = Assignment.objects.filter(study=study).values("pk")
    Rater.objects.filter(study=study).exclude(last=None).exclude(last__in=held).update(last=None)
    undrawn = study.prompts.aggregate(tasks=Sum("undrawn", default=0))["tasks"]
    tasks = study.tasks.filter(withdrawn=False).count() + undrawn
    Study.objects.filter(pk=study.pk).update(task_count=tasks)
    planning.count_spent(study)
    planning.count_controls(study)


def _keep_voters_blind(study: Study, ended: set[int]) -> None:
    """These battles go, and with them the record of which other image a voter was told of."""
    told = defaultdict(set)
    for some in bulk_delete.batches(ended):
        votes = Judgment.objects.filter(task__in=some, rater__role=Rater.Role.ARENA)
        for voter, twins, prompt in votes.values_list("rater", "rater__twins", "task__prompt"):
            for pk in (voter, *(twins or ())):
                told[pk].add(prompt)
    for some in bulk_delete.batches(told):
        voters = list(study.raters.filter(pk__in=some, role=Rater.Role.ARENA))
        for each in voters:
            each.avoided = sorted(told[each.pk].union(each.avoided or ()))
        Rater.objects.bulk_update(voters, ["avoided"])


def _trim(task: Task, edit: _Edit) -> None:
    """Keep a task that still has something to judge, and what was said of that."""
    Task.objects.filter(pk=task.pk).update(untallied=True)
    rows: list[Any] = [*task.judgments.all(), *task.controls.all(), *task.round_answers.all()]
    for row in rows:
        if (labels := edit.labels(row.labels)) != row.labels:
            row.labels = labels
            row.save(update_fields=["labels"])
    outputs = sorted(edit.ids(task.outputs))
    if outputs == task.outputs:
        return
    if len(outputs) < len(task.outputs):
        # An answer goes by the places of the images, so none to the old form may still arrive.
        Rater.objects.filter(last__in=task.assignments.values("pk")).update(last=None)
        waiting = (Assignment.State.OPEN, Assignment.State.EXPIRED)
        unanswered = task.assignments.filter(state__in=waiting)
        for table in (Score, Preference):  # Those of answers that their raters had undone.
            undone = Judgment.objects.filter(assignment__in=unanswered)
            bulk_delete.delete(table.objects.filter(source=task.study.source_id, origin__in=undone))
        Task.objects.filter(pk=task.pk).update(
            taken=F("taken") - unanswered.filter(seated=True).count()
        )
        bulk_delete.delete(
            Assignment.objects.filter(pk__in=list(unanswered.values_list("pk", flat=True)))
        )
    screens: list[Any] = [*task.assignments.all(), *task.round_answers.all()]
    for assignment in screens:
        assignment.shown = edit.ids(assignment.shown)
        assignment.save(update_fields=["shown"])
    changes: dict[str, Any] = {
        "outputs": outputs,
        "key": task_key(outputs),
        "left_out": edit.ids(task.left_out),
    }
    if Task.objects.filter(study=task.study_id, key=changes["key"]).exclude(pk=task.pk).exists():
        # The other takes its place. Its answers stay, and of a rater's two the first counts.
        changes |= {"key": f"again-{task.pk}", "withdrawn": True, "outside": False}
        Study.objects.filter(pk=task.study_id).update(merged_tasks=True)
    Task.objects.filter(pk=task.pk).update(**changes)
