"""What a format's reader yields and its writer is given: plain values, in the project's words."""

import hashlib
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from benchmarks.files.columns import Column

OVERALL = "overall"
RATINGS = "ratings"
VOTES = "votes"

# A file's name, and the row if it has rows.
Where = tuple[str, int | None]
NOWHERE: Where = ("", None)
# Its text and its skill.
ElementRecord = tuple[str, str]


@dataclass(frozen=True)
class Picture:
    """An image: a file when it is read, a way to fetch its bytes when it is written."""

    name: str
    source: Path | Callable[[], bytes]
    named_at: Where | None = None

    @property
    def suffix(self) -> str:
        return Path(self.name).suffix

    def read(self) -> bytes:
        return self.source.read_bytes() if isinstance(self.source, Path) else self.source()


@dataclass
class About:
    """The benchmark itself. It fills in what the stored one leaves empty."""

    name: str = ""
    # The address that it was exported from.
    slug: str = ""
    job: str = ""
    description: str = ""
    about: str = ""
    paper: str = ""
    citation: str = ""
    licence: str = ""
    credit: str = ""
    simulated: bool = False
    public: bool = True
    hidden_splits: list[str] = field(default_factory=list)
    models: list[str] = field(default_factory=list)
    private_models: list[str] = field(default_factory=list)
    # The SHA-256 of each image that neither raters nor visitors are shown.
    withdrawn: list[str] = field(default_factory=list)
    # By model: {"series", "step"}.
    checkpoints: dict[str, Any] = field(default_factory=dict)
    # By model, the fields of its card.
    cards: dict[str, Any] = field(default_factory=dict)
    # By model, the settings with which its outputs were made.
    configs: dict[str, Any] = field(default_factory=dict)
    # By rater, where it is not "imported".
    pools: dict[str, str] = field(default_factory=dict)
    # The ids of prompts that are not in the draft.
    retired: list[str] = field(default_factory=list)
    # By number: {"note", "published", "prompts"}, and its prompts' ids by their "categories".
    versions: dict[str, Any] = field(default_factory=dict)
    # If it is a standard benchmark: {"name", "prompts", "differing"}, as a `StandardCopy` has them.
    standard: dict[str, Any] = field(default_factory=dict)


@dataclass
class PromptRecord:
    """A prompt. Records with the same key are merged, and an empty field erases nothing."""

    key: str
    text: str = ""
    split: str = ""
    explanation: str = ""
    categories: list[str] = field(default_factory=list)
    elements: list[ElementRecord] = field(default_factory=list)
    inputs: list[Picture] = field(default_factory=list)
    reference: Picture | None = None
    extra: dict[str, Any] = field(default_factory=dict)
    where: Where = NOWHERE
    mask: Picture | None = None


@dataclass
class OutputRecord:
    prompt: str
    model: str
    sample: int = 0
    image: Picture | None = None
    state: str = "ok"
    name: str = ""
    extra: dict[str, Any] = field(default_factory=dict)
    where: Where = NOWHERE

    def has(self, score: "ScoreRecord") -> bool:
        return score.sample == self.sample and score.model == self.model


@dataclass
class SourceRecord:
    """A board's source of observations. One that has no such record gets the defaults."""

    name: str
    human: bool = True
    main_dimension: str = OVERALL
    dimensions: dict[str, Any] = field(default_factory=dict)
    simulated: bool = False
    # By dimension: its board's "title", "description", "order", "weight" and "headline".
    labels: dict[str, Any] = field(default_factory=dict)


class Series(NamedTuple):
    """Who said it, of what dimension, towards which board. `judge` is empty if unknown."""

    source: str
    human: bool = True
    dimension: str = OVERALL
    observer: str = ""
    version: str = ""

    @classmethod
    def of_metric(cls, name: str, dimension: str = OVERALL) -> "Series":
        return cls(name, False, dimension, name)


class ScoreRecord(NamedTuple):
    """A score of one output. With no value it is a failure, or is not applicable."""

    series: Series
    prompt: str
    model: str
    sample: int
    value: float | None
    where: Where = NOWHERE
    element: ElementRecord | None = None
    applicable: bool = True


class VoteRecord(NamedTuple):
    """A vote between two models. `prompt` may be empty. `winner` is in `vote_tables.WINNERS`."""

    series: Series
    prompt: str
    model_a: str
    model_b: str
    winner: str
    where: Where = NOWHERE
    sample_a: int = 0
    sample_b: int = 0
    category: str = ""


class ModelScoreRecord(NamedTuple):
    """A metric's one figure for a whole model."""

    metric: str
    model: str
    value: float
    where: Where = NOWHERE


@dataclass(frozen=True)
class Labels:
    """Many scores or votes, as a column for each field of their record.

    `where` is the column `file`, and `rows`, in which 0 is none. No element may also be "".
    """

    kind: type[ScoreRecord] | type[VoteRecord]
    columns: dict[str, Column]
    rows: Sequence[int]

    @classmethod
    def of(cls, records: Sequence[Any]) -> "Labels":
        kind = type(records[0])
        fields = dict(zip(kind._fields, zip(*records, strict=True), strict=True))
        fields["file"], rows = zip(*fields.pop("where"), strict=True)
        columns = {name: Column.of(values) for name, values in fields.items()}
        return cls(kind, columns, [row or 0 for row in rows])

    @classmethod
    def in_file(
        cls, kind: Any, columns: dict[str, Column], file: str, rows: Sequence[int]
    ) -> "Labels":
        own = {name: column for name, column in columns.items() if name in kind._fields}
        return cls(kind, own | {"file": Column(np.zeros(len(rows), np.int32), [file])}, rows)

    def __len__(self) -> int:
        return len(self.rows)

    def records(self) -> Iterator[Any]:
        fields: dict[str, Any] = {name: each.as_list() for name, each in self.columns.items()}
        fields["where"] = zip(fields["file"], (row or None for row in self.rows), strict=True)
        fields["element"] = (each or None for each in fields.get("element", ()))
        return map(self.kind, *map(fields.__getitem__, self.kind._fields))


Record = (
    About
    | PromptRecord
    | OutputRecord
    | SourceRecord
    | ScoreRecord
    | VoteRecord
    | ModelScoreRecord
    | Labels
)


def prompt_hash(text: str, explanation: str, tasks: Iterable[str]) -> str:
    """Of what a standard's figure rests on. Stored hashes are compared with it."""
    return hashlib.sha256(json.dumps([text, explanation, sorted(tasks)]).encode()).hexdigest()[:12]


def split_element(label: str) -> ElementRecord:
    """Split a label into its text and skill: `a cat (grey) (animal)` has the skill `animal`."""
    text, bracket, skill = label.rpartition("(")
    if not (bracket and text.strip() and skill.endswith(")")):
        return label, ""
    return text.strip(), skill[:-1].strip()


def join_element(element: ElementRecord) -> str:
    text, skill = element
    return f"{text} ({skill})" if skill or text.endswith(")") else text
