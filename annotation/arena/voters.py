"""Finds the voter behind a request to an arena: by their account, or else by their cookie."""

from django.contrib.auth.models import User
from django.db import IntegrityError, transaction
from django.http import HttpRequest
from django.shortcuts import get_object_or_404

from annotation.models import Rater, Study
from annotation.rating import cookies
from annotation.seating import raters


def open_to_all(name: str) -> Study:
    arenas = Study.objects.filter(arena=True, benchmark__public=True)
    return get_object_or_404(arenas.select_related("benchmark"), name=name)


def account_of(request: HttpRequest) -> User | None:
    """Whoever is signed in, also where their role makes them a visitor."""
    account = getattr(request, "account", None)
    return account if isinstance(account, User) else None


def token_of(request: HttpRequest, study: Study) -> str:
    return request.COOKIES.get(cookies.cookie_name(study, arena=True), "")


def of_request(request: HttpRequest, study: Study) -> Rater | None:
    """Someone who signs in keeps the votes that they gave in this browser before."""
    account, held = account_of(request), raters.with_tokens([token_of(request, study)])
    if account and (own := study.raters.filter(account=account).first()):
        return own
    rater = next((r for r in held if r.study_id == study.pk and not r.account_id), None)
    if rater and account and rater.role == Rater.Role.ARENA:
        try:
            with transaction.atomic():
                Rater.objects.filter(pk=rater.pk, account=None).update(account=account)
        except IntegrityError:
            pass  # They have just joined in another browser.
        return study.raters.filter(account=account).first()
    return rater
