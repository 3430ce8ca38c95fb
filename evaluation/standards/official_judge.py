"""A metric that asks a judge just as a standard's own script does."""

import hashlib
import io
import json
import re
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, ClassVar

import PIL.Image

from benchmarks.files import cells, pixels
from evaluation.judging import judges
from evaluation.judging.questions import Answer, Question, Verbatim
from evaluation.metrics.base import Picture, Sample
from evaluation.metrics.judged import JUDGE, Judged
from evaluation.pictures import Encoded
from evaluation.standards.sources import File
from imagejury.core import judge_names
from imagejury.core.options import Option

#: In a prompt's `extra`, its text before it was trimmed, as JSON.
AS_WRITTEN = "as_written"
JPEG, PNG = "image/jpeg", "image/png"
_SERVED = ("JPEG", "PNG", "WEBP", "GIF")


class OfficialJudge(Judged):
    #: The model behind the published figures, or several where the script asks several.
    models: ClassVar[Sequence[str]]
    #: The files that have its texts.
    files: ClassVar[Sequence[File]]
    #: What the script sends beside the model and the messages.
    parameters: ClassVar[Mapping[str, Any]] = {}
    takes: ClassVar[Sequence[Option]] = (JUDGE,)
    guarded = False

    # Set from the benchmark, before anything is asked.
    scorer = ""
    texts: Mapping[str, str] = {}
    differing: Sequence[str] = ()

    def default_judge(self) -> str:
        return judge_with(self.models[0]) or super().default_judge()

    def identity(self) -> dict[str, Any]:
        texts = hashlib.sha256(json.dumps(self.texts, sort_keys=True).encode()).hexdigest()
        return self.options | {"texts": texts[:12], "differing": list(self.differing)}

    def facts(self) -> dict[str, str]:
        differs = "\n".join(self.differences())
        return {"scorer": self.scorer} | ({"differs": differs} if differs else {})

    def differences(self) -> Iterator[str]:
        asked = [self.session.identity(name) for name in self.judges()]
        models = [each["model"] for each in asked]
        if len(models) != len(self.models) or not all(map(is_model, models, self.models)):
            yield f"It was judged by {', '.join(models)}, and not by {', '.join(self.models)}."
        if any("reasoning_effort" in each for each in asked):
            yield "Its judge was sent a reasoning effort, which the official script does not send."
        for path in self.differing:
            yield f"Its judge's texts are from a {path} that differs from the official one."

    def question(
        self,
        parts: Sequence[str | Picture],
        read: Callable[[str], Any] = str,
        *,
        system: str = "",
        listed: bool = False,
        judge: str = "",
        **parameters: Any,
    ) -> Question:
        """`listed` sends the system's text as a list of one. `parameters` join the class's."""
        sent = {**self.parameters, **parameters}
        return Question(
            judge or self.options["judge"],
            system,
            parts,
            read,
            max_tokens=sent.get("max_tokens", Question.max_tokens),
            verbatim=Verbatim(sent, listed),
        )


def insisting(
    questions: list[Question], tries: int
) -> Generator[list[Question], list[Answer], list[Answer]]:
    """Ask all of them again for as long as one reply cannot be read."""
    for attempt in range(tries):
        answers = yield [
            replace(each, verbatim=replace(each.verbatim or Verbatim(), attempt=attempt))
            for each in questions
        ]
        if not any(each.failure and each.text for each in answers):
            break
    return answers


def judge_with(model: str) -> str:
    """The name of a judge that is set up with this model, if there is one."""
    return next(
        (name for name in judge_names.names() if is_model(judges.model_of(name), model)), ""
    )


def is_model(served: str, official: str) -> bool:
    """A server may put its maker before a name, and a date after one that has none."""
    served, official = (name.rstrip("/").rpartition("/")[2].lower() for name in (served, official))
    return official in (served, re.sub(r"-\d{4}-\d\d-\d\d$", "", served))


def as_written(sample: Sample) -> str:
    with suppress(LookupError, TypeError, ValueError):
        if cells.text(written := str(json.loads(sample.extra[AS_WRITTEN]))) == sample.text:
            return written
    return sample.text


def untouched(picture: Picture, media_type: str) -> Encoded:
    """The file's own bytes. Scripts name one media type, whatever those are."""
    return Encoded.made(picture, media_type, "untouched", served_bytes)


def as_png(picture: Picture) -> Encoded:
    return Encoded.made(picture, PNG, "png", png_bytes)


def as_jpeg(
    picture: Picture,
    quality: int,
    how: str = "",
    change: Callable[[PIL.Image.Image], PIL.Image.Image] = lambda image: image,
) -> Encoded:
    """Opened as scripts do, with no care for transparency or colour profiles.

    `how` names what `change` does to it.
    """

    def make(original: Picture) -> bytes:
        image = change(pixels.load(original.read())).convert("RGB")
        image.save(out := io.BytesIO(), "JPEG", quality=quality)
        return out.getvalue()

    return Encoded.made(picture, JPEG, f"{quality} {how}", make)


def served_bytes(picture: Picture) -> bytes:
    """Its own, unless they are in a format that few programs read."""
    data = picture.read()
    return data if pixels.format_of(data) in _SERVED else png_bytes(picture)


def png_bytes(picture: Picture) -> bytes:
    if pixels.format_of(data := picture.read()) == "PNG":
        return data
    picture.decode().save(out := io.BytesIO(), "PNG", compress_level=1)
    return out.getvalue()
