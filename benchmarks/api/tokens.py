"""API tokens: made, recognised, and held to their scope."""

import hashlib
import secrets
from typing import Any

from django.contrib.auth.models import User
from django.utils import timezone
from drf_spectacular.extensions import OpenApiAuthenticationExtension
from rest_framework.authentication import BaseAuthentication
from rest_framework.exceptions import AuthenticationFailed
from rest_framework.permissions import SAFE_METHODS, BasePermission
from rest_framework.request import Request

from benchmarks.models import ApiToken


def issue(token: ApiToken) -> str:
    """Saves the token, and returns its secret, which cannot be had again."""
    secret = f"ij_{secrets.token_urlsafe(32)}"
    token.sha256 = _digest(secret)
    token.save()
    return secret


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()  # 256 random bits need no slow hash.


class TokenAuthentication(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[User, ApiToken] | None:
        scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() != "bearer":
            return None
        found = ApiToken.objects.filter(sha256=_digest(secret.strip()), user__is_active=True)
        token = found.select_related("user", "benchmark").first()
        if token is None:
            raise AuthenticationFailed("This token is unknown, or has been revoked.")
        found.update(last_used=timezone.now())
        return token.user, token

    def authenticate_header(self, request: Request) -> str:
        return "Bearer"


class WithinScope(BasePermission):
    """Holds a token to its scope and its benchmark. The route must have a `slug`."""

    message = "This token's scope does not allow that."

    def has_permission(self, request: Request, view: Any) -> bool:
        token = request.auth
        if not isinstance(token, ApiToken):
            return True
        return (request.method in SAFE_METHODS or token.scope == ApiToken.Scope.SUBMIT) and (
            token.benchmark is None or token.benchmark.slug == view.kwargs["slug"]
        )


class TokenScheme(OpenApiAuthenticationExtension):
    target_class = TokenAuthentication
    name = "apiToken"

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer", "description": "Made at /tokens/."}
