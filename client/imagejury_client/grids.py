"""Outputs, which a notebook shows as a grid of images."""

import base64
import html
from collections import defaultdict
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from imagejury_client.connection import JSON, Connection
from imagejury_client.results import Table

#: The pictures are stored in the notebook, so that it shows them wherever it is read.
MOST = 24
_CELL = '<figure style="margin:4px;width:180px;font-size:12px;text-align:left">{}{}</figure>'
_ROW = '<div style="display:flex;flex-wrap:wrap">{}</div>'


class Grid(Table):
    """A row an output. A slice, such as `grid[24:48]`, is a grid too."""

    def __init__(self, connection: Connection, rows: Iterable[JSON], title: str = "") -> None:
        super().__init__(rows)
        self._connection, self._title = connection, title

    def __getitem__(self, at: Any) -> Any:
        found = super().__getitem__(at)
        return Grid(self._connection, found, self._title) if isinstance(at, slice) else found

    def _repr_html_(self) -> str:
        shown = list(self)[:MOST]
        with ThreadPoolExecutor(4) as pool:
            pictures = list(pool.map(self._picture, shown))
        several, lines = len({row["model"] for row in self}) > 1, defaultdict(list)
        for row, picture in zip(shown, pictures, strict=True):
            text = row["text"] or row["prompt"]
            said = row["model"] if several else text
            said += f": {row['score']:#.3g}" if row.get("score") is not None else ""
            cell = _CELL.format(picture, f"<figcaption>{html.escape(said)}</figcaption>")
            lines[row["prompt"] * several, text * several].append(cell)
        parts = [
            f"<p><b>{html.escape(text)}</b></p>" * several + _ROW.format("".join(cells))
            for (_, text), cells in lines.items()
        ]
        more = f"<p>The first {MOST} of {len(self):,}. A slice shows others.</p>"
        title = f"<p>{html.escape(self._title)}</p>" * bool(self._title)
        return title + "".join(parts) + more * (len(self) > MOST) or "<p>No outputs.</p>"

    def _picture(self, row: JSON) -> str:
        if row.get("withdrawn"):
            return "<p><i>withdrawn</i></p>"
        if not row["image"]:
            state = row.get("state", "ok")
            return f"<p><i>{html.escape('no image' if state == 'ok' else state)}</i></p>"
        reply = self._connection.image(row["image"], "thumb")
        data = f"data:{reply.headers['Content-Type']};base64,"
        data += base64.b64encode(reply.content).decode()
        return f'<img src="{html.escape(data)}" alt="" width="180">'
