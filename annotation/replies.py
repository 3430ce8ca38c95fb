"""What the rating API says back."""

from urllib.parse import parse_qs, urlsplit

from annotation import leases, subjects, wording
from annotation.labels import by_item
from annotation.leases import Ending
from annotation.models import Assignment, Rater, Study, counting
from annotation.protocols.base import JSON, REFERENCE
from benchmarks.models import Output

_MESSAGES = {
    Ending.FINISHED: "There is nothing left for you to rate.",
    Ending.LIMIT: "You have done your share.",
    Ending.PAUSED: "This study is paused. Your answers are saved; please come back later.",
    Ending.CLOSED: "This study has closed.",
    Ending.EXCLUDED: "We have no more tasks for you in this study.",
}


def what_next(rater: Rater, ahead: int = 0) -> JSON:
    hand = leases.deal(rater, ahead=ahead)
    return about_hand(rater, hand, subjects.payloads(rater.study, hand.assignments))


def about_hand(rater: Rater, hand: leases.Hand, payloads: list[JSON]) -> JSON:
    study = rater.study
    if rater.role == Rater.Role.ADJUDICATOR:
        for assignment, payload in zip(hand.assignments, payloads, strict=True):
            answers = counting(assignment.task.judgments.all()).values_list("labels", flat=True)
            (subject,) = subjects.subjects(study, [assignment])
            payload["said"] = wording.describe(study.rules, subject, answers)
    total = None
    if rater.role == Rater.Role.INVITED:
        total = min(study.max_tasks or study.task_count, study.task_count)
    return {
        "assignment": payloads[0] if payloads else None,
        "upcoming": payloads[1:],
        "progress": {"done": rater.answered, "total": total},
        "end": hand.ending and _end(rater, hand.ending),
    }


def tells_about_answer(rater: Rater, assignment: Assignment) -> bool:
    return rater.role == Rater.Role.ARENA or assignment.kind == Assignment.Kind.QUALIFICATION


def about_answer(rater: Rater, assignment: Assignment) -> JSON:
    """What may be told only once the answer is stored."""
    if not tells_about_answer(rater, assignment):
        return {}
    if rater.role != Rater.Role.ARENA:
        return {"feedback": _feedback(rater.study, assignment)}
    names = dict(Output.objects.filter(pk__in=assignment.shown).values_list("pk", "model__name"))
    return {"models": [(names | {REFERENCE: "reference"})[each] for each in assignment.shown]}


def _feedback(study: Study, assignment: Assignment) -> JSON | None:
    given = by_item(assignment.judgments.get(superseded=False).labels)
    tolerance = {each.name: each.tolerance for each in study.rules.dimensions}

    def misses(labels: list[list[object]]) -> int:
        known = by_item(labels).items()
        return sum(
            abs(given.get(item, value) - value) > tolerance[item[0]] for item, value in known
        )

    controls = list(assignment.task.controls.all())
    if not controls:
        return None
    nearest = min(controls, key=lambda control: misses(control.labels))
    (subject,) = subjects.subjects(study, [assignment])
    return {
        "right": not misses(nearest.labels),
        "expected": wording.describe(study.rules, subject, [nearest.labels]),
        "text": nearest.feedback,
    }


def _end(rater: Rater, ending: Ending) -> JSON:
    study, code, url = rater.study, "", ""
    if rater.role == Rater.Role.INVITED and ending is Ending.EXCLUDED:
        code, url = study.screened_code, study.screened_url
    elif rater.role == Rater.Role.INVITED and ending is not Ending.PAUSED and rater.answered:
        code, url = study.completion_code, study.completion_url
    return {
        "reason": ending,
        "message": _MESSAGES[ending],
        "code": code or _code_in(url),
        "url": url,
    }


def _code_in(url: str) -> str:
    """Prolific's completion address ends in `?cc=CODE`."""
    return parse_qs(urlsplit(url).query).get("cc", [""])[0]
