"""Which encoding a text file was saved in."""

import codecs
import re
from collections.abc import Callable
from pathlib import Path

from benchmarks.files.findings import Report, refusal

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)
_CHUNK = 1 << 20
_ADVICE = 'Save it as UTF-8 (in Excel, "CSV UTF-8").'


def declared_encoding(start: bytes) -> str | None:
    """What a byte-order mark says, or the zero bytes of UTF-16 without one."""
    marked = next((codec for mark, codec in _MARKS if start.startswith(mark)), None)
    if marked is None and start.count(0) > len(start) / 4:
        return "utf-16-le" if start[1::2].count(0) > start[::2].count(0) else "utf-16-be"
    return marked


def detect_encoding(path: Path, name: str, report: Report) -> str:
    """A codec that decodes the whole file. A Windows code page is a guess, and is warned of."""
    with path.open("rb") as file:
        declared = declared_encoding(file.read(4096))
    fault = _first_fault(path, declared or "utf-8")
    if fault is None:
        return declared or "utf-8"
    line, sample = fault
    as_utf8 = sample.decode("utf-8", "replace")
    broken = as_utf8.count("\ufffd")
    if declared or len(re.findall(r"[^\x00-\x7f\ufffd]", as_utf8)) >= 2 * broken:
        label = (declared or "utf-8").removesuffix("-sig").upper()
        raise refusal(name, f"line {line} is not valid {label}, as the rest is. {_ADVICE}")
    sample = sample[: sample.rfind(b"\n") + 1] if len(sample) >= _CHUNK else sample
    guesses = [codec for codec, fits in _CODE_PAGES.items() if _fits(sample, codec, fits)]
    if not guesses or _first_fault(path, guesses[0]):
        raise refusal(name, f"line {line} is not UTF-8, and its encoding is unclear. {_ADVICE}")
    report.warn(name, f"is not UTF-8, and was read as {guesses[0]}. If that is wrong: {_ADVICE}")
    return guesses[0]


def _first_fault(path: Path, codec: str) -> tuple[int, bytes] | None:
    """The first line that does not decode, with the bytes around it."""
    decoder = codecs.getincrementaldecoder(codec)()
    position = 0
    with path.open("rb") as file:
        while True:
            chunk = file.read(_CHUNK)
            try:
                decoder.decode(chunk, final=not chunk)
            except UnicodeError as error:
                position += getattr(error, "start", 0)
                break
            if not chunk:
                return None
            position += len(chunk)
        file.seek(0)
        lines = sum(
            file.read(min(_CHUNK, position - done)).count(b"\n")
            for done in range(0, position, _CHUNK)
        )
        start = max(0, position - _CHUNK // 2)
        file.seek(start)
        sample = file.read(_CHUNK)
    return lines + 1, sample[sample.find(b"\n") + 1 :] if start else sample


def _fits(sample: bytes, codec: str, fits: Callable[[str], bool]) -> bool:
    try:
        return fits(sample.decode(codec))
    except UnicodeError:
        return False


def _share(text: str, usual: Callable[[str], bool]) -> float:
    letters = [c for c in text if c > "\x7f" and c.isalpha()]
    return sum(map(usual, letters)) / len(letters) if letters else 0.0


def _western(text: str) -> bool:
    # Accents stand among plain letters; other scripts read this way come out as long runs.
    words = re.findall(r"[a-zA-Z\x80-\U0010ffff]+", text)
    counts = [(sum(c > "\x7f" for c in word), len(word)) for word in words]
    dense = sum(odd for odd, length in counts if odd > 2 and odd > 0.6 * length)
    return dense <= 0.2 * sum(odd for odd, _ in counts)


def _central(text: str) -> bool:
    # In cp1252 these letters' bytes are ³, ¹, ¿ and the like, which stand in no Western word.
    return _western(text) and bool(re.search(r"[a-z][łążľ][a-z]|\b[ŁŻĽ][a-z]{2}", text))


def _cyrillic(text: str) -> bool:
    words = re.findall(r"[^\W\d_a-zA-Z]{2,}", text)
    usual = [w for w in words if re.fullmatch(r"[А-ЯЁІЇЄ]?[а-яёіїєґ]+|[А-ЯЁ]{2,5}", w)]
    return bool(words) and len(usual) >= 0.9 * len(words)


def _japanese(text: str) -> bool:
    return _share(text, lambda c: "\u3041" <= c <= "\u30ff") >= 0.15


def _leads(codec: str, low: int, high: int) -> Callable[[str], bool]:
    """Is the text written in the block of everyday characters of a two-byte code page?"""

    def everyday(character: str) -> bool:
        lead, trail = character.encode(codec).ljust(2)[:2]
        return low <= lead <= high and trail >= 0xA1

    return lambda text: _share(text, everyday) >= 0.9


# The first that fits is taken, so a narrow test comes before a wide one that it overlaps.
_CODE_PAGES: dict[str, Callable[[str], bool]] = {
    "cp1250": _central,
    "cp1252": _western,
    "cp932": _japanese,
    "cp949": _leads("cp949", 0xB0, 0xC8),
    "gbk": _leads("gbk", 0xB0, 0xD7),
    "cp1251": _cyrillic,
}
