"""Actions by which an owner renames, merges, deletes, hides, describes and publishes."""

from urllib.parse import urlencode

from tests.lab.state import LabState, action
from tests.lab.twins import HUSH
from tests.lab.uploads import RATINGS, SECRET_MODEL


def _ordinary(benchmark):
    return [each for each in benchmark.models if each.name != SECRET_MODEL]


class Correcting(LabState):
    @action
    def rename_model(self, benchmark):
        if not (model := self.pick(_ordinary(benchmark))):
            return False
        return self._rename(benchmark, model, not model.public and benchmark.owner == "ada")

    def _rename(self, benchmark, model, secret):
        name = self.new_name(secret)
        self.api(benchmark, "PATCH", f"/models/{model.name}", {"name": name}).json  # noqa: B018
        model.renamed_from.append(model.name)
        model.name = name

    def drop_secrets(self, benchmark, model):
        """Before a model is shown, give it the same name and title in both installs."""
        if HUSH in model.name:
            self._rename(benchmark, model, False)
        if HUSH in model.title:
            model.title = ""
            self.api(benchmark, "PATCH", f"/models/{model.name}", {"title": ""}).json  # noqa: B018

    @action
    def describe_model(self, benchmark):
        if not (model := self.pick(benchmark.models)):
            return False
        model.title = self.new_name(not model.public and benchmark.owner == "ada")
        model.reference = self.sometimes()
        card = {"title": model.title, "reference": "yes" if model.reference else "no"}
        return self.api(benchmark, "PATCH", f"/models/{model.name}", card).ok

    @action
    def copy_cards(self, benchmark):
        """From the other owner's benchmark, where only the cards that anyone sees may be had."""
        (other,) = (each for each in self.benchmarks if each is not benchmark)
        self.page(benchmark, "models/", **{"from": other.slug})
        cards = {each.name: each for each in other.models if each.public and other.public}
        for model in (each for each in benchmark.models if each.name in cards):
            model.title = model.title or cards[model.name].title
            model.reference |= cards[model.name].reference

    @action
    def hide_or_show_model(self, benchmark):
        if not (model := self.pick(_ordinary(benchmark))):
            return False
        public = not model.public and self.sometimes()
        if public:
            self.drop_secrets(benchmark, model)
            benchmark.forget_private(model)
        model.public, model.held = public, not public
        model.code_name *= not public
        change = {"public": public, "yes": True}
        return self.api(benchmark, "PATCH", f"/models/{model.name}", change).ok

    @action
    def merge_models(self, benchmark):
        pairs = [(a, b) for a in _ordinary(benchmark) for b in _ordinary(benchmark) if a is not b]
        images = {m: {o.image for o in benchmark.outputs if o.model is m} for m in benchmark.models}
        copies = [(a, b) for a, b in pairs if images[a] & images[b]]
        if not pairs:
            return False
        model, into = self.pick(copies or pairs)
        if into.public:
            self.drop_secrets(benchmark, model)
            benchmark.forget_private(model)
        merge = {"model": model.name, "into": into.name, "yes": True}
        self.api(benchmark, "POST", "/merge", merge).json  # noqa: B018
        into.held = not into.public and (into.held or model.held)
        benchmark.merge(model, into)
        return True

    @action
    def delete_model(self, benchmark):
        if not (model := self.pick(benchmark.models)):
            return False
        benchmark.remove(models=[model])
        return self.api(benchmark, "DELETE", f"/models/{model.name}?yes=1").ok

    @action
    def destroy_by_a_former_name(self, benchmark):
        former = [name for model in benchmark.models for name in model.names[1:]]
        slug, other = benchmark.slug, self.pick(each.name for each in benchmark.models)
        commands = [
            *(("model", "delete", slug, name, "--yes") for name in former),
            *(("model", "merge", slug, name, other, "--yes") for name in former),
            *(
                ("model", "rename", slug, n, "other")
                for m in benchmark.models
                for n in m.merged_from
            ),
            *(("benchmark", "delete", name, "--yes") for name in benchmark.former),
            *(("study", "delete", n, "--yes") for each in benchmark.studies for n in each.former),
        ]
        if not commands:
            return False
        reply = self.twins.do("command", *(command := self.pick(commands)))
        self.must(not reply.ok, "a former name selects nothing to destroy", command)
        return True

    @action
    def rename_or_delete_prompt(self, benchmark):
        if not (prompt := self.pick(benchmark.prompts)):
            return False
        if self.sometimes(3):
            done = self.twins.do("command", "prompt", "delete", benchmark.slug, prompt.key, "--yes")
            benchmark.remove(prompts=[prompt])
            return done.ok
        query, prompt.key = urlencode({"name": prompt.key}), self.new_name()
        return self.page(benchmark, f"rename/prompt/?{query}", new=prompt.key).ok

    @action
    def rename_benchmark(self, benchmark):
        self._move(benchmark, not benchmark.public and benchmark.owner == "ada")

    def _move(self, benchmark, secret):
        slug = self.new_name(secret)
        self.api(benchmark, "PATCH", "", {"slug": slug}).json  # noqa: B018
        benchmark.former.append(benchmark.slug)
        benchmark.slug = slug

    @action
    def hide_or_show_benchmark(self, benchmark):
        if benchmark.public and not self.sometimes():
            return False
        if HUSH in benchmark.slug:
            self._move(benchmark, False)
        benchmark.public = not benchmark.public
        return self.api(benchmark, "PATCH", "", {"public": benchmark.public, "yes": True}).ok

    @action
    def hide_or_show_split(self, benchmark):
        verb = "show" if "val" in benchmark.hidden_splits else "hide"
        if done := self.api(benchmark, "PATCH", "", {f"{verb}_splits": ["val"], "yes": True}).ok:
            benchmark.hidden_splits ^= {"val"}
        return done

    @action
    def publish_version(self, benchmark):
        if (prompt := self.pick(benchmark.prompts)) and self.sometimes():
            prompt.retired = not prompt.retired
            verb = "retire" if prompt.retired else "restore"
            self.page(benchmark, "draft/", action=verb, ids=prompt.key)
        self._publish(benchmark)

    def _publish(self, benchmark):
        self.page(benchmark, "draft/", action="publish")
        draft = {each: each.category for each in benchmark.prompts if not each.retired}
        if draft and [draft] != benchmark.versions[-1:]:
            benchmark.versions.append(draft)

    @action
    def freeze_board(self, benchmark):
        if HUSH in benchmark.slug:
            return False  # A snapshot keeps the name that it was frozen under, to be cited by.
        frozen = self.api(benchmark, "POST", "/snapshots", {"board": self.pick(["votes", RATINGS])})
        if frozen.ok:
            self.guesses.append(f"/snapshots/{frozen.json['snapshot']}")
        return frozen.ok
