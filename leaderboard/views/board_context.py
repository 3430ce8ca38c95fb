"""What every page of a board starts from: the benchmark, the board and the URL's filters."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, wraps
from typing import Any
from urllib.parse import urlencode

from django.conf import settings
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_safe

from annotation.models import Study
from benchmarks import model_cards, visibility
from benchmarks.models import Benchmark, ModelCard
from benchmarks.visibility import Visible
from imagejury.core.errors import UserError
from imagejury.core.json_values import JSON
from leaderboard.boards import catalogue, labels, stored
from leaderboard.boards.catalogue import Entry
from leaderboard.boards.selection import EVERY_METRIC, EVERY_POOL, FILTERS, FIXED, Selection
from leaderboard.rendering import wording
from leaderboard.stats.board import Leaderboard
from leaderboard.views.arenas import open_arenas
from leaderboard.views.url_names import quote_name

TABS = {
    "board": "Ranking",
    "compare": "Head to head",
    "pairs": "All pairs",
    "breakdown": "Strengths",
    "hardest": "Hardest prompts",
    "history": "Over time",
}
_OF_SHARES = {"board": "Shares", "breakdown": "By category"}
_OF_RANKINGS = ("compare", "pairs", "hardest", "history")
_IN_WORDS = {
    "these-raters": "These people alone",
    "raters-like-these": "People like these",
    "invited": "Invited raters",
    "arena": "The arena's visitors",
    "imported": "Imported raters",
    "simulated": "Simulated raters",
    "all": "All",
    "win-rate": "Win rate",
    "category-mean": "Mean over categories",
    "prompt-mean": "Mean over prompts",
    "lose": "Count as losses",
    "private": "Private",
    **dict(settings.LANGUAGES),
}


def link(route: str, entry: Entry, selection: Selection | None = None, **extra: str) -> str:
    path = reverse(f"leaderboard:{route}", args=[entry.source.benchmark.slug, entry.name])
    query = urlencode({**(selection.chosen if selection else {}), **extra})
    return f"{path}?{query}" if query else path


def model_links(benchmark: Benchmark, models: list[str], query: str = "") -> dict[str, str]:
    folder = reverse("leaderboard:benchmark", args=[benchmark.slug]) + "models/"
    return {
        name: f"{folder}{quote_name(name)}/" + (f"?{query}" if query else "") for name in models
    }


@dataclass
class BoardPage:
    request: HttpRequest
    visible: Visible
    entries: list[Entry]
    entry: Entry
    selection: Selection

    @classmethod
    def open(
        cls, request: HttpRequest, slug: str, name: str, *, filtered: bool = True
    ) -> "BoardPage":
        visible = visibility.for_request(request, slug)
        benchmark = visible.benchmark
        entries = catalogue.listed(benchmark)
        entry = next((each for each in entries if each.name == name), None)
        entry = entry or catalogue.find(benchmark, name)
        if entry is None:
            known = ", ".join(each.name for each in entries) or "none yet"
            raise Http404(f'There is no board "{name}". Known: {known}.')
        selection = Selection.of((request.GET.dict() if filtered else {}) | visible.parameters)
        return cls(request, visible, entries, entry, selection)

    @property
    def benchmark(self) -> Benchmark:
        return self.visible.benchmark

    @cached_property
    def stored(self) -> stored.Stored:
        return stored.read(self.entry, self.selection)

    @property
    def summary(self) -> Leaderboard:
        return self.stored.summary

    @property
    def models(self) -> list[str]:
        return [row.model for row in self.stored.rows]

    @cached_property
    def labelled(self) -> list[labels.Labelled]:
        return labels.in_order(self.benchmark, list(dict.fromkeys([*self.entries, self.entry])))

    @property
    def label(self) -> labels.Labelled:
        return next(each for each in self.labelled if each.entry == self.entry)

    @cached_property
    def cards(self) -> dict[str, ModelCard]:
        return model_cards.of_models(self.benchmark, self.models)

    @cached_property
    def titles(self) -> dict[str, str]:
        return {name: str(self.cards.get(name, name)) for name in self.models}

    def link(self, route: str, **extra: str) -> str:
        return link(route, self.entry, self.selection, **extra)

    def filtered(self, **changes: str) -> str:
        return link("board", self.entry, replace(self.selection, **changes))

    def render(self, tab: str, **context: Any) -> HttpResponse:
        ranked = bool(self.stored.rows)
        shared = {
            "page": self,
            "benchmark": self.benchmark,
            "board": self.summary,
            "tab": tab,
            "tabs": [
                (each, (TABS if self.entry.ranks else TABS | _OF_SHARES)[each], self.link(each))
                for each in TABS
                if each == tab or self._has(each)
            ],
            "others": [
                (each, link(route, each.entry, self._carried_to(each.entry)))
                for each in self.labelled
                for route in [tab if tab in TABS and each.entry.ranks else "board"]
            ],
            "options": self._options(),
            "picture": ranked and self.request.build_absolute_uri(self.link("download-png")),
            "arenas": open_arenas(self.benchmark).filter(source=self.entry.source),
            "answers": self._answers(),
            "filters": (filters := self._filters()),
            "more": self._more(tab, filters),
            "basis": wording.basis(self.summary) if ranked else "",
            "explanation": wording.explanation(self.summary) if ranked else [],
        }
        return render(self.request, f"leaderboard/{tab}.html", shared | context)

    def _more(self, tab: str, filters: list[JSON]) -> str:
        """Whether "More" is there, and whether it starts open since something in it is chosen."""
        under = [each for each in filters if each["name"] != "category"]
        if any(each["chosen"] for each in under) or "order" in self.request.GET:
            return "open"
        board = self.summary
        extras = board.own_orders or self.cards or any(row.fair is not None for row in board.rows)
        return "closed" if under or (tab == "board" and extras) else ""

    def _carried_to(self, other: Entry) -> Selection:
        """Those of the page's filters that another board has too."""
        chosen, view = self.selection.chosen, Selection(view=self.selection.view)
        if other == self.entry or self.selection == view:
            return self.selection
        options = self._options_of_all.get((other.source.pk, other.key(view)), {})
        shared = {
            k: chosen[k] for k in (*FILTERS, "version") if chosen.get(k) in options.get(k, ())
        }
        return Selection.of(view.chosen | shared)

    @cached_property
    def _options_of_all(self) -> dict[tuple[int, str], dict[str, list[str]]]:
        return stored.options_of(self.benchmark, Selection(view=self.selection.view))

    def _answers(self) -> str:
        """The address of the study's answers, for a reader who may open it."""
        if not self.request.user.is_authenticated:
            return ""
        study = Study.objects.filter(source=self.entry.source).first()
        may = study and (self.visible.member or (study.share_answers and not self.visible.blind))
        return reverse("annotation:answers", args=[self.entry.source.name]) if may else ""

    def _options(self) -> list[tuple[Entry, str, str]]:
        """The boards of the same question's options, each with its option and its link."""
        question = self.entry.dimension.partition(".")[0]
        return [
            (each, option, link("board", each, self.selection))
            for each in self.entries
            if each.source == self.entry.source and each.dimension.startswith(f"{question}.")
            if (option := each.facts.get("option"))
        ]

    def _has(self, tab: str) -> bool:
        """Tell whether there is anything behind a tab."""
        board, options = self.summary, self.stored.options
        if tab == "board" or not self.models or board.method == "as-given":
            return tab == "board"
        if tab == "breakdown":
            return any(options.get(name) for name in ("skill", "category", "split"))
        if not board.ranks:
            return False
        if tab == "hardest":
            return bool(board.counts.prompts and (board.observed == "scores" or board.both_bad))
        return len(self.models) > 1

    def _filters(self) -> list[JSON]:
        options, board = dict(self.stored.options), self.summary
        if len(options.get("metric", ())) > 1:
            options["metric"] = list(dict.fromkeys([EVERY_METRIC, *options["metric"]]))
        if (chosen := self.selection.metric) and chosen not in options.get("metric", ()):
            options["metric"] = [*options.get("metric", ()), chosen]
        if self.selection.speaks_for or board.counts.raters > 1:
            options["speaks_for"] = FIXED["speaks_for"]
        if self.selection.missing or (board.ranks and any(row.coverage < 1 for row in board.rows)):
            options["missing"] = ["lose"]
        pools = [pool for pool in options.get("pool", []) if pool != EVERY_POOL]
        usual = " and ".join(self.summary.pools).capitalize()
        usual = "Usual" if self.selection.pool else usual
        offered = [
            ("version", "Version", "Latest", 1),
            ("category", "Category", "All", 2),
            ("skill", "Skill", "All", 1),
            ("split", "Split", "All", 1),
            ("series", "Series", "Latest steps", 1),
            ("pool", "Whose votes", usual if "arena" in pools else "All", 2),
            ("language", "Language", "All", 2),
            ("metric", "With help from a metric", "None", 1),
            ("method", "Rank by", "Official figure" if board.official else "Score", 1)
            if board.ranks
            else ("method", "Average", "Over prompts", 1),
            ("speaks_for", "Intervals hold for", "Automatic", 1),
            ("missing", "Missing images", "Leave out", 1),
        ]
        filters = [
            {"name": name, "label": label, "blank": blank, "values": values, "chosen": chosen}
            | {
                "words": _IN_WORDS
                if name in ("speaks_for", "method", "missing", "language", "pool")
                else {}
            }
            for name, label, blank, fewest in offered
            for values, chosen in [(options.get(name, []), getattr(self.selection, name))]
            if len(values) >= fewest or chosen
            if chosen
            or not {"metric": self.selection.method, "method": self.selection.metric}.get(name)
        ]
        if self.visible.member and (self.selection.view or self._hides_something()):
            view = {"label": "View", "blank": "Public", "values": ["private"], "words": _IN_WORDS}
            filters.append({"name": "view", "chosen": self.selection.view, **view})
        return filters

    def _hides_something(self) -> bool:
        return bool(self.visible.hidden_splits or self.visible.hidden_models)


def board_view(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    """Turns a route's `slug` and `board` into a BoardPage, and a bad filter into a plain page."""

    @require_safe
    @wraps(view)
    def opened(request: HttpRequest, slug: str, board: str, **kwargs: Any) -> HttpResponse:
        page = BoardPage.open(request, slug, board)
        try:
            if view.__name__ in _OF_RANKINGS and not page.entry.ranks:
                raise UserError("This board shows shares. It ranks no models.")
            return view(page, **kwargs)
        except UserError as error:
            context = {
                "benchmark": page.benchmark,
                "error": error,
                "back": link("board", page.entry),
            }
            return render(request, "leaderboard/refused.html", context, status=404)

    return opened
