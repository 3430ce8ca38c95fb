"""The images of posts. They are stored without metadata, which may say where a person lives."""

import io
from collections.abc import Iterable
from functools import partial

import numpy as np
import PIL.Image
from numpy.typing import NDArray

from benchmarks.images import originals
from benchmarks.models import Image
from evaluation.pictures import Picture

FINGERPRINT_SIDE = 12  # Pixels a side.
# Two fingerprints still correlate this well after resizing or JPEG, and seldom after an edit.
DUPLICATE_CORRELATION = 0.995


def store_without_metadata(image: PIL.Image.Image) -> str:
    image.info.clear()
    image.save(out := io.BytesIO(), "PNG", compress_level=3)
    return originals.keep(out.getvalue()).sha256


def named(hashes: Iterable[str]) -> list[Picture]:
    return [Picture(each, partial(originals.read, Image(sha256=each))) for each in hashes]


def fingerprint(picture: Picture) -> NDArray[np.float32]:
    """Shrink an image to a unit vector, whose dot product with another finds near duplicates.

    The last entry is the mean level, which keeps flat images of different colours apart.
    """
    small = picture.decode().resize((FINGERPRINT_SIDE, FINGERPRINT_SIDE), PIL.Image.Resampling.BOX)
    values = np.asarray(small, np.float32).ravel()
    found = np.append(values - values.mean(), values.mean()).astype(np.float32)
    return found / (np.linalg.norm(found) or np.float32(1))
