"""A benchmark's prompts as researchers get them: searched, and downloaded with their inputs."""

import io
import zipfile
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import lru_cache, partial
from typing import Any

from django.db.models import Exists, Expression, OuterRef, Q, QuerySet, Value

from benchmarks.files import cells, table_writers
from benchmarks.files.tables import write_csv
from benchmarks.formats.base.records import (
    Picture,
)
from benchmarks.images import originals
from benchmarks.models import Image, Prompt, PromptInput, Version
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
        prompts = prompts.filter(visible.in_category(category))
    if skill := query.get("skill"):
        prompts = prompts.filter(pk__in=visible.benchmark.prompts.filter(elements__skill=skill))
    return prompts.prefetch_related(PromptInput.with_images())


def _is_draft(visible: Visible) -> Expression:
    if not visible.versions or visible.version not in ("", DRAFT):
        return Value(False)
    latest = next(reversed(visible.versions.values()))
    return ~Exists(Version.prompts.through.objects.filter(version=latest, prompt=OuterRef("pk")))


def as_csv(visible: Visible, prompts: QuerySet[Any]) -> str:
    """What a model is given, and no more: references and explanations would give answers away.

    Takes what `search` found. The column `draft` is there only if a prompt is one.
    """
    plain, ids = prompts.prefetch_related(None), prompts.order_by().values("pk")
    links = visible.category_links.filter(prompt__in=ids)
    inputs = PromptInput.objects.filter(prompt__in=ids)
    masked = Prompt.objects.filter(pk__in=ids, mask__isnull=False)
    return _written(
        tuple(plain.values_list("pk", "key", "text", "split", "draft")),
        tuple(links.values_list("prompt", "category__name")),
        tuple(inputs.values_list("prompt", "image__sha256", "image__format")),
        tuple(masked.values_list("pk", "mask__sha256", "mask__format")),
    )


@lru_cache(maxsize=4)
def _written(*tables: tuple[tuple[Any, ...], ...]) -> str:
    """Guarding each cell takes far longer than reading the rows, so the last few are kept."""
    prompts, links, inputs, masked = tables
    masks = {prompt: f"inputs/{sha256}.{format}" for prompt, sha256, format in masked}
    categories, files = defaultdict(list), defaultdict(list)
    for prompt, name in links:
        categories[prompt].append(name)
    for prompt, sha256, format in inputs:
        files[prompt].append(f"inputs/{sha256}.{format}")
    drafts = any(row[-1] for row in prompts)
    columns = (*_COLUMNS, *["mask"] * bool(masks), *["draft"] * drafts)
    rows = (
        (
            key,
            text,
            table_writers.flattened(sorted(categories[pk])),
            split,
            "|".join(files[pk]),
            *[masks.get(pk, "")] * bool(masks),
            "true" if draft else "false",
        )[: len(columns)]
        for pk, key, text, split, draft in prompts
    )
    write_csv(out := io.StringIO(), columns, rows)
    return out.getvalue()


def as_zip(visible: Visible, prompts: QuerySet[Prompt], folder: str) -> Iterator[bytes]:
    """prompts.csv and inputs/, sent an image at a time."""
    table = as_csv(visible, prompts)
    given = (Q(pk__in=prompts.order_by().values(each)) for each in ("inputs__image", "mask"))
    inputs = Image.objects.filter(Q(*given, _connector=Q.OR))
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


def picture(image: Image) -> Picture:
    return Picture(f"{image.sha256}.{image.format}", partial(originals.read, image))
