"""Adds raters to a study, finds them by their tokens, and erases who they are."""

import hashlib
import re
import secrets
from collections.abc import Iterable

from django.db import IntegrityError, transaction

from annotation.models import Assignment, Rater, Study
from benchmarks.models import Judge
from imagejury.core import sql
from imagejury.core.errors import UserError

UNANSWERED = "state IN ('open', 'expired')"
# What a crowd platform leaves in a link that it did not fill in.
_PLACEHOLDER = re.compile(r"[{}%$<>\[\]]")
_TAKEN = "You have already joined this study. Go on in the browser in which you started."


def with_tokens(tokens: Iterable[str]) -> list[Rater]:
    """Find the raters whose tokens these are, each with their study."""
    among, digests = sql.among("token_hash", map(digest, tokens))
    found = sql.select(Rater, f"{among} ORDER BY id", digests)
    for rater in found:
        (rater.study,) = sql.select(Study, "id = %s", rater.study_id)
    return found


def lock_by_token(token: str) -> tuple[Rater, list[Assignment]]:
    """Lock the token's rater, and return them with their unanswered assignments.

    Call it in `sql.atomic`. Raises `Rater.DoesNotExist`.
    """
    theirs, token_hash = "FROM annotation_rater WHERE token_hash = %s", digest(token)
    found = sql.select_later(Rater, "token_hash = %s" + sql.locking(wait=True), token_hash)
    study = sql.select_later(Study, f"id = (SELECT study_id {theirs})", token_hash)
    where = f"rater_id = (SELECT id {theirs}) AND {UNANSWERED}"
    unanswered = sql.select(Assignment, where, token_hash)
    for rater in found():
        (rater.study,) = study()
        return rater, unanswered
    raise Rater.DoesNotExist


def lock(rater: Rater) -> None:
    """Hold the rater's row for the rest of the transaction, and read it again."""
    (fresh,) = sql.select(Rater, "id = %s" + sql.locking(wait=True), rater.pk)
    vars(rater).update(vars(fresh), _state=rater._state)


def save(rater: Rater) -> None:
    """Save the fields that answering and leasing change."""
    progress = ("answered", "seconds", "seen", "last", "left", "right")
    sql.update(rater, *progress, "handed", "cursor", "qualified")


def digest(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


def platform_id(value: str) -> str:
    """Clean an id from a crowd platform's link. An unfilled placeholder counts as no id."""
    value = value.strip()
    return "" if _PLACEHOLDER.search(value) else value[:200]


def join(
    study: Study,
    *,
    arena: bool = False,
    consent: bool = False,
    worker: str = "",
    submission: str = "",
) -> tuple[Rater, str]:
    """Add a rater to the study, and return them with their token. Only its hash is stored."""
    worker, submission = ("", "") if arena else (platform_id(worker), platform_id(submission))
    if study.consent and not consent:
        raise UserError("Taking part needs your consent.")
    if study.worker_parameter and not worker and not arena:
        raise UserError("This link lacks your worker id. Open it from the platform that sent you.")
    if worker and (known := study.raters.filter(worker=worker).first()):
        # Others may know a worker's id, so coming back takes the submission's id as well.
        if not submission or not secrets.compare_digest(
            digest(known.submission), digest(submission)
        ):
            raise UserError(_TAKEN)
        return known, _renew_token(known)
    if study.state == Study.State.CLOSED:
        raise UserError("This study is closed.")
    role = Rater.Role.ARENA if arena else Rater.Role.INVITED
    try:
        return _new(study, role, worker=worker, submission=submission)
    except IntegrityError:
        raise UserError(_TAKEN) from None


def as_staff(study: Study, role: Rater.Role, name: str) -> tuple[Rater, str]:
    """Return a staff member's rater and token. Only a preview starts afresh each time."""
    known = study.raters.filter(role=role, name=name).first()
    if known and role != Rater.Role.PREVIEW:
        return known, _renew_token(known)
    return _new(study, role, name=name)


@transaction.atomic
def erase(rater: Rater) -> None:
    """Forget who they are and what they wrote. Their answers stay, under the pseudonym."""
    Rater.objects.filter(pk=rater.pk).update(worker="", submission="", erased=True)
    rater.assignments.exclude(note="").update(note="")
    _renew_token(rater)


@transaction.atomic
def _new(study: Study, role: Rater.Role, name: str = "", **identity: str) -> tuple[Rater, str]:
    token, judge = secrets.token_hex(24), None
    pseudonym = f"{'rater' if role in Rater.CROWD else role}-{secrets.token_hex(5)}"
    if role in (*Rater.CROWD, Rater.Role.ADJUDICATOR):
        judge = Judge.objects.create(
            benchmark_id=study.benchmark_id,
            kind=Judge.Kind.RATER,
            name=pseudonym,
            pool=Judge.Pool.ARENA if role == Rater.Role.ARENA else Judge.Pool.INVITED,
        )
    rater = study.raters.create(
        judge=judge,
        name=name or pseudonym,
        role=role,
        token_hash=digest(token),
        qualified=role != Rater.Role.INVITED or not study.qualification_tasks,
        **identity,
    )
    return rater, token


def _renew_token(rater: Rater) -> str:
    token = secrets.token_hex(24)
    Rater.objects.filter(pk=rater.pk).update(token_hash=digest(token))
    return token
