"""Writes the staged benchmark, prompts and outputs. Runs inside the import's transaction.

New rows get the import's id, and what it says of stored ones is kept as restatements.
"""

import json
from collections import Counter
from collections.abc import Callable
from typing import Any

from django.db.models import Exists, OuterRef, Q

from benchmarks import series, still_hidden
from benchmarks.corrections import restatements
from benchmarks.corrections.restatements import Values
from benchmarks.files.findings import quoted
from benchmarks.formats.base.prompt_index import text_key
from benchmarks.models import (
    Benchmark,
    Element,
    ImportRecord,
    Output,
    Preference,
    Prompt,
    PromptInput,
    Restatement,
    Score,
    Source,
)
from evaluation import corrections as runs
from imagejury.core import bulk_rows
from imagejury.core.errors import UserError
from imagejury.workflows.corrections import hiding
from imagejury.workflows.importing.stage import Stage, element_label, element_of

_BATCH = 250
#: What a model is given, and so what every label of the prompt rests on.
_TASK = {"text": "text", "inputs": "input image", "mask_id": "mask"}
#: What judges are given besides. A published prompt keeps these too.
_AIDS = {"reference_id": "reference image", "explanation": "explanation"}
_LONGEST = {"licence": 200, "paper": 500}
_SAY_SO = "If you mean that, say so with Replace (--replace)."


def describe(record: ImportRecord, stage: Stage, created: bool) -> None:
    """Fill in the benchmark's description and settings from the files.

    What an admin has typed is kept. What is hidden, in the files or here, stays hidden.
    """
    benchmark, about = record.benchmark, stage.about
    had = restatements.of_benchmark(benchmark)
    said: Values = {
        field: had[field] or getattr(about, field)[: _LONGEST.get(field)]
        for field in restatements.BENCHMARK_TEXTS
        if getattr(about, field)
    }
    if about.paper and not about.paper.lower().startswith(("http://", "https://")):
        stage.report.problem("benchmark.json", "paper should be an address that starts with http.")
    said["simulated"] = about.simulated
    if about.hidden_splits:
        tell = stage.report.warn if stage.reading.options.replace else stage.report.problem
        for warning in hiding.consequences_of(benchmark, splits=about.hidden_splits).warnings:
            advice = "" if stage.reading.options.replace else f" {_SAY_SO}"
            tell(benchmark.slug, f"the files hide a split. {warning}{advice}")
        said["hidden_splits"] = list(dict.fromkeys([*had["hidden_splits"], *about.hidden_splits]))
    if said := restatements.stated(said):
        restatements.build(record.pk, said, had).save()
        vars(benchmark).update(said)
    if created:
        # A copy under another address is another benchmark, and must not pass for the first.
        same = about.slug in ("", benchmark.slug)
        benchmark.name = (about.name[:200] if same else "") or benchmark.slug
        benchmark.public = about.public and not stage.reading.options.private
    if created or _starts_again(record):
        edits = PromptInput.objects.filter(prompt__benchmark=benchmark).exists()
        usual = Benchmark.Kind.EDITING if edits else Benchmark.Kind.TEXT_TO_IMAGE
        benchmark.job = about.job if about.job in Benchmark.Kind.values else usual
    benchmark.save()


def _starts_again(record: ImportRecord) -> bool:
    """Whether all that earlier imports brought has been undone or deleted."""
    benchmark = record.benchmark
    earlier = benchmark.history.exclude(pk=record.pk)
    return earlier.exists() and not benchmark.prompts.exclude(added_by=record.pk).exists()


class CatalogueWriter:
    def __init__(self, record: ImportRecord, stage: Stage) -> None:
        self.record, self.benchmark, self.stage, self.db = record, record.benchmark, stage, stage.db
        self.models = dict(self.benchmark.ranked_models.values_list("name", "pk"))
        self.retired = set(stage.about.retired)
        self.replaced: Counter[str] = Counter()
        #: Labels of images that were replaced, and how many of those are people's.
        self.set_aside = self.dropped = 0

    def write(self, models: list[str], progress: Callable[[int], None]) -> None:
        private = set(self.stage.about.private_models)
        for name in models:
            if name not in self.models:
                if name not in private and still_hidden.was_private(self.benchmark, name):
                    private.add(name)
                    cause = f"{quoted(name)} was private when it was last here, and stays so."
                    self.stage.report.warn(self.benchmark.slug, cause)
                fields = {"name": name, "public": name not in private, "added_by": self.record.pk}
                fields |= self._place(name)
                self.models[name] = self.benchmark.ranked_models.create(**fields).pk
        self._named = {self.models[name] for name in models}
        self._note_withdrawn()
        query = "SELECT rowid, key, fields, file, row FROM prompts WHERE rowid > ? LIMIT ?"
        last = 0
        while batch := self.db.execute(query, (last, _BATCH)).fetchall():
            last = batch[-1][0]
            progress(len(batch) + self._outputs(self._prompts([row[1:] for row in batch])))
        restated = Q(
            pk__in=self.record.restatements.filter(before__has_key="image_id").values("output")
        )
        own = Output.objects.filter(model__benchmark=self.benchmark)
        brought = own.filter(Q(added_by=self.record.pk) | restated)
        if count := still_hidden.withdraw_again(self.benchmark, brought):
            cause = f"{count:,} of the images were withdrawn, and stay so."
            self.stage.report.warn(self.benchmark.slug, cause)
        # An image that takes a withdrawn one's place may be the same picture, saved again.
        in_their_place = own.filter(restated, withdrawn=True).values_list(
            "image__sha256", flat=True
        )
        still_hidden.remember_images(self.benchmark, in_their_place)

    def _note_withdrawn(self) -> None:
        """Take over what the files say is withdrawn, but for images that are shown here."""
        hashes = {each for each in self.stage.about.withdrawn if len(each) == 64}
        here = Output.objects.filter(model__benchmark=self.benchmark, image__sha256__in=hashes)
        hashes -= set(here.values_list("image__sha256", flat=True))
        still_hidden.remember_images(self.benchmark, hashes)

    def _place(self, model: str) -> dict[str, Any]:
        """The series and the step that the files give a new model, if any."""
        given = self.stage.about.checkpoints.get(model)
        try:
            match given:
                case None:
                    return {}
                case {"series": str(name), "step": int(step)} if not isinstance(step, bool):
                    name = series.checked(self.benchmark, model, name, step)
                    return {"series": name, "step": step}
            raise UserError("Give its series as text, and its step as a whole number.")
        except UserError as error:
            self.stage.report.problem("benchmark.json", f"the checkpoint {quoted(model)}: {error}")
            return {}

    def _prompts(self, rows: list[Any]) -> dict[str, int]:
        found = self.benchmark.prompts.filter(key__in=[row[0] for row in rows])
        stored = {each.key: each for each in found.prefetch_related("inputs", "categories")}
        self._check_taken_for_texts([row for row in rows if row[0] not in stored])
        changes, restated = [], {}
        for key, encoded, file, row in rows:
            fields = json.loads(encoded)
            new = Prompt(benchmark=self.benchmark, key=key, added_by=self.record.pk)
            prompt = stored.get(key, new)
            had = restatements.of_prompt(prompt)
            said = restatements.stated(
                {name: fields[name] for name in ("text", "split", "explanation")}
                | {
                    "reference_id": self._image(fields["reference"]),
                    "mask_id": self._image(fields["mask"]),
                    "inputs": [self._image(number) for number in fields["inputs"]],
                    "categories": sorted(set(fields["categories"])),
                    "extra": fields["extra"] and prompt.extra | fields["extra"],
                    "retired": (prompt is new or prompt.retired) and key in self.retired,
                }
            )
            changes.append((prompt, differing := restatements.differing(said, had)))
            if prompt is not new:
                self._check_change(prompt, had, differing, file, row)
                self._check_split(prompt, differing.get("split"), file, row)
                restated[prompt.pk] = restatements.build(self.record.pk, said, had, prompt=prompt)
        restatements.set_prompts(changes)
        # An undo must tell a prompt that came retired from one that a person retired.
        for prompt in (each for each, _ in changes if each.retired and each.pk not in restated):
            restated[prompt.pk] = restatements.build(
                self.record.pk, {"retired": True}, {}, prompt=prompt
            )
        ids = {prompt.key: prompt.pk for prompt, _ in changes}
        self.db.executemany("UPDATE prompts SET id = ?2 WHERE key = ?1", ids.items())
        for prompt_id, element in self._elements(ids):
            restated[prompt_id].values.setdefault("elements", []).append(element)
        Restatement.objects.bulk_create(each for each in restated.values() if each.values)
        return ids

    def _check_taken_for_texts(self, new: list[Any]) -> None:
        """Labels that came before their prompts had ids read as texts, and would be here twice."""
        by_key = {text_key(key): (key, file, row) for key, _, file, row in new}
        earlier = self.benchmark.prompts.filter(key__in=by_key).exclude(added_by=self.record.pk)
        for stored, record in earlier.values_list("key", "added_by"):
            key, file, row = by_key[stored]
            undo = f"Undo import {record}" if record else "Delete that prompt"
            cause = f"the id {quoted(key)} is here already, as the text of another prompt."
            self.stage.problem(file, row, f"{cause} {undo}, and import the prompts first.")

    def _check_change(self, prompt: Prompt, had: Values, new: Values, file: int, row: int) -> None:
        """Refuse a change to a prompt on which something rests. Filling a blank is mostly none."""
        replaced = [name for name in (*_TASK, *_AIDS) if name in new and had[name]]
        # An input image turns a prompt that had none into another task.
        changed = [*replaced, *({"inputs"} & new.keys())]
        if not changed:
            return
        self.replaced["prompts"] += any(name in _TASK for name in replaced)
        scores, votes = Q(output__prompt=prompt), Q(prompt=prompt)
        advice = "Give the new one a new id."
        if prompt.versions.exists():
            fate = "published"
        elif changed[0] in _TASK and _exists(scores, votes, origin__isnull=False):
            fate = "judged"
        elif _TASK.keys() & replaced and not self.stage.reading.options.replace:
            if not _exists(scores, votes, active=True):
                return
            fate, advice = (
                "rated",
                f"{advice} If it is the same prompt, say so with Replace (--replace).",
            )
        else:
            return
        what = (_TASK | _AIDS)[changed[0]]
        cause = f"the prompt {quoted(prompt.key)} has been {fate} here with another {what}."
        self.stage.problem(file, row, f"{cause} {advice}")

    def _check_split(self, prompt: Prompt, split: str | None, file: int, row: int) -> None:
        """Refuse a move to another split that changes a version, or shows hidden labels."""
        hidden = self.benchmark.hidden_splits
        if split is None or self.stage.reading.options.replace:
            return
        if prompt.versions.exists():
            cause = f"the prompt {quoted(prompt.key)} has been published here in another split."
            self.stage.problem(file, row, f"{cause} {_SAY_SO}")
            return
        if prompt.split not in hidden:
            return
        by_people = ~Q(source__kind=Source.Kind.METRIC) & Q(active=True)
        if split not in (*hidden, *self.stage.about.hidden_splits) and _exists(
            by_people & Q(output__prompt=prompt), by_people & Q(prompt=prompt)
        ):
            cause = (
                f"the prompt {quoted(prompt.key)} would leave the hidden split "
                f"{quoted(prompt.split)}, which shows its labels. {_SAY_SO}"
            )
            self.stage.problem(file, row, cause)

    def _elements(self, ids: dict[str, int]) -> list[tuple[int, int]]:
        """Store the prompts' new elements. Returns the others' ids, each after its prompt's."""
        of_prompts = Element.objects.filter(prompt_id__in=ids.values())

        def stored() -> dict[tuple[int, str], int]:
            rows = of_prompts.values_list("prompt_id", "text", "skill", "pk")
            return {(prompt, element_label((text, skill))): pk for prompt, text, skill, pk in rows}

        known, last = stored(), dict(of_prompts.values_list("prompt_id", "position"))
        query = "SELECT rowid, label FROM elements WHERE prompt = ? ORDER BY rowid"
        staged = {
            (prompt, label): rowid
            for key, prompt in ids.items()
            for rowid, label in self.db.execute(query, (key,))
        }
        new = []
        for prompt, label in (each for each in staged if each not in known):
            last[prompt] = last.get(prompt, -1) + 1
            new.append((prompt, last[prompt], *element_of(label), self.record.pk))
        bulk_rows.insert(Element, ("prompt_id", "position", "text", "skill", "added_by"), new)
        now = stored()
        self.db.executemany(
            "UPDATE elements SET id = ? WHERE rowid = ?",
            [(now[each], rowid) for each, rowid in staged.items()],
        )
        return [(each[0], known[each]) for each in staged if each in known]

    def _outputs(self, ids: dict[str, int]) -> int:
        keys = {pk: key for key, pk in ids.items()}
        names = {pk: name for name, pk in self.models.items()}
        # Of a long series, only the steps that the files name are read.
        of_prompts = Output.objects.filter(prompt_id__in=keys, model_id__in=self._named)
        stored = {(each.prompt_id, each.model_id, each.sample): each for each in of_prompts}
        rows = self.db.execute(
            "SELECT prompt, model, sample, picture, state, name, extra, file, row FROM outputs"
            f" WHERE prompt IN ({', '.join('?' * len(ids))})",
            list(ids),
        ).fetchall()
        new, changes, restated, reimaged = [], [], [], []
        for key, model, sample, picture, state, name, extra, file, row in rows:
            place, image = (ids[key], self.models[model], sample), self._image(picture)
            extra = extra and json.loads(extra)
            if (output := stored.get(place)) is None:
                new.append((*place, image, state or "ok", name or "", extra or {}, self.record.pk))
                continue
            said = restatements.stated(
                {"image_id": image, "state": state, "name": name, "extra": extra}
            )
            said |= {"state": state} if image else {}
            if said:
                had = restatements.of_output(output)
                changes.append((output, restatements.differing(said, had)))
                restated.append(restatements.build(self.record.pk, said, had, output=output))
                if restatements.replaces_image(restated[-1]):
                    self._check_replacement(output, key, model, file, row)
                    reimaged.append(output.pk)
        columns = ("prompt_id", "model_id", "sample", *restatements.OUTPUT_COLUMNS, "added_by")
        bulk_rows.insert(Output, columns, new)
        restatements.set_outputs(changes)
        Restatement.objects.bulk_create(restated)
        self._set_aside(reimaged)
        # The stored outputs go in too, because a vote may name them.
        places = of_prompts.values_list("prompt_id", "model_id", "sample", "pk")
        self.db.executemany(
            "INSERT INTO outputs (prompt, model, sample, id) VALUES (?, ?, ?, ?)"
            " ON CONFLICT (prompt, model, sample) DO UPDATE SET id = excluded.id",
            [(keys[prompt], names[model], sample, pk) for prompt, model, sample, pk in places],
        )
        return len(rows)

    def _check_replacement(self, output: Output, key: str, model: str, file: int, row: int) -> None:
        if former := self.stage.reading.former_names.get(model):
            cause = (
                f"{quoted(former)} is a former name of {quoted(model)}, whose output for the "
                f"prompt {quoted(key)} this would replace. If you mean that, use today's name."
            )
            self.stage.problem(file, row, cause)
        if output.image_id is None:
            return
        self.replaced["images"] += 1
        if _exists(Q(output=output), Q(output_a=output) | Q(output_b=output), origin__isnull=False):
            cause = (
                f"{quoted(model)} has another image for the prompt {quoted(key)}, which "
                "has been judged here. Import the new ones under another model name."
            )
            self.stage.problem(file, row, cause)

    def _set_aside(self, outputs: list[int]) -> None:
        """Supersede what was said of these outputs' earlier images, or of their failures."""
        if not outputs:
            return
        runs.forget(outputs)
        for rows in (
            Score.objects.filter(output__in=outputs),
            Preference.objects.filter(Q(output_a__in=outputs) | Q(output_b__in=outputs)),
        ):
            imported, superseded = rows.filter(origin=None), {"superseded_by": self.record.pk}
            counting = imported.filter(active=True)
            self.dropped += counting.exclude(source__kind=Source.Kind.METRIC).count()
            self.set_aside += counting.update(active=False, **superseded)
            # Where a run has the board, the imported scores are inactive, and could come back.
            run = rows.model.objects.filter(source=OuterRef("source"), active=True).exclude(
                origin=None
            )
            imported.filter(Exists(run), superseded_by=None).update(**superseded)

    def _image(self, picture: int | None) -> int | None:
        query = "SELECT id FROM pictures WHERE number = ?"
        return self.db.execute(query, (picture,)).fetchone()[0] if picture else None


def _exists(scores: Q, preferences: Q, **where: Any) -> bool:
    return (
        Score.objects.filter(scores, **where).exists()
        or Preference.objects.filter(preferences, **where).exists()
    )
