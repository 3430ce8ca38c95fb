"""What django-allauth does here: it signs a visitor in as a voter, and keeps only their id."""

import secrets
from typing import Any

from allauth.account.adapter import DefaultAccountAdapter
from allauth.core.exceptions import ImmediateHttpResponse
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from allauth.socialaccount.models import SocialAccount
from django.contrib import messages
from django.contrib.auth.models import User
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from imagejury.accounts import roles


class Accounts(DefaultAccountAdapter):
    def add_message(self, *args: Any, **kwargs: Any) -> None:
        """The header shows who is signed in."""

    def respond_user_inactive(self, request: HttpRequest, user: User) -> HttpResponse:
        messages.error(request, "This account is disabled.")
        return redirect("sign-in")


class Voters(DefaultSocialAccountAdapter):
    def populate_user(self, request: HttpRequest, sociallogin: Any, data: Any) -> User:
        """With no address, a sign-in can match no account. With no name, it can take nobody's."""
        user: User = sociallogin.user
        user.username = f"voter-{secrets.token_hex(5)}"
        sociallogin.email_addresses = []
        return user

    def pre_social_login(self, request: HttpRequest, sociallogin: Any) -> None:
        sociallogin.state["process"] = "login"  # It never joins the account that is signed in.
        sociallogin.account.extra_data, sociallogin.email_addresses = {}, []
        SocialAccount.objects.filter(pk=sociallogin.account.pk).update(extra_data={})

    @transaction.atomic
    def save_user(self, request: HttpRequest, sociallogin: Any, form: Any = None) -> User:
        user: User = super().save_user(request, sociallogin, form)
        roles.set_role(user, roles.Role.VOTER)
        return user

    def on_authentication_error(self, request: HttpRequest, provider: Any, **how: Any) -> None:
        raise ImmediateHttpResponse(refusal(request, provider.name))


def refusal(request: HttpRequest, provider: str) -> HttpResponse:
    messages.error(request, f"Signing in with {provider} did not work. Please try again.")
    return redirect("sign-in")
