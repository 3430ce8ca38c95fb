"""The prompt and the outputs that a table's row is about."""

import hashlib
import re
from collections.abc import Generator, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

from benchmarks.files import cells, limits, paths
from benchmarks.files.findings import Report, quoted
from benchmarks.files.rows import Row
from benchmarks.formats.base import row_records
from benchmarks.formats.base.prompt_index import text_key
from benchmarks.formats.base.reading import Reading
from benchmarks.formats.base.records import OutputRecord, Picture, PromptRecord, Record
from benchmarks.formats.mapping import category_ids, contents, model_names, trees
from benchmarks.formats.mapping.patterns import PROMPT_FIELDS, Found, Pattern
from benchmarks.formats.mapping.table_layout import Layout

_DETAILS = {"input", "mask", "reference", "explanation", "elements", "extra"}
_NAMES_OF_IMAGES = ("{model}/{id}", "{id}/{model}", "{id}_{model}", "{model}_{id}", "{model}/*")


class Subjects:
    """Reads one table's prompts and outputs. `split` is for prompts whose row names none."""

    def __init__(self, reading: Reading, layout: Layout, split: str, ids_start_again: bool) -> None:
        self.reading, self.layout, self.split = reading, layout, split
        self.has, self.compares = layout.has, layout.compares
        self.has_labels, self.has_details = layout.has_labels, bool(layout.has & _DETAILS)
        names = [
            each
            for column in ("image", "image_a", "image_b")
            for each in contents.items(layout.cells_of(column))
            if isinstance(each, str)
        ]
        self.patterns = [p for p in map(Pattern, reading.options.patterns) if p.for_images]
        trees.note_models(reading, self.patterns, names)
        self.patterns = self.patterns or self._guess_pattern(names)
        # Labels may come without any of their images. Where some are there, all must be.
        self.needs_images = not self.compares and (
            not self.has_labels or any(self._file(name) for name in names)
        )
        bare = cells.header_key(layout.columns.get("id")) in {"id", "uid", "key"}
        self.doubts_id = bare and "id" not in reading.options.columns and "prompt" in self.has
        self.doubts_id &= self.has_labels or bool(self.has & {"model", "image"})
        texts = [cells.text(each) for each in layout.cells_of("prompt") if cells.text(each)]
        self.prompt_holds_ids = 2 * sum(text in reading.prompts for text in texts) > len(texts)
        # A log of votes often gives a prompt's id under `prompt`.
        self.may_hold_ids = self.compares and "image_a" not in self.has
        self.may_hold_ids &= 2 * sum(" " in text for text in texts) <= len(texts)
        if self.doubts_id and (self.prompt_holds_ids or self._id_counts_rows()):
            del layout.columns["id"]
        # By a hash of the cells that describe a prompt, its key.
        self._keys: dict[int, str] = {}
        self._first_inputs: dict[str, str] = {}
        self.ids_start_again = ids_start_again and "category" in self.has

    def fit_columns(self, fields: set[str]) -> bool:
        """Whether the table can be read by columns, which know only these fields."""
        return self.reading.in_columns and self.has <= fields and not self.reading.notes.statuses

    def introduce_prompt(self, row: Row) -> Generator[Record, None, str]:
        key, prompt = self.prompt(row, {})
        yield from [prompt] if prompt and not row.faulty else []
        return key

    @cached_property
    def prompt_fields(self) -> tuple[str, ...]:
        """Those on which a row's prompt rests, where it has no details."""
        has_category = not self.compares or self.ids_start_again
        return ("id", "prompt", "split", *["category"] * has_category)

    def said_by(self, row: Row, image: Any) -> Found:
        """What the patterns read from the name of a row's image."""
        if not self.patterns:
            return {}
        name = cells.text(image.get("path") if isinstance(image, dict) else image)
        if isinstance(image, bytes) or not name:
            return {}
        path = None if self.patterns[0].first(name) else self._file(name)
        name = paths.shown(path.relative_to(self.reading.boundary)) if path else name
        ways = [said for pattern in self.patterns for said in pattern.matches(name)]
        given = {field: row.text(field) for field in ("id", "model") if row.text(field)}
        agreeing = [w for w in ways if all(w.get(f, value) == value for f, value in given.items())]
        known = [way for way in agreeing or ways if trees.prompt_named(self.reading, way)]
        found = trees.likeliest_first(self.reading, known or agreeing or ways)
        return found[0] if found else {}

    def prompt(self, row: Row, said: Found) -> tuple[str, PromptRecord | None]:
        """Return the prompt's key, and its record if the row adds to what is known of it."""
        if said or self.has_details:
            return self._prompt(row, said)
        mark = hash(tuple(map(row.text, self.prompt_fields)))
        if known := self._keys.get(mark):
            return known, None
        key, prompt = self._prompt(row, said)
        if not row.faulty and (row.text("id") or row.text("prompt")):
            self._keys[mark] = key
        return key, prompt

    def _prompt(self, row: Row, said: Found) -> tuple[str, PromptRecord | None]:
        reading = self.reading
        key, text = self._key_and_text(row, said)
        if not (key or text):
            if not self.compares:
                named = next((field for field in ("prompt", "id") if field in self.has), "")
                row.problem(f"{named} is empty." if named else "its image's name fits no pattern.")
            return "", None
        if not key and "input" not in self.has:
            key = self._key_of_text(row, text)
        prompt = row_records.prompt_in(reading, row, key, text)
        prompt.key = key or self._key_of_edit(row, text, prompt.inputs)
        if not (self.has_labels or self.has & {"model", "image"}):
            prompt.extra = row_records.structured_fields(row) | prompt.extra
        prompt.categories = [] if self.compares else prompt.categories
        prompt.categories += [said["category"]] if "category" in said else []
        prompt.split = prompt.split if "split" in self.has else said.get("split", self.split)
        known = prompt.key in reading.prompts
        if not (known or text or self.compares) and reading.index.has_texts:
            return prompt.key, None  # The stage names it as an id that no prompt has.
        if known and self.compares and not self.has_details and reading.index.texts[prompt.key]:
            return prompt.key, None
        return prompt.key, prompt

    def model(self, row: Row, column: str, said: Found) -> str:
        if model := row.text(column) or said.get("model"):
            return model
        if column in self.has and (self.compares or not self.reading.options.model):
            return row.need(column)
        if self.patterns and not (said or self.reading.options.model):
            row.problem("its image's name fits no pattern, so it has no model.")
        return model_names.unnamed(self.reading, row.table.name)

    def output(
        self, row: Row, key: str, model: str, image: Any, said: Found, sample_column: str
    ) -> OutputRecord:
        reading = self.reading
        picture = self._picture(row, image)
        written = image.strip() if isinstance(image, str) else ""
        name = reading.identity(picture) if picture else written
        if row.text(sample_column) or not name:
            return OutputRecord(key, model, row.whole(sample_column), picture, where=row.where)
        number = said.get("sample", "")
        wanted = int(number) if re.fullmatch("[0-9]{1,9}", number) else None
        sample = reading.numbering.sample(key, model, name, wanted)
        return OutputRecord(key, model, sample, picture, name=name, where=row.where)

    def is_there(self, image: Any) -> bool:
        return isinstance(image, dict | bytes) or bool(image and self._file(cells.text(image)))

    def _picture(self, row: Row, image: Any) -> Picture | None:
        if not isinstance(image, str):
            return self.reading.image(image, row)
        if not (name := cells.text(image)):
            return None
        if path := self._file(name):
            return self.reading.picture(path, row.where)
        if (self.needs_images and "://" not in name) or not self.has_labels:
            return self.reading.image(name, row)
        self.reading.report.leave(row.table.name, "the images that it names, which are not there")
        return None

    def _file(self, name: str) -> Path | None:
        reading = self.reading
        if "://" in name:
            return None
        found = reading.finder.at(name, self.layout.path.parent, reading.root)
        return found or reading.finder.anywhere(name)

    def _key_and_text(self, row: Row, said: Found) -> tuple[str, str]:
        reading = self.reading
        key, text = row.text("id"), row.text("prompt")
        if key and (self.ids_start_again or category_ids.key_of(row) in reading.prompts):
            key = category_ids.key_of(row)
        if not text and "conversation_a" in row.columns:
            turns = row.nested("conversation_a")
            if isinstance(turns, list) and turns and isinstance(turns[0], dict):
                text = cells.text(turns[0].get("content"))
        if not key and said.keys() & set(PROMPT_FIELDS):
            key = trees.prompt_named(reading, said) or said.get("id", "")
            text = text or ("" if key in reading.prompts else said.get("prompt", ""))
            text = "" if text == key else text
        if not key:
            # Chinese and Japanese have no spaces between words.
            one_word = text.isascii() and " " not in text and len(text) <= limits.NAME_CHARACTERS
            is_id = self.prompt_holds_ids or (self.may_hold_ids and one_word)
            by_id = text in reading.prompts or (is_id and not reading.index.with_text(text))
            return (text, "") if by_id else ("", text)
        if key not in reading.prompts and contents.is_image_name(key):
            key = reading.index.id_in_path(key.rpartition(".")[0]) or key
        if text and self.has_labels and reading.known.prompts.get(key) != text:
            # Labels under ids of their own join the stored prompt that has their text.
            stored = reading.index.with_text(text)
            free = key not in reading.prompts or self.doubts_id
            if free and stored in reading.known.prompts and text not in reading.index.shared:
                return stored or key, text
        return key, text

    def _key_of_text(self, row: Row, text: str) -> str:
        reading = self.reading
        if text in reading.index.shared:
            row.problem(f"several prompts have the text {quoted(text)}. Give its id.")
        key = reading.key_for(text)
        if key not in reading.prompts:
            if self.has_labels and reading.known.prompts:
                cause = f"has labels for {quoted(text)}, which is a new prompt."
                reading.report.warn(row.table.name, cause, row.line)
            elif not self.has & {"model", "image"} and not self.has_labels:
                reading.index.listed.append(key)
        return key

    def _key_of_edit(self, row: Row, text: str, inputs: list[Picture]) -> str:
        """One instruction on other images is another prompt, so its key is made from both."""
        if not inputs:
            return self.reading.key_for(text)
        images = text_key("|".join(map(self.reading.identity, inputs)))[:8]
        key, stored = f"{text_key(text)}-{images}", self.reading.index.with_text(text)
        if key not in self.reading.known.prompts:
            # Each model's folder may have its own copy of an input.
            contents = (hashlib.sha256(each.read()).digest() for each in inputs)
            if (first := self.reading.notes.edits.setdefault((text, *contents), key)) != key:
                return first if first in self.reading.prompts else stored or key
        if (
            stored
            and not stored.startswith(f"{text_key(text)}-")
            and key not in self.reading.prompts
        ):
            return stored if self._first_inputs.setdefault(text, images) == images else key
        return key

    def _id_counts_rows(self) -> bool:
        """Does `id` number the rows instead of naming their prompts?"""
        first = [cells.text(each) for each in self.layout.cells_of("id")]
        if len(set(first)) < len(first) or "prompt" not in self.layout.columns:
            return False
        ids, texts, rows = set(), set(), 0
        for row in self._first_parts():
            ids.add(row.text("id"))
            texts.add(hash(row.text("prompt")))
            rows += 1
        numbers = [int(each) for each in first if re.fullmatch("0|[1-9][0-9]{0,9}", each)]
        counts = len(numbers) == len(first) > 0 and numbers[-1] - numbers[0] == len(first) - 1
        mapped = "prompt" in self.reading.options.columns
        repeated = 2 * len(texts) <= rows or (counts and len(texts) < rows)
        return len(ids) == rows and ((repeated and "input" not in self.has) or (counts and mapped))

    def _first_parts(self) -> Iterator[Row]:
        line = 0
        for row in self.layout.rows(self.layout.open(Report())):
            if row.line != line:
                line = row.line
                yield row

    def _guess_pattern(self, names: list[str]) -> list[Pattern]:
        """Find the model, and the prompt if no column has it, in the names of the images."""
        reading, layout = self.reading, self.layout
        if not names or reading.options.model or self.has & {"model", "model_a"}:
            return []
        ids = {cells.text(each) for each in layout.cells_of("id")} or reading.prompts
        in_columns = self.has & {"id", "prompt"}
        for pattern in map(Pattern, _NAMES_OF_IMAGES):
            if "id" not in pattern.fields and not (self.compares and self._sides_differ(pattern)):
                continue
            ways = [
                next((w for w in pattern.matches(name) if "id" not in w or w["id"] in ids), {})
                for name in names
            ]
            models = {way.get("model", "") for way in ways}
            if not all(ways) or any(model.isdigit() for model in models):
                continue
            pairs = {(way.get("id"), way["model"]) for way in ways}
            prompts = {key for key, _ in pairs}
            recur = len(pairs) > len(prompts) and (len(models) < len(pairs) or len(prompts) == 1)
            if models <= reading.known.models or (recur and in_columns):
                reading.notes.guess("pattern", pattern.text + Path(names[0]).suffix)
                return [pattern]
        return []

    def _sides_differ(self, pattern: Pattern) -> bool:
        sides = zip(self.layout.cells_of("image_a"), self.layout.cells_of("image_b"), strict=False)
        return any(pattern.first(cells.text(a)) != pattern.first(cells.text(b)) for a, b in sides)
