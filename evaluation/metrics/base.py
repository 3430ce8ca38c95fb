"""What a metric is. It knows images and numbers; batching, storage and retries are the runner's."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, ClassVar, Self

from benchmarks.errors import UserError
from evaluation.pictures import Picture

OVERALL = "overall"


class Needs(StrEnum):
    """What a prompt must have. Without it, the metric does not apply to the prompt's outputs."""

    INPUT_IMAGE = "an input image"


class Better(StrEnum):
    HIGHER = "higher"
    LOWER = "lower"
    ZERO = "zero"


@dataclass(frozen=True)
class Dimension:
    name: str
    about: str
    better: Better = Better.HIGHER


@dataclass(frozen=True)
class Option:
    """A setting of a metric. A value has the type of the default."""

    name: str
    default: str | int | float
    about: str
    admin_only: bool = False  # It names a folder or a download on the server.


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


@dataclass(frozen=True)
class Result:
    """What a metric says of one sample. A failure has a reason and no values."""

    values: Mapping[str, float] = field(default_factory=dict)  # By dimension.
    elements: Mapping[int, float] = field(default_factory=dict)  # By the element's id.
    reason: str = ""
    details: Mapping[str, Any] = field(default_factory=dict)  # Stored as JSON, to be shown.
    state: str = "ok"

    @classmethod
    def failed(cls, reason: str) -> Self:
        return cls(reason=reason, state="failed")

    @classmethod
    def not_applicable(cls, reason: str) -> Self:
        return cls(reason=reason, state="not-applicable")


class Metric:
    """Making one is cheap: the site does it to check settings. Heavy work waits for a worker."""

    do_not_call_in_templates = True

    name: ClassVar[str]
    summary: ClassVar[str]
    revision: ClassVar[int] = 1  # Raise it when the arithmetic changes.
    needs: ClassVar[frozenset[Needs]] = frozenset()
    takes: ClassVar[Sequence[Option]] = ()
    dimensions: Sequence[Dimension]  # The first gives the board with the metric's bare name.
    batch_size: int = 16

    def __init__(self, options: Mapping[str, Any] | None = None) -> None:
        given = dict(options or {})
        self.options = {each.name: _typed(each, given.pop(each.name, None)) for each in self.takes}
        if given:
            known = f" It has {', '.join(self.options)}." if self.options else ""
            raise UserError(f'{self.name} has no setting "{min(given)}".{known}')

    def identity(self) -> dict[str, Any]:
        """All that the scores depend on, such as weights and prompt texts. Its hash is the version.

        Called in the worker, first. A `UserError` here or in `score` stops the run with its cause.
        """
        return dict(self.options)

    def prepare(self, sample: Sample) -> Any:
        """Decoding and the like, done on other threads while the batch before is scored."""
        return sample

    def score(self, batch: Sequence[Any]) -> list[Result]:
        """One result for each value that `prepare` returned."""
        raise NotImplementedError


def _typed(option: Option, value: Any) -> Any:
    if value is None or value == "":
        return option.default
    try:
        return type(option.default)(value)
    except (TypeError, ValueError):
        kind = "a whole number" if isinstance(option.default, int) else "a number"
        raise UserError(f'{option.name} is "{value}". Use {kind}.') from None
