"""Two models on every board."""

import sys

from imagejury_client.connection import JSON, Connection
from imagejury_client.grids import Grid
from imagejury_client.results import Table

REGRESSION = 3  # The exit status, as the command `compare` has it.


class Comparison(Table):
    """Each row is a board, and has a `verdict`: better, worse or unclear."""

    def __init__(self, found: JSON, connection: Connection) -> None:
        super().__init__(found["rows"])
        self.regression: bool = found["regression"]
        self.url: str = found["url"]
        self._markdown: str = found["markdown"]
        self._sides, self._connection = {"new": found["new"], "old": found["old"]}, connection

    def markdown(self) -> str:
        """For a pull request."""
        return self._markdown

    def lost(self, board: str = "") -> Grid:
        """Both models' outputs on the prompts that lost most, by default on a board that got worse.

        Each row has its model's `score` on that prompt."""
        if board and board not in (known := [row["board"] for row in self]):
            raise ValueError(f"There is no board {board!r}. Known: {', '.join(known)}.")
        asked = [row for row in self if board in ("", row["board"])]
        rows = [row for row in asked if row["prompts"]]
        rows.sort(key=lambda row: row["verdict"] != "worse")
        outputs = (
            {"prompt": lost["id"], "text": lost["prompt"], "model": model, "image": image}
            | {"score": lost[f"{side}_score"], "inputs": lost.get("inputs", [])}
            | ({"state": "refused or failed", "score": None} if _is_refusal(lost, side) else {})
            for row in rows[:1]
            for lost in row["prompts"]
            for side, model in self._sides.items()
            for image in lost[f"{side}_images"] or [None]
        )
        title = f"The prompts that lost most on {rows[0]['title']}." if rows else _why_none(asked)
        return Grid(self._connection, outputs, title)

    def fail_on_regression(self) -> None:
        """If the new model is worse, or no board can tell, print why and exit with status 3."""
        if self.regression:
            print(self._markdown, file=sys.stderr)
            raise SystemExit(REGRESSION)

    __repr__ = _repr_markdown_ = markdown

    _repr_html_ = None  # type: ignore[assignment]  # So that a notebook takes the Markdown.


def _is_refusal(lost: JSON, side: str) -> bool:
    """Its score then only stands in for one."""
    return side == "new" and lost["refused"] and not lost["new_images"]


def _why_none(boards: list[JSON]) -> str:
    """A board that could not be compared prompt by prompt says nothing of what was lost."""
    compared = ", ".join(row["title"] for row in boards if row["n"])
    reasons = (f"{row['title']}: {row['reason']}" for row in boards if row["reason"])
    said = f"No prompt lost on {compared}." if compared else "No prompts could be compared."
    return " ".join([said, *reasons])
