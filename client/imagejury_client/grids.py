"""Outputs, which a notebook shows as a grid of images."""

import base64
import html
from collections import defaultdict
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from imagejury_client.connection import JSON, Connection
from imagejury_client.results import Table

#: The pictures are stored in the notebook, so that it shows them wherever it is read.
MOST = 24
_CELL = (
    '<figure style="margin:4px;width:180px;font-size:12px;text-align:left">'
    "{}<figcaption>{}</figcaption></figure>"
)
_ROW = '<div style="display:flex;flex-wrap:wrap">{}</div>'


class Grid(Table):
    """A row an output. A slice, such as `grid[24:48]`, is a grid too."""

    def __init__(
        self,
        connection: Connection,
        rows: Iterable[JSON],
        title: str = "",
        order: Sequence[str] = (),
    ) -> None:
        """`order` is that of the models."""
        super().__init__(rows)
        self._connection, self._title = connection, title
        had = dict.fromkeys(row["model"] for row in self)
        self._models = list(dict.fromkeys([*(each for each in order if each in had), *had]))
        self._made = {(row["prompt"], row["model"]) for row in self}

    def __getitem__(self, at: Any) -> Any:
        found = super().__getitem__(at)
        if isinstance(at, slice):
            found = Grid(self._connection, found, self._title)
            found._models, found._made = self._models, self._made
        return found

    def _repr_html_(self) -> str:
        shown = list(self)[:MOST]
        inputs = list(
            dict.fromkeys((r["prompt"], each) for r in shown for each in r.get("inputs", ()))
        )
        with ThreadPoolExecutor(4) as pool:
            pictures = list(pool.map(self._picture, shown))
            given = list(pool.map(self._thumbnail, (address for _, address in inputs)))
        several, cells = len(self._models) > 1 or bool(inputs), defaultdict(list)
        for (prompt, _), picture in zip(inputs, given, strict=True):
            cells[prompt, ""].append(_CELL.format(picture, "<i>input</i>"))
        for row, picture in zip(shown, pictures, strict=True):
            score = f": {row['score']:#.3g}" if row.get("score") is not None else ""
            said = html.escape(row["model"] + score) if several else _named(row, "{}")
            cells[row["prompt"], row["model"]].append(_CELL.format(picture, said))
        if several:
            prompts = {row["prompt"]: _named(row, "<b>{}</b>") for row in shown}
            parts = [f"<p>{said}</p>{self._line(key, cells)}" for key, said in prompts.items()]
        else:
            parts = [_ROW.format("".join(map("".join, cells.values())))] * bool(cells)
        more = f"<p>The first {MOST} of {len(self):,}. A slice shows others.</p>"
        title = f"<p>{html.escape(self._title)}</p>" * bool(self._title)
        return title + "".join(parts) + more * (len(self) > MOST) or "<p>No outputs.</p>"

    def _line(self, prompt: str, cells: dict[tuple[str, str], list[str]]) -> str:
        """A model with no output keeps its place, or its neighbour would be taken for it."""
        own = (
            "".join(cells[prompt, model])
            if (prompt, model) in self._made
            else _CELL.format("<p><i>no output</i></p>", html.escape(model))
            for model in self._models
        )
        return _ROW.format("".join([*cells[prompt, ""], *own]))

    def _picture(self, row: JSON) -> str:
        if row.get("withdrawn"):
            return "<p><i>withdrawn</i></p>"
        if not row["image"]:
            state = row.get("state", "ok")
            return f"<p><i>{html.escape('no image' if state == 'ok' else state)}</i></p>"
        return self._thumbnail(row["image"])

    def _thumbnail(self, address: str) -> str:
        reply = self._connection.image(address, "thumb")
        data = f"data:{reply.headers['Content-Type']};base64,"
        data += base64.b64encode(reply.content).decode()
        return f'<img src="{html.escape(data)}" alt="" width="180">'


def _named(row: JSON, form: str) -> str:
    """A prompt's text, and the id by which calls name it."""
    key = f'<code style="font-size:10px;opacity:0.7">{html.escape(row["prompt"])}</code>'
    return f"{form.format(html.escape(row['text']))} {key}" if row["text"] else key
