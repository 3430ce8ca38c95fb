"""How often one model won, tied and lost against each other one, question by question."""

import io
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

import numpy as np

from benchmarks.files.tables import write_csv
from imagejury.core.bulk_delete import batches
from leaderboard.rendering import drawing
from leaderboard.reports.markup import enumerated
from leaderboard.reports.subject import Column, Subject, level_of_tests
from leaderboard.stats.comparing import differences
from leaderboard.stats.comparing.differences import Verdict
from leaderboard.stats.estimates.means import Cells
from leaderboard.stats.observations import Floats, Scores, Votes, count_known, renumber
from leaderboard.stats.rankings.ranking import rank
from leaderboard.stats.recipe import Recipe, merit

# From dark to light, so that they differ in grey too.
SHADES = {"Wins": "#24409a", "Ties": "#a9b4cf", "Losses": "#f4e3d0"}
SIZE, MOST_BARS, FEW_PROMPTS = 7.5, 13, 5
LINE, WIDEST = 0.125, 4.5  # In inches.


@dataclass(frozen=True)
class Bar:
    column: Column
    against: str
    #: Our share of each comparison, with side a ours.
    votes: Votes
    #: By how much ours led in each.
    leads: Floats
    low: float | None
    high: float | None
    #: The board's own, so that a star agrees with the table's marks.
    p: float
    verdict: Verdict

    @property
    def starred(self) -> bool:
        return self.verdict != Verdict.UNCLEAR

    @property
    def unwritten(self) -> list[str]:
        """The counts that do not fit in their parts of the bar."""
        named = zip(self.counts, map(str.lower, SHADES), strict=True)
        return [f"{kind}: {n:,}" for n, kind in named if n and not self.has_room_for(n)]

    def has_room_for(self, count: int) -> bool:
        return count / len(self.votes) > 0.028 * len(f"{count:,}") + 0.01

    @property
    def counts(self) -> list[int]:
        return [int((self.votes.win == share).sum()) for share in (1, 0.5, 0)]


def bars(subject: Subject) -> list[Bar]:
    """For people's boards or, with none, for the metrics'."""
    found = []
    rankings = [
        each
        for each in subject.boards
        if each.summary.ranks and each.summary.method != "as-given"
        if subject.ours in each.summary.models
    ]
    for column in [each for each in rankings if each.by_people] or rankings:
        recipe = Recipe(win_rate=True, speaks_for=column.summary.speaks_for)
        for rival, votes, leads in _comparisons(column, subject.ours, subject.models):
            share = rank(votes, replace(recipe, raters_are_a_sample=column.by_people)).board
            row, pairs = share.rows[share.models.index(subject.ours)], column.computed.ranking.pairs
            us, them = map(column.summary.models.index, (subject.ours, rival))
            verdict = differences.on_board(column.summary, pairs, subject.ours, rival).verdict
            p = pairs["p"][us][them]
            # One prompt of several says nothing of the others, however many raters agree on it.
            is_lone = count_known(votes.prompt) == 1 < column.summary.counts.prompts
            low, high = (None, None) if is_lone else (row.low, row.high)
            found.append(Bar(column, rival, votes, leads, low, high, p, verdict))
    return found


def _comparisons(
    column: Column, ours: str, models: list[str]
) -> Iterator[tuple[str, Votes, Floats]]:
    """Votes as they were cast; for scores, one comparison for each rater of both on a prompt."""
    labels = column.computed.observations.compact()
    if ours not in labels.models:
        return
    us = labels.models.index(ours)
    if isinstance(labels, Scores):
        raters = int(labels.rater.max()) + 2
        keys, sheet = renumber(labels.prompt * np.intp(raters) + labels.rater + 1)
        grid = merit(Cells.of(replace(labels, prompt=sheet)).grid(), column.summary.better)
    for rival in (name for name in models if name != ours and name in column.summary.models):
        them = labels.models.index(rival)
        if isinstance(labels, Scores):
            met = np.isfinite(lead := (grid[:, us] - grid[:, them]).round(9))
            prompt, rater = keys[met] // raters, keys[met] % raters - 1
            win = (np.sign(leads := lead[met]) + 1) / 2
        else:
            met = (labels.a == us) & (labels.b == them) | (labels.a == them) & (labels.b == us)
            prompt, rater = labels.prompt[met], labels.rater[met]
            win = np.where(labels.a == us, labels.win, 1 - labels.win)[met]
            leads = win - 0.5
        if (side := np.zeros(len(win), int)).size:
            yield rival, Votes((ours, rival), prompt, rater, side, side + 1, win), leads


def captions(subject: Subject, figures: list[list[Bar]]) -> Iterator[str]:
    """A later figure repeats no explanation, but has its own warnings."""
    had: set[str] = set()
    met = {(bar.column, bar.against) for found in figures for bar in found}
    others = set(subject.models) - {subject.ours}
    for found in figures:
        columns = list(dict.fromkeys(bar.column for bar in found))
        names = {subject.titles[bar.against] for bar in found}
        rivals = names.pop() if len(names) == 1 else "other models"
        on = enumerated(dict.fromkeys(each.visible.benchmark.name for each in columns))
        title = f"Wins, ties and losses of {subject.titles[subject.ours]} against {rivals} on {on}"
        key = _how_to_read(subject, found, columns)
        rows = {(c, name) for c in columns for name in c.summary.models if name in others}
        key += ["Models with which it was never compared directly have no bar."] * bool(rows - met)
        said = [f"{title}{', continued' * (title in had)}."]
        said += ["The marks are as in the previous figure."] * bool(had)
        said += [each for each in key if each not in had]
        had |= {title, *key}
        warnings = " ".join(subject.warnings(columns, intervals=False)).replace(
            "Scores are therefore", "Unlike the bars, the table's scores and tests are therefore"
        )
        yield " ".join([*said, warnings]).strip()


def _how_to_read(subject: Subject, found: Sequence[Bar], columns: list[Column]) -> list[str]:
    said = ["The percentage and the dot are its share of wins, with a tie counting half."]
    if any(bar.low is not None for bar in found):
        said.append("The line is that share's 95% interval, without correction.")
        sizes = (count_known(bar.votes.prompt) for bar in found if bar.low is not None)
        if any(0 < size < FEW_PROMPTS for size in sizes):
            said.append("It can be wide where two models met on few prompts.")
        if any(bar.low is None for bar in found):
            said.append("A bar has no line if its comparisons are too few, or all on one prompt.")
    if any(bar.unwritten for bar in found):
        said.append("A count that does not fit in its part of a bar is written above the bar.")
    if any(bar.starred for bar in found):
        test = level_of_tests(columns)
        said.append(f"A star marks a significant difference in the two models' scores, {test}.")
    if any(each.shared_votes is not None for each in columns):
        said.append("The bars count every vote between two models, on any prompt.")
    if any(each.summary.both_bad for each in columns):
        said.append("“Both bad” counts as a tie.")
    if scored := [each for each in columns if each.summary.observed == "scores"]:
        named = any(each.by_people and each.summary.counts.raters for each in scored)
        win = "a better score" + " from the same rater" * named
        of = f"For {subject.names_of(scored, columns)}, a" if scored != columns else "A"
        said.append(f"{of} win is {win} on a prompt.")
    voted = [each for each in columns if each not in scored]
    if voted and any(each.summary.observed == "scores" for each in subject.boards):
        said.append(f"For {subject.names_of(voted, columns)}, the bars count votes.")
    return said


def as_csv(subject: Subject, found: list[Bar]) -> str:
    header = ["dimension", "model", "against", "wins", "ties", "losses"]
    header += ["win_rate", "low", "high", "p", "board", "warnings"]
    rows = []
    for bar in found:
        board, ends = (
            bar.column.summary,
            ("" if end is None else end for end in (bar.low, bar.high)),
        )
        figures = [*bar.counts, float(bar.votes.win.mean()), *ends, bar.p]
        warnings = " ".join(subject.warnings([bar.column]))
        rows.append(
            [
                board.dimension,
                subject.ours,
                bar.against,
                *figures,
                f"{board.benchmark}/" * bool(subject.views[1:]) + board.board,
                warnings,
            ]
        )
    write_csv(stream := io.StringIO(), header, rows)
    return stream.getvalue()


def in_figures(found: Sequence[Bar]) -> list[list[Bar]]:
    """As many as fit on a page, with a board's bars together where they can be."""
    figures: list[list[Bar]] = [[]]
    for _, own in groupby(found, lambda bar: bar.column):
        for some in batches(own, MOST_BARS):
            figures += [[]] * (len(figures[-1]) + len(some) > MOST_BARS)
            figures[-1] = figures[-1] + some
    return [each for each in figures if each]


def as_figure(subject: Subject, found: Sequence[Bar], forms: list[str]) -> dict[str, bytes]:
    """Draw the bars at the width of a paper's column. Each has its rival's whole name above it."""
    width = min(subject.choices.column_width, WIDEST)
    texts: list[tuple[float, str, str]] = []
    places, down = [], 0.0  # In inches from the top.
    for column, own in groupby(found, lambda bar: bar.column):
        lines = textwrap.wrap(subject.name_of(column), int(width * 12))
        texts.append((down := down + 0.07 + LINE * len(lines), "\n".join(lines), "bold"))
        for bar in own:
            more = f" ({', '.join(bar.unwritten)})" * bool(bar.unwritten)
            lines = textwrap.wrap(f"vs {subject.titles[bar.against]}{more}", int(width * 15))
            texts.append((down := down + 0.02 + LINE * len(lines), "\n".join(lines), "normal"))
            places.append(down + 0.085)
            down += 0.22
    height = down + 0.42
    with drawing.figure(width, height, [text for _, text, _ in texts], SIZE) as figure:
        axes = figure.add_axes((0.04 / width, 0.22 / height, 1 - 0.48 / width, down / height))
        for place, text, weight in texts:
            axes.text(0, place, text, weight=weight, va="bottom")
        for place, bar in zip(places, found, strict=True):
            _draw(axes, place, bar, labelled=bar is found[0])
        axes.set(xlim=(0, 1), ylim=(down, 0), yticks=[])
        axes.set_xticks([0, 0.5, 1], ["0", "50%", "100%"])
        axes.spines[["top", "left", "right"]].set_visible(False)
        figure.legend(loc="upper center", ncols=3, frameon=False, borderpad=0, borderaxespad=0.3)
        return {form: drawing.saved(figure, form, as_sized=True) for form in forms}


def _draw(axes: Any, place: float, bar: Bar, *, labelled: bool) -> None:
    start, total, share = 0.0, len(bar.votes), float(bar.votes.win.mean())
    for (label, shade), count in zip(SHADES.items(), bar.counts, strict=True):
        shown = {"label": label if labelled else None, "color": shade}
        axes.barh(place, count / total, 0.14, start, edgecolor="#444", lw=0.3, **shown)
        if bar.has_room_for(count):
            ink, middle = "white" if label == "Wins" else "black", start + count / total / 2
            axes.text(middle, place + 0.008, f"{count:,}", ha="center", va="center", color=ink)
        start += count / total
    axes.plot([0.5, 0.5], [place + 0.07, place + 0.14], color="#888", lw=0.5)
    if bar.low is not None:
        axes.plot([bar.low, bar.high], [place + 0.105] * 2, color="black", lw=0.8)
    axes.plot(share, place + 0.105, "o", color="black", markersize=2.2, clip_on=False)
    star = "*" * bar.starred
    axes.text(1.015, place + 0.008, f"{share:.0%}{star}", va="center")
