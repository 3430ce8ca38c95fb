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
            "CREATE TABLE names (prompt, model, name, sample, stored,"
            " PRIMARY KEY (prompt, model, name)) WITHOUT ROWID"
        )
        self._db.executemany(
            "INSERT OR IGNORE INTO names VALUES (?, ?, ?, ?, 1)",
            ((output.prompt, output.model, output.name, output.sample) for output in stored),
        )

    def sample(self, prompt: str, model: str, name: str, wanted: int | None = None) -> int:
        """Return the output's number. A new one gets `wanted` if that is free, or else the next."""
        query = "SELECT name, sample, stored FROM names WHERE prompt = ? AND model = ?"
        rows = self._db.execute(query, (prompt, model)).fetchall()
        samples: dict[str, int] = {row[0]: row[1] for row in rows}
        if name in samples:
            return samples[name]
        # The same file has a longer or a shorter path when it is imported from another folder.
        same = [
            sample
            for other, sample, stored in rows
            if stored and (other.endswith(f"/{name}") or name.endswith(f"/{other}"))
        ]
        if len(same) == 1:
            return int(same[0])
        if wanted is None or wanted in samples.values():
            wanted = max(samples.values(), default=-1) + 1
        self._db.execute("INSERT INTO names VALUES (?, ?, ?, ?, 0)", (prompt, model, name, wanted))
        return wanted
