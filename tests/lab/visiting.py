"""Visitors who sign in through a provider, vote as one person, and suggest prompts."""

import io
import re
from typing import NamedTuple

from tests.lab import uploads
from tests.lab.arenas import Arenas
from tests.lab.correcting import Correcting
from tests.lab.oracle import Benchmark, Prompt
from tests.lab.site_process import STAFF, SUBMITTER
from tests.lab.state import action

PEOPLE = ("one", "two", "three")
#: What the oracle takes for the number of the import that a prompt came with, if none did.
NO_IMPORT = 0


class Suggestion(NamedTuple):
    benchmark: Benchmark
    study: object
    person: str
    key: str
    text: str


class Visiting(Arenas, Correcting):
    def __init__(self):
        super().__init__()
        #: By who they are to the provider, their name here.
        self.accounts = {}
        self.suggestions, self.letters = [], iter("abcdefghijklmnoqrstuvwxyz")

    def _sign_in(self, person, browser=None):
        """They claim to be one of the staff. Returns their browser."""
        staff, browser = self.pick(STAFF), browser or self.new_name()
        claims = {"email": f"{staff}@lab.example", "email_verified": True}
        claims |= {"preferred_username": staff, "name": staff}
        process = self.pick(["login", "connect"])
        name = self.twins.do("provider.sign_in", browser, person, claims, process)
        others = {*STAFF, SUBMITTER, None, *(n for p, n in self.accounts.items() if p != person)}
        self.must(name not in others, "a sign-in takes over no account", name)
        same = self.accounts.setdefault(person, name) == name
        self.must(same, "a second sign-in finds the same account", name, self.accounts)
        return browser

    @action
    def sign_in_through_a_provider(self, benchmark):
        shared = f"{benchmark.owner} at {self.new_name()}"
        browser = self._sign_in(self.pick(PEOPLE), shared if self.sometimes() else None)
        route = f"/api/v1/benchmarks/{benchmark.slug}"
        for path in ("/manage/", f"/manage/benchmarks/{benchmark.slug}/", "/tokens/"):
            self.must(self.send(browser, "GET", path).status != 200, "a voter only votes", path)
        for path in ("", "/models", "/boards/votes?view=private", "/studies", "/outputs"):
            theirs, usual = (self.twins.do("read", e, route + path) for e in (browser, "visitor"))
            self.must(theirs == usual, "a voter sees what a visitor does", path, theirs, usual)
        files, form = {"p0.png": uploads.png(60_001)}, {"model": self.new_name()}
        sent = self.api(benchmark, "POST", "/submissions", who=browser, form=form, upload=files)
        self.must(not sent.ok, "a voter only votes", sent)
        return True

    @action
    def vote_on_two_devices(self, benchmark):
        if not (study := self._arena(benchmark)):
            return False
        person, link = self.pick(PEOPLE), f"/arena/{study.name}/"
        early = self._join(benchmark, study, visitor=True)
        self._sit(benchmark, study, early, 3)
        assert self._change(benchmark, study, sign_in=True)
        self.must(not self._join(benchmark, study, visitor=True), "an arena can require a sign-in")
        if early:
            dealt = self._post(early, f"studies/{study.name}/next").json["assignment"]
            self.must(not dealt, "an arena can require a sign-in", dealt)
            early.screen = None
            usual = next((each for each in study.raters if each.account == person), early)
            for browser in (early.browser, None):
                voter = self._enter(study, self._sign_in(person, browser), link, "arena")
                self.must(voter is usual, "an account is one voter, and keeps its votes", voter)
                voter.account = person
                self._sit(benchmark, study, voter, 3)
        return self._change(benchmark, study, sign_in=False)

    @action
    def suggest_a_prompt(self, benchmark):
        """These arenas have no judge and no generator."""
        if not ((study := self._arena(benchmark)) and (letter := next(self.letters, None))):
            return False
        assert self._change(benchmark, study, visitors_prompts=True, daily_prompts_a_person=99)
        person, link = self.pick(PEOPLE), f"/arena/{study.name}/"
        browser = self._sign_in(person)
        if not (voter := self._enter(study, browser, link, "arena")):
            return False
        voter.account, text = person, f"{letter}9 red"  # An import knows a prompt by two letters.

        def send(who, **form):
            (picture := io.BytesIO(uploads.png(uploads.INPUT_IMAGE))).name = "mine.png"
            form |= {"text": text, "picture": picture}
            return self.send(who, "POST", f"{link}prompts/", form=form).location

        self.must(not send("visitor", offered="on"), "a suggestion needs a sign-in")
        self.must(not send(browser), "a suggestion needs consent")
        page = send(browser, offered="on")
        welcome = study.state == "open" and not voter.excluded
        self.must(bool(page) == welcome, "an open arena takes suggestions", page, study.state)
        if page:
            key = page.strip("/").rpartition("/")[2]
            self.suggestions.append(Suggestion(benchmark, study, person, key, text))
        self._check_prompts(benchmark)
        return True

    @action
    def review_a_suggestion(self, benchmark):
        if not any(each.benchmark is benchmark for each in self.suggestions):
            self.suggest_a_prompt.on(self, benchmark)
        if not (first := next((s for s in self.suggestions if s.benchmark is benchmark), None)):
            return False
        self.suggestions.remove(first)
        review = f"/manage/benchmarks/{benchmark.slug}/posts/review/"
        page = self.send(benchmark.owner, "GET", review).text
        self.must(f">{first.text}<" in page, "a suggestion waits for its review", first, page)
        self.must(self.accounts[first.person] not in page, "a review names no author")
        form = {"sample": re.search(r'name="sample" value="(\d+)"', page)[1], "category": "cats"}
        (other,) = set(STAFF) - {benchmark.owner}
        self.send(other, "POST", review, form=form | {"action": "accept"})
        regrets = first.study in benchmark.studies and self.pick(["", "", "before", "after"])
        if regrets == "before":
            self._delete(first)
        decision = self.pick(["accept", "accept", "reject"])
        for _ in range(2):
            self.page(benchmark, "posts/review/", action=decision, **form)
        if regrets == "after":
            self._delete(first)
        if decision == "accept" and regrets != "before":
            key = f"visitor{first.key.replace('-', '')[:12]}"
            benchmark.prompts.append(Prompt(key, first.text, "", {NO_IMPORT: "cats"}))
        self._check_prompts(benchmark)
        if self.sometimes():
            self._publish(benchmark)
            self._check_prompts(benchmark)
        return True

    def _delete(self, suggestion):
        page = f"/arena/{suggestion.study.name}/prompts/{suggestion.key}/"
        gone = self.send(self._sign_in(suggestion.person), "POST", page, form={"delete": ""})
        self.must(gone.ok, "an author can delete their prompt", gone)

    def _check_prompts(self, benchmark):
        wanted = {"draft": [each for each in benchmark.prompts if not each.retired]}
        wanted |= dict(enumerate(benchmark.versions, 1))
        for version, prompts in wanted.items():
            rows = self.get(benchmark, f"/prompts?version={version}")["rows"]
            found = {row["id"]: (row["prompt"], len(row["inputs"])) for row in rows}
            same = found == {each.key: (each.text, 1) for each in prompts}
            self.must(same, "only an accepted prompt joins, and only the next version", found)
