"""What must be true after every step."""

import difflib
import itertools
import re

from hypothesis.stateful import invariant

from tests.lab import uploads
from tests.lab.oracle import View, board
from tests.lab.state import LabState
from tests.lab.twins import HUSH
from tests.lab.uploads import RATINGS

#: Of the addresses that an outsider might try, each step takes so many, in turn.
TRIED_A_STEP = 10
PAGES = (
    "",
    "gallery/",
    "gallery/grid/",
    "prompts/",
    "prompts.csv",
    "versions/",
    "about/",
    "series/",
)
BOARD_PAGES = ("", "compare/", "pairs/", "strengths/", "hardest/", "history/", "board.csv")
ROUTES = ("", "/models", "/boards", "/prompts", "/snapshots", "/outputs", "/studies", "/imports")


class Checks(LabState):
    def __init__(self):
        super().__init__()
        #: By benchmark, the replies that described it after the step before.
        self.before = {}
        self.tried, self.steps = 0, itertools.count()

    @invariant()
    def promises_hold(self):
        if self.acted and next(self.steps) % self.check_every == 0:
            self.check_everything()
        else:
            self.before.pop(self.touched, None)  # The step may have changed it.

    def check_everything(self):
        self.twins.do("work")
        self.twins.look("check_keys")
        twice = self.twins.look("labelled_twice")
        self.must(not twice, "no rater counts twice on one thing", twice)
        for benchmark in self.benchmarks:
            self._check(benchmark)
        self._check_outsiders()

    def _check(self, benchmark):
        labels, root = benchmark.labels(), f"/api/v1/benchmarks/{benchmark.slug}"
        boards = {
            (benchmark.owner, f"{root}/boards/{name}?{query}"): own
            for name in sorted(
                {
                    RATINGS,
                    "votes",
                    *(x.board for x in labels),
                    *(s.name for s in benchmark.studies),
                }
            )
            for query, own in self._views(benchmark, [x for x in labels if x.board == name])
        }
        paths = ["/models", "/outputs", *(f"/studies/{each.name}" for each in benchmark.studies)]
        # A public board is asked for in the twin too, or a visitor would find it missing there.
        public = [each for each in boards if "view=private" not in each[1] and HUSH not in each[1]]
        others = [*(boards.keys() - set(public)), *((benchmark.owner, root + p) for p in paths)]
        replies, _ = self.twins.read(public, sorted(others))
        changed = self.touched in (benchmark, None) or benchmark not in self.before
        if benchmark is not self.touched:
            for asked in replies.keys() & self.before.get(benchmark, {}).keys():
                then, now = self.before[benchmark][asked], replies[asked]
                self.must(then == now, "nothing crosses benchmarks", asked, _difference(then, now))
        self.before[benchmark] = replies
        for asked, own in boards.items():
            found = self.figures(replies[asked].json) if replies[asked].ok else None
            true = found == board(own) or not (own or found)
            self.must(true, "a board is the oracle's", asked, found or replies[asked], board(own))
        if changed:
            found = {path: replies[benchmark.owner, root + path].json for path in paths}
            self._check_catalogue(benchmark, found["/models"]["rows"], found["/outputs"]["rows"])
            self._check_overview(benchmark, labels)
            for study in benchmark.studies:
                self._check_counts(benchmark, study, found[f"/studies/{study.name}"])

    def _views(self, benchmark, labels):
        """Yield each view's query with its labels: the usual one, all, and the first version's."""
        views = [View(), View(True, "draft" if benchmark.versions else "")]
        views += [View(False, "1", "cats")] * bool(benchmark.versions and labels)
        for view in views:
            own = [each for each in labels if benchmark.shows(each, view)]
            whole = [each for each in labels if benchmark.shows(each, view._replace(category=""))]
            chosen = {"view": "private" * view.private, "pool": "all" * self.is_mixed(whole)}
            chosen |= {"version": view.version, "category": view.category}
            yield "&".join(f"{name}={value}" for name, value in chosen.items() if value), own

    @staticmethod
    def is_mixed(labels):
        """Whether both an arena's voters and others gave them. A board then shows one pool."""
        return len({getattr(each.rater, "role", "") == "arena" for each in labels}) > 1

    @staticmethod
    def figures(summary):
        """A board's JSON in the form of `oracle.board`."""
        counts = summary.get("counts", {})
        measure = "win_rate" if summary.get("observed") == "preferences" else "score"
        return (
            {name: counts.get(name, 0) for name in ("observations", "prompts", "raters")},
            {row["model"]: (row["n"], round(row[measure], 6)) for row in summary["rows"]},
        )

    def _check_catalogue(self, benchmark, models, outputs):
        found = {row["model"]: row["public"] for row in models}
        expected = {each.name: each.public for each in benchmark.models}
        self.must(found == expected, "a private model stays private", found, expected)
        found = {
            m["model"]: (m["card"].get("title", ""), m["card"].get("reference", False))
            for m in models
        }
        expected = {each.name: (each.title, each.reference) for each in benchmark.models}
        self.must(found == expected, "a card is its own model's", found, expected)
        addresses = {(row["prompt"], row["model"], row["sample"]): row["image"] for row in outputs}
        expected = {(o.prompt.key, o.model.name, o.sample): o.image for o in benchmark.outputs}
        same = addresses.keys() == expected.keys() and all(
            uploads.sha256(image) in addresses[place] for place, image in expected.items()
        )
        self.must(same, "the outputs are the oracle's", sorted(addresses), expected)
        for place in (place for place, image in expected.items() if image in benchmark.withdrawn):
            served = self.twins.look("request", "visitor", "GET", addresses[place]).ok
            self.must(not served, "a withdrawn image stays hidden", "its address", place)

    def _check_overview(self, benchmark, labels):
        if len(benchmark.versions) < 2 or HUSH in benchmark.slug:
            return
        page = self.twins.do("read", benchmark.owner, f"/benchmarks/{benchmark.slug}/?version=1")
        count = sum(x.board == RATINGS and benchmark.shows(x, View(False, "1")) for x in labels)
        said = not count or re.search(rf"\b{count} (score|rating)", page.text)
        self.must(said, "a version's overview has that version's boards", count)

    def _check_counts(self, benchmark, study, status):
        counting = benchmark.counting(study)
        answers = {answer for _, answer in counting}
        crowd = [each for each in study.raters if each.role != "adjudicator" and each.given]
        expected = {
            "judgments": sum(each.rater.role != "arena" for each in answers),
            "arena_votes": sum(each.rater.role == "arena" for each in answers),
            "raters": len(crowd),
            "excluded": sum(each.excluded for each in crowd),
            "people": {each.person: each.given for each in study.raters if each.person},
        }
        found = {name: status[name] for name in expected}
        found["people"] = {
            name: n for name, n in found["people"].items() if name in expected["people"]
        }
        self.must(found == expected, "the dashboard counts as the board does", found, expected)
        shown = [(label, answer) for label, answer in counting if benchmark.shows(label, View())]
        if shown and not study.arena:
            text, in_twin = self.twins.both("methods", [benchmark.slug], study=study.name)
            count = len({answer for _, answer in shown})
            said = re.search(rf"\b{count} judgments?\b", text)
            self.must(said, "the methods count as the board does", count, text)
            same = text == in_twin or HUSH in benchmark.slug
            self.must(same, "the methods are the same in the twin", text, in_twin)

    def _check_outsiders(self):
        """Ada's secrets differ in the twin. A visitor and Ben try the addresses she has here."""
        ada, ben = self.benchmarks
        models = [name for each in ada.models for name in each.names]
        boards = [
            RATINGS,
            "votes",
            *(n for each in ada.studies for n in (each.name, *each.former)),
        ]
        # A name that was secret leads, once its bearer is shown, to what anyone may see.
        shown = {name for each in ada.models if each.public for name in each.names if HUSH in name}
        slugs = [slug for slug in (ada.slug, *ada.former) if not (ada.public and HUSH in slug)]
        latest, rest = [], ["/", "/manage/", f"/benchmarks/{ben.slug}/", *self.guesses]
        for slug in slugs:
            page, route = f"/benchmarks/{slug}/", f"/api/v1/benchmarks/{slug}"
            latest += [route, f"/benchmarks/{ben.slug}/boards/votes/"]
            rest += [page + each for each in PAGES] + [route + each for each in ROUTES]
            rest += [f"{page}boards/{name}/{each}" for name in boards for each in BOARD_PAGES]
            rest += [f"{route}/boards/{name}" for name in (*boards, "none")]
            for name in (name for name in models if name not in shown):
                latest += [f"{route}/models/{name}"] * (slug == ada.slug)
                rest += [f"{page}models/{name}/", f"{page}boards/votes/compare/?a={name}&b=flux"]
                rest += [f"{route}/compare?new={name}&old=flux", f"{page}compare/?new={name}"]
        rest += [f"/arena/{each.name}/" for each in ada.studies]
        # A prime step, so that each kind of address has its turn.
        turns = range(self.tried, (tried := self.tried + TRIED_A_STEP))
        self.tried = tried
        asked = [("visitor", path) for path in dict.fromkeys(latest)]
        asked += [(("visitor", "ben")[at % 2], rest[at * 37 % len(rest)]) for at in turns]
        here, in_twin = self.twins.read(list(dict.fromkeys(asked)))
        for (who, path), reply in here.items():
            promise = (
                f"{'a visitor' if who == 'visitor' else 'other staff'} gets the same in the twin"
            )
            self.must(
                reply == in_twin[who, path], promise, path, _difference(reply, in_twin[who, path])
            )


def _difference(one, other):
    if one == other:
        return ""
    lines = (re.split(r"\n|(?<=,)", f"{each.status}\n{each.text}") for each in (one, other))
    return "\n".join(difflib.unified_diff(*lines, lineterm="", n=1))[:1500]
