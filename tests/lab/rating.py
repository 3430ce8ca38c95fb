"""Actions in studies: the owner's, and the raters'."""

import csv
import io
import json
import random
import re
from decimal import Decimal
from urllib.parse import urlsplit

from hypothesis import note

from tests.lab import answers, uploads
from tests.lab.oracle import Answer, Label, Rater, Study
from tests.lab.state import LabState, action
from tests.lab.twins import HUSH, Either

MOST_STUDIES = 2
REWARD = 1


class Rating(LabState):
    @action
    def open_study(self, benchmark):
        if len(benchmark.studies) >= MOST_STUDIES:
            gone = benchmark.studies.pop(0)
            self.api(benchmark, "DELETE", f"/studies/{gone.name}?yes=1").json  # noqa: B018
        return bool(self._open(benchmark))

    def _open(self, benchmark, arena=False):
        protocol = "pairwise" if arena else self.pick(answers.PROTOCOLS)
        arena = arena or (protocol == "pairwise" and benchmark.public and self.sometimes())
        settings = {"name": self.new_name(), "protocol": protocol, "arena": arena}
        settings |= {"raters_per_task": 2, "dispute_gap": 1, "extra_raters": self.pick([0, 1])}
        settings |= {"address_votes": 1000, "repeat_share": 0, "hourly_pay": 60, "reward": REWARD}
        settings["options"] = {"regions": {"tags": "face"}, "ranking": {"size": "3"}}.get(
            protocol, {}
        )
        if protocol in answers.FORMS:
            settings |= {"protocol": "form", "form": answers.FORMS[protocol]}
        if not (opened := self.api(benchmark, "POST", "/studies", settings)).ok:
            return None
        study = Study(settings["name"], protocol, urlsplit(opened.json["url"]).path, arena)
        benchmark.studies.append(study)
        return study

    @action
    def copy_study(self, benchmark):
        if not (like := self._study(benchmark)):
            return False
        settings = {"name": self.new_name(), "like": like.name, "models": "all", "prompts": "all"}
        if not (opened := self.api(benchmark, "POST", "/studies", settings)).ok:
            return False
        old, new = (self.get(benchmark, f"/studies/{n}") for n in (like.name, settings["name"]))
        self.must(old["form"] == new["form"], "a copy asks the same", old, new)
        link = urlsplit(opened.json["url"]).path
        benchmark.studies.append(Study(settings["name"], like.protocol, link, False))
        if len(benchmark.studies) > MOST_STUDIES:
            gone = benchmark.studies.pop(0)
            assert self.api(benchmark, "DELETE", f"/studies/{gone.name}?yes=1").ok
        return True

    def _study(self, benchmark):
        """One of its studies. If it has none, a new one that has had some answers."""
        if not benchmark.studies and (study := self._open(benchmark)):
            for _ in range(2):
                self._sit(benchmark, study, self._join(benchmark, study, named=True), 12)
        return self.pick(benchmark.studies)

    def _change(self, benchmark, study, **settings):
        return self.api(benchmark, "PATCH", f"/studies/{study.name}", settings).ok

    @action
    def pause_close_or_resume(self, benchmark):
        if not (study := self._study(benchmark)):
            return False
        study.state = "open" if study.state != "open" else self.pick(["paused", "closed"])
        assert self._change(benchmark, study, state=study.state)
        if study.state != "closed":
            seated, study.spared = self.twins.look("seated"), set()
            for answer in (each for each in study.answers if each.late):
                answer.late = False
                answer.seated = answer.rater.role != "invited" or answer.assignment in seated
        if study.state != "open" and (rater := self.pick(study.raters)):
            self._take_back(study, rater)
        return True

    @action
    def change_scope(self, benchmark):
        if not (study := self._study(benchmark)):
            return False
        left_out = self.some(benchmark.models, 2) if self.sometimes() else []
        models = [each for each in benchmark.models if each not in left_out]
        scope = {"models": [each.name for each in models] if left_out else "all"}
        scope["prompts"] = self.pick(["all", [p.key for p in self.some(benchmark.prompts, 3)]])
        if done := self._change(benchmark, study, **scope):
            study.models = models if left_out else None
        return done

    @action
    def rename_study(self, benchmark):
        if not (study := self._study(benchmark)):
            return False
        name = self.new_name()
        assert self._change(benchmark, study, name=name)
        for label in (label for answer in study.answers for label in answer.labels):
            label.board = name + label.board.removeprefix(study.name)
        study.former.append(study.name)
        study.name = name
        return True

    @action
    def reword_and_translate(self, benchmark):
        if not (study := self._study(benchmark)):
            return False
        path, words = f"/studies/{study.name}", self.new_name()
        before = self.get(benchmark, path)
        changes = {"instructions": f"Look **closely**, {words}."}
        if form := before["form"]:
            grown = form | {"questions": [*form["questions"], {"text": "And now?"}]}
            self.must(
                not self._change(benchmark, study, form=grown, **changes),
                "a form keeps its meaning",
            )
            form["questions"][0]["text"] += f" {words}"
            changes["form"] = form
        assert self._change(benchmark, study, **changes)
        page = f"/manage/studies/{study.name}/languages/?into=es"
        field = re.findall(r'name="(text-\w+)"', self.send(benchmark.owner, "GET", page).text)[-1]
        self.send(benchmark.owner, "POST", page, form={field: f"Mira bien, {words}."})
        edition = self.get(benchmark, path)["edition"]
        self.must(edition > before["edition"], "a change makes an edition", edition)
        for rater in study.raters[:1]:
            given = len(study.answers)
            self._sit(benchmark, study, rater, 3)
            rows = self.get(benchmark, f"{path}/judgments")["rows"]
            last = rows[-1]["edition"] if len(study.answers) > given else edition
            self.must(last == edition, "a judgment has its edition", last, edition)
        return True

    @action
    def translate_by_sheet(self, benchmark):
        if not (study := self._study(benchmark)):
            return False
        path, said = f"/studies/{study.name}/texts.csv", f"Traducido, {self.new_name()}"
        header, first, *_ = csv.reader(self.api(benchmark, "GET", path).lines)
        sheet = io.StringIO()
        csv.writer(sheet).writerows([header, [*first[:2], said]])
        self.twins.do("write", "texts.csv", sheet.getvalue())
        read = self.twins.do("command", "study", "translations", study.name, "texts.csv")
        again = self.api(benchmark, "GET", path).text
        self.must(read.ok and said in again, "a sheet's translations are kept", read.text, again)
        return True

    @action
    def have_a_judge_answer(self, benchmark):
        given = {"rating": {"overall": 3}, "one-image-form": {"match": 2, "defect": "face"}}
        if not (study := self.pick(e for e in benchmark.studies if e.protocol in given)):
            return False
        board, answer = self.new_name(), given[study.protocol]
        done = self.twins.do("judge_a_form", benchmark.slug, study.name, board, answer)
        assert done.ok or not benchmark.outputs, done.text
        if done.ok:
            path = f"/api/v1/benchmarks/{benchmark.slug}/boards/{board}"
            seen = self.twins.do("read", "visitor", path)
            rows, usual = seen.json["rows"] if seen.ok else [], next(iter(answer.values()))
            right = HUSH not in seen.text and all(row["score"] == usual for row in rows)
            self.must(right, "a judge's board has its answers, and no private model", seen.text)
            assert self.twins.do("command", "boards", "delete", benchmark.slug, board, "--yes").ok
        return done.ok

    @action
    def exclude_or_reinstate(self, benchmark):
        study = self._study(benchmark)
        if not (rater := study and self.pick(r for r in study.raters if r.role != "adjudicator")):
            return False
        rater.excluded = not rater.excluded
        change = {"rater": rater.name, "action": "exclude" if rater.excluded else "reinstate"}
        return self.api(benchmark, "POST", f"/studies/{study.name}/raters", change).ok

    @action
    def withdraw_or_put_back(self, benchmark):
        study, withdrawn = self._study(benchmark), benchmark.withdrawn
        if not study:
            return False
        gone = [each for each in benchmark.outputs if each.image in withdrawn]
        output = self.pick(gone if gone and self.sometimes() else benchmark.outputs)
        if not output:
            return False
        place = benchmark.slug, output.prompt.key, output.model.name, output.sample
        field = "restore" if output in gone else "output"
        form = Either(*({field: pk} for pk in self.twins.both("output_id", *place)))
        self.send(benchmark.owner, "POST", f"/manage/studies/{study.name}/reports/", form=form)
        for other in benchmark.studies:
            stands = other.state == "closed" and other is not study and output not in gone
            (other.spared.add if stands else other.spared.discard)(output.image)
        withdrawn ^= {output.image}
        return True

    @action
    def rate(self, benchmark):
        if not (study := self._study(benchmark)):
            return False
        known = [each for each in study.raters if each.role != "adjudicator"]
        rater = self.pick(known) if len(known) > 3 or self.sometimes() else None
        return self._sit(benchmark, study, rater or self._join(benchmark, study), self.pick([2, 9]))

    @action
    def everyone_rates(self, benchmark):
        if not (study := self._study(benchmark)):
            return False
        for rater in study.raters[:3]:
            self._sit(benchmark, study, rater, 8)
        return True

    @action
    def adjudicate(self, benchmark):
        if not (study := self._study(benchmark)):
            return False
        page = self.send(benchmark.owner, "GET", f"/manage/studies/{study.name}/as/adjudicator/")
        config = _config(page)
        rater = next((each for each in study.raters if each.role == "adjudicator"), None)
        if rater is None:
            study.raters.append(rater := Rater(config["rater"], "", benchmark.owner, "adjudicator"))
        rater.token, rater.screen = config["token"], None
        return self._sit(benchmark, study, rater, 3)

    @action
    def send_bonuses(self, benchmark):
        if not (study := self._study(benchmark)):
            return False
        path = f"/studies/{study.name}"
        for worker, amount in csv.reader(self.api(benchmark, "GET", f"{path}/bonuses.csv").lines):
            study.bonuses[worker] += Decimal(amount)
        self.must(
            not self.api(benchmark, "GET", f"{path}/bonuses.csv").body, "nobody is paid twice"
        )
        for row in csv.DictReader(self.api(benchmark, "GET", f"{path}/payments.csv").lines):
            sent, pay = study.bonuses[row["worker"]], Decimal(row["pay"])
            owed = row["worker"].startswith("worker") and not row["status"].startswith("excluded")
            true = (pay - REWARD) * owed <= sent == Decimal(row["bonus_sent"] or 0) <= pay
            self.must(true, "bonuses are what was earned beyond the reward", row, sent)
        return True

    @action
    def undo_answer(self, benchmark):
        study = self._study(benchmark)
        rater = study and self.pick(each for each in study.raters if each.last)
        return bool(rater) and self._take_back(study, rater)

    def _take_back(self, study, rater):
        if not (answer := rater.last):
            return False
        reply = self._post(rater, f"assignments/{answer.assignment}/undo")
        if reply.ok:
            study.answers.remove(answer)
            rater.given, rater.last, rater.screen = rater.given - 1, None, reply.json["assignment"]
            shown = [each["id"] for each in (rater.screen, *reply.json["upcoming"]) if each]
            self.must(answer.assignment in shown, "an undone answer can be given again", reply.json)
        return reply.ok

    def _join(self, benchmark, study, named=False, visitor=False):
        """Open a link in one of two shared browsers, as a new person. A visitor has their own."""
        browser, link, person = self.pick(["laptop", "phone"]), study.link, ""
        role = "arena" if study.arena and (visitor or self.sometimes()) else "invited"
        if role == "arena":
            browser, link = self.new_name(), f"/arena/{study.name}/"
        elif named or self.sometimes():
            names = {"names": [person := self.new_name()]}
            invited = self.api(benchmark, "POST", f"/studies/{study.name}/invites", names)
            link = urlsplit(invited.json[person]).path
        elif self.sometimes():
            link += f"?PROLIFIC_PID=worker{next(self.numbers)}"
        return self._enter(study, browser, link, role, person)

    def _enter(self, study, browser, link, role, person=""):
        if not (page := self.send(browser, "GET", link)).ok:
            return None
        config = _config(page)
        if known := next((each for each in study.raters if each.name == config["rater"]), None):
            self.must(not (known.person or person), "nobody goes on as a named colleague", link)
            return known
        joined = self.send(browser, "POST", f"/api/v1/studies/{study.name}/join", config["joining"])
        if not joined.ok:
            return None
        if known := next((e for e in study.raters if e.name == joined.json["rater"]), None):
            known.token, known.browser = joined.json["token"], browser
            return known
        study.raters.append(
            Rater(joined.json["rater"], joined.json["token"], browser, role, person)
        )
        return study.raters[-1]

    def _post(self, rater, path, **body):
        replies = self.twins.both(
            "request",
            rater.browser,
            "POST",
            f"/api/v1/{path}",
            body | {"ahead": 1},
            token=rater.token,
        )
        note(f"{rater.role} {rater.name}: {path} {body} -> {replies[0].status}")
        if rater.role == "arena":
            self.must(replies[0] == replies[1], "a visitor gets the same in the twin", *replies)
        return replies[0]

    def _sit(self, benchmark, study, rater, most):
        """Answer up to so many tasks. The first may have been on screen since before a change."""
        if rater is None:
            return False
        chance, promised = self.chance, None
        stale = bool(rater.screen) and chance.random() < 0.7
        for _ in range(most):
            if not (stale or promised):
                reply = self._post(rater, f"studies/{study.name}/next")
            elif rater.screen and chance.random() < 0.05:
                reply, rater.last = (
                    self._post(rater, f"assignments/{rater.screen['id']}/skip"),
                    None,
                )
            elif rater.screen:
                reply = self._answer(benchmark, study, rater, stale)
            else:
                break
            stale, rater.screen = False, None
            if reply.ok:
                rater.screen, progress = reply.json["assignment"], reply.json["progress"]
                promised = promised or progress["total"] or 10**6
                true = progress["done"] == rater.given and (
                    not rater.screen or rater.given < promised
                )
                self.must(true, "a rater's counter is true", progress, rater.given, promised)
        return True

    def _compose(self, benchmark, study, rater, assignment, prompt, count):
        """A random answer: its task, its outputs, what to send, and its labels."""
        seed = self.chance.random()
        task, places = self.twins.look("behind_the_screen", assignment) or (None, [])
        shown = [benchmark.output_at(prompt, benchmark.model_named(m), k) for m, k in places]
        given, said = answers.answer(study.protocol, count or len(shown), random.Random(seed))
        # An answer is mirrored whole or not at all, so that disputes are the same in the twin.
        of_many = study.protocol in ("ranking", "relevance", "retrieval")
        secret = shown and uploads.is_secret(benchmark, prompt, [] if of_many else shown)
        in_twin, _ = answers.answer(
            study.protocol, count or len(shown), random.Random(seed), bool(secret), "another reason"
        )

        def labels():
            for dimension, sides, value in said:
                name, outputs = f"{study.name}.{dimension}".rstrip("."), [shown[i] for i in sides]
                if study.protocol == "retrieval":  # It holds for every output with that image.
                    image = prompt, outputs[0].image
                    same = (o for o in benchmark.outputs if (o.prompt, o.image) == image)
                    yield from (Label(name, rater, [each], value) for each in same)
                elif len({each.model for each in outputs}) == len(outputs):
                    yield Label(name, rater, outputs, value)

        return task, shown, Either(given, in_twin), labels()

    def _answer(self, benchmark, study, rater, stale):
        assignment, count = rater.screen["id"], len(rater.screen["images"])
        prompt = next((p for p in benchmark.prompts if p.text == rater.screen["prompt"]), None)
        task, shown, given, said = self._compose(benchmark, study, rater, assignment, prompt, count)
        if not stale:
            self._look_at(benchmark, study, rater, shown)
        reply = self._post(rater, f"assignments/{assignment}/answer", answer=given)
        gone = reply.status == 404 or (rater.role == "arena" and "left the voting" in reply.text)
        assert reply.ok or (stale and gone), reply.text
        if not reply.ok:
            return reply
        labels = list(said)
        late = study.state == "closed" and rater.role != "adjudicator"
        # Only on a screen from before a change may the product find that the task has no room.
        seated = not (stale and rater.role == "invited") or assignment in self.twins.look("seated")
        study.answers.append(answer := Answer(rater, assignment, task, labels, seated, late))
        rater.given, rater.last = rater.given + 1, answer
        return reply

    def _look_at(self, benchmark, study, rater, shown):
        addresses = [(rater.browser, each["full"]) for each in rater.screen["images"]]
        seen = [self.twins.look("request", who, "GET", path) for who, path in addresses]
        numbers = [uploads.number_of(each.body) if each.ok else None for each in seen]
        self.must(numbers == [o.image for o in shown], "raters see the images judged", numbers)
        self.must(benchmark.withdrawn.isdisjoint(numbers), "a withdrawn image stays hidden", "task")
        every = study.models or benchmark.models
        allowed = [m for m in every if m.public or m.code_name or rater.role != "arena"]
        models = [each.model for each in shown]
        if rater.role != "adjudicator" and self.sometimes(8):
            gallery = f"/benchmarks/{benchmark.slug}/gallery/?prompt={shown[0].prompt.key}"
            page = self.twins.do("read", "visitor", gallery).text
            self.must("/models/" not in page, "no page names an image that is being dealt", gallery)
            if any(each.code_name and not each.public for each in benchmark.models):
                inputs = page.count('class="tile given"')
                absent = page.count("/thumb") <= inputs
                self.must(absent, "no gallery tells a code name by its absence", gallery)
        if rater.role == "arena":
            told = {(each.prompt, each.image) for each in shown}
            fresh = rater.told.get(key := rater.screen["id"]) or told.isdisjoint(
                set().union(*rater.told.values())
            )
            self.must(fresh, "no visitor is dealt an image whose model they were told", key)
            rater.told[key] = told
        closed = study.state == "closed"  # Its disputes are those that it closed with.
        self.must(closed or set(models) <= set(allowed), "a study keeps to its scope", models)


def _config(page):
    return json.loads(re.search(r'id="config"[^>]*>(.*?)</script>', page.text)[1])
