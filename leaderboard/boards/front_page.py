"""A benchmark's stored boards as visitors meet them: labelled, in order, under a headline."""

from dataclasses import dataclass
from functools import cached_property
from itertools import chain

from annotation.models import OwnPrompt, Study
from benchmarks.visibility import Visible
from imagejury.core.json_values import JSON
from leaderboard.boards import catalogue, labels, stored
from leaderboard.boards.selection import Selection
from leaderboard.stats.board import Leaderboard
from leaderboard.stats.rankings import overall

OVERALL = "overall"
ARENA_LEADS_FROM = 200

Shown = tuple[labels.Labelled, stored.Stored]


@dataclass(frozen=True)
class FrontPage:
    visible: Visible

    @cached_property
    def labelled(self) -> list[labels.Labelled]:
        benchmark = self.visible.benchmark
        return labels.in_order(benchmark, catalogue.listed(benchmark))

    @cached_property
    def boards(self) -> list[Shown]:
        self.visible.check_version()
        whole = Selection.of(self.visible.parameters)
        return [(each, stored.read(each.entry, whole)) for each in self.labelled]

    @cached_property
    def overall(self) -> Leaderboard | None:
        """None unless boards have weights, and all of those are computed."""
        weighed = [(label, board) for label, board in self.boards if label.stored.weight]
        if not weighed or not all(board.rows for _, board in weighed):
            return None
        titles = [label.title for label, _ in weighed]
        parts = {
            label.title if titles.count(label.title) == 1 else label.entry.name: (
                label.stored.weight,
                board.summary.json,
                board.board.pairs,
            )
            for label, board in weighed
            if board.board
        }
        facts: JSON = {"benchmark": self.visible.benchmark.slug, "board": OVERALL}
        facts |= {"filters": self.visible.parameters}
        return found if (found := Leaderboard.load(facts | overall.combine(parts))).rows else None

    @cached_property
    def headline(self) -> Shown | None:
        """The board that leads the page. None if that is the overall board, or there is none."""
        ranked = [each for each in self.boards if each[1].rows and each[0].entry.ranks]
        chosen = next((each for each in ranked if each[0].stored.headline), None)
        chosen = chosen or next((each for each in ranked if each[1].summary.official), None)
        # Nobody else can check what visitors said of their own prompts.
        ranked = [each for each in ranked if each[0].entry.dimension != OwnPrompt.DIMENSION]
        living = (each for each in ranked if self._is_living(*each))
        return chosen or (None if self.overall else next(chain(living, ranked), None))

    def _is_living(self, label: labels.Labelled, board: stored.Stored) -> bool:
        """It is the one that a visitor's vote would feed, and has enough votes to lead."""
        entry, summary = label.entry, board.summary
        if "arena" not in summary.pools or summary.counts.observations < ARENA_LEADS_FROM:
            return False
        arena = Study.objects.filter(source=entry.source, arena=True, state=Study.State.OPEN)
        return entry.dimension == entry.source.main_dimension and arena.exists()

    @property
    def leading(self) -> tuple[str, Leaderboard] | None:
        """The headline's title and summary."""
        if self.headline:
            return self.headline[0].title, self.headline[1].summary
        return ("Overall", self.overall) if self.overall else None
