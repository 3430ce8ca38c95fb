"""The stored embeddings of images."""

from collections.abc import Iterator

import numpy as np
from django.db.models import Exists, OuterRef, QuerySet

from benchmarks.models import Image
from evaluation import samples
from evaluation.retrieval.encoders import Encoder, Vectors
from evaluation.retrieval.models import Embedding

BATCH = 16


def fill(encoder: Encoder, images: QuerySet[Image]) -> Iterator[tuple[int, int]]:
    """Embed those that these weights have not seen, as steps of a job."""
    stored = Embedding.objects.filter(encoder=encoder.fingerprint, image=OuterRef("pk"))
    left, total = list(images.filter(~Exists(stored))), images.count()
    for start in range(0, len(left), BATCH):
        batch = left[start : start + BATCH]
        found = encoder.images([samples.picture(image).decode() for image in batch])
        rows = [
            Embedding(
                encoder=encoder.fingerprint,
                image=image,
                count=len(vectors),
                vectors=vectors.astype("<f4").tobytes(),
            )
            for image, vectors in zip(batch, found, strict=True)
        ]
        Embedding.objects.bulk_create(rows, ignore_conflicts=True)
        yield total - len(left) + start + len(batch), total


def read(encoder: Encoder, images: QuerySet[Image]) -> Iterator[tuple[int, Vectors]]:
    """With each image's id."""
    rows = Embedding.objects.filter(encoder=encoder.fingerprint, image__in=images.values("pk"))
    for pk, count, data in (
        rows.order_by("image").values_list("image", "count", "vectors").iterator()
    ):
        yield pk, np.frombuffer(data, "<f4").reshape(count, -1)
