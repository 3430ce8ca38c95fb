"""Excluding raters, by the study's gate or by hand, and taking that back."""

from collections import defaultdict

from django.db import transaction

from annotation.models import Assignment, Control, Rater, Study, Task
from annotation.protocols.labels import by_item
from annotation.quality import gate
from annotation.rating import raters, seats
from annotation.review import adjudication, consensus_boards
from benchmarks import observations


def needs_review(rater: Rater, assignment: Assignment) -> bool:
    """Tell whether this answer calls for a `review`."""
    if rater.role != Rater.Role.INVITED or rater.excluded:
        return False
    if _gated(rater) and gate.one_sided(rater.left, rater.right):
        return True
    if not rater.study.control_count or assignment.kind == Assignment.Kind.REPEAT:
        return False
    return Task.objects.filter(pk=assignment.task_id, is_control=True).exists()


def review(rater: Rater, assignment: Assignment) -> None:
    """Apply the study's rules after an answer."""
    study, gated = rater.study, _gated(rater)
    if gated and gate.one_sided(rater.left, rater.right):
        side = "left" if rater.left > rater.right else "right"
        exclude(rater, f"Nearly always chose the {side} image.")
        return
    score, labels, controls = control_score(rater)
    if score is None:
        return
    verdict = gate.verdict(
        score,
        study.gate_threshold,
        kappa=study.gate == Study.Gate.KAPPA,
        labels=labels,
        controls=controls,
        available=study.control_count,
    )
    round_is_over = assignment.kind == Assignment.Kind.QUALIFICATION and controls >= min(
        study.qualification_tasks, study.control_count
    )
    rater.control_score, rater.trusted = score, verdict == gate.Verdict.TRUST
    rater.save(update_fields=["control_score", "trusted"])
    if gated and (verdict == gate.Verdict.STOP or (round_is_over and score < study.gate_threshold)):
        measure = study.get_gate_display()
        exclude(
            rater, f"{measure} {score:.2f} on {controls} controls, below {study.gate_threshold}."
        )


def _gated(rater: Rater) -> bool:
    return rater.study.gate != Study.Gate.NONE and not rater.pardoned


def control_score(rater: Rater) -> tuple[float | None, int, int]:
    """Score a rater on controls, by κ or accuracy against the expert they agree with most.

    Returns the score, how many labels it rests on, and how many controls they answered.
    """
    study = rater.study
    answered = rater.judgments.filter(task__is_control=True, superseded=False)
    answered = answered.exclude(assignment__kind=Assignment.Kind.REPEAT)
    given = {task: by_item(labels) for task, labels in answered.values_list("task", "labels")}
    tolerance = {each.name: each.tolerance for each in study.rules.dimensions}
    rows = defaultdict(list)
    for control in Control.objects.filter(task__in=given):
        for item, known in by_item(control.labels).items():
            if item in given[control.task_id]:
                rows[control.expert].append(
                    (given[control.task_id][item], known, tolerance[item[0]])
                )
    most = max(map(len, rows.values()), default=0)
    scores = []
    # A lucky match with an expert who labelled only a few controls proves little.
    for triples in (each for each in rows.values() if 2 * len(each) > most):
        comparison = gate.Comparison(*zip(*triples, strict=True))
        score = comparison.kappa() if study.gate == Study.Gate.KAPPA else comparison.accuracy()
        if score is not None:
            scores.append((score, len(triples)))
    return (*max(scores), len(given)) if scores else (None, 0, len(given))


@transaction.atomic
def exclude(rater: Rater, reason: str) -> None:
    """Stop counting a rater's answers, and give their tasks to others. Nothing is deleted."""
    raters.lock(rater)
    if not rater.excluded:
        tasks = seats.vacate(rater)
        rater.excluded = reason
        rater.save(update_fields=["excluded"])
        _apply_exclusion(rater, tasks)


@transaction.atomic
def reinstate(rater: Rater) -> None:
    raters.lock(rater)
    if rater.excluded:
        rater.excluded, rater.pardoned = "", True
        rater.save(update_fields=["excluded", "pardoned"])
        _apply_exclusion(rater, seats.reseat(rater))


def _apply_exclusion(rater: Rater, tasks: list[int]) -> None:
    adjudication.recheck_disputes(rater.study, tasks)
    if rater.judge:
        observations.set_excluded(rater.judge, bool(rater.excluded))
    transaction.on_commit(lambda: consensus_boards.mark_stale(rater.study))
