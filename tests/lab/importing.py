"""Actions that bring things in or take them out: imports, submissions, exports and backups."""

import io
import zipfile

from hypothesis import assume
from hypothesis import strategies as st
from hypothesis.stateful import initialize

from tests.lab import uploads
from tests.lab.oracle import Benchmark, Model, Output, Prompt, View, board
from tests.lab.site_process import SUBMITTER
from tests.lab.state import LabState, action
from tests.lab.twins import HUSH, TWIN_HUSH, Either, differing_files
from tests.lab.uploads import SECRET_MODEL, SECRET_SPLIT

#: Both benchmarks, and the submitter, name their models from these.
MODELS = ("flux", "sdxl", "dall-e", "imagen", "muse")
SPLITS = {"p0": "", "p1": "", "p2": "val", "p3": SECRET_SPLIT, "p4": ""}
AUTHORS_FILES = {
    "report": "references.bib",
    "publish": "images/teaser.png",
    "export": "prompts.csv",
}


class Importing(LabState):
    @initialize(seed=st.integers(0, 2**32))
    def open_both(self, seed):
        assume(seed)  # Hypothesis's simplest example would take one action over and over.
        self.chance.seed(seed)
        self.twins.reset()
        for benchmark in self.benchmarks:
            secret = [SECRET_MODEL] if benchmark.owner == "ada" else []
            self._import(benchmark, [*MODELS[:3], *secret], list(SPLITS)[:4])
            self.api(benchmark, "PATCH", "", {"public": True, "hide_splits": [SECRET_SPLIT]})
            self.api(benchmark, "PATCH", "", {"about": f"By {benchmark.owner}."})
            benchmark.public, benchmark.hidden_splits = True, {SECRET_SPLIT}

    @action
    def import_folder(self, benchmark):
        names = [n for m in benchmark.models for n in (m.name, *m.renamed_from)]
        names += [name for name in MODELS if not benchmark.model_named(name)]
        names += [SECRET_MODEL] * (benchmark.owner == "ada")
        self._import(benchmark, self.some(dict.fromkeys(names), 3), self.some(SPLITS, 4))

    @action
    def import_corrections(self, benchmark):
        """Other ratings by the same workers, and other categories."""
        if not benchmark.outputs:
            return False
        output = self.pick(benchmark.outputs)
        if sum(output.image in each.images.values() for each in benchmark.outputs) == 1:
            self.editions[output.image] += 1
        category = self.pick(["cats", "dogs", "owls"])
        return self._import(benchmark, [output.model.name], [output.prompt.text[:2]], category)

    @action
    def import_a_copy(self, benchmark):
        """A model's images and labels again, under another spelling of its name."""
        plain = [
            o.model
            for o in benchmark.outputs
            if o.model.public and len(set(o.images.values())) == 1
        ]
        if original := self.pick(dict.fromkeys(plain)):
            others = [m.name for m in benchmark.models if m is not original][:1]
            return self._import(benchmark, [self.new_name(), *others], SPLITS, like=original)
        return False

    @action
    def import_again_after_undo(self, benchmark):
        """The commonest way to mend an import."""
        names = [each.names[-1] if not each.merged_from else each.name for each in benchmark.models]
        for number in sorted(benchmark.imported, reverse=True):
            self._undo(benchmark, number)
        self._import(benchmark, names[:5] or MODELS[:2], list(SPLITS)[:4])

    @action
    def import_nonsense(self, benchmark):
        """A table whose scores are times, or one that comes twice. Advice is tried on the way."""
        if not (output := self.pick(benchmark.outputs)):
            return False
        header, about = (
            "id,model,rater,dimension,score\n",
            f"{output.prompt.key},{output.model.name}",
        )
        fit, times = (
            header + "".join(f"{about},w{n},{dimension},{n + 2}\n" for n in range(4))
            for dimension in ("fit", "seconds")
        )
        twice = {"a.csv": fit, "a copy.csv": fit}
        files = self.pick([twice, {"a.csv": times}])
        job = self.finished(benchmark, self.api(benchmark, "POST", "/imports", upload=files))
        self.must(job["status"] == "faulty", "what is no benchmark is refused", job)
        self.must(bool(job["suggested"]) == (files is twice), "only what works is advised", job)
        return True

    @action
    def undo_import(self, benchmark):
        return bool(benchmark.imported) and self._undo(benchmark, self.pick(benchmark.imported))

    def _undo(self, benchmark, number):
        self.api(benchmark, "POST", "/undo", {"record": number, "yes": True}).json  # noqa: B018
        benchmark.undo(number)
        # Whether a model with no output stays is the product's to say.
        listed = {row["model"] for row in self.get(benchmark, "/models")["rows"]}
        listed |= {each.model.name for each in benchmark.outputs}
        benchmark.remove(models=[each for each in benchmark.models if each.name not in listed])

    def _import(self, benchmark, names, keys, category="", like=None):
        number, named, outputs = 1 << 30, {}, []  # The import's real number comes with its reply.
        for name in names:
            model = benchmark.model_named(name) or self._new_model(benchmark, name)
            named.setdefault(model, name)
        for key in keys:
            prompt = next((each for each in benchmark.prompts if each.text.startswith(key)), None)
            if prompt is None:
                prompt = Prompt(
                    key, f"{key} red", SPLITS[key], {number: "cats" if key < "p2" else "dogs"}
                )
                benchmark.prompts.append(prompt)
            prompt.categories[number] = category or prompt.category
            for model in named:
                own = [o for o in benchmark.outputs if (o.prompt, o.model) == (prompt, model)]
                if not own:
                    original = like and model.name == names[0] and benchmark.output_at(prompt, like)
                    copied = original and len(set(original.images.values())) == 1
                    image = (
                        original.image
                        if copied
                        else self._image_for(benchmark, prompt, named[model])
                    )
                    benchmark.outputs += (own := [Output(prompt, model, 0, {number: image})])
                outputs += own
        for output in outputs:
            output.images[number] = output.image
        labels = uploads.labels_for(benchmark, outputs, self.editions)
        private = [model for model in named if model.name == SECRET_MODEL]
        files = uploads.folder(benchmark, outputs, labels, named, private)
        job = self.finished(benchmark, self.api(benchmark, "POST", "/imports", upload=files))
        assert job["status"] == "imported", job
        for said in [o.images for o in outputs] + [p.categories for p in benchmark.prompts]:
            if number in said:
                said[job["record"]] = said.pop(number)
        benchmark.imported[job["record"]] = labels

    def _new_model(self, benchmark, name):
        held = name in benchmark.private_names or name == SECRET_MODEL
        benchmark.models.append(model := Model(name, public=not held, held=held))
        return model

    def _image_for(self, benchmark, prompt, name):
        """The image in the owner's folder for that model and prompt: the same at every import."""
        place = benchmark.owner, prompt.text, name
        if place not in self.folders:
            self.folders[place] = next(self.numbers)
        return self.folders[place]

    @action
    def import_over_a_former_name(self, benchmark):
        named = [(n, o) for o in benchmark.outputs for n in o.model.names[1:]]
        if not named:
            return False
        name, output = self.pick(named)
        files = {f"outputs/{name}/{output.prompt.key}/{output.sample}.png": uploads.png(60_000)}
        files["prompts.csv"] = f"id,prompt\n{output.prompt.key},{output.prompt.text}\n"
        job = self.finished(benchmark, self.api(benchmark, "POST", "/imports", upload=files))
        self.must(job["status"] == "faulty", "a former name selects nothing to destroy", job)
        return True

    @action
    def submit(self, benchmark):
        return self._submit(benchmark)

    def _submit(self, benchmark):
        """An outsider uploads a model, or new images for theirs, and the owner approves."""
        own = [m for b, m, _ in self.submissions if b is benchmark and m in benchmark.models]
        name = self.pick([*(each.name for each in own if HUSH not in each.name), *MODELS])
        model, prompts = benchmark.model_named(name), self.some(benchmark.prompts, 3)
        if not (benchmark.public and prompts) or (
            model and (model not in own or name != model.name)
        ):
            return False
        images = {prompt: next(self.numbers) for prompt in prompts}
        files = {f"{prompt.key}.png": uploads.png(image) for prompt, image in images.items()}
        private = not model.public if model else self.sometimes()
        title = "" if model else self.new_name(secret=private and benchmark.owner == "ada")
        form = {"model": name, "private": private, "title": title}
        sent = self.api(benchmark, "POST", "/submissions", who=SUBMITTER, form=form, upload=files)
        if not sent.ok:
            return False
        found = self.finished(benchmark, sent, SUBMITTER)
        path = f"/submissions/{found['id']}"
        replaced = [o for prompt in prompts if (o := model and benchmark.output_at(prompt, model))]
        if found["status"] != "waiting":
            assert replaced, found  # Images that a study has judged stay.
            return self.api(benchmark, "DELETE", path, who=SUBMITTER).ok
        drops = any(o in replaced for x in benchmark.imported_labels() for o in x.outputs)
        asked = self.api(benchmark, "POST", path, {"action": "approve"}).status == 409
        self.must(asked == drops, "people's labels are dropped only after asking", asked, drops)
        if asked:
            self.api(benchmark, "POST", path, {"action": "approve", "yes": True}).json  # noqa: B018
        self.twins.do("work")
        assert self.get(benchmark, path)["status"] == "accepted", self.get(benchmark, path)
        number = self.get(benchmark, "/imports?size=1000")["rows"][-1]["id"]
        if not model:
            model = self._new_model(benchmark, name)
            model.public, model.title = model.public and not private, title
            model.held = benchmark.private_names.get(name, False)
        self.submissions.append((benchmark, model, path))
        benchmark.imported[number] = []
        for prompt, image in images.items():
            if not (output := benchmark.output_at(prompt, model)):
                benchmark.outputs.append(output := Output(prompt, model))
            if output.images and output.image in benchmark.withdrawn:
                benchmark.withdrawn.add(image)  # It may be the same picture, saved again.
            output.images[number] = image
        return True

    @action
    def publish_a_submission(self, benchmark):
        for _ in range(3):
            sent = [(m, path) for b, m, path in self.submissions if b is benchmark]
            if own := [(m, path) for m, path in sent if m in benchmark.models and not m.public]:
                break
            self._submit(benchmark)
        else:
            return True
        model, path = self.pick(own)
        if not benchmark.public:
            return False
        if self.sometimes(3):
            self.api(benchmark, "PATCH", f"/models/{model.name}", {"public": False}).json  # noqa: B018
            model.held = True
        self.drop_secrets(benchmark, model)
        if self.api(benchmark, "POST", path, {"action": "publish"}, who=SUBMITTER).ok:
            self.must(not model.held, "what staff hid, only they show", model.name)
            model.public, model.code_name = True, ""
            benchmark.forget_private(model)
        return True

    @action
    def export_and_import(self, benchmark):
        """Into a new benchmark, which must be the same, and into its own, which must not change."""
        hidden = self.sometimes()
        if not benchmark.outputs:
            return False
        started = self.api(benchmark, "POST", "/exports", {"include_hidden": hidden})
        address = self.finished(benchmark, started)["file"]
        zips = self.twins.both("request", benchmark.owner, "GET", address)
        here, in_twin = (_unzipped(each.body) for each in zips)
        if not hidden:
            # The owner knows their own benchmark's name, even where that is a secret.
            own, other = benchmark.slug.encode(), benchmark.slug.replace(HUSH, TWIN_HUSH).encode()
            theirs = {name: data.replace(other, own) for name, data in in_twin.items()}
            differing = differing_files(here, theirs)
            self.must(not differing, "a default export is the same in the twin", differing)
            images = {uploads.number_of(data) for name, data in here.items() if ".png" in name}
            self.must(not images & benchmark.withdrawn, "a withdrawn image stays hidden", "export")
        files = Either(here, in_twin)
        if self.sometimes():
            job = self.finished(benchmark, self.api(benchmark, "POST", "/imports", upload=files))
            self.must(not any(job["added"].values()), "an export adds nothing to its source", job)
            if job["record"]:
                self.check_everything()
                self.api(benchmark, "POST", "/undo", {"record": job["record"], "yes": True})
            return True
        other = Benchmark(benchmark.owner, self.new_name())
        job = self.finished(other, self.api(other, "POST", "/imports", upload=files))
        assert job["status"] == "imported", job
        self._check_copy(benchmark, other, hidden)
        return self.api(other, "DELETE", "?yes=1").ok

    def _check_copy(self, benchmark, other, hidden):
        models = {row["model"]: row["public"] for row in self.get(other, "/models")["rows"]}
        expected = {m.name: m.public for m in benchmark.models if hidden or m.public}
        self.must(models == expected, "a private model stays private", models, expected)
        cards, theirs = (
            {
                row["model"]: {name: value for name, value in row["card"].items() if value}
                for row in self.get(each, "/models")["rows"]
            }
            for each in (other, benchmark)
        )
        same = all(card == theirs[name] for name, card in cards.items())
        self.must(same, "an export has its cards", cards, theirs)
        copy, first = (self.get(each, "") for each in (other, benchmark))
        same = all(copy[name] == first[name] for name in ("about", "paper", "hidden_splits"))
        self.must(same and copy["name"] == other.slug, "an export is whole, and no impostor", copy)
        for name in {label.board for label in benchmark.labels()}:
            view = View(hidden, "draft" if benchmark.versions else "")
            own = [x for x in benchmark.labels() if x.board == name and benchmark.shows(x, view)]
            if own:
                query = (
                    f"?version={view.version}"
                    + "&view=private" * hidden
                    + "&pool=all" * self.is_mixed(own)
                )
                address = f"/api/v1/benchmarks/{other.slug}/boards/{name}{query}"
                found = self.figures(self.twins.do("read", other.owner, address).json)
                self.must(found == board(own), "an export has its boards", name, found, board(own))
        for row in self.get(other, "/outputs")["rows"]:
            if row["image"] and any(uploads.sha256(n) in row["image"] for n in benchmark.withdrawn):
                self.must(row.get("withdrawn"), "a withdrawn image stays hidden", "in a copy")

    @action
    def write_into_an_authors_folder(self, benchmark):
        """A report and a site take seconds to draw, so they are rare."""
        command = self.pick(AUTHORS_FILES) if self.sometimes(12) else "export"
        folder, theirs = self.new_name(), AUTHORS_FILES[command]
        arguments = command, benchmark.slug, "--output", folder
        if self.sometimes() and not self.twins.do("command", *arguments).ok:
            return False
        self.twins.do("write", f"{folder}/{theirs}", "the author's")
        self.twins.do("command", *arguments)
        kept = self.twins.look("files", folder).get(theirs)
        self.must(kept == b"the author's", "we replace only files that we wrote", command)
        return True

    @action
    def back_up_and_restore(self, benchmark):
        restored = self.twins.do("move_house")
        assert restored.ok, restored.text
        self.touched = None


def _unzipped(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name.partition("/")[2]: archive.read(name) for name in archive.namelist()}
