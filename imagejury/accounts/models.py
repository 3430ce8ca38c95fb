from django.conf import settings
from django.db import models
from django.db.models.functions import Lower


class AccountRequest(models.Model):
    """A visitor's wish for an account. Approving it makes the account and deletes this row."""

    username = models.CharField(max_length=150)
    password = models.CharField(max_length=128, help_text="Its hash.")
    about = models.TextField(help_text="Who they are, and what they want to submit.")
    created = models.DateTimeField(auto_now_add=True)
    declined = models.DateTimeField(null=True)
    reason = models.TextField(blank=True, help_text="Why it was declined, for the visitor.")

    class Meta:
        constraints = [
            models.UniqueConstraint(
                Lower("username"), condition=models.Q(declined=None), name="one_request_a_name"
            )
        ]


class PasswordLink(models.Model):
    """The one link with which a person can choose a password. The link itself is not stored."""

    user = models.OneToOneField(
        settings.AUTH_USER_MODEL, models.CASCADE, related_name="password_link"
    )
    salt = models.CharField(max_length=32, help_text="New for each link, which voids the last.")
