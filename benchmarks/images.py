"""The store of original images, addressed by content."""

import os
import uuid
from pathlib import Path

from django.core.files.base import ContentFile
from django.core.files.storage import FileSystemStorage, default_storage

from benchmarks.models import Image


def original_name(sha256: str) -> str:
    return f"originals/{sha256[:2]}/{sha256}"


def read(image: Image) -> bytes:
    with default_storage.open(original_name(image.sha256)) as file:
        return bytes(file.read())


def put(name: str, data: bytes) -> None:
    """Store a file whole or not at all. Names follow from content, so one that exists is right."""
    if default_storage.exists(name):
        return
    if not isinstance(default_storage, FileSystemStorage):
        default_storage.save(name, ContentFile(data))  # Object stores write atomically.
        return
    path = Path(default_storage.path(name))
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}")
    try:
        with draft.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
