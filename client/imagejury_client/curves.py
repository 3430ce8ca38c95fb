"""A series' scores along its steps, which a notebook shows as curves."""

import html
from collections import defaultdict

from imagejury_client.connection import JSON
from imagejury_client.results import Table

_WIDTH, _HEIGHT, _LEFT, _TOP = 220, 120, 56, 30
_ARROWS = {"higher": "↑", "lower": "↓", "zero": "→0"}


class Curves(Table):
    """A row for each board and step, with its `score`, `low` and `high`."""

    def __init__(self, found: JSON) -> None:
        boards = found["boards"]
        super().__init__({"board": b["board"], **point} for b in boards for point in b["points"])
        self.name: str = found["series"]
        self.url: str = found["url"]
        self._boards = {each["board"]: each for each in boards}

    def _notes(self) -> list[str]:
        warnings = (f"{name}: {w}" for name, b in self._boards.items() for w in b["warnings"])
        return [*super()._notes(), *warnings]

    def _repr_html_(self) -> str:
        by_board = defaultdict(list)
        for row in self:
            by_board[row["board"]].append(row)
        plots = "".join(_plot(self._boards[b], own, self.name) for b, own in by_board.items())
        notes = (note for note in self._notes() if note not in Table._notes(self))
        return (plots or "<p>No scores yet.</p>") + "".join(
            f"<p>{html.escape(note)}</p>" for note in notes
        )


def _plot(board: JSON, points: list[JSON], series: str) -> str:
    """The score against the step, in a band of its 95% intervals."""
    values = [p[name] for p in points for name in ("score", "low", "high") if p[name] is not None]
    low, high, first, last = min(values), max(values), points[0]["step"], points[-1]["step"]

    def place(step: float, value: float) -> tuple[float, float]:
        across = (step - first) / (last - first) if last > first else 0.5
        down = (high - value) / (high - low) if high > low else 0.5
        return _LEFT + _WIDTH * across, _TOP + _HEIGHT * down

    def line(name: str, some: list[JSON]) -> str:
        return " ".join("{:.1f},{:.1f}".format(*place(p["step"], p[name])) for p in some)

    def text(x: float, y: float, words: str, anchor: str) -> str:
        return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}">{html.escape(words)}</text>'

    sure = [p for p in points if p["low"] is not None]
    title = f"{board['title']} {_ARROWS.get(board['better'], '')}"
    parts = [
        text(_LEFT, 16, title + " (simulated)" * board["simulated"], "start"),
        text(_LEFT + _WIDTH / 2, _TOP + _HEIGHT + 38, f"Step of {series}", "middle"),
        f'<path d="M{_LEFT - 5} {_TOP}v{_HEIGHT + 5}h{_WIDTH + 5}" fill="none" stroke="#888"/>',
        f'<polygon points="{line("low", sure)} {line("high", sure[::-1])}" fill="#4a6fd833"/>',
        f'<polyline points="{line("score", points)}" fill="none" stroke="#4a6fd8"/>',
        *(
            '<circle cx="{:.1f}" cy="{:.1f}" r="2.5" fill="#4a6fd8"/>'.format(*at)
            for at in (place(p["step"], p["score"]) for p in points)
        ),
        *(
            text(_LEFT - 8, place(first, y)[1] + 4, f"{y:.4g}", "end")
            for y in {low, (low + high) / 2, high}
        ),
        *(text(place(x, low)[0], _TOP + _HEIGHT + 20, f"{x:,}", "middle") for x in {first, last}),
    ]
    size = f'width="{_LEFT + _WIDTH + 34}" height="{_TOP + _HEIGHT + 46}"'
    return f'<svg {size} font-size="12" fill="currentColor">{"".join(parts)}</svg>'
