"""Counts of kinds of words, each alone and all together. The word lists are English."""

import os
import re
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

import numpy as np

from evaluation.predictors.base import Examples, Table
from evaluation.predictors.features import Features
from evaluation.predictors.ngrams import words
from imagejury.core.errors import UserError

NUMERALS = words(
    "one two three four five six seven eight nine ten eleven twelve dozen twenty hundred thousand"
)
CONJUNCTIONS = words("and or but nor yet so while because although though if unless whereas as")
PREPOSITIONS = words(
    "about above across after against along alongside amid among around at atop before behind "
    "below beneath beside between beyond by down during for from in inside into near next of off "
    "on onto outside over past through to toward towards under underneath up upon with within "
    "without"
)
# WordNet lists base forms. These undo regular inflections.
_ENDINGS = [("s", ""), ("es", ""), ("ies", "y"), ("ing", ""), ("ing", "e"), ("ed", ""), ("ed", "e")]


def _among(listed: list[str]) -> Callable[[str], float]:
    return lambda text: sum(word in listed for word in words(text))


MEASURES: dict[str, Callable[[str], float]] = {
    "words": lambda text: len(text.split()),
    "word-length": lambda text: float(np.mean([len(word) for word in text.split()] or [0])),
    "proper-nouns": lambda text: sum(word.istitle() for word in text.split()[1:]),
    "acronyms": lambda text: len(re.findall(r"\b[A-Z]{2,}\b", text)),
    "numerals": lambda text: sum(word.isdigit() or word in NUMERALS for word in words(text)),
    "conjunctions": _among(CONJUNCTIONS),
    "prepositions": _among(PREPOSITIONS),
}


def measured(texts: Sequence[str]) -> Table:
    rows = [[measure(text) for measure in MEASURES.values()] for text in texts]
    return np.array(rows, dtype=float).reshape(len(texts), len(MEASURES))


class Linguistic(Features):
    name = "linguistic"
    about = "Ridge regression on seven counts of kinds of words"

    def features(self, examples: Examples) -> Table:
        return measured(examples.texts)


class Count(Features):
    alone = True

    def features(self, examples: Examples) -> Table:
        return np.array([MEASURES[self.name](text) for text in examples.texts], float)[:, None]


class Synsets(Features):
    name = "synsets"
    about = "The number of WordNet senses of its words"
    alone = True

    def features(self, examples: Examples) -> Table:
        senses = _senses(os.environ.get("WNSEARCHDIR") or "/usr/share/wordnet")

        def count(word: str) -> int:
            bases = (word.removesuffix(end) + new for end, new in _ENDINGS if word.endswith(end))
            return next((senses[form] for form in (word, *bases) if form in senses), 0)

        return np.array([sum(map(count, words(text))) for text in examples.texts], float)[:, None]


@cache
def _senses(folder: str) -> dict[str, int]:
    senses: dict[str, int] = {}
    for kind in ("noun", "verb", "adj", "adv"):
        path = Path(folder, f"index.{kind}")
        if not path.is_file():
            raise UserError(
                "synsets needs WordNet: `apt install wordnet-base`, or set WNSEARCHDIR to the "
                "folder that holds its index.noun."
            )
        for line in path.read_text(encoding="utf-8").splitlines():
            if not line.startswith(" "):  # The licence is indented.
                word, _, count, _ = line.split(maxsplit=3)
                senses[word] = senses.get(word, 0) + int(count)
    return senses


COUNTS = [
    type(name, (Count,), {"name": name, "about": f"One measure alone: {name.replace('-', ' ')}"})
    for name in MEASURES
]
