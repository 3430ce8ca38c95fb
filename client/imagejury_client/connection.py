"""Requests to a site: retried where that may help, and failing with the server's own message."""

import logging
import sys
import threading
import time
import traceback
import uuid
import warnings
from collections.abc import Iterable, Iterator
from itertools import count, takewhile
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import requests
from requests.adapters import HTTPAdapter
from urllib3.util import Retry

with warnings.catch_warnings():
    warnings.simplefilter("ignore")  # In a notebook with no widgets, it says so and uses text.
    from tqdm.auto import tqdm

JSON = dict[str, Any]

BUSY = (429, 502, 503, 504)
_TIMEOUT = (15, 600)  # To connect, and between two bytes of a reply.


class ImagejuryError(Exception):
    """The site refused or failed. `status` is HTTP's, or None if it did not answer with one."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class ImagejuryWarning(UserWarning):
    """Something that the site accepted, and says you should know."""


def warn(messages: Iterable[str]) -> None:
    """They name the caller's own line, or the upload in the background."""
    frames = (frame for frame, _ in traceback.walk_stack(sys._getframe()))
    ours = takewhile(lambda frame: frame.f_globals.get("__package__") == __package__, frames)
    level = len(list(ours)) + 1
    for message in messages:
        if in_foreground():
            warnings.warn(message, ImagejuryWarning, stacklevel=level)
        else:
            warnings.warn_explicit(message, ImagejuryWarning, threading.current_thread().name, 0)


def in_foreground() -> bool:
    return not threading.current_thread().name.startswith("imagejury upload")


class _Retry(Retry):
    def sleep(self, response: Any = None) -> None:
        if len(self.history) == 3:  # A moment's absence is not worth a line.
            logging.getLogger(__name__).warning("The imagejury site is away or busy. Trying again.")
        super().sleep(response)


class Connection:
    def __init__(self, url: str, token: str | None, progress: bool | None, retries: int) -> None:
        if not url.startswith(("http://", "https://")):
            raise ValueError(f"Give the site's whole address, as in https://{url} or http://{url}")
        self.api = url.rstrip("/").removesuffix("/api/v1") + "/api/v1/"
        self.token, self.retries = token, retries
        self._quiet = None if progress is None else not progress
        self._session = requests.Session()
        self._session.auth = self._authorise
        # Any method may be repeated, since the site makes a change once for each key.
        retry = _Retry(
            retries,
            allowed_methods=None,
            status_forcelist=BUSY,
            backoff_factor=0.5,
            raise_on_status=False,
        )
        self._session.mount(self.api, HTTPAdapter(max_retries=retry))
        # A part whose reply was lost may have arrived, so `uploads` asks before it sends it again.
        self._session.mount(f"{self.api}parts/", HTTPAdapter())
        self._session.mount(f"{self.api}parts/missing", HTTPAdapter(max_retries=retry))

    def send(self, method: str, path: str, **how: Any) -> requests.Response:
        once = method != "GET" and not path.startswith("parts/")
        headers = {"Idempotency-Key": uuid.uuid4().hex} if once else {}
        try:
            reply = self._session.request(
                method,
                self.api + path,
                headers=headers,
                timeout=_TIMEOUT,
                allow_redirects=False,
                **how,
            )
        except requests.RequestException as error:
            advice = "Check the address, and that the site is running."
            raise ImagejuryError(f"{self.api} did not answer. {advice}\n{error}") from None
        if reply.status_code >= 300:
            raise ImagejuryError(_message(reply), reply.status_code)
        return reply

    def get(self, path: str, **query: Any) -> JSON:
        return dict(self.send("GET", path, params=query).json())

    def post(self, path: str, **body: Any) -> JSON:
        """Fields that are None are left out."""
        given = {name: value for name, value in body.items() if value is not None}
        reply = self.send("POST", path, json=given)
        return dict(reply.json()) if reply.content else {}

    def patch(self, path: str, **body: Any) -> JSON:
        return dict(self.send("PATCH", path, json=body).json())

    def delete(self, path: str, yes: bool) -> JSON:
        return dict(self.send("DELETE", path, params={"yes": str(yes).lower()}).json())

    def rows(self, path: str, size: int | str = 10_000, **query: Any) -> Iterator[JSON]:
        """Every page of a list."""
        for number in count(1):
            page = self.get(path, page=number, size=size, **query)
            yield from page["rows"]
            if not page.get("next"):
                return

    def image(self, url: str, size: str = "") -> requests.Response:
        """From the client's own address for the site, which the site may not know."""
        name, _, own = urlsplit(url).path.rpartition("/images/")[2].rpartition("/")
        return self.send("GET", f"../../images/{name}/{size or own}")

    def download(self, path: str, target: Path) -> Path:
        draft = target.with_name(f"{target.name}.part")
        try:
            with self.send("GET", path, stream=True) as reply, draft.open("wb") as file:
                file.writelines(reply.iter_content(1 << 20))
            return draft.replace(target)
        except requests.RequestException as error:
            raise ImagejuryError(f"The download of {target.name} was cut off: {error}") from None
        finally:
            draft.unlink(missing_ok=True)

    def bar(self, what: str, **how: Any) -> Any:
        quiet = self._quiet if in_foreground() else True
        return tqdm(desc=what, disable=quiet, leave=False, **how)

    def until(self, path: str, field: str, busy: Iterable[str], timeout: float | None) -> JSON:
        """Ask until a field's value is none of `busy`."""
        with self.bar("", bar_format="{desc}{elapsed}") as bar:
            for waited in turns(timeout, path):
                if (found := self.get(path))[field] not in busy:
                    break
                if found[field] == "waiting" and timeout is not None and waited >= timeout:
                    raise TimeoutError(f"After {timeout:g} s it still awaits approval.")
                bar.set_description(found[field].capitalize())
        return found

    def _authorise(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        if self.token:
            request.headers["Authorization"] = f"Bearer {self.token.strip()}"
        return request


def turns(timeout: float | None, what: str) -> Iterator[float]:
    """Yield the seconds waited so far, after pauses that grow. Raises TimeoutError at the end."""
    started = time.monotonic()
    while True:
        yield (waited := time.monotonic() - started)
        if timeout is not None and waited >= timeout:
            raise TimeoutError(f"Waited {timeout:g} s for {what}. Is the site's worker running?")
        time.sleep(min(0.1 + waited / 10, 5))


def _message(reply: requests.Response) -> str:
    if reply.is_redirect:
        return f"The site has moved to {reply.headers['Location']}. Give the client that address."
    try:
        found = reply.json()
    except ValueError:
        return f"{reply.url} answered {reply.status_code} {reply.reason}."
    return "\n".join(_lines(found))


def _lines(found: Any, place: str = "") -> Iterator[str]:
    """Flatten the faults of a body's fields."""
    if isinstance(found, dict):
        for name, inner in found.items():
            unnamed = name in ("detail", "non_field_errors")
            yield from _lines(inner, place if unnamed else f"{place}{name}: ")
    elif isinstance(found, list):
        for inner in found:
            yield from _lines(inner, place)
    else:
        yield f"{place}{found}"
