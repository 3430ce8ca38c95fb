"""Sends a visitor to a provider, and takes them back. The rest is django-allauth's."""

import logging
from typing import Any

from django.conf import settings
from django.http import Http404, HttpRequest, HttpResponse
from django.views.decorators.http import require_POST, require_safe

from imagejury.accounts.providers import GITHUB

logger = logging.getLogger(__name__)


@require_POST
def leave(request: HttpRequest, provider_id: str = GITHUB) -> HttpResponse:
    return _step(request, provider_id, "login")


@require_safe
def come_back(request: HttpRequest, provider_id: str = GITHUB) -> HttpResponse:
    return _step(request, provider_id, "callback")


def _step(request: HttpRequest, provider_id: str, step: str) -> Any:
    provider = next((each for each in settings.SIGN_IN_PROVIDERS if each.id == provider_id), None)
    if provider is None:
        raise Http404
    # Most installs have no provider, and so never load these.
    import requests
    from allauth.socialaccount.providers.github import views as github
    from allauth.socialaccount.providers.openid_connect import views as oidc

    from imagejury.accounts import adapters

    try:
        if provider_id == GITHUB:
            return getattr(github, f"oauth2_{step}")(request)
        return getattr(oidc, step)(request, provider_id)
    except requests.RequestException as error:
        logger.warning("The provider %s cannot be reached: %s", provider_id, error)
        return adapters.refusal(request, provider.name)
