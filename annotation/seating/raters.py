"""Adds raters to a study, finds them by their tokens, and erases who they are."""

import hashlib
import re
import secrets
from collections.abc import Iterable
from itertools import chain
from typing import Any

from django.contrib.auth.models import User
from django.db import IntegrityError, transaction
from django.db.models import Exists, OuterRef
from django.utils.crypto import salted_hmac
from django.utils.translation import gettext, gettext_lazy

from annotation.models import Assignment, Invite, OwnPrompt, Rater, Study, Task
from annotation.protocols.forms.protocol import FORM
from annotation.seating import seats
from benchmarks.models import Observer
from imagejury.core import sql
from imagejury.core.errors import UserError

# A rater may hold all of a prompt's outputs, and a request needs only the first few.
LEASES_READ = 6
HELD = f"state = 'open' ORDER BY number LIMIT {LEASES_READ}"
# What a crowd platform leaves in a link that it did not fill in.
_PLACEHOLDER = re.compile(r"[{}%$<>\[\]]")
_TAKEN = gettext_lazy(
    "You have already joined this study. Go on in the browser in which you started."
)
RETURN_IT = gettext_lazy(
    "You have done no task, so there is no completion code. Please return the study on the "
    "platform that sent you."
)


def with_tokens(tokens: Iterable[str]) -> list[Rater]:
    """Find the raters whose tokens these are, each with their study."""
    among, digests = sql.among("token_hash", map(digest, tokens))
    found = sql.select(Rater, f"{among} ORDER BY id", digests)
    for rater in found:
        (rater.study,) = sql.select(Study, "id = %s", rater.study_id)
    return found


def lock_by_token(token: str) -> tuple[Rater, list[Assignment]]:
    """Lock the token's rater, and return them with their first open assignments.

    Call it in `sql.atomic`. Raises `Rater.DoesNotExist`.
    """
    theirs, token_hash = "FROM annotation_rater WHERE token_hash = %s", digest(token)
    found = sql.select_later(Rater, "token_hash = %s" + sql.locking(wait=True), token_hash)
    study = sql.select_later(Study, f"id = (SELECT study_id {theirs})", token_hash)
    where = f"rater_id = (SELECT id {theirs}) AND {HELD}"
    held = sql.select(Assignment, where, token_hash)
    for rater in found:
        (rater.study,) = study
        return rater, held
    raise Rater.DoesNotExist


def lock(rater: Rater) -> None:
    """Hold the rater's row for the rest of the transaction, and read it again."""
    (fresh,) = sql.select(Rater, "id = %s" + sql.locking(wait=True), rater.pk)
    vars(rater).update(vars(fresh), _state=rater._state)


def save(rater: Rater) -> None:
    """Save the fields that answering and leasing change."""
    progress = ("answered", "spent", "seconds", "seen", "last", "left", "right")
    sql.update(rater, *progress, "handed")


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
    invite: Invite | None = None,
    address: str = "",
    browser: str = "",
    account: User | None = None,
) -> tuple[Rater, str]:
    """Add a rater to the study, and return them with their token. Only its hash is stored.

    A named `invite` is one rater, in whichever browser it is opened. So is an arena's `account`.
    """
    anonymous = not (arena or invite)
    worker, submission = (platform_id(worker), platform_id(submission)) if anonymous else ("", "")
    account = account if arena else None
    if arena and study.sign_in and not account:
        raise UserError(gettext("Sign in to vote here."))
    if account and (known := study.raters.filter(account=account).first()):
        return known, renew_token(known)
    if study.consent and not consent:
        raise UserError(gettext("Taking part needs your consent."))
    if invite and (known := study.raters.filter(invite=invite).first()):
        return known, renew_token(known)
    if study.worker_parameter and not worker and anonymous:
        raise UserError(
            gettext("This link lacks your worker id. Open it from the platform that sent you.")
        )
    if worker and (known := study.raters.filter(worker=worker).first()):
        # Others may know a worker's id, so coming back takes the submission's id as well.
        if not submission or not secrets.compare_digest(
            digest(known.submission), digest(submission)
        ):
            raise UserError(str(_TAKEN))
        return known, renew_token(known)
    if (who := worker or _mark_of(account.pk if account else None)) and is_barred(study, who):
        raise UserError(gettext("We have no more tasks for you in this study."))
    if study.state == Study.State.CLOSED:
        raise UserError(gettext("This study is closed.") + f" {RETURN_IT}" * bool(worker))
    role = Rater.Role.ARENA if arena else Rater.Role.INVITED
    marks: dict[str, Any] = {
        "address": _hashed(study, address if arena else ""),
        "browser": _hashed(study, browser),
        "account": account,
        "consented": bool(study.consent),
    }
    try:
        rater, token = _new(
            study, role, worker=worker, submission=submission, invite=invite, **marks
        )
    except IntegrityError:
        raise UserError(str(_TAKEN)) from None
    if browser:
        _link_twins(rater)
    return rater, token


def _mark_of(account: int | None) -> str:
    return f"account {account}" if account else ""


def is_barred(study: Study, who: str) -> bool:
    """Whether this worker or person was excluded from the study, and then erased."""
    return study.raters.filter(barred=_hashed(study, who)).exclude(excluded="").exists()


def _has_qualified(study: Study, invite: Invite | None) -> bool:
    """Whether the person passed the practice of a study with the same form and as strict a gate."""
    if not (invite and (person := invite.person)):
        return False
    same = {"invite__person__in": person.in_every_team()}
    practised = Assignment.objects.filter(
        rater=OuterRef("pk"), kind="qualification", state="answered"
    )
    passed = Rater.objects.filter(Exists(practised), **same, qualified=True, excluded="")
    if study.gate != Study.Gate.NONE:
        passed = passed.filter(study__gate=study.gate, control_score__gte=study.gate_threshold)
    others = (each.study for each in passed.filter(study__protocol=study.protocol))
    return any(study.configured_protocol.asks_as(each.configured_protocol) for each in others)


def _hashed(study: Study, mark: str) -> str:
    """Hash an address or a cookie with the site's secret, differently in each study."""
    return mark and salted_hmac(f"study {study.pk}", mark, algorithm="sha256").hexdigest()


def _link_twins(rater: Rater) -> None:
    """Tell the raters of one browser of each other, so that none gets a task that another had.

    Two with named links are two people at one computer, since the admin vouched for each.
    """
    same = rater.study.raters.filter(role=rater.role, browser=rater.browser)
    invites = dict(same.order_by("pk").values_list("pk", "invite"))
    for pk, invite in invites.items():
        if twins := [other for other in invites if other != pk and not (invite and invites[other])]:
            same.filter(pk=pk).update(twins=twins)
    rater.refresh_from_db(fields=["twins"])


def as_staff(study: Study, role: Rater.Role, name: str) -> tuple[Rater, str]:
    """Return a staff member's rater and token. Only a preview starts afresh each time."""
    known = study.raters.filter(role=role, name=name).first()
    if known and role == Rater.Role.ADJUDICATOR:
        # What they skipped still needs a verdict, so it comes back after the rest.
        skipped = known.assignments.filter(reason=Assignment.Reason.SKIP)
        skipped.update(state=Assignment.State.EXPIRED, reason="")
    if known and role != Rater.Role.PREVIEW:
        return known, renew_token(known)
    return _new(study, role, name=name)


@transaction.atomic
def erase(rater: Rater) -> None:
    """Forget who they are and what they wrote. Their answers stay, under the pseudonym.

    Of someone who is excluded a hash stays, or they could join again.
    """
    lock(rater)
    person = rater.invite and rater.invite.person
    who = rater.worker or (person.mark if person else _mark_of(rater.account_id))
    barred = rater.barred or _hashed(rater.study, who if rater.excluded else "")
    Rater.objects.filter(pk=rater.pk).update(
        worker="", submission="", address="", browser="", account=None, erased=True, barred=barred
    )
    rater.own_prompts.update(text="", outcome=OwnPrompt.Outcome.DELETED)
    rater.notes.exclude(text="").update(text="")
    Invite.objects.filter(rater=rater).delete()
    rater.assignments.exclude(note="").update(note="")
    given: Any = (rater.judgments.only("answer"), rater.round_answers.filter(answer__isnull=False))
    for judgment in chain(*given) if rater.study.protocol == FORM else ():
        if written := rater.study.configured_protocol.written(judgment.answer):
            judgment.answer = {k: v for k, v in judgment.answer.items() if k not in written}
            judgment.save(update_fields=["answer"])
    seats.mark_untallied(Task.objects.filter(pk__in=rater.judgments.values("task")))
    renew_token(rater)


@transaction.atomic
def _new(study: Study, role: Rater.Role, name: str = "", **identity: Any) -> tuple[Rater, str]:
    token, observer = secrets.token_hex(24), None
    pseudonym = f"{'rater' if role in Rater.CROWD else role}-{secrets.token_hex(5)}"
    if role in (*Rater.CROWD, Rater.Role.ADJUDICATOR):
        observer = Observer.objects.create(
            benchmark_id=study.benchmark_id,
            kind=Observer.Kind.RATER,
            name=pseudonym,
            pool=Observer.Pool.ARENA if role == Rater.Role.ARENA else Observer.Pool.INVITED,
        )
    rater = study.raters.create(
        observer=observer,
        name=name or pseudonym,
        role=role,
        token_hash=digest(token),
        qualified=role != Rater.Role.INVITED
        or not study.qualification_tasks
        or _has_qualified(study, identity.get("invite")),
        **identity,
    )
    return rater, token


def renew_token(rater: Rater) -> str:
    """Return a new token. Whoever holds the old one is shut out."""
    token = secrets.token_hex(24)
    Rater.objects.filter(pk=rater.pk).update(token_hash=digest(token))
    return token
