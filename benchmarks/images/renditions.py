"""What browsers get in place of an original: upright, sRGB, without metadata, in one format."""

import io
from contextlib import suppress

import PIL.Image
from django.core.files.storage import default_storage
from django.http import HttpResponse

from benchmarks.files import pixels
from benchmarks.images import originals
from benchmarks.models import Image

# The longest side in pixels. An image is never enlarged.
SIZES = {"thumb": 480, "screen": 1600, "full": None}


def response(image: Image, size: str) -> HttpResponse:
    return serve(rendition(image, size), "png" if size == "full" else "jpeg")


def serve(data: bytes, format: str) -> HttpResponse:
    """Serve a rendition. It has no ETag or file name, which would identify the stored file."""
    headers = {"Cache-Control": "private, max-age=86400, immutable"}
    return HttpResponse(data, f"image/{format}", headers=headers)


def rendition(image: Image, size: str) -> bytes:
    if (data := stored(_name(image.sha256, size))) is None:
        data = _render(pixels.decode(originals.read(image)), size)
        with suppress(OSError):  # This is only a cache, so a full disk must not stop rating.
            originals.put(_name(image.sha256, size), data)
    return data


def stored(name: str) -> bytes | None:
    """Read a stored rendition. Returns None if it has yet to be made."""
    try:
        with default_storage.open(name) as file:
            return bytes(file.read())
    except FileNotFoundError:
        return None


def names(image: Image) -> list[str]:
    return [_name(image.sha256, size) for size in SIZES]


def _name(sha256: str, size: str) -> str:
    return f"renditions/{size}/{sha256[:2]}/{sha256}"


def _render(picture: PIL.Image.Image, size: str) -> bytes:
    picture.info.clear()
    out = io.BytesIO()
    side = SIZES[size]
    if side is None:
        picture.save(out, "PNG", compress_level=3)
    else:
        picture.thumbnail((side, side), PIL.Image.Resampling.LANCZOS)
        # Full-resolution colour: subsampling smears the lettering that raters are asked to judge.
        picture.save(out, "JPEG", quality=95 if size == "screen" else 85, subsampling=0)
    return out.getvalue()
