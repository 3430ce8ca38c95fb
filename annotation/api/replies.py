"""Builds the rating API's replies."""

from urllib.parse import parse_qs, urlsplit

from django.utils.translation import gettext, gettext_lazy

from annotation.arena import reveal
from annotation.models import Assignment, Rater, Study, counted_judgments
from annotation.protocols import feedback_wording, label_wording
from annotation.protocols.labels import by_item
from annotation.rating import leases, payloads
from annotation.rating.answers import Answered
from annotation.rating.leases import Ending
from annotation.review import tally
from annotation.seating import raters
from imagejury.core.json_values import JSON

_MESSAGES = {
    Ending.FINISHED: gettext_lazy("There is nothing left for you to rate."),
    Ending.LIMIT: gettext_lazy("You have done your share."),
    Ending.PAUSED: gettext_lazy(
        "This study is paused. Your answers are saved; please come back later."
    ),
    Ending.CLOSED: gettext_lazy("This study has closed."),
    Ending.SIGN_IN: gettext_lazy("Sign in to vote here."),
    Ending.EXCLUDED: gettext_lazy("We have no more tasks for you in this study."),
}


def what_next(rater: Rater, ahead: int = 0) -> JSON:
    """Lease the rater's next tasks, and build the reply that shows them."""
    leased = leases.lease_next(rater, ahead=ahead)
    return _about_leases(rater, leased, payloads.of_assignments(rater.study, leased.assignments))


def after_answer(answered: Answered) -> JSON:
    rater, assignment, leased, shown = answered
    return _about_leases(rater, leased, shown) | _about_answer(rater, assignment)


def _about_leases(rater: Rater, leased: leases.OpenAssignments, shown: list[JSON]) -> JSON:
    study = rater.study
    if rater.role == Rater.Role.ADJUDICATOR:
        for assignment, payload in zip(leased.assignments, shown, strict=True):
            protocol, given = (
                study.configured_protocol,
                counted_judgments(assignment.task.judgments.order_by("pk")),
            )
            (subject,) = payloads.subjects(study, [assignment])
            said = label_wording.describe(protocol, subject, (each.labels for each in given))
            payload["said"] = said + [
                gettext("Rater %(number)s: “%(text)s”") % {"number": number, "text": text}
                for number, each in enumerate(given, 1)
                for text in protocol.written(each.answer).values()
            ]
    total = None
    if rater.role == Rater.Role.INVITED:
        total = max(study.task_count + rater.spent, rater.answered + len(shown))
        if shown and not rater.qualified:
            total = max(min(study.qualification_tasks, study.control_count), rater.answered + 1)
        total = min(total, study.max_tasks or total)
    return {
        "assignment": shown[0] if shown else None,
        "upcoming": shown[1:],
        "progress": {"done": rater.answered, "total": total},
        "end": leased.ending and _end(rater, leased.ending),
    }


def _about_answer(rater: Rater, assignment: Assignment) -> JSON:
    """Build what a rater may learn only after answering: feedback, or an arena's models."""
    if assignment.kind == Assignment.Kind.QUALIFICATION:
        return {"feedback": _feedback(rater.study, assignment)}
    if rater.role != Rater.Role.ARENA:
        return {}
    named = reveal.of_outputs(assignment.shown)
    shown = [named[each] for each in assignment.shown]
    if any(each.since for each in shown):
        shown = [each.for_vote_of(assignment.judgments.earliest("pk").created) for each in shown]
    return {"models": [each.name for each in shown], "titles": [each.title for each in shown]}


def _feedback(study: Study, assignment: Assignment) -> JSON | None:
    given = by_item(assignment.judgments.get(superseded=False).labels, every=True)
    near = tally.tolerances(study.configured_protocol)

    def misses(labels: list[list[object]]) -> int:
        return tally.misses(given, labels, near)

    controls = list(assignment.task.controls.all())
    if not controls:
        return None
    nearest = min(controls, key=lambda control: misses(control.labels))
    (subject,) = payloads.subjects(study, [assignment])
    return {
        "right": not misses(nearest.labels),
        "expected": label_wording.describe(study.configured_protocol, subject, [nearest.labels]),
        "text": feedback_wording.reletter(
            subject.words.say_of_prompt(nearest.feedback), assignment.task.outputs, assignment.shown
        ),
    }


def _end(rater: Rater, ending: Ending) -> JSON:
    study, code, url = rater.study, "", ""
    if rater.role == Rater.Role.INVITED and ending is Ending.EXCLUDED:
        code, url = study.screened_code, study.screened_url
    elif rater.role == Rater.Role.INVITED and ending is not Ending.PAUSED and rater.answered:
        code, url = study.completion_code, study.completion_url
    message, paid = (
        str(_MESSAGES[ending]),
        rater.worker or study.completion_code or study.completion_url,
    )
    if paid and rater.role == Rater.Role.INVITED and not rater.answered:
        if ending is Ending.FINISHED and not rater.handed:
            message = gettext("This study is full: other raters have taken all its tasks.")
        message += f" {raters.RETURN_IT}" * (ending in (Ending.FINISHED, Ending.CLOSED))
    return {
        "reason": ending,
        "message": message,
        "code": code or _code_in(url),
        "url": url,
    }


def _code_in(url: str) -> str:
    """Read the completion code from an address that ends in `?cc=CODE`, as Prolific's does."""
    return parse_qs(urlsplit(url).query).get("cc", [""])[0]
