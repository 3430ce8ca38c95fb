"""Tries the readers' ideas for mending a refusal, so that only what has worked is advised."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from benchmarks.files.findings import listed
from benchmarks.formats.base.options import Flag, Options, as_typed
from benchmarks.formats.base.reading import Reading
from benchmarks.formats.mapping import recipes
from imagejury.core.errors import InputError, UserError
from imagejury.core.plurals import counted
from imagejury.workflows.importing.stage import Stage

MOST_TRIES = 24
#: Once a way has worked, others are looked for only so long.
SECONDS_FOR_OTHERS = 30
_LEAVING_OUT = {"skip", "where", "means"}


@dataclass(frozen=True)
class Found:
    """What one pass over the files read."""

    prompts: int = 0
    models: tuple[str, ...] = ()
    images: int = 0
    labels: int = 0
    boards: tuple[str, ...] = ()

    @classmethod
    def of(cls, stage: Stage) -> "Found":
        return cls(
            stage.count("prompts"),
            tuple(sorted(set(stage.models()))),
            stage.count("pictures"),
            stage.labels + len(stage.model_scores),
            tuple(sorted({each.dimension if each.human else each.source for each in stage.series})),
        )

    def __str__(self) -> str:
        models, labels = counted(len(self.models), "model"), counted(self.labels, "label")
        models += f" ({_some(self.models)})" if self.models else ""
        labels += f" ({_some(self.boards)})" if self.boards else ""
        prompts, images = counted(self.prompts, "prompt"), counted(self.images, "image")
        return f"{prompts}, {models}, {images} and {labels}"


@dataclass
class Trial:
    found: Found = field(default_factory=Found)
    passed: bool = False
    ideas: Sequence[tuple[Flag, ...]] = ()


def add(
    error: InputError, reading: Reading, first: Found, attempt: Callable[[Options], Trial]
) -> None:
    """Give a refusal the flags that mend it, or else say how far the files were understood."""
    ways: dict[tuple[str, ...], tuple[list[Flag], Found]] = {}
    for flags, found in _working(reading, attempt):
        leaves_out = any(name in _LEAVING_OUT for name, _ in flags)
        if leaves_out or (found.labels >= first.labels and found.images >= first.images):
            best = ways.get(found.models)
            if best is None or (found.labels, found.images) > (best[1].labels, best[1].images):
                ways[found.models] = flags, found
    if len(ways) == 1:
        ((error.flags, found),) = ways.values()
        error.outcome = f"It would store {found}."
    elif ways:
        each = (f"With {as_typed(flags)} it has {found}." for flags, found in ways.values())
        error.outcome = f"It can be read in several ways, so choose one. {' '.join(each)}"
    else:
        error.outcome = _understood(reading, first)


def _working(
    reading: Reading, attempt: Callable[[Options], Trial]
) -> list[tuple[list[Flag], Found]]:
    """Follow each idea, and then the ideas that its own refusal brings."""
    waiting = [list(idea) for idea in reading.notes.ideas]
    tried, working, started = [reading.options], list[tuple[list[Flag], Found]](), time.monotonic()
    seen: set[frozenset[Flag]] = set()
    while waiting and len(tried) <= MOST_TRIES:
        if working and time.monotonic() - started > SECONDS_FOR_OTHERS:
            break
        flags = list(dict.fromkeys(waiting.pop(0)))
        try:
            options = recipes.adding(reading.options, flags)
        except UserError:  # A file's name may hold what no pattern can.
            continue
        if (
            options in tried
            or frozenset(flags) in seen
            or any({*w} <= {*flags} for w, _ in working)
        ):
            continue
        tried.append(options)
        seen.add(frozenset(flags))
        if (trial := attempt(options)).passed:
            working.append((flags, trial.found))
        else:
            waiting[:0] = [[*flags, *idea] for idea in trial.ideas]
    return working


def _understood(reading: Reading, found: Found) -> str:
    used = reading.notes.columns_used
    columns = ", ".join(f"{ours} from {listed([theirs])}" for ours, theirs in used.items())
    named = (found.models and not reading.notes.took_title_as_model) or reading.options.model
    lacking = {
        "the prompts' texts": not (reading.index.has_texts or "prompt" in used),
        "the models' names": not (named or used.keys() & {"model", "model_a"}),
        "images or labels": not (found.images or found.labels or used.keys() & {"value", "winner"}),
    }
    said = ["No other way to read it was found."]
    said += [f"As it is, it reads {found}."] * (found != Found())
    said += [f"It takes {columns}."] * bool(columns)
    if missing := [what for what, lacks in lacking.items() if lacks]:
        said.append(f"Missing: {'; '.join(missing)}.")
    return " ".join(said)


def _some(names: Sequence[str]) -> str:
    return listed(names[:8]) + ", …" * (len(names) > 8)
