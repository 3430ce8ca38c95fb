"""An OpenID Connect provider beside one install of the lab, which vouches for any claims."""

import os
import threading

import oidc_provider_mock
import requests
from werkzeug.serving import make_server

from tests.lab import site_process

ISSUER = "IMAGEJURY_SIGN_IN_OIDC_URL"


def start():
    """Call it before Django reads its settings."""
    server = make_server("127.0.0.1", 0, oidc_provider_mock.app())
    threading.Thread(target=server.serve_forever, daemon=True).start()
    os.environ.update(
        {ISSUER: f"http://127.0.0.1:{server.server_port}"},
        IMAGEJURY_SIGN_IN_OIDC_ID="lab",
        IMAGEJURY_SIGN_IN_OIDC_SECRET="lab",
        AUTHLIB_INSECURE_TRANSPORT="1",
    )


def sign_in(who, subject, claims, process="login"):
    """Go there and back in a browser. Returns the name of the account that it then has, if any."""
    from django.contrib.auth.models import User

    requests.put(f"{os.environ[ISSUER]}/users/{subject}", json=claims).raise_for_status()
    there = site_process.request(who, "POST", "/sign-in/oidc/", form={"process": process})
    back = requests.post(there.location, {"sub": subject}, allow_redirects=False)
    site_process.request(who, "GET", back.headers["Location"].removeprefix("http://testserver"))
    found = User.objects.filter(pk=site_process.browser(who).session.get("_auth_user_id"))
    return found.values_list("username", flat=True).first()
