"""One benchmark, and all that can be done with it."""

import io
import os
from collections.abc import Iterable, Mapping
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import quote

import PIL.Image

from imagejury_client import background as backgrounds
from imagejury_client import images, importing, runs, uploads
from imagejury_client.comparison import Comparison
from imagejury_client.connection import JSON, Connection, ImagejuryError, turns, warn
from imagejury_client.curves import Curves
from imagejury_client.grids import Grid
from imagejury_client.model import Model, check, name_of
from imagejury_client.results import Board, Table
from imagejury_client.study import Study, with_pictures

#: While votes keep coming a board is never up to date. After so many seconds it is taken as it is.
FRESH_SECONDS = 20

#: The site ignores a parameter that it does not know, so a slip of the pen would filter nothing.
PROMPT_FILTERS = ("split", "category", "skill", "version", "q")
BOARD_FILTERS = (
    *("category", "skill", "split", "pool", "language", "metric", "method"),
    *("view", "version", "speaks_for", "missing", "series"),
)

AnyPath = str | os.PathLike[str]


@dataclass(frozen=True)
class Prompt:
    id: str
    text: str
    split: str
    categories: tuple[str, ...]
    _inputs: tuple[str, ...] = field(repr=False, compare=False)
    _connection: Connection = field(repr=False, compare=False)

    def inputs(self) -> list[PIL.Image.Image]:
        """Download the images to edit."""
        replies = map(self._connection.image, self._inputs)
        return [PIL.Image.open(io.BytesIO(reply.content)) for reply in replies]

    def as_row(self) -> JSON:
        """For another benchmark's list of prompts."""
        told = {"split": self.split, "category": list(self.categories), "input": self.inputs()}
        return {"id": self.id, "prompt": self.text} | {name: x for name, x in told.items() if x}


class Benchmark:
    """`info` is what the site says of it. Its `member` is whether you run it."""

    def __init__(self, connection: Connection, info: JSON) -> None:
        self._connection, self.info = connection, info

    def __repr__(self) -> str:
        return f"Benchmark({self.slug!r})"

    @property
    def slug(self) -> str:
        return str(self.info["slug"])

    def prompts(self, **filters: str) -> list[Prompt]:
        """The filters are `split`, `category`, `skill`, `version` and `q`."""
        _check_names(filters, PROMPT_FILTERS)
        return [
            Prompt(
                row["id"],
                row["prompt"],
                row["split"],
                tuple(row["categories"]),
                tuple(row["inputs"]),
                self._connection,
            )
            for row in self._connection.rows(f"{self._root}prompts", **filters)
        ]

    def set(self, **changes: Any) -> None:
        """Change its `slug`, `name`, `description`, `public`, `hide_splits` and so on."""
        self.info = self._connection.patch(self._path[:-1], **changes)

    def delete(self, *, yes: bool = False) -> JSON:
        """Without `yes`, the error says what would be removed."""
        return self._connection.delete(self._path[:-1], yes)

    # Models

    def add_model(
        self,
        name: str,
        outputs: Mapping[Any, Any] | Iterable[tuple[Any, Any]] | AnyPath,
        *,
        series: str | None = None,
        step: int | None = None,
        private: bool | None = None,
        config: Mapping[str, Any] | None = None,
        background: bool = False,
        timeout: float | None = None,
        **card: str,
    ) -> Model:
        """Upload a model's outputs, and return once they are stored or await approval.

        `outputs` gives each prompt's id a PIL image, an array, a path or bytes, or a list of them
        for several samples. A generator of such pairs keeps few in memory. It may also be a folder
        or an archive of `<id>.png`. Calling it again after a failure sends only what is missing.
        `config` has the settings that made them, for the model's page and a report's methods.
        It is public, unless it is `private` or all of its series is.
        With `background` it returns once they are copied. Any use of the model then waits for it.
        """
        connection, total = self._connection, None
        step = None if step is None else _whole(step)
        files: uploads.Files
        if isinstance(outputs, str | os.PathLike):
            files = uploads.in_folder(Path(outputs).expanduser())
            total = len(files)
        else:
            files = images.as_files(outputs.items() if hasattr(outputs, "items") else outputs)
        given: JSON = {"model": name, "series": series, "step": step, "private": private, **card}
        given |= {"config": dict(config)} if config else {}
        submit = partial(self._submit, given, total, timeout)
        if background:
            upload = backgrounds.start(name, files, submit)
        else:
            backgrounds.finish()
            (upload := Future[JSON]()).set_result(submit(files))
        return Model(connection, self._root, name, self.info["member"], upload)

    def _submit(
        self, given: JSON, total: int | None, timeout: float | None, files: uploads.Files
    ) -> JSON:
        connection, name = self._connection, given["model"]
        parts = uploads.send(connection, files, total)
        sent = connection.post(f"{self._root}submissions", parts=parts, **given)
        path = f"{self._root}submissions/{sent['id']}"
        check(found := connection.until(path, "status", importing.CHECKING, timeout))
        warn(found["warnings"])
        if missing := found["missing"]:
            some = f"{len(missing):,} prompts, such as" if missing[1:] else "the prompt"
            warn([f"{name} has no output for {some} {missing[0]}."])
        if found["status"] == "waiting":
            warn([f"{name} awaits approval by someone who runs {self.slug}: {found['url']}"])
        return found

    def generate(self, model: str = "", *, timeout: float | None = None, **recipe: Any) -> JSON:
        """Have the site's workers make a model's missing outputs, and wait.

        `recipe` has the fields of the API's `generations`, such as `seed` or `parameters`. With
        `all=True` it does so for every model that has a recipe. Returns each model's job.
        To put the model in a series, `set` its `series` and `step` afterwards.
        """
        path, ended = f"{self._path}generations", {}
        for each in self._connection.post(path, model=model, **recipe)["results"]:
            unfinished = ("queued", "running")
            job = self._connection.until(f"{path}/{each['id']}", "state", unfinished, timeout)
            ended[job["model"]] = job
        if faults := [job for job in ended.values() if job["state"] != "done"]:
            raise ImagejuryError(
                "\n".join(f"{e['model']}: {e['error'] or e['state']}" for e in faults)
            )
        return ended

    def model(self, name: str) -> Model:
        found = self._connection.get(f"{self._path}models/{quote(name, safe='')}")
        return Model(self._connection, self._path, found["model"], self.info["member"])

    def models(self) -> Table:
        return self._rows("models")

    def outputs(
        self,
        *models: Model | str | Iterable[Model | str],
        prompts: Prompt | str | Iterable[Prompt | str] | None = None,
    ) -> Grid:
        """Of these models, or else of all, prompt by prompt. You must run the benchmark."""
        names = [name_of(each) for given in models for each in _several(given)]
        keys = [getattr(each, "id", each) for each in _several(prompts)]
        rows = [row for key in keys for row in self._rows("outputs", model=names, prompt=key)]
        places = {key: at for at, key in enumerate(dict.fromkeys(row["prompt"] for row in rows))}
        order = {name: at for at, name in enumerate(names)}
        rows.sort(key=lambda row: (places[row["prompt"]], order.get(row["model"], 0)))
        return Grid(self._connection, rows, order=names)

    def series(self, name: str = "", *, timeout: float | None = 600) -> Curves:
        """Each board against the step. By default, of the series that last got a checkpoint."""
        if not (found := self._fresh("series", "the curves", timeout, {"series": name})["rows"]):
            raise ImagejuryError(
                f"{self.slug} has no series. Give `add_model` a series and a step."
            )
        return Curves(found[0])

    def previous(self, series: str, step: int) -> Model | None:
        """The series' last checkpoint before this step."""
        if not (every := [row for row in self.models() if row["series"] == series]):
            warn([f"{self.slug} has no series {series!r} that you can see."])
        own = [row for row in every if row["step"] < _whole(step)]
        return self.model(max(own, key=lambda row: row["step"])["model"]) if own else None

    # Scores and boards

    def evaluate(
        self,
        metric: str,
        *,
        name: str = "",
        budget: int | None = None,
        timeout: float | None = None,
        **options: Any,
    ) -> JSON:
        """Run a metric, and wait. From then on it scores each new model by itself."""
        given = {"metric": metric, "name": name, "budget": budget, "options": _texts(options)}
        started = self._connection.post(f"{self._path}runs", **given)
        (run,) = runs.wait(self._connection, self._path, timeout, started["name"])
        if run["state"] != "done":
            raise ImagejuryError(runs.failure(run))
        return run

    def boards(self) -> Table:
        return self._rows("boards")

    def board(
        self, name: str, *, private: bool | None = None, timeout: float | None = 600, **filters: str
    ) -> Board:
        """A ranking. If you run the benchmark it has the private models, unless told otherwise."""
        _check_names(filters, BOARD_FILTERS)
        if self.info["member"] if private is None else private:
            filters["view"] = "private"
        route = f"boards/{quote(name, safe='')}"
        return Board(self._fresh(route, f"the board {name}", timeout, filters))

    def _fresh(self, route: str, what: str, timeout: float | None, query: JSON) -> JSON:
        for waited in turns(timeout, what):
            reply = self._connection.send("GET", self._path + route, params=query)
            stale = reply.headers.get("Board-Stale") == "true"
            if reply.status_code == 200 and (not stale or waited > FRESH_SECONDS):
                break
        warn([f"The newest labels are not yet in {what}."] if stale else [])
        return dict(reply.json())

    def scores(self, board: str, model: Model | str | None = None) -> Table:
        return self._rows("scores", size="all", board=board, model=model and name_of(model))

    def votes(self, board: str, model: Model | str | None = None) -> Table:
        return self._rows("votes", size="all", board=board, model=model and name_of(model))

    def compare(
        self,
        new: Model | str,
        old: Model | str,
        *,
        margin: float | str | Mapping[str, float | str] | None = None,
    ) -> Comparison:
        """Set two models against each other on every board, paired by prompt."""
        if old is None:
            raise TypeError("There is no model to compare with: the first step has no `previous`.")
        margins = [f"{b}={m}" for b, m in margin.items()] if isinstance(margin, Mapping) else margin
        both = {"new": name_of(new), "old": name_of(old)}
        found = self._connection.get(f"{self._path}compare", margin=margins, **both)
        return Comparison(found, self._connection)

    def snapshot(self, board: str, **filters: str) -> JSON:
        """Freeze a public board. The result has its `url` and its `bibtex`."""
        return self._connection.post(f"{self._path}snapshots", board=board, **filters)

    # Studies

    def create_study(self, protocol: str | None = None, **settings: Any) -> Study:
        """Open a study. The settings are the flags of `study create`, and `options` its `--set`.

        `form` is a dictionary like its file. `pictures` lists the files that `instructions` shows.
        Each call opens another. One with a `name` that is taken is refused.
        """
        if settings.get("dry_run"):
            raise ValueError("A dry run opens no study.")
        settings["options"] = _texts(settings.get("options", {}))
        if not isinstance(models := settings.get("models", ""), str):
            settings["models"] = list(map(name_of, models))
        settings["against"] = name_of(settings.get("against", ""))
        found = self._connection.post(
            f"{self._path}studies", protocol=protocol, **with_pictures(settings)
        )
        warn(found["warnings"])
        return Study(self._connection, self._path, found)

    def study(self, name: str) -> Study:
        found = self._connection.get(f"{self._path}studies/{quote(name, safe='')}")
        return Study(self._connection, self._path, found)

    def studies(self) -> Table:
        return self._rows("studies")

    # Files

    def import_files(self, path: AnyPath | Iterable[str | JSON], **how: Any) -> JSON:
        """Import a folder, a file or a list of prompts.

        `how`: `recipe`, `model`, `append`, `replace`, `dry_run`.
        """
        return importing.import_files(self._connection, self._path, path, **how)

    def imports(self) -> Table:
        return self._rows("imports")

    def undo(self, record: int | None = None, *, yes: bool = False, dry_run: bool = False) -> JSON:
        """Take back the import with this id, or else the last."""
        return self._connection.post(f"{self._path}undo", record=record, yes=yes, dry_run=dry_run)

    def export(self, path: AnyPath, format: str = "plain", **options: Any) -> Path:
        """Write a zip. `include_hidden=True` adds private models and hidden labels."""
        return self._fetch("exports", path, format=format, **options)

    def report(self, path: AnyPath, **options: Any) -> Path:
        """Write a zip of a paper's table, figures and methods.

        `options` are the fields of the API's `reports`, such as `board`, `ours` or `private`.
        """
        return self._fetch("reports", path, **options)

    def _fetch(self, route: str, path: AnyPath, timeout: float | None = None, **body: Any) -> Path:
        address = f"{self._path}exports/{self._connection.post(self._path + route, **body)['id']}"
        job = self._connection.until(address, "state", ("queued", "running"), timeout)
        if job["state"] != "done":
            raise ImagejuryError(job["error"] or f"It was {job['state']}.")
        warn(job["notes"])
        return self._connection.download(f"{address}/file", Path(path).expanduser())

    def _rows(self, route: str, **query: Any) -> Table:
        return Table(self._connection.rows(self._path + route, **query))

    @property
    def _path(self) -> str:
        """For all that may concern a model, and so waits for the uploads in the background."""
        backgrounds.finish()
        return self._root

    @property
    def _root(self) -> str:
        return f"benchmarks/{self.slug}/"


def _several(given: Any) -> list[Any]:
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def _check_names(filters: Iterable[str], known: tuple[str, ...]) -> None:
    for name in filters:
        if name not in known:
            raise TypeError(f"There is no filter {name!r}. Known: {', '.join(known)}.")


def _whole(step: Any) -> int:
    if int(step) != float(step):
        raise ValueError(f"A step is a whole number, and {step} is not.")
    return int(step)


def _texts(options: Mapping[str, Any]) -> dict[str, str]:
    """Write options as an admin would type them."""
    return {
        name: "\n".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
        for name, value in options.items()
    }
