"""One model of a benchmark."""

import math
from collections.abc import Iterator, Mapping
from concurrent import futures
from concurrent.futures import Future
from typing import Any, Literal
from urllib.parse import quote

from imagejury_client import background as backgrounds
from imagejury_client import importing, runs
from imagejury_client.connection import JSON, Connection, ImagejuryError, warn
from imagejury_client.grids import Grid


class Model:
    def __init__(
        self,
        connection: Connection,
        benchmark: str,
        name: str,
        member: bool,
        upload: Future[JSON] | None = None,
    ) -> None:
        self._name, self._connection, self._benchmark = name, connection, benchmark
        self._member, self._upload, self._submission = member, upload, 0
        self._scores: list[Future[JSON]] = []

    def __repr__(self) -> str:
        return f"Model({self._name!r})"

    @property
    def name(self) -> str:
        """Like every use of the model, it waits for its upload, and raises that one's error."""
        self._uploaded(None)
        return self._name

    def _uploaded(self, timeout: float | None) -> None:
        if futures.wait(filter(None, [self._upload, *self._scores]), timeout).not_done:
            raise TimeoutError(f"After {timeout:g} s, {self._name} is still being uploaded.")
        if self._upload:
            found = backgrounds.result(self._upload)
            self._name, self._submission, self._upload = found["model"], found["id"], None
        while self._scores:
            backgrounds.result(self._scores.pop(0))

    def log_scores(
        self,
        metric: str,
        scores: Mapping[Any, Any] | float,
        *,
        better: Literal["higher", "lower"] | None = None,
        background: bool = False,
        timeout: float | None = None,
    ) -> None:
        """Store scores of your own on the board `metric`, in place of the model's earlier ones.

        By prompt id, each is a number, a list with one a sample, or a dict of those by dimension.
        None or NaN is a failure. A single number is a figure for the whole model, such as an FID.
        With `background` it returns at once, and they follow the model's upload.
        """
        given = {"rows": list(_rows(scores))} if hasattr(scores, "items") else _figure(scores)
        name, upload = self._name if background else self.name, self._upload

        def send(_files: object = ()) -> JSON:
            path, model = f"{self._benchmark}scores", upload.result()["model"] if upload else name
            job = self._connection.post(path, metric=metric, model=model, better=better, **given)
            return importing.finished(self._connection, self._benchmark, job, timeout)

        if background:
            self._scores.append(backgrounds.start(f"{name}'s {metric}", (), send))
        else:
            send()

    def wait(self, timeout: float | None = None) -> "Model":
        """Wait until it is accepted and, if you run the benchmark, until the metrics are done.

        A metric that has failed gives a warning, since the other boards still stand.
        """
        self._uploaded(timeout)
        if self._submission:
            path, busy = f"{self._benchmark}submissions/{self._submission}", importing.CHECKING
            check(self._connection.until(path, "status", (*busy, "waiting"), timeout))
        if self._member:
            ended = runs.wait(self._connection, self._benchmark, timeout)
            warn(runs.failure(run) for run in ended if run["state"] == "failed")
        return self

    def info(self) -> JSON:
        return self._connection.get(self._path)

    def outputs(self) -> Grid:
        rows = self._connection.rows(f"{self._benchmark}outputs", model=self.name)
        return Grid(self._connection, rows)

    def set(self, **changes: Any) -> None:
        """Change its `name`, `public`, `series` and `step`, or its card's fields."""
        self._name = self._connection.patch(self._path, **changes)["model"]

    def merge_into(self, other: "Model | str", *, yes: bool = False) -> JSON:
        path, into = f"{self._benchmark}merge", name_of(other)
        return self._connection.post(path, model=self.name, into=into, yes=yes)

    def delete(self, *, yes: bool = False) -> JSON:
        """Without `yes`, the error says what would be removed."""
        return self._connection.delete(self._path, yes)

    @property
    def _path(self) -> str:
        return f"{self._benchmark}models/{quote(self.name, safe='')}"


def name_of(model: Model | str) -> str:
    return model.name if isinstance(model, Model) else model


def check(submission: JSON) -> None:
    if (status := submission["status"]) not in ("accepted", "waiting"):
        lines = [*submission["problems"], submission["reason"]]
        raise ImagejuryError("\n".join([f"The submission is {status}.", *filter(None, lines)]))


def _figure(given: Any) -> JSON:
    if isinstance(given, list | tuple) or math.prod(getattr(given, "shape", ())) != 1:
        raise TypeError("Give the scores by prompt id, as in {prompt.id: score}.")
    return {"value": float(given)}


def _rows(scores: Any) -> Iterator[JSON]:
    for prompt, given in scores.items():
        key = str(getattr(prompt, "id", prompt))
        for dimension, values in given.items() if hasattr(given, "items") else [("", given)]:
            values = values.tolist() if hasattr(values, "tolist") else values
            for sample, value in enumerate(
                values if isinstance(values, list | tuple) else [values]
            ):
                number = None if value is None or not math.isfinite(value) else float(value)
                yield {"prompt": key, "sample": sample, "dimension": dimension, "value": number}
