"""The site's address, for links that are printed outside a request."""

from django.conf import settings


def remember(url: str) -> None:
    (settings.HOME / "address").write_text(url)


def absolute(path: str) -> str:
    """Make a path a full URL, under `IMAGEJURY_URL` or else where `serve` last listened."""
    served = settings.HOME / "address"
    fallback = served.read_text() if served.exists() else "http://127.0.0.1:8000"
    return (settings.SITE_URL or fallback) + path
