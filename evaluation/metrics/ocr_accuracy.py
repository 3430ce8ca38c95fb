"""The text that a prompt quotes, against what RapidOCR reads in the image."""

import re
import unicodedata
from collections.abc import Sequence
from functools import cache
from importlib.metadata import version
from itertools import accumulate
from typing import Any

import PIL.Image

from evaluation.metrics.base import OVERALL, Dimension, Metric, Needs, Result, Sample

EXACT = "exact"
# A single quote counts only where it cannot be an apostrophe, and a double one not as inches.
_QUOTED = re.compile(
    r'(?<![\d½¼¾])"([^"]+)"|[“„]([^“”]+)[”“]|«([^»]+)»|「([^」]+)」'
    r"|(?<!\w)['‘]((?:[^'‘’]|(?<=\w)['’](?=\w))+)['’](?!\w)"
)
# Chinese and Japanese have no spaces, so each of their characters is a word.
_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\W_\u3040-\u30ff\u3400-\u9fff]+")


class OcrAccuracy(Metric):
    name = "ocr-accuracy"
    summary = "Whether the text that a prompt quotes can be read in the image, by OCR"
    title = "OCR accuracy"
    in_a_paper = "is how much of the text that a prompt quotes can be read in the image"
    needs = frozenset({Needs.QUOTED_TEXT})
    dimensions = (
        Dimension(OVERALL, "The share of the quoted characters that RapidOCR reads rightly"),
        Dimension(EXACT, "The share of images in which RapidOCR reads all quoted text rightly"),
    )
    batch_size = 8

    def identity(self) -> dict[str, Any]:
        self.engine = _engine()
        return {"rapidocr": version("rapidocr")}  # Its models come with it.

    def screen(self, batch: Sequence[Sample]) -> Sequence[Result | None]:
        lacking = Result.not_applicable("The prompt quotes no text.")
        return [None if quotations(each.text) else lacking for each in batch]

    def prepare(self, sample: Sample) -> tuple[str, PIL.Image.Image]:
        return sample.text, sample.image.decode()

    def score(self, batch: Sequence[tuple[str, PIL.Image.Image]]) -> list[Result]:
        return [
            self._unreadable(text) or compare(text, "\n".join(self._read(image)))
            for text, image in batch
        ]

    def _unreadable(self, prompt: str) -> Result | None:
        """No image could pass where the engine lacks a letter, as it does those of Cyrillic."""
        letters = "".join(word for each in quotations(prompt) for word in _words(each))
        lacking = "".join(dict.fromkeys(each for each in letters if each not in _alphabet()))
        return Result.not_applicable(f"RapidOCR cannot read {lacking[:10]}.") if lacking else None

    def _read(self, image: PIL.Image.Image) -> Sequence[str]:
        return getattr(self.engine(image), "txts", None) or ()


def quotations(prompt: str) -> list[str]:
    found = (next(filter(None, groups)) for groups in _QUOTED.findall(prompt))
    return [each for each in found if _words(each)]


def compare(prompt: str, read: str) -> Result:
    """1 − edits ÷ characters, with each quotation against its nearest run of the words read."""
    wanted = ["".join(_words(each)) for each in quotations(prompt)]
    edits = sum(min(_edits(each, _words(read)), len(each)) for each in wanted)
    value = 1 - edits / sum(map(len, wanted))
    remark = {"label": "RapidOCR", "verdict": f"{value:.2f}", "text": read or "It finds no text."}
    return Result({OVERALL: value, EXACT: float(not edits)}, details={"remarks": [remark]})


def _words(text: str) -> list[str]:
    return _WORD.findall(unicodedata.normalize("NFKC", text).casefold())


def _edits(wanted: str, words: Sequence[str]) -> int:
    """The least Levenshtein distance from `wanted` to any run of whole words, joined."""
    read, bounds = "".join(words), set(accumulate(map(len, words), initial=0))
    row = list(accumulate(range(len(read) + 1), lambda cost, j: 0 if j in bounds else cost + 1))
    for letter in wanted:
        above, row = row, [row[0] + 1]
        for j, other in enumerate(read):
            row.append(min(above[j] + (letter != other), above[j + 1] + 1, row[j] + 1))
    return min(row[j] for j in bounds)


@cache
def _engine() -> Any:
    from rapidocr import RapidOCR

    return RapidOCR(params={"Global.log_level": "error"})


@cache
def _alphabet() -> set[str]:
    return set("".join(_words(" ".join(_engine()._load_rec_model().postprocess_op.character))))
