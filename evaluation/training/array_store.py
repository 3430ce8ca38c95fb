"""Arrays in the file store, as safetensors."""

import uuid

from django.core.files.storage import default_storage
from safetensors import SafetensorError
from safetensors import numpy as safetensors

from benchmarks.images import originals
from evaluation.training.gradient_descent import Arrays
from imagejury.core.errors import UserError


def save(arrays: Arrays) -> str:
    """Store arrays, and return the name.

    It is always new, so a row never names a half-written file.
    """
    name = f"models/{uuid.uuid4().hex}.safetensors"
    # safetensors ignores strides, so it would store a transposed array in the wrong order.
    plain = {key: v if v.flags.c_contiguous else v.copy() for key, v in arrays.items()}
    originals.put(name, safetensors.save(plain))
    return name


def load(name: str) -> Arrays:
    try:
        with default_storage.open(name) as file:
            return safetensors.load(file.read())
    except (FileNotFoundError, SafetensorError):
        raise UserError(f"The stored model {name} is missing or damaged. Train it again.") from None


def remove(name: str) -> None:
    if name:
        default_storage.delete(name)
