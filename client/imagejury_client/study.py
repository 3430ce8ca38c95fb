"""One round of human judging."""

import base64
import os
from pathlib import Path
from typing import Any
from urllib.parse import quote

from imagejury_client.connection import JSON, Connection, warn
from imagejury_client.results import Table


def with_pictures(settings: JSON) -> JSON:
    """Put each file that `pictures` names into the request."""
    paths = map(Path, settings.get("pictures", ()))
    files = {each.name: base64.b64encode(each.read_bytes()).decode() for each in paths}
    return settings | ({"pictures": files} if "pictures" in settings else {})


class Study:
    """`url` is the link for raters, and `name` also that of its board."""

    def __init__(self, connection: Connection, benchmark: str, found: JSON) -> None:
        self.name: str = found["study"]
        self.url: str = found["url"]
        self._connection, self._benchmark = connection, benchmark

    def __repr__(self) -> str:
        return f"Study({self.name!r})"

    def status(self) -> JSON:
        return self._connection.get(self._path)

    def set(self, **changes: Any) -> None:
        """Change its settings, its `name`, or its `state`: open, paused or closed."""
        found = self._connection.patch(self._path, **with_pictures(changes))
        self.name, self.url = found["study"], found["url"]
        warn(found["warnings"])

    def invite(self, *names: str) -> dict[str, str]:
        """Each person's own link."""
        return self._connection.post(f"{self._path}/invites", names=names)

    def add_controls(self, path: str | os.PathLike[str]) -> int:
        """Read a table of known answers. Returns how many tasks got one."""
        return self._upload("controls", path)

    def translate(self, path: str | os.PathLike[str]) -> int:
        """Read a table with `id` or `text`, and a column a language. Returns how many it holds."""
        return self._upload("translations", path)

    def _upload(self, what: str, path: str | os.PathLike[str]) -> int:
        file = {"file": (Path(path).name, Path(path).read_bytes())}
        found = self._connection.send("POST", f"{self._path}/{what}", files=file).json()
        warn(found["warnings"])
        return int(found[what])

    def exclude(self, rater: str) -> None:
        self._connection.post(f"{self._path}/raters", rater=rater, action="exclude")

    def reinstate(self, rater: str) -> None:
        self._connection.post(f"{self._path}/raters", rater=rater, action="reinstate")

    def judgments(self) -> Table:
        """Every answer whole, also those that do not count."""
        return Table(self._connection.rows(f"{self._path}/judgments", "all"))

    def delete(self, *, yes: bool = False) -> JSON:
        """Without `yes`, the error says what would be removed."""
        return self._connection.delete(self._path, yes)

    @property
    def _path(self) -> str:
        return f"{self._benchmark}studies/{quote(self.name, safe='')}"
