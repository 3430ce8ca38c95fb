"""A researcher who uses the client in a notebook, while a model trains."""

from statistics import fmean
from urllib.parse import quote

from tests.lab.oracle import Benchmark
from tests.lab.site_process import STAFF, SUBMITTER
from tests.lab.state import LabState, action

TEXTS = ["an owl", "=1+1 owls", "<b>three</b> owls", "vier Eulen", "五只猫头鹰"]


class Training(LabState):
    @action
    def create_under_a_name_that_is_taken(self, benchmark):
        who, slug = self.pick(STAFF), self.pick([benchmark.slug, *benchmark.former])
        before, how = self.get(benchmark, "/prompts?version=draft"), {}
        if who != benchmark.owner:
            how["exist_ok"] = self.sometimes()
        said = self.twins.do("notebook.create", who, slug, TEXTS, **how)
        self.must(isinstance(said, str), "a name that exists is refused", who, slug, said)
        after = self.get(benchmark, "/prompts?version=draft")
        self.must(after == before, "a refused list adds no prompt", after)
        return True

    @action
    def look_at_a_grid(self, benchmark):
        if not (model := self.pick(benchmark.models)):
            return False
        name = self.pick([model.name, *model.renamed_from])
        shown, wanted = self.twins.do("notebook.grid", benchmark.owner, benchmark.slug, name), {}
        for each in sorted(benchmark.outputs, key=lambda each: each.sample):
            if each.model is model:
                image = None if each.image in benchmark.withdrawn else each.image
                wanted.setdefault(each.prompt.key, []).append(image)
        self.must(shown == wanted, "a grid shows its model's images", shown, wanted)
        return True

    @action
    def train_in_the_background(self, benchmark):
        own = Benchmark(benchmark.owner, self.new_name())

        def cell(name, *arguments, **options):
            return self.twins.do(f"notebook.{name}", own.owner, own.slug, *arguments, **options)

        first = cell("create", TEXTS[:2])
        self.must("already" in cell("create", TEXTS), "a name that exists is refused")
        prompts = cell("create", self.chance.sample(TEXTS, len(TEXTS)), exist_ok=True)
        grew = first.items() < prompts.items() and sorted(prompts.values()) == sorted(TEXTS)
        self.must(grew, "a list adds only its new prompts", first, prompts)
        steps = {
            step: {key: (next(self.numbers), self.chance.randint(1, 9)) for key in prompts}
            for step in self.chance.sample([0, 20, 100, 300], 4)
        }
        broken = self.pick(steps)
        failed = cell("train", steps | {broken: {"nowhere": (1, 1)}})
        told = list(failed) == [broken] and "nowhere" in failed[broken]
        self.must(told, "a failed upload tells, and stops no other", failed)
        del steps[broken]
        if self.sometimes():
            self.must(not cell("train", steps), "a script can be run again")
        names = {step: f"run/{step}" for step in steps}
        path = f"/models/{quote(names[changed := self.pick(steps)], safe='')}"
        if self.sometimes():
            self.api(own, "DELETE", f"{path}?yes=1").json  # noqa: B018
            del steps[changed]
        else:
            names[changed] = self.new_name()
            self.api(own, "PATCH", path, {"name": names[changed], "public": False}).json  # noqa: B018
        curve = {step: round(score, 6) for step, score in cell("curve").items()}
        wanted = {s: round(fmean(x for _, x in made.values()), 6) for s, made in steps.items()}
        self.must(curve == wanted, "a curve has each step's score", curve, wanted)
        *_, old, new = sorted(steps)
        shown = cell("grid", names[new])
        wanted = {key: [image] for key, (image, _) in steps[new].items()}
        self.must(shown == wanted, "an upload has the images as they were", shown, wanted)
        lost = cell("lost_since_the_one_before", names[new], new)
        wanted = {
            key: [image, steps[old][key][0]]
            for key, (image, loss) in steps[new].items()
            if loss > steps[old][key][1]
        }
        self.must(lost == wanted, "the lost prompts are those that got worse", lost, wanted)
        self.api(own, "PATCH", "", {"public": True}).json  # noqa: B018
        seen = self.twins.do("notebook.curve", SUBMITTER, own.slug)
        self.must(seen.keys() == steps.keys() - {changed}, "a private step stays so", seen)
        for step in steps:
            path = f"/models/{quote(names[step], safe='')}"
            self.api(own, "PATCH", path, {"public": False, "yes": True}).json  # noqa: B018
        cell("train", {999: steps[new]})
        seen = self.twins.do("notebook.curve", SUBMITTER, own.slug)
        self.must(isinstance(seen, str), "a private series stays so as it grows", seen)
        return self.api(own, "DELETE", "?yes=1").ok
