"""Arrays in the file store, as safetensors."""

import uuid

from django.core.files.storage import default_storage
from safetensors import SafetensorError
from safetensors import numpy as safetensors

from benchmarks.images import originals
from evaluation.training.gradient_descent import Arrays
from imagejury.core.errors import UserError


def save(arrays: Arrays) -> str:
    """Under a new name, so that a row names either the old file or a whole new one."""
    name = f"models/{uuid.uuid4().hex}.safetensors"
    # safetensors writes a transposed array's memory as it lies.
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
