"""Scrubs, compares and counts the words of prompts, without a judge."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from random import Random
from statistics import median

BLANK = re.compile(r"\[[^\[\]\n\"]{1,40}\]|\{[^{}\n\":]{1,40}\}|<[^<>\n]{1,40}>|_{3,}")
NEAR = 0.8  # Of the pairs of neighbouring words in either text, the share that is in both.

_HANDLE = r"(?<![\w.])(?:@\w[\w.-]*(?:@\w[\w.-]*)?|/?u/[\w-]+)(?<![.-])"
_PERSONAL = (
    (r"https?://\S+|\bwww\.\S+", ""),
    (rf"^(?:\s*{_HANDLE})+", ""),
    (_HANDLE, "someone"),
    (r"(?<![\w.+-])[\w.+-]+@[\w-]+(?:\.[\w-]+)+", "(e-mail address)"),
    (r"\+\d[\d ().-]{7,}\d|(?<!\d)\(?\d{3}\)?[ .-]\d{3}[ .-]\d{4}(?!\d)", "(phone number)"),
)


def scrub(text: str, names: Sequence[str] = ()) -> str:
    """Remove or mask links, handles, e-mail addresses, phone numbers and the given names."""
    for pattern, replacement in _PERSONAL:
        text = re.sub(pattern, replacement, text)
    for name in filter(None, map(str.strip, names)):
        text = re.sub(rf"(?<!\w){re.escape(name)}(?!\w)", "someone", text)
    return re.sub(r"[ \t]+", " ", text).strip()


def words(text: str) -> list[str]:
    return re.findall(r"\w+", text.casefold())


def is_quoted_from(text: str, source: str) -> bool:
    """Are nearly all of the text's words in the source? A judge may join and trim, not invent."""
    own, given = words(text), set(words(source))
    return sum(word in given for word in own) >= 0.9 * len(own)


class NearDuplicates:
    """Texts seen so far, to find those that a new one nearly repeats."""

    def __init__(self) -> None:
        self.holders: dict[tuple[str, ...], list[int]] = defaultdict(list)
        # Each text's key and number of pairs. A key may come twice, as a sample and as its prompt.
        self.texts: list[tuple[str, int]] = []

    def find(self, text: str) -> str | None:
        pairs = _pairs(text)
        shared = Counter(place for pair in pairs for place in self.holders.get(pair, ()))
        for place, n in shared.most_common():
            key, size = self.texts[place]
            if n >= NEAR * (len(pairs) + size - n):
                return key
        return None

    def add(self, key: str, text: str) -> None:
        for pair in (pairs := _pairs(text)):
            self.holders[pair].append(len(self.texts))
        self.texts.append((key, len(pairs)))


def _pairs(text: str) -> set[tuple[str, ...]]:
    found = words(text) or [text]
    return {tuple(found[i : i + 2]) for i in range(max(len(found) - 1, 1))}


@dataclass(frozen=True)
class PromptStatistics:
    prompts: int
    median_words: float
    vocabulary: int
    openings: int
    common_openings: list[tuple[str, int]]


def statistics(*sets: Sequence[str]) -> list[PromptStatistics]:
    """Describe each set of prompts.

    Distinct words and openings grow with a set, so they are counted on samples of one size.
    """
    size, found = min(map(len, sets)), []
    for texts in sets:
        split = [words(text) for text in texts]
        drawn = Random(0).sample(split, size)
        openings = Counter(" ".join(each[:2]) for each in drawn)
        length, vocabulary = median(map(len, split)), len(set().union(*drawn))
        found.append(
            PromptStatistics(len(texts), length, vocabulary, len(openings), openings.most_common(5))
        )
    return found
