"""Visitors' requests for an account.

The visitor chooses a password when asking, and learns the answer by signing in with it. So it
needs no mail.
"""

from datetime import timedelta

from django.contrib.auth.hashers import check_password, make_password
from django.contrib.auth.models import User
from django.db import IntegrityError, transaction
from django.db.models import QuerySet
from django.utils import timezone

from benchmarks.files import cells
from imagejury.accounts.models import AccountRequest
from imagejury.core.errors import UserError

MOST_WAITING = 200
DECLINED_DAYS = 30
DECIDED = "That request has already been decided."


def waiting() -> QuerySet[AccountRequest]:
    return AccountRequest.objects.filter(declined=None).order_by("pk")


def named(name: str) -> AccountRequest:
    if request := waiting().filter(username=name).first():
        return request
    raise UserError(f'No request from "{name}" is waiting. `person requests` lists them.')


def ask(username: str, password: str, about: str) -> None:
    old = timezone.now() - timedelta(days=DECLINED_DAYS)
    AccountRequest.objects.filter(declined__lt=old).delete()
    if waiting().count() >= MOST_WAITING:
        raise UserError("Too many requests await an answer. Please try again in a few days.")
    hashed = make_password(password)
    try:
        with transaction.atomic():
            AccountRequest.objects.create(username=username, password=hashed, about=about)
    except IntegrityError:
        raise UserError("Somebody has already asked for this name. Choose another.") from None


@transaction.atomic
def approve(request: AccountRequest) -> User:
    """Make a researcher's account, with the password that the visitor chose."""
    if not waiting().filter(pk=request.pk).delete()[0]:
        raise UserError(DECIDED)
    if User.objects.filter(username__iexact=request.username).exists():
        raise UserError(f"The name {request.username} has been taken since. Decline the request.")
    return User.objects.create(username=request.username, password=request.password)


def decline(request: AccountRequest, reason: str = "") -> None:
    row = waiting().filter(pk=request.pk)
    if not row.update(declined=timezone.now(), reason=cells.text(reason)[:1000]):
        raise UserError(DECIDED)


def news_for(username: str, password: str) -> str:
    """What to tell someone who signs in with a request's name and password. Empty for others."""
    request = AccountRequest.objects.filter(username=username).order_by("pk").last()
    if request is None or not check_password(password, request.password):
        return ""
    if request.declined:
        return f"Your request for an account was declined. {request.reason}".strip()
    return "Your request for an account still awaits an admin. Try again later."
