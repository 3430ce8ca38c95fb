"""Sample numbers for outputs that a file tells apart only by name."""

import sqlite3
from collections.abc import Iterable

from benchmarks.formats.base.records import OutputRecord


class SampleNumbers:
    """Gives each named output a sample number, the same in every file and every import.

    The names are in a temporary database, so that memory does not grow with the file.
    """

    def __init__(self, stored: Iterable[OutputRecord]) -> None:
        self._db = sqlite3.connect("")
        self._db.execute(
            "CREATE TABLE names (prompt, model, name, sample, PRIMARY KEY (prompt, model, name))"
            " WITHOUT ROWID"
        )
        self._db.executemany(
            "INSERT OR IGNORE INTO names VALUES (?, ?, ?, ?)",
            ((output.prompt, output.model, output.name, output.sample) for output in stored),
        )

    def sample(self, prompt: str, model: str, name: str) -> int:
        query = "SELECT name, sample FROM names WHERE prompt = ? AND model = ?"
        samples: dict[str, int] = dict(self._db.execute(query, (prompt, model)))
        if name not in samples:
            samples[name] = max(samples.values(), default=-1) + 1
            row = (prompt, model, name, samples[name])
            self._db.execute("INSERT INTO names VALUES (?, ?, ?, ?)", row)
        return samples[name]
