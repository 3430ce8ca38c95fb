"""What an arena's keeper and its signed-in visitors do."""

import re

from tests.lab.oracle import Benchmark
from tests.lab.rating import Rating
from tests.lab.site_process import SUBMITTER
from tests.lab.state import action
from tests.lab.twins import HUSH
from tests.lab.uploads import SECRET_MODEL


class Arenas(Rating):
    def _arena(self, benchmark):
        """One that visitors can reach, opened if need be."""
        study = self.pick(each for each in benchmark.studies if each.arena)
        if benchmark.public and not study and len(benchmark.studies) < 3:
            study = self._open(benchmark, arena=True)
        return study if benchmark.public else None

    @action
    def set_the_showcase(self, benchmark):
        if not (study := self._arena(benchmark)) or study.state == "closed":
            return False
        if not self._change(benchmark, study, showcase=0):
            return False
        named, voter = self._named(benchmark), self._join(benchmark, study, visitor=True)
        self._sit(benchmark, study, voter, 1)
        undealt = len(named)
        for size in sorted(self.some([1, 2, 9], 2)):
            if not self._change(benchmark, study, showcase=size):
                return True
            before, named = named, self._named(benchmark)
            self.must(before <= named, "a larger showcase keeps its prompts", before, named)
            self.must(len(named) <= undealt + size, "a showcase has its size", size, named)
        alone = all(each is study or each.state == "closed" for each in benchmark.studies)
        pictured = self._pictured(benchmark)
        self.must(named or not (alone and pictured[1:]), "a showcase names images", pictured)
        if voter and voter.screen and voter.screen["prompt"] in {each.text for each in named}:
            late = self._answer(benchmark, study, voter, stale=True)
            self.must(not late.ok, "no vote is taken on images that a page now names", late)
            voter.screen = None
        for _ in range(3):
            self._sit(benchmark, study, voter, 2)
            dealt = voter and voter.screen and voter.screen["prompt"]
            self.must(dealt not in {each.text for each in named}, "a showcase is not dealt", dealt)
        return True

    def _pictured(self, benchmark):
        """The prompts on which the gallery could name an image."""
        listed = benchmark.versions[-1] if benchmark.versions else benchmark.prompts
        outputs = (o for o in benchmark.outputs if o.image not in benchmark.withdrawn)
        shown = {o.prompt for o in outputs if o.model.public}
        return [p for p in listed if p in shown and p.split not in benchmark.hidden_splits]

    def _named(self, benchmark):
        gallery = f"/benchmarks/{benchmark.slug}/gallery/?prompt="
        pages = {p: self.twins.do("read", "visitor", gallery + p.key) for p in benchmark.prompts}
        return {prompt for prompt, page in pages.items() if "/models/" in page.text}

    @action
    def fight_under_a_code_name(self, benchmark):
        if not (benchmark.public and benchmark.models):
            return False
        model = self.pick(m for m in benchmark.models if not m.public) or benchmark.models[0]
        code = "" if model.code_name else self.new_name()
        given = self.api(benchmark, "PATCH", f"/models/{model.name}", {"code_name": code})
        self.must(given.ok != model.public, "only a private model has a code name", given.text)
        model.code_name = code * given.ok
        study = self._arena(benchmark)
        if not (study and (voter := self._join(benchmark, study, visitor=True))):
            return given.ok
        self._sit(benchmark, study, voter, 8)
        page = self.send(voter.browser, "GET", f"/arena/{study.name}/votes/").text
        named = [m.name for m in benchmark.models if not m.public and f">{m.name}<" in page]
        self.must(not named, "a voter's own page names no private model", named)
        return True

    @action
    def bring_a_prompt(self, benchmark):
        own, name = Benchmark(benchmark.owner, self.new_name()), self.new_name()
        self._add_prompts(own, 2)
        self.api(own, "PATCH", "", {"public": True}).json  # noqa: B018
        self._generate(own, model="flux", seed=3)
        self._generate(own, model=SECRET_MODEL, private=True, seed=4)
        self.api(own, "PATCH", f"/models/{SECRET_MODEL}", {"code_name": "owl"}).json  # noqa: B018
        budget = self.pick([1, 2])
        settings = {"name": name, "arena": True, "visitors_prompts": True, "daily_prompts": budget}
        settings["screening_judge"], path = "scripted", f"/api/v1/benchmarks/{own.slug}/studies"
        self.twins.do("with_a_judge", own.owner, "POST", path, settings).json  # noqa: B018
        offers, pages = self.sometimes(), []
        for text in ("1 gore", f"2 {HUSH} bats", "3 bats"):
            form = {"text": text} | ({"offered": "on"} if offers and HUSH not in text else {})
            pages.append(self.twins.do("bring_a_prompt", SUBMITTER, name, form).location)
        self.must(sum(map(bool, pages)) == 1 + budget, "a flagged prompt is free, no other", pages)
        blind = self.send(SUBMITTER, "GET", pages[1]).text
        told = self.send(SUBMITTER, "POST", pages[1], form={"vote": "a"})
        told = self.send(SUBMITTER, "GET", told.location).text
        named = "owl (a code" in told and "owl" not in blind and SECRET_MODEL not in told
        self.must(named, "the names come after the vote", told)
        review = f"/manage/benchmarks/{own.slug}/posts/review/"
        for path in (pages[1], review, f"/manage/studies/{name}/prompts/"):
            seen = self.send(own.owner, "GET", path).text
            self.must(f"{HUSH} bats" not in seen, "a visitor's prompt is theirs alone", path)
        waits = re.search(r">3 bats<", self.send(own.owner, "GET", review).text)
        self.must(bool(waits) == (offers and budget == 2), "consent leads to the review")
        if waits:
            self.page(own, "posts/", action="accept-all")
            self.page(own, "draft/", action="publish")
            texts = [row["prompt"] for row in self.get(own, "/prompts?version=1")["rows"]]
            self.must(texts[2:] == ["3 bats"], "an accepted prompt joins the next version", texts)
            outputs = self.get(own, "/outputs")["rows"]
            self.must(len(outputs) == 4, "images that a visitor has seen named stay behind")
        return self.api(own, "DELETE", "?yes=1").ok
