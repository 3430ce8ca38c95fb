"""Opens a user's text file in the encoding that chardet finds."""

from collections.abc import Iterator
from contextlib import contextmanager
from io import TextIOWrapper
from pathlib import Path
from typing import TextIO

from benchmarks.files import limits
from benchmarks.files.findings import Report, refusal

_CHUNK = 1 << 20
_ADVICE = 'Save it as UTF-8 (in Excel, "CSV UTF-8").'


def detect_encoding(path: Path, name: str, report: Report, sample: int | None = None) -> str:
    """Name the codec of the file's first `sample` bytes. Warns if it is a guessed code page."""
    import chardet  # Most commands read no file.

    sample = sample or limits.ENCODING_SAMPLE_BYTES
    with path.open("rb") as file:
        # The extra byte tells chardet that the sample may end in the middle of a character.
        start = file.read(sample + 1)
    encoding = chardet.detect(
        start, encoding_era=chardet.EncodingEra.MODERN_WEB, max_bytes=sample, compat_names=False
    )["encoding"]
    if encoding is None:
        raise refusal(name, f"is not text in any known encoding. {_ADVICE}")
    if encoding == "ascii":
        return "utf-8"  # Accents may still follow the sample.
    if not encoding.startswith("utf-"):
        report.warn(name, f"was read as {encoding}, which is a guess. If that is wrong: {_ADVICE}")
    return encoding


@contextmanager
def open_text(path: Path, name: str, encoding: str, newline: str | None = None) -> Iterator[TextIO]:
    """Open a file to stream as text. A byte that does not decode refuses it, by its line."""
    with path.open("rb") as raw, TextIOWrapper(raw, encoding, newline=newline) as file:
        try:
            yield file
        except UnicodeDecodeError as error:
            # The error counts from the start of the chunk that was last read.
            line = _line_at(path, raw.tell() - len(error.object) + error.start)
            label = encoding.removesuffix("-sig").upper()
            cause = f"line {line} is not valid {label}, which the file starts as. {_ADVICE}"
            raise refusal(name, cause) from None


def read_text(path: Path, name: str, most_bytes: int, report: Report | None = None) -> str:
    """Read a small file of text whole."""
    try:
        if path.stat().st_size > most_bytes:
            raise refusal(name, f"is over {limits.size(most_bytes)}, the limit.")
        with open_text(path, name, detect_encoding(path, name, report or Report())) as file:
            return file.read()
    except OSError as error:
        raise refusal(name, f"cannot be read. {error.strerror}.") from None


def _line_at(path: Path, offset: int) -> int:
    with path.open("rb") as file:
        chunks = (file.read(min(_CHUNK, offset - done)) for done in range(0, offset, _CHUNK))
        return 1 + sum(chunk.count(b"\n") for chunk in chunks)
