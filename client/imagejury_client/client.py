"""The way in."""

import os
import re
from collections.abc import Iterable, Mapping
from typing import Any

from imagejury_client import importing
from imagejury_client.benchmark import Benchmark
from imagejury_client.connection import Connection, ImagejuryError
from imagejury_client.results import Table


class Client:
    """A site, and the token made at its /tokens/. Public boards and prompts need none.

    Progress is shown in a terminal or a notebook unless `progress` says otherwise. With the usual
    `retries`, a site that is away is tried for about two minutes.
    """

    def __init__(
        self, url: str, token: str | None = None, *, progress: bool | None = None, retries: int = 8
    ) -> None:
        self._connection = Connection(url, token, progress, retries)

    def benchmarks(self) -> Table:
        return Table(self._connection.rows("benchmarks"))

    def benchmark(self, slug: str) -> Benchmark:
        return Benchmark(self._connection, self._connection.get(_path(slug)))

    def create_benchmark(
        self,
        slug: str,
        path: str | os.PathLike[str] | Iterable[str | Mapping[str, Any]],
        *,
        exist_ok: bool = False,
        **how: Any,
    ) -> Benchmark:
        """Start a private benchmark from files or a list of prompts. With `exist_ok`, add to it.

        A prompt is a text, or a dict like a row of `prompts.csv`. `how` is as for `import_files`.
        """
        if not exist_ok and self._has(slug):
            advice = f"Open it with `benchmark({slug!r})`, or add to it with `exist_ok=True`."
            raise ImagejuryError(f"There is already a benchmark {slug!r}. {advice}")
        if how.get("dry_run"):
            raise ValueError("A dry run makes no benchmark. Import the files, and `undo` that.")
        importing.import_files(self._connection, f"{_path(slug)}/", path, **how)
        return self.benchmark(slug)

    def _has(self, slug: str) -> bool:
        try:
            return bool(self.benchmark(slug))
        except ImagejuryError as error:
            if error.status == 404:
                return False
            raise

    def standards(self) -> Table:
        return Table(self._connection.rows("standards"))

    def add_standard(
        self, name: str, slug: str = "", *, copy: str | os.PathLike[str] | None = None
    ) -> Benchmark:
        """Start a standard benchmark, private. The site downloads it, unless you have a `copy`."""
        path = f"{_path(slug or name)}/"
        if copy:
            importing.import_files(self._connection, path, copy, standard=name)
        else:
            job = self._connection.post(f"{path}imports", standard=name)
            importing.finished(self._connection, path, job, None)
        return self.benchmark(slug or name)


def _path(slug: str) -> str:
    if not re.fullmatch(r"[-\w]{1,80}", slug, re.ASCII):
        raise ValueError(f"{slug!r} cannot name a benchmark. Use letters, digits, - and _.")
    return f"benchmarks/{slug}"
