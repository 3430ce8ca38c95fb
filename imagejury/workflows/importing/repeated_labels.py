"""Finds labels that would count twice: those of a copied file, or of one rater on one thing."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchmarks.files import paths
from benchmarks.files.findings import quoted
from benchmarks.formats.base.records import Series, Where
from benchmarks.formats.mapping.model_names import COPY
from imagejury.workflows.importing.stage import Stage
from imagejury.workflows.importing.staged_labels import Part, StagedLabels

# Fewer unnamed labels than these can be another person's, who happens to agree.
_FEWEST, _BEYOND_CHANCE = 4, 30
_SAMPLED = 20_000


def find(stage: Stage) -> Iterator[tuple[Where, str]]:
    for labels in (stage.scores, stage.votes) if len(stage.files) > 1 else ():
        yield from _copies(stage, labels)
    yield from _scored_twice(stage)


def _hashes(part: Part) -> NDArray[np.uint64]:
    mixed = np.zeros(len(part), np.uint64)
    for name in sorted(set(part.dtype.names or ()) - {"file", "row", "category", "applicable"}):
        mixed ^= part[name].astype(float).view(np.uint64)
        mixed *= np.uint64(0x9E3779B97F4A7C15)
        mixed ^= mixed >> np.uint64(29)
    return mixed


def _copies(stage: Stage, labels: StagedLabels) -> Iterator[tuple[Where, str]]:
    """A file is a copy if the others have all its labels. Its first label rules out most."""
    reading, counts, firsts = stage.reading, Counter[int](), dict[int, tuple[int, int]]()
    for part in labels.parts():
        files, places, sizes = np.unique(part["file"], return_index=True, return_counts=True)
        counts.update(dict(zip(files.tolist(), sizes.tolist(), strict=True)))
        own = zip(_hashes(part[places]).tolist(), part["series"][places].tolist(), strict=True)
        firsts = dict(zip(files.tolist(), own, strict=True)) | firsts
    if len(firsts) < 2:
        return
    wanted, holders = np.array([label for label, _ in firsts.values()], np.uint64), set[Any]()
    for part in labels.parts():
        held = part[np.isin(_hashes(part), wanted)]
        holders.update(zip(_hashes(held).tolist(), held["file"].tolist(), strict=True))
    shared = Counter(label for label, _ in holders)
    names, series = list(stage.files), list(stage.series)
    copies: list[int] = []
    sure = True
    for file in sorted(counts, key=lambda f: (not COPY.search(names[f]), -counts[f], -f)):
        count, named = counts[file], bool(series[firsts[file][1]].observer)
        if shared[firsts[file][0]] < 2 or (count < _FEWEST and not named):
            continue
        alone = np.concatenate([_hashes(part) for part in labels.parts(file={names[file]})])
        for part in labels.parts(file=set(names) - {names[each] for each in (*copies, file)}):
            alone = alone[~np.isin(alone, _hashes(part))]
        if not len(alone):
            copies.append(file)
            sure &= named or count >= _BEYOND_CHANCE or bool(COPY.search(names[file]))
            yield (
                (names[file], None),
                f"all its {count:,} labels are in other files too, and would count twice. Leave it "
                "out with --skip. If it is another rater's or question's, say so with --pattern.",
            )
    if sure:
        found = (reading.root / names[file] for file in copies)
        reading.notes.suggest(
            *(("skip", paths.shown(p.relative_to(reading.boundary))) for p in found)
        )


def _scored_twice(stage: Stage) -> Iterator[tuple[Where, str]]:
    """Now and then a rater is asked again. Where that is usual, two things were taken for one."""
    first_rows: dict[tuple[object, ...], int] = {}
    repeats: dict[str, list[tuple[int, int, Series, str, str]]] = {}
    counts: Counter[str] = Counter()
    scores = stage.scores.rows("file", "series", "prompt", "model", "sample", "element")
    for *subject, element, (_, row) in islice(scores, _SAMPLED):
        file, series, key, model = subject[:4]
        subject.append(element or None)
        if series.observer:
            counts[file] += 1
            if (earlier := first_rows.setdefault(tuple(subject), row)) != row:
                repeats.setdefault(file, []).append((earlier, row, series, key, model))
    for file, found in repeats.items():
        earlier, row, series, key, model = found[0]
        if len(found) > 1 and 4 * len(found) >= counts[file]:
            yield (
                (file, row),
                f"{quoted(series.observer)} scores {quoted(model)} on the prompt "
                f"{quoted(key)} in row {earlier} too, and {len(found):,} rows are such repeats. If "
                "they are of other images or questions, name the column that says which, as "
                "in --column sample=… or --column dimension=….",
            )
