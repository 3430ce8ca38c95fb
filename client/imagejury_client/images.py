"""Turns what a pipeline returns into the files of a submission."""

import enum
import io
import json
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import PIL.Image


class Missing(enum.Enum):
    """Stands for an image that a model did not make. None is taken as FAILED."""

    REFUSED = "refused"
    FAILED = "failed"


def as_files(outputs: Iterable[tuple[Any, Any]]) -> Iterator[tuple[str, bytes | Path]]:
    """Yield each image under a number, and then the table that says which is which."""
    rows: list[dict[str, Any]] = []
    for pair in outputs:
        if not (isinstance(pair, list | tuple) and len(pair) == 2):
            raise TypeError("Give the images by prompt id, as in {prompt.id: image}.")
        prompt, made = pair
        key = str(getattr(prompt, "id", prompt))
        for sample, image in enumerate(samples(made)):
            row = {"prompt": key, "model": "model", "sample": sample, "state": "ok", "image": ""}
            rows.append(row)
            if image is None or isinstance(image, Missing):
                row["state"] = (image or Missing.FAILED).value
                continue
            # The site's messages name the file, so it says which prompt it is for.
            stem = re.sub(r"[^-\w]+", "_", key, flags=re.ASCII)[:60]
            what = f'image for the prompt "{key}"'
            name, content = as_file(image, f"images/{len(rows)}-for-{stem}", what)
            row["image"] = name
            yield name, content
    if not rows:
        raise ValueError("There are no outputs.")
    yield "outputs.json", json.dumps(rows).encode()


def as_file(image: Any, stem: str, what: str) -> tuple[str, bytes | Path]:
    try:
        content = _content(image)
    except (TypeError, ValueError, OSError) as error:
        raise ValueError(f"The {what}: {error}") from None
    return stem + (content.suffix if isinstance(content, Path) else ".png"), content


def samples(made: Any) -> list[Any]:
    made = getattr(made, "images", made)  # What a diffusers pipeline returns.
    several = isinstance(made, list | tuple) or getattr(made, "ndim", 0) == 4
    return (list(made) or [None]) if several else [made]


def _content(image: Any) -> bytes | Path:
    if isinstance(image, bytes):
        return image
    if isinstance(image, str | os.PathLike):
        if not (path := Path(image).expanduser()).is_file():
            raise ValueError(f"there is no file {path}.")
        return path
    picture = image if isinstance(image, PIL.Image.Image) else _from_array(image)
    if picture.mode in ("CMYK", "YCbCr", "HSV"):
        picture = picture.convert("RGB")
    picture.save(out := io.BytesIO(), "PNG", compress_level=3, exif=picture.getexif())
    return out.getvalue()


def _from_array(array: Any) -> PIL.Image.Image:
    if hasattr(array, "detach"):  # A torch tensor. NumPy has no bfloat16.
        array = array.detach().cpu()
        array = (array.float() if array.is_floating_point() else array).numpy()
    if not hasattr(array, "__array__"):
        raise TypeError(f"a {type(array).__name__} is no PIL image, array, path or bytes.")
    array = array.__array__()
    if array.ndim == 3 and array.shape[2] not in (1, 3, 4):
        array = array.transpose(1, 2, 0)
    if array.ndim not in (2, 3) or array.shape[2:] not in ((), (1,), (3,), (4,)):
        raise ValueError("an array needs 1, 3 or 4 channels, first or last.")
    top = 1 if array.dtype.kind in "fb" else 255
    low, high = float(array.min()), float(array.max())
    if not (low >= -0.01 * top and high <= 1.01 * top):
        raise ValueError(f"its values run from {low:g} to {high:g}. Scale them to 0 to {top}.")
    pixels = (array.astype("float32") * (255 / top)).round().clip(0, 255).astype("uint8")
    return PIL.Image.fromarray(pixels[..., 0] if pixels.shape[2:] == (1,) else pixels)
