"""What an arena's keeper and its signed-in visitors do."""

import re

from tests.lab.oracle import Benchmark
from tests.lab.rating import Rating
from tests.lab.site_process import SUBMITTER
from tests.lab.state import action
from tests.lab.twins import HUSH
from tests.lab.uploads import SECRET_MODEL


class Arenas(Rating):
    @action
    def fight_under_a_code_name(self, benchmark):
        if not (benchmark.public and benchmark.models):
            return False
        model = self.pick(m for m in benchmark.models if not m.public) or benchmark.models[0]
        code = "" if model.code_name else self.new_name()
        given = self.api(benchmark, "PATCH", f"/models/{model.name}", {"code_name": code})
        self.must(given.ok != model.public, "only a private model has a code name", given.text)
        model.code_name = code * given.ok
        study = self.pick(each for each in benchmark.studies if each.arena)
        if not study and len(benchmark.studies) < 3:
            study = self._open(benchmark, arena=True)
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
        return self.api(own, "DELETE", "?yes=1").ok
