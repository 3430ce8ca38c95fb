"""One-time links with which a person chooses a password: their first, or a new one."""

import secrets

from django.conf import settings
from django.contrib.auth.models import User
from django.contrib.auth.tokens import PasswordResetTokenGenerator
from django.db import transaction
from django.urls import reverse

from imagejury.accounts.models import PasswordLink
from imagejury.core.errors import UserError

DAYS = settings.PASSWORD_RESET_TIMEOUT // 86400


def issue(person: User) -> str:
    """Make a link and return its path. The person's earlier link stops working."""
    if not person.is_active:
        raise UserError(f"{person.username} is disabled. Enable them first.")
    link, _ = PasswordLink.objects.update_or_create(
        user=person, defaults={"salt": secrets.token_hex(16)}
    )
    return reverse("set-password", args=[person.pk, _tokens(link).make_token(person)])


def find(person_id: int, token: str) -> PasswordLink | None:
    """The link, if it still works. It ends with time, a sign-in, or a change of password."""
    links = PasswordLink.objects.filter(user__pk=person_id, user__is_active=True)
    link = links.select_related("user").first()
    return link if link and _tokens(link).check_token(link.user, token) else None


@transaction.atomic
def use(link: PasswordLink, password: str) -> bool:
    """Set the password. Returns False if another request used the link first."""
    deleted, _ = PasswordLink.objects.filter(pk=link.pk, salt=link.salt).delete()
    if deleted:
        link.user.set_password(password)
        link.user.save(update_fields=["password"])
    return bool(deleted)


def _tokens(link: PasswordLink) -> PasswordResetTokenGenerator:
    tokens = PasswordResetTokenGenerator()
    tokens.key_salt += link.salt
    return tokens
