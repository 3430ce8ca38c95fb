"""The providers that visitors may sign in with, from the environment. Settings read this file."""

import os
from typing import Any, NamedTuple

GITHUB = "github"
#: By id: its name, and its OpenID Connect issuer.
_KNOWN = {
    "oidc": ("OpenID Connect", ""),
    GITHUB: ("GitHub", ""),
    "google": ("Google", "https://accounts.google.com"),
    "huggingface": ("Hugging Face", "https://huggingface.co"),
}


class Provider(NamedTuple):
    id: str
    name: str
    url: str
    client_id: str
    secret: str


def configured() -> list[Provider]:
    found = []
    for key, (name, url) in _KNOWN.items():
        prefix = f"IMAGEJURY_SIGN_IN_{key.upper()}_"
        given = {e: os.environ.get(prefix + e, "").strip() for e in ("ID", "SECRET", "URL", "NAME")}
        if not any(given.values()):
            continue
        for needed in ("ID", "SECRET", *["URL"] * (key == "oidc")):
            if not given[needed]:
                raise ValueError(f"{prefix}{needed} is missing.")
        url = given["URL"].rstrip("/") or url
        found.append(Provider(key, given["NAME"] or name, url, given["ID"], given["SECRET"]))
    return found


def for_allauth(providers: list[Provider]) -> dict[str, Any]:
    """`SOCIALACCOUNT_PROVIDERS`. No provider is asked for more than an id."""
    found: dict[str, Any] = {}
    for each in providers:
        app = {"name": each.name, "client_id": each.client_id, "secret": each.secret}
        if each.id == GITHUB:
            found[GITHUB] = {
                "APPS": [app],
                "SCOPE": [],
                **({"GITHUB_URL": each.url} if each.url else {}),
            }
        else:
            own = {"server_url": each.url, "scope": ["openid"], "oauth_pkce_enabled": True}
            apps = found.setdefault("openid_connect", {"APPS": []})["APPS"]
            apps.append(app | {"provider_id": each.id, "settings": own})
    return found
