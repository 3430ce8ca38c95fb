"""Who a rater is: joining, coming back, and being forgotten."""

import hashlib
import re
import secrets
from collections.abc import Iterable

from django.db import IntegrityError, transaction

from annotation.models import Rater, Study
from benchmarks import quick
from benchmarks.errors import UserError
from benchmarks.models import Judge

# What a crowd platform leaves in a link that it did not fill in.
_PLACEHOLDER = re.compile(r"[{}%$<>\[\]]")
_TAKEN = "You have already joined this study. Go on in the browser in which you started."


def holding(tokens: Iterable[str]) -> list[Rater]:
    among, digests = quick.among("token_hash", map(digest, tokens))
    return quick.select(Rater, f"{among} ORDER BY id", digests)


def lock(rater: Rater) -> None:
    """Hold the rater's row for the rest of the transaction, and read it again."""
    (fresh,) = quick.select(Rater, "id = %s" + quick.locking(wait=True), rater.pk)
    vars(rater).update(vars(fresh), _state=rater._state)


def save(rater: Rater) -> None:
    """All that answering and being dealt a task change."""
    progress = ("answered", "seconds", "seen", "last", "left", "right")
    quick.update(rater, *progress, "handed", "cursor", "qualified")


def digest(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


def platform_id(value: str) -> str:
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
    """A rater and their token, of which only a hash is kept."""
    worker, submission = ("", "") if arena else (platform_id(worker), platform_id(submission))
    if study.consent and not consent:
        raise UserError("Taking part needs your consent.")
    if study.worker_parameter and not worker and not arena:
        raise UserError("This link lacks your worker id. Open it from the platform that sent you.")
    if worker and (known := study.raters.filter(worker=worker).first()):
        # A worker's id is the same everywhere and so no secret. The submission's is theirs alone.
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
    """Experts and adjudicators go on where they stopped. Each preview starts afresh."""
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
