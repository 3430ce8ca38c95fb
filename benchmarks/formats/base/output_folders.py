"""One model's images in a folder, matched to prompts by their paths."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from benchmarks.files import paths, pixels
from benchmarks.files.findings import quoted
from benchmarks.formats.base.reading import Reading
from benchmarks.formats.base.records import OutputRecord

# What generators save beside an image.
_SIDECARS = {".txt", ".json", ".yaml", ".yml", ".xmp", ".log", ".npy", ".pt", ".csv"}


def is_image(path: Path) -> bool:
    return path.suffix.lower() in pixels.SUFFIXES


def outputs_in(reading: Reading, folder: Path, model: str) -> Iterator[OutputRecord]:
    """Read one model's outputs from a folder.

    A file is `<id>.<ext>`, or for several samples `<id>/<any>.<ext>` or `<id>_<n>.<ext>`.
    """
    found: defaultdict[str, list[tuple[Path, str | None]]] = defaultdict(list)
    strays = []
    for path in [reading.single_file] if reading.single_file else reading.walk(folder):
        if match := _match(reading, path.relative_to(folder)):
            found[match[0]].append((path, match[1]))
        elif is_image(path):
            strays.append(path)
    for key, files in found.items():
        # A file with another extension counts as the image unless it only accompanies one.
        images = [file for file in files if is_image(file[0])]
        files = images or [f for f in files if f[1] is None or f[0].suffix.lower() not in _SIDECARS]
        for place, (path, label) in enumerate(files):
            # In a prompt's own folder, 3.png and gen_3.png say which sample they are.
            own = re.fullmatch("(?:gen_)?([0-9]{1,6})", path.stem) if path.stem == label else None
            sample = int(own[1]) if own else 0 if label is None else place
            picture = reading.picture(path)
            yield OutputRecord(key, model, sample, picture, where=(picture.name, None))
    say = reading.report.warn if found else reading.report.problem
    for path in strays:
        ending = "It was left out." if found else "Name each image by its prompt's id."
        say(reading.name(path), f"no prompt has the id {quoted(paths.key_of(path.stem))}. {ending}")


def _match(reading: Reading, path: Path) -> tuple[str, str | None] | None:
    """Return the key of the file's prompt and, if it is one of several samples, its label."""
    folders = [paths.key_of(part) for part in path.parent.parts]
    stem = paths.key_of(path.stem)
    guesses: list[tuple[str, str | None]] = []
    if folders:
        guesses += [(folders[-1], stem), (f"{folders[-1]}__{stem}", None)]
    guesses += [("/".join([*folders, stem]), None), (stem, None)]
    # The id may be the whole name, extension and all.
    guesses += [(paths.shown(path.stem), None), (paths.key_of(path.name), None)]
    if numbered := re.fullmatch(r"(.+)[_-]([0-9]{1,3})", stem):
        guesses.append((numbered[1], numbered[2]))
    return next((guess for guess in guesses if guess[0] in reading.prompts), None)
