"""Writes the staged benchmark, prompts and outputs. Runs inside the import's transaction."""

import json
from collections import Counter, defaultdict
from collections.abc import Callable
from typing import Any

from django.db.models import Q

from benchmarks.files.findings import quoted
from benchmarks.importing.stage import Stage, element_label, element_of
from benchmarks.models import (
    Benchmark,
    Category,
    Element,
    Model,
    Output,
    Preference,
    Prompt,
    PromptInput,
    Score,
)

_BATCH = 250


def describe(benchmark: Benchmark, stage: Stage, created: bool) -> None:
    """Fill in the benchmark's description and settings from the files.

    What an admin has typed is kept. What is hidden, in the files or here, stays hidden.
    """
    about = stage.about
    for field, length in (("description", None), ("licence", 200), ("credit", None)):
        setattr(benchmark, field, getattr(benchmark, field) or getattr(about, field)[:length])
    benchmark.simulated |= about.simulated
    benchmark.hidden_splits = list(dict.fromkeys([*benchmark.hidden_splits, *about.hidden_splits]))
    if created:
        benchmark.name = about.name[:200] or benchmark.slug
        benchmark.public = about.public and not stage.reading.options.private
    if about.job in Benchmark.Job.values and created:
        benchmark.job = about.job
    elif created and PromptInput.objects.filter(prompt__benchmark=benchmark).exists():
        benchmark.job = Benchmark.Job.EDITING
    benchmark.save()


class CatalogueWriter:
    def __init__(self, benchmark: Benchmark, stage: Stage) -> None:
        self.benchmark, self.stage, self.db = benchmark, stage, stage.db
        self.models = dict(benchmark.ranked_models.values_list("name", "pk"))
        self.categories = dict(benchmark.categories.values_list("name", "pk"))
        self.replaced: Counter[str] = Counter()

    def write(self, progress: Callable[[int], None]) -> None:
        private = set(self.stage.about.private_models)
        for name in self.stage.models():
            if name not in self.models:
                model = Model(benchmark=self.benchmark, name=name, public=name not in private)
                model.save()
                self.models[name] = model.pk
        query = "SELECT rowid, key, fields, file, row FROM prompts WHERE rowid > ? LIMIT ?"
        last = 0
        while batch := self.db.execute(query, (last, _BATCH)).fetchall():
            last = batch[-1][0]
            ids = self._prompts([row[1:] for row in batch])
            self._elements(ids)
            progress(len(batch) + self._outputs(ids))

    def _prompts(self, rows: list[Any]) -> dict[str, int]:
        found = self.benchmark.prompts.filter(key__in=[row[0] for row in rows])
        stored = {prompt.key: prompt for prompt in found.prefetch_related("inputs")}
        prompts, changed = [], []
        for key, encoded, file, row in rows:
            fields = json.loads(encoded)
            inputs = [self._image(number) for number in fields["inputs"]]
            prompt = stored.get(key) or Prompt(benchmark=self.benchmark, key=key)
            before = [each.image_id for each in prompt.inputs.all()] if prompt.pk else []
            reworded = prompt.text and fields["text"] not in {"", prompt.text}
            if reworded or (before and inputs not in ([], before)):
                published = prompt.versions.exists()
                if published or _judged(Q(output__prompt=prompt), Q(prompt=prompt)):
                    fate = "published" if published else "judged"
                    cause = f"the prompt {quoted(key)} has been {fate} here with another "
                    what = "text" if reworded else "input image"
                    self.stage.problem(file, row, f"{cause}{what}. Give the new one a new id.")
                self.replaced["prompts"] += 1
            values = {
                "text": fields["text"],
                "split": fields["split"],
                "explanation": fields["explanation"],
                "reference_id": self._image(fields["reference"]),
                "extra": prompt.extra | fields["extra"],
            }
            if _assign(prompt, values) and prompt.pk:
                changed.append(prompt)
            prompts.append((prompt, inputs if inputs != before else [], fields["categories"]))
        Prompt.objects.bulk_create(prompt for prompt, _, _ in prompts if not prompt.pk)
        Prompt.objects.bulk_update(changed, ["text", "split", "explanation", "reference", "extra"])
        self._relations(prompts)
        ids = {prompt.key: prompt.pk for prompt, _, _ in prompts}
        self.db.executemany("UPDATE prompts SET id = ?2 WHERE key = ?1", ids.items())
        return ids

    def _relations(self, prompts: list[tuple[Prompt, list[Any], list[str]]]) -> None:
        PromptInput.objects.filter(prompt__in=[p for p, inputs, _ in prompts if inputs]).delete()
        PromptInput.objects.bulk_create(
            PromptInput(prompt=prompt, position=position, image_id=image)
            for prompt, inputs, _ in prompts
            for position, image in enumerate(inputs)
        )
        links = Prompt.categories.through
        links.objects.filter(prompt__in=[p for p, _, names in prompts if names]).delete()
        links.objects.bulk_create(
            links(prompt_id=prompt.pk, category_id=self._category(name))
            for prompt, _, names in prompts
            for name in names
        )

    def _category(self, name: str) -> int:
        if name not in self.categories:
            self.categories[name] = Category.objects.create(benchmark=self.benchmark, name=name).pk
        return self.categories[name]

    def _elements(self, ids: dict[str, int]) -> None:
        stored: defaultdict[int, dict[str, Element]] = defaultdict(dict)
        positions: Counter[int] = Counter()
        for element in Element.objects.filter(prompt_id__in=ids.values()):
            stored[element.prompt_id][element_label((element.text, element.skill))] = element
            positions[element.prompt_id] = element.position + 1
        staged = []
        for key, pk in ids.items():
            query = "SELECT rowid, label FROM elements WHERE prompt = ? ORDER BY rowid"
            for rowid, label in self.db.execute(query, (key,)):
                if label not in stored[pk]:
                    text, skill = element_of(label)
                    stored[pk][label] = Element(
                        prompt_id=pk, position=positions[pk], text=text, skill=skill
                    )
                    positions[pk] += 1
                staged.append((stored[pk][label], rowid))
        Element.objects.bulk_create(element for element, _ in staged if not element.pk)
        self.db.executemany(
            "UPDATE elements SET id = ? WHERE rowid = ?", [(e.pk, rowid) for e, rowid in staged]
        )

    def _outputs(self, ids: dict[str, int]) -> int:
        keys = {pk: key for key, pk in ids.items()}
        names = {pk: name for name, pk in self.models.items()}
        outputs = {
            (keys[output.prompt_id], names[output.model_id], output.sample): output
            for output in Output.objects.filter(prompt_id__in=keys)
        }
        rows = self.db.execute(
            "SELECT prompt, model, sample, picture, state, name, extra, file, row FROM outputs"
            f" WHERE prompt IN ({', '.join('?' * len(ids))})",
            list(ids),
        ).fetchall()
        changed = []
        for key, model, sample, picture, state, name, extra, file, row in rows:
            output = outputs.get((key, model, sample)) or Output(
                prompt_id=ids[key], model_id=self.models[model], sample=sample
            )
            outputs[key, model, sample], image = output, self._image(picture)
            if image and output.image_id not in {None, image}:
                if _judged(Q(output=output), Q(output_a=output) | Q(output_b=output)):
                    cause = (
                        f"{quoted(model)} has another image for the prompt {quoted(key)}, which "
                        "has been judged here. Import the new ones under another model name."
                    )
                    self.stage.problem(file, row, cause)
                self.replaced["images"] += 1
            values = {
                "image_id": image,
                "state": state if image or state != "ok" else None,
                "name": name,
                "extra": extra and json.loads(extra),
            }
            if _assign(output, values) and output.pk:
                changed.append(output)
        Output.objects.bulk_create(output for output in outputs.values() if not output.pk)
        Output.objects.bulk_update(changed, ["image", "state", "name", "extra"], batch_size=500)
        # The stored outputs go in too, because a vote may name them.
        self.db.executemany(
            "INSERT INTO outputs (prompt, model, sample, id) VALUES (?, ?, ?, ?)"
            " ON CONFLICT (prompt, model, sample) DO UPDATE SET id = excluded.id",
            [(*key, output.pk) for key, output in outputs.items()],
        )
        return len(rows)

    def _image(self, picture: int | None) -> int | None:
        query = "SELECT id FROM pictures WHERE number = ?"
        return self.db.execute(query, (picture,)).fetchone()[0] if picture else None


def _assign(row: Prompt | Output, values: dict[str, Any]) -> bool:
    """Set the values that are not empty. Returns whether any of them changed."""
    differing = {name: v for name, v in values.items() if v and v != getattr(row, name)}
    for name, value in differing.items():
        setattr(row, name, value)
    return bool(differing)


def _judged(scores: Q, preferences: Q) -> bool:
    """Has a rater or a metric on this install judged it? If so, it must not be replaced."""
    return (
        Score.objects.filter(scores, origin__isnull=False).exists()
        or Preference.objects.filter(preferences, origin__isnull=False).exists()
    )
