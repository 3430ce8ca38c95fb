"""The addresses of images. A signed one is the permission: only a page that may show one has it."""

from django.core import signing
from django.urls import reverse

from benchmarks.models import Image

SALT = "image"


def image_url(image: Image, size: str = "thumb") -> str:
    """The address holds the hash, not the row's id, whose order would follow the models'."""
    return reverse("image", args=[signing.Signer(salt=SALT, sep=".").sign(image.sha256), size])


def hash_in(token: str) -> str:
    """Raises `BadSignature` for one that we did not sign."""
    return signing.Signer(salt=SALT, sep=".").unsign(token)
