"""Images' vectors, stored so that each is computed once for all metrics, runs and benchmarks."""

from collections.abc import Iterable, Mapping

import numpy as np
from numpy.typing import NDArray

from evaluation.models import Embedding

Vector = NDArray[np.float32]


class EmbeddingStore:
    """One encoder's stored vectors, by the image's hash.

    `recall` and `keep` use the database. Looking up is safe on any thread, and sees the last two
    batches that were recalled: one being scored, one being prepared.
    """

    def __init__(self, space: str) -> None:
        self.space = space
        self._held: dict[str, Vector] = {}
        self._last: set[str] = set()

    def __contains__(self, sha256: str) -> bool:
        return sha256 in self._held

    def __getitem__(self, sha256: str) -> Vector:
        return self._held[sha256]

    def recall(self, hashes: Iterable[str]) -> None:
        wanted = set(hashes)
        held = {each: self._held[each] for each in wanted | self._last if each in self._held}
        rows = Embedding.objects.filter(space=self.space, sha256__in=wanted - held.keys())
        for sha256, vector in rows.values_list("sha256", "vector"):
            held[sha256] = np.frombuffer(vector, "<f4")
        self._held, self._last = held, wanted

    def keep(self, vectors: Mapping[str, Vector]) -> None:
        self._held.update(vectors)
        rows = [
            Embedding(space=self.space, sha256=sha256, vector=vector.astype("<f4").tobytes())
            for sha256, vector in vectors.items()
        ]
        Embedding.objects.bulk_create(rows, ignore_conflicts=True)
