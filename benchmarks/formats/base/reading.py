"""One pass over a user's files: what a format's reader may ask, and nothing outside the folder."""

import hashlib
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

from benchmarks.files import cells, paths, pixels, tables
from benchmarks.files.encodings import detect_encoding
from benchmarks.files.findings import Report, quoted
from benchmarks.files.rows import Row
from benchmarks.files.tables import Table
from benchmarks.formats.base.answers import Meanings
from benchmarks.formats.base.folder import Folder
from benchmarks.formats.base.image_finder import ImageFinder
from benchmarks.formats.base.notes import Notes
from benchmarks.formats.base.options import Options
from benchmarks.formats.base.prompt_index import PromptIndex
from benchmarks.formats.base.records import OutputRecord, Picture, Where
from benchmarks.formats.base.sample_numbers import SampleNumbers
from imagejury.core.errors import InputError

MODEL_SCORES = "model_scores.csv"
# So many files beside a single table are searched for its images.
_MOST_BESIDE = 200_000


@dataclass(frozen=True)
class Known:
    """What the benchmark holds already: prompts' texts by key, and more on demand."""

    prompts: Mapping[str, str] = field(default_factory=dict)
    models: frozenset[str] = frozenset()
    named_outputs: Callable[[], Iterable[OutputRecord]] = tuple
    extra: Callable[[str], Mapping[str, Any]] = lambda key: {}
    # The keys among `prompts` that are only another's former id.
    former_ids: frozenset[str] = frozenset()
    # Whether a prompt and a model have an image as sample 0, with no file's name.
    has_unnamed_first: Callable[[str, str], bool] = lambda key, model: False
    # The numbers of a prompt's and a model's samples that have an image, in order.
    samples: Callable[[str, str], list[int]] = lambda key, model: []


class Reading:
    """The files of one import, and the report on them.

    `path` is a folder, or one file whose folder may hold its images. `folder` lists what is there,
    `finder` finds the images that tables name, and `notes` holds what the mapping has worked out.
    """

    def __init__(
        self, path: Path, scratch: Path, options: Options | None = None, known: Known | None = None
    ) -> None:
        self.scratch = scratch
        self.options = options or Options()
        self.known = known or Known()
        self.report = Report()
        path = path.parent.resolve() / path.name if path.is_file() else path.resolve()
        self.single_file = path if path.is_file() else None
        self.folder = Folder(path, self.options, self.report, self.known.prompts)
        self.root, self.boundary = self.folder.root, self.folder.boundary
        self.finder = ImageFinder(self.folder, self._images_within_reach)
        self.notes = Notes()
        # The keys of the stored prompts, and of those read so far.
        self.prompts = set(self.known.prompts)
        #: Whether whoever takes the records takes `Labels` too.
        self.in_columns = False
        self.used_model = False
        self.title = paths.shown(self.single_file.stem if self.single_file else self.root.name)
        self.source_name = self.name(self.single_file) if self.single_file else self.title
        self.index = PromptIndex(self.known.prompts, self.known.former_ids)
        self.meanings = Meanings(self.options.means)
        # The files that were read, or that are named as unread with a reason of their own.
        self.opened: set[Path] = set()
        self.left: dict[str, list[Path]] = {}
        self.tables: list[Table] = []
        self.took_outputs = False
        # By model, the fields of its card.
        self.cards: dict[str, dict[str, Any]] = {}
        #: By model, a former name under which the files have its outputs.
        self.former_names: dict[str, str] = {}
        #: The names of merged models under which they have labels.
        self.merged_names: set[str] = set()
        self._headers: dict[Path, frozenset[str]] = {}
        self.unreadable: dict[Path, InputError] = {}

    # Files

    def name(self, path: Path) -> str:
        return self.folder.name(path)

    @cached_property
    def data_files(self) -> list[Path]:
        """Every file that may be a table."""
        if self.single_file:
            return [self.single_file]
        found = (path for path in self.files if path.suffix.lower() in tables.SUFFIXES)
        apart = (self.cards_file, self.folder.child(self.root, MODEL_SCORES))
        return [path for path in found if path not in apart]

    @cached_property
    def cards_file(self) -> Path | None:
        """A folder's `models.csv`, if it describes models."""
        path = None if self.single_file else self.folder.child(self.root, "models.csv")
        described = (
            *("title", "organisation", "organization", "licence", "license", "released"),
            *("release_date", "link", "url", "weights", "price", "reference"),
        )
        return path if path and self.has_columns(path, ("model", "name"), described) else None

    @cached_property
    def files(self) -> list[Path]:
        return [self.single_file] if self.single_file else list(self.folder.walk(self.root))

    @cached_property
    def image_files(self) -> list[Path]:
        return [path for path in self.files if path.suffix.lower() in pixels.SUFFIXES]

    def leave(self, path: Path, what: str) -> None:
        """Name a file as unread for a known reason, so that no refusal counts it."""
        self.opened.add(path)
        self.left.setdefault(what, []).append(path)

    # Tables

    def table(
        self,
        path: Path,
        required: Sequence[str],
        optional: Sequence[str] = (),
        aliases: Mapping[str, Sequence[str]] | None = None,
    ) -> Table:
        self.opened.add(path)
        names = self.aliases(aliases or {})
        table = Table(
            path, required, optional, aliases=names, name=self.name(path), report=self.report
        )
        self.tables.append(table)
        return table

    def aliases(self, usual: Mapping[str, Sequence[str]]) -> dict[str, Sequence[str]]:
        """Add the columns that the user mapped to the usual names, ahead of them."""
        mapped = {
            ours: [theirs, ours, *usual.get(ours, ())]
            for ours, theirs in self.options.columns.items()
        }
        return {**usual, **mapped}

    def has_columns(self, path: Path, *columns: str | Sequence[str]) -> bool:
        """Tell whether the table has all these columns. A sequence stands for any of its names."""
        found = self._header(path)
        return all(
            any(cells.header_key(name) in found for name in ([c] if isinstance(c, str) else c))
            for c in columns
        )

    def tables_with(self, *columns: str | Sequence[str]) -> list[Path]:
        return [path for path in self.data_files if self.has_columns(path, *columns)]

    def start_of(self, path: Path, size: int = 4096) -> str:
        """The start of a text file, decoded well enough to recognise it by."""
        try:
            encoding = detect_encoding(path, path.name, Report(), sample=size)
            with path.open(encoding=encoding, errors="replace", newline="") as file:
                return file.read(size)
        except (OSError, InputError):
            return ""

    @contextmanager
    def noting_faults(self) -> Iterator[None]:
        """Note a fault that ends one file in the report, so that the next file is still read."""
        try:
            yield
        except InputError as error:
            self.report.absorb(error)

    def _header(self, path: Path) -> frozenset[str]:
        if path not in self._headers:
            try:
                names = Table(path, name=self.name(path), report=Report()).likely_names()
            except InputError as error:
                self.unreadable[path], names = error, set()
            mapped = self.options.columns.items()
            names |= {cells.header_key(o) for o, t in mapped if cells.header_key(t) in names}
            self._headers[path] = frozenset(names)
        return self._headers[path]

    # Images

    def picture(self, path: Path, named_at: Where | None = None) -> Picture:
        return Picture(self.name(path), path, named_at)

    def image(self, value: Any, row: Row, *folders: Path, given: bool = False) -> Picture | None:
        """Read a cell's image: a path, bytes, or the {bytes, path} of a Hugging Face dataset.

        One that is `given` with the prompt may lie anywhere, if only one file fits its path's end.
        """
        if isinstance(value, dict):
            value = value.get("bytes") or value.get("path")
        if isinstance(value, bytes):
            spooled = self.scratch / hashlib.sha256(value).hexdigest()
            if not spooled.exists():
                spooled.write_bytes(value)
            return Picture("its image", spooled, row.where)
        name = cells.text(value)
        if not name:
            return None
        is_address = re.match(r"[a-z][a-z0-9+]+://", name)
        path = self.finder.at(name, *folders, row.table.path.parent, self.root)
        if path := path or (None if is_address else self.finder.anywhere(name, moved=given)):
            return self.picture(path, row.where)
        if is_address:
            row.problem(f"{quoted(name)} is an address. Download the image, and give its path.")
        elif paths.escapes_folder(name):
            row.problem(f"{quoted(name)} is not inside the folder. Copy the image in.")
        else:
            row.problem(f"there is no file {quoted(name)}.")
        return None

    def images(self, row: Row, column: str, *folders: Path) -> list[Picture]:
        found = (self.image(value, row, *folders, given=True) for value in row.several(column))
        return [picture for picture in found if picture]

    def _images_within_reach(self) -> Iterable[Path]:
        if not self.single_file:
            return self.image_files
        # What is wrong with its neighbours is no fault of this one file.
        beside = Folder(self.single_file, self.options, Report(), ()).walk(self.boundary)
        found = islice(beside, _MOST_BESIDE)
        return [path for path in found if path.suffix.lower() in pixels.SUFFIXES]

    # Names

    def identity(self, picture: Picture) -> str:
        """Name an image among a model's others for the prompt: by its path, or else its hash."""
        embedded = isinstance(picture.source, Path) and picture.source.parent == self.scratch
        return Path(str(picture.source)).name[:16] if embedded else picture.name

    def model(self, fallback: str = "") -> str:
        """Return the model that the user named, for outputs whose files name none."""
        self.used_model = True
        return self.options.model or fallback

    def key_for(self, text: str) -> str:
        """Give a prompt with no id the key of the stored one with this text, or a hash of it."""
        return self.index.key_for(text)

    @cached_property
    def numbering(self) -> SampleNumbers:
        return SampleNumbers(self.known.named_outputs())
