"""An import's scores or votes as columns of numbers in a temporary file, read a part at a time."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchmarks.files.columns import Codes, Column
from benchmarks.formats.base.records import Labels, ScoreRecord, VoteRecord

Part = NDArray[np.void]
PART = 100_000
#: A field shares its codes with the others of its kind, so that they can be compared.
_KINDS = {"model_a": "model", "model_b": "model", "sample_a": "sample", "sample_b": "sample"}


class StagedLabels:
    """Its fields are its record's, with `file` and `row` for `where`.

    Keywords such as `series={…}` choose the labels that have one of those values.
    """

    def __init__(
        self, kind: type[ScoreRecord] | type[VoteRecord], path: Path, codes: Mapping[str, Codes]
    ) -> None:
        self.kind, self.count, self._path, self._codes = kind, 0, path, codes
        self.fields = [name for name in kind._fields if name != "where"]
        types = dict.fromkeys((*self.fields, "file", "row"), np.int32)
        self._dtype = np.dtype([(n, float if n == "value" else t) for n, t in types.items()])
        self._waiting: list[Any] = []
        self.add = self._waiting.append
        path.write_bytes(b"")

    def codes(self, field: str) -> Codes:
        return self._codes[_KINDS.get(field, field)]

    def add_many(self, labels: Labels) -> None:
        self.flush()
        part = np.empty(len(labels), self._dtype)
        for name, column in labels.columns.items():
            used = column.compact()
            values = used.values
            coded = np.array(values, float) if name == "value" else self.codes(name).of(values)
            part[name] = coded[used.codes]
        part["row"] = labels.rows
        with self._path.open("ab") as file:
            part.tofile(file)
        self.count += len(part)

    def flush(self) -> None:
        if records := self._waiting[:]:
            self._waiting.clear()
            self.add_many(Labels.of(records))

    def parts(self, **among: Collection[Any]) -> Iterator[Part]:
        wanted = {
            name: np.array([each in values for each in self.codes(name)], bool)
            for name, values in among.items()
        }
        with self._path.open("rb") as file:
            while len(part := np.fromfile(file, self._dtype, PART)):
                for name, flags in wanted.items():
                    part = part[flags[part[name]]]
                if len(part):
                    yield part

    def decoded(self, part: Part, fields: Sequence[str]) -> Iterator[tuple[Any, ...]]:
        """Each label's fields, and then its `Where`."""

        def column(name: str) -> list[Any]:
            if name == "value":
                return [None if x != x else x for x in part[name].tolist()]
            return Column(part[name], list(self.codes(name))).as_list()

        where = zip(column("file"), (row or None for row in part["row"].tolist()), strict=True)
        return zip(*map(column, fields), where, strict=True)

    def rows(self, *fields: str, **among: Collection[Any]) -> Iterator[tuple[Any, ...]]:
        for part in self.parts(**among):
            for start in range(0, len(part), 20_000):
                yield from self.decoded(part[start : start + 20_000], fields)

    def firsts(
        self, *fields: str, valued: bool = False, **among: Collection[Any]
    ) -> Iterator[tuple[Any, ...]]:
        """As `rows`, but only the first label with each set of values in these fields."""
        seen = np.empty(0, [(name, np.int32) for name in fields])
        for part in self.parts(**among):
            part = part[~np.isnan(part["value"])] if valued else part
            both = np.concatenate([seen, part[list(fields)].astype(seen.dtype)])
            new = np.sort(groups(both, fields)[0])[len(seen) :]
            yield from self.decoded(part[new - len(seen)], fields)
            seen = np.concatenate([seen, both[new]])

    def used(self, *fields: str) -> list[Any]:
        """The values that these fields, which are of one kind, have."""
        flags = np.zeros(len(codes := self.codes(fields[0])), bool)
        for part in self.parts():
            for name in fields:
                flags[part[name]] = True
        return [value for value, is_used in zip(codes, flags, strict=True) if is_used]

    def lookup(
        self, rows: Iterable[Sequence[Any]], kinds: Sequence[str]
    ) -> Callable[..., NDArray[np.int64]]:
        """From rows of values and a number, a function from columns of codes to that, or 0."""
        codes = [self.codes(name) for name in kinds]
        sizes = [len(each) + 1 for each in codes]
        coded = (
            (
                *(each.get(value, len(each)) for each, value in zip(codes, row, strict=False)),
                row[-1],
            )
            for row in (rows if self.count else ())
        )
        *known, numbers = np.fromiter(coded, np.dtype((np.int64, len(kinds) + 1))).T
        order = np.argsort(keys := np.ravel_multi_index(known, sizes))
        keys, numbers = np.append(keys[order], -1), np.append(numbers[order], 0)

        def find(*columns: NDArray[np.int32]) -> NDArray[np.int64]:
            wanted = np.ravel_multi_index(columns, sizes)
            at = np.searchsorted(keys[:-1], wanted)
            return np.where(keys[at] == wanted, numbers[at], 0)

        return find

    def change(self, edit: Callable[[Part], None]) -> None:
        with self._path.open("r+b") as file:
            for part in self.parts():
                edit(part)
                part.tofile(file)


def groups(part: Part, fields: Sequence[str]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Of labels that agree in these fields: each group's first, and each label's group."""
    keys = np.zeros(len(part), np.int64)
    for name in fields:
        if keys.max(initial=0) >= 2**31:
            keys = np.unique(keys, return_inverse=True)[1]
        keys = keys * (int(part[name].max(initial=0)) + 1) + part[name]
    _, firsts, group = np.unique(keys, return_index=True, return_inverse=True)
    return firsts, group
