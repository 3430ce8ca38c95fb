"""Mails a person their one-time link, where the site has a mail server."""

import logging
import smtplib

from django.conf import settings
from django.contrib.auth.models import User
from django.core.mail import send_mail

from imagejury.accounts import password_links
from imagejury.core import site_address

logger = logging.getLogger(__name__)


def send_link(person: User, path: str) -> bool:
    """Returns whether it went out. The link never takes its host from a request."""
    if not (settings.SENDS_MAIL and person.email):
        return False
    site, is_new = settings.SITE_NAME, not person.has_usable_password()
    opening = (
        f"You are invited to {site}, as {person.username}. Choose your password here:"
        if is_new
        else f"Somebody asked for a new password for {person.username} on {site}. If that was "
        "not you, do nothing. Otherwise choose one here:"
    )
    text = f"{opening}\n\n{site_address.absolute(path)}\n\n"
    text += f"The link works once, for {password_links.DAYS} days.\n"
    subject = f"Your {'invitation to' if is_new else 'password on'} {site}"
    try:
        send_mail(subject, text, None, [person.email])
    except (OSError, smtplib.SMTPException) as error:
        logger.warning("The mail to %s was not sent: %s", person.username, error)
        return False
    return True
