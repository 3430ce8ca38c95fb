"""A benchmark's prompts as researchers get them: searched, and downloaded with their inputs."""

import io
import zipfile
from collections.abc import Iterator, Mapping
from typing import Any

from django.db.models import Exists, Expression, OuterRef, Q, QuerySet, Value

from benchmarks.exporting.contents import picture
from benchmarks.files import cells, table_writers
from benchmarks.files.tables import write_csv
from benchmarks.models import Image, Prompt, Version
from benchmarks.visibility import DRAFT, Visible

_COLUMNS = ("id", "prompt", "category", "split", "input")


def search(visible: Visible, query: Mapping[str, Any]) -> QuerySet[Prompt]:
    """`q` is an id, or words that must all occur. `split`, `category` and `skill` are exact.

    Each prompt has `draft`, which is true if only the next version will have it.
    """
    visible.check_version()
    prompts = visible.listed_prompts.annotate(draft=_is_draft(visible)).order_by("pk")
    if text := cells.text(query.get("q")):
        words = [Q(text__icontains=word) for word in text.split()[:20]]
        prompts = prompts.filter(Q(*words) | Q(key=text))
    if split := query.get("split"):
        prompts = prompts.filter(split=split)
    if category := query.get("category"):
        prompts = prompts.filter(categories__name=category)
    if skill := query.get("skill"):
        prompts = prompts.filter(pk__in=visible.benchmark.prompts.filter(elements__skill=skill))
    return prompts.prefetch_related("categories", "inputs__image")


def _is_draft(visible: Visible) -> Expression:
    if not visible.versions or visible.version not in ("", DRAFT):
        return Value(False)
    latest = next(reversed(visible.versions.values()))
    return ~Exists(Version.prompts.through.objects.filter(version=latest, prompt=OuterRef("pk")))


def as_csv(prompts: QuerySet[Any]) -> str:
    """What a model is given, and no more: references and explanations would give answers away.

    Takes what `search` found. The column `draft` is there only if a prompt is one.
    """
    columns = (*_COLUMNS, "draft") if prompts.filter(draft=True).exists() else _COLUMNS
    rows = (
        (
            prompt.key,
            prompt.text,
            table_writers.flattened(sorted(category.name for category in prompt.categories.all())),
            prompt.split,
            "|".join(f"inputs/{picture(each.image).name}" for each in prompt.inputs.all()),
            "true" if prompt.draft else "false",
        )[: len(columns)]
        for prompt in prompts.iterator(500)
    )
    out = io.StringIO()
    write_csv(out, columns, rows)
    return out.getvalue()


def as_zip(prompts: QuerySet[Prompt], folder: str) -> Iterator[bytes]:
    """prompts.csv and inputs/, sent an image at a time."""
    table = as_csv(prompts)
    inputs = Image.objects.filter(pk__in=prompts.order_by().values("inputs__image"))
    return _zipped(folder, table, list(inputs))


def _zipped(folder: str, table: str, inputs: list[Image]) -> Iterator[bytes]:
    pipe: Any = _Pipe()
    with zipfile.ZipFile(pipe, "w") as archive:
        archive.writestr(f"{folder}/prompts.csv", table, zipfile.ZIP_DEFLATED)
        for image in map(picture, inputs):
            archive.writestr(f"{folder}/inputs/{image.name}", image.read())
            yield pipe.drain()
    yield pipe.drain()


class _Pipe:
    """A file that cannot seek, so that `zipfile` never goes back to what has been sent."""

    def __init__(self) -> None:
        self.chunks: list[bytes] = []

    def write(self, data: bytes) -> int:
        self.chunks.append(bytes(data))
        return len(data)

    def flush(self) -> None:
        """`drain` does that."""

    def drain(self) -> bytes:
        data, self.chunks = b"".join(self.chunks), []
        return data
