"""TF-IDF of word and letter n-grams, hashed so that no vocabulary has to be stored."""

import re
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

WIDTH = 1 << 18


def words(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())


def word_grams(text: str) -> Iterator[str]:
    yield from (found := words(text))
    yield from map(" ".join, pairwise(["", *found, ""]))


def letter_grams(text: str) -> Iterator[str]:
    for word in (f" {each} " for each in words(text)):
        for size in (3, 4, 5):
            yield from (word[start : start + size] for start in range(len(word) - size + 1))


def present(texts: Sequence[str], grams: Callable[[str], Iterable[str]]) -> Any:
    """A sparse matrix with a 1 where a text has an n-gram."""
    rows = [sorted({zlib.crc32(gram.encode()) % WIDTH for gram in grams(t)}) for t in texts]
    columns = np.array([column for row in rows for column in row], dtype=np.int32)
    starts = np.cumsum([0, *map(len, rows)])
    ones = np.ones(len(columns), dtype=np.float32)
    return sparse.csr_array((ones, columns, starts), shape=(len(texts), WIDTH))


def rarity(matrix: Any) -> NDArray[np.float32]:
    """The square root of IDF, since common nouns say more of difficulty than rare ones."""
    return np.sqrt(np.log((1 + matrix.shape[0]) / (1 + matrix.sum(0))) + 1).astype(np.float32)


def weighted(matrix: Any, weights: NDArray[np.float32]) -> Any:
    """With rows of length 1."""
    matrix = matrix.multiply(weights).tocsr()
    lengths = np.sqrt(matrix.multiply(matrix).sum(1)).clip(1e-9)
    return matrix.multiply(1 / lengths[:, None]).tocsr()
