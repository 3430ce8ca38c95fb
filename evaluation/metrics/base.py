"""What a metric is. It knows images and numbers; batching, storage and retries are the runner's."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

from evaluation.pictures import Picture
from imagejury.core.errors import UserError
from imagejury.core.options import Option

if TYPE_CHECKING:
    from evaluation.judging.session import Session

OVERALL = "overall"
ELEMENT = "element"  # The dimension of elements' scores, as in studies.


class Needs(StrEnum):
    INPUT_IMAGE = "an input image"  # Without one, the metric does not apply.
    ELEMENTS = "elements"  # A prompt without them is split first, by the metric's first judge.
    RIVALS = "rivals"
    INPUT_OR_REFERENCE = "an input or a reference image"  # Its option `against` may say which.
    QUOTED_TEXT = "text in quotes"


class Better(StrEnum):
    HIGHER = "higher"
    LOWER = "lower"
    ZERO = "zero"
    NONE = "none"  # It is shown, and ranks nothing.


@dataclass(frozen=True)
class Dimension:
    name: str
    about: str
    better: Better = Better.HIGHER
    pairs: str = ""  # If it holds preferences, how they are ranked: bradley-terry or win-rate.
    range: tuple[float, float] | None = None  # Its scale, where intervals end.
    more: Mapping[str, str] = field(default_factory=dict)  # Further facts for its board.

    @property
    def facts(self) -> dict[str, str]:
        """As a source stores it."""
        ends = dict(zip(("low", "high"), map(repr, self.range or ()), strict=False))
        method = {"method": self.pairs} if self.pairs else {}
        return {"better": self.better, "about": self.about, **self.more} | method | ends


@dataclass(frozen=True)
class Element:
    id: int
    text: str
    skill: str


@dataclass(frozen=True)
class Sample:
    """One output with its prompt. It does not say which model made it."""

    text: str
    image: Picture
    inputs: Sequence[Picture] = ()
    reference: Picture | None = None
    key: str = ""
    categories: Sequence[str] = ()
    explanation: str = ""
    elements: Sequence[Element] = ()
    extra: Mapping[str, Any] = field(default_factory=dict)
    # By id, the other models' outputs that it is to be compared with. Each pair comes up once.
    rivals: Mapping[int, Picture] = field(default_factory=dict)


@dataclass(frozen=True)
class Result:
    """What a metric says of one sample. A failure has a reason, and may keep some values."""

    values: Mapping[str, float] = field(default_factory=dict)  # By dimension.
    elements: Mapping[int, float] = field(default_factory=dict)  # By the element's id.
    wins: Mapping[int, float] = field(default_factory=dict)  # By rival: 1, ½ or 0.
    # The same by dimension, for a metric that has several of preferences.
    wins_on: Mapping[str, Mapping[int, float]] = field(default_factory=dict)
    skipped: Sequence[str] = ()  # Of a failure, the dimensions that would not have applied.
    reason: str = ""
    details: Mapping[str, Any] = field(default_factory=dict)  # Stored as JSON, to be shown.
    state: str = "ok"

    @classmethod
    def failed(cls, reason: str) -> Self:
        return cls(reason=reason, state="failed")

    @classmethod
    def not_applicable(cls, reason: str) -> Self:
        return cls(reason=reason, state="not-applicable")


@dataclass(frozen=True)
class Scored:
    """A stored result, for `Metric.report` and `Metric.display`."""

    model: str
    values: Mapping[str, float]
    details: Mapping[str, Any]


@dataclass(frozen=True)
class Figure:
    """One cell of a report, such as by "skill", group "color"."""

    by: str
    group: str
    model: str
    dimension: str
    value: float
    n: int


@dataclass(frozen=True)
class Display:
    """A piece of a page that a metric brings, such as a plot.

    Pages allow no script and no style sheet in it, so it is styled by `style` attributes.
    """

    template: str | Path  # A Django template: its text, or its file.
    context: Mapping[str, Any] = field(default_factory=dict)
    title: str = "By model"  # The heading above all the models' displays on a run's page.
    note: str = ""  # How to read it.


class Metric:
    """Making one is cheap: the site does it to check settings. Heavy work waits for a worker."""

    do_not_call_in_templates = True

    name: ClassVar[str]
    summary: ClassVar[str]
    #: For reports: what papers call it, what follows that name in a sentence, and its BibTeX entry.
    title: ClassVar[str] = ""
    in_a_paper: ClassVar[str] = ""
    citation: ClassVar[str] = ""
    revision: ClassVar[int] = 1  # Raise it when the arithmetic changes.
    needs: frozenset[Needs] = frozenset()
    #: Whether its runs wait until `./run` has installed torch and the like.
    needs_model_libraries: ClassVar[bool] = True
    #: Whether its judges are told to take no orders from a prompt or an image.
    guarded: ClassVar[bool] = True
    takes: ClassVar[Sequence[Option]] = ()
    dimensions: Sequence[Dimension]  # The first gives the board with the metric's bare name.
    batch_size: int = 16
    session: "Session"  # For asking judges. Set before any method but `judges` is called.

    def __init__(self, options: Mapping[str, Any] | None = None) -> None:
        given = dict(options or {})
        self.options = {each.name: each.clean(given.pop(each.name, None)) for each in self.takes}
        if given:
            known = f" It has {', '.join(self.options)}." if self.options else ""
            raise UserError(f'{self.name} has no setting "{min(given)}".{known}')

    def identity(self) -> dict[str, Any]:
        """All that the scores depend on, such as weights and prompt texts. Its hash is the version.

        Called in the worker, first. A `UserError` here or in `score` stops the run with its cause.
        """
        return dict(self.options)

    def facts(self) -> dict[str, str]:
        """What its boards keep of how they were scored. Called after `identity`.

        `differs` has a line for each way in which it departs from a published metric of its name.
        """
        return {}

    def judges(self) -> list[str]:
        """The names of those that it asks. Their models are part of its version."""
        return []

    def screen(self, batch: Sequence[Sample]) -> Sequence[Result | None]:
        """Before `prepare`, and on the run's own thread: the results that need no scoring."""
        return [None] * len(batch)

    def prepare(self, sample: Sample) -> Any:
        """Decoding and the like, done on other threads while the batch before is scored."""
        return sample

    def score(self, batch: Sequence[Any]) -> list[Result]:
        """One result for each value that `prepare` returned."""
        raise NotImplementedError

    def compare(self, one: Mapping[str, float], other: Mapping[str, float]) -> float | None:
        """For preferences that follow from two outputs' values: 1 if `one` wins, ½ or 0."""
        return None

    @classmethod
    def report(cls, scored: Iterable[Scored]) -> list[Figure]:
        """What the method reports beyond its boards."""
        return []

    @classmethod
    def display(cls, scored: Iterable[Scored]) -> Display | None:
        """Draw stored results: one on its output's page, and each model's on the run's page.

        They include failures, whose values and details may be missing.
        """
        return None
