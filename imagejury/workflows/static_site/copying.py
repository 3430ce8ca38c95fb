"""Writes the public site as static files, by visiting it as someone who is signed out.

So the copy holds what such a visitor may see and no more, by the same gate as the live site.
"""

import posixpath
import re
from collections import Counter, deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from django.conf import settings
from django.contrib.staticfiles import finders
from django.core.handlers.base import BaseHandler
from django.test import RequestFactory

from benchmarks.images import renditions
from benchmarks.images.addresses import hash_in
from benchmarks.models import Benchmark, Image, WithdrawnImage
from benchmarks.visibility import STATIC_SITE, Visible
from imagejury.core import jobs, site_address
from imagejury.core.errors import UserError
from imagejury.core.models import Job
from imagejury.workflows.static_site import addresses, pages
from leaderboard.agreement import stored as agreement
from leaderboard.agreement.models import Comparison
from leaderboard.boards import refresh
from leaderboard.models import Board

#: Of one board's head-to-head pages, whose number grows as the models' squared.
MOST_PAIRS = 150
_SPACE = "---\ntitle: Leaderboard\nsdk: static\napp_file: index.html\n---\n"

# A Space refuses a push of these outside Git LFS, and GitHub Pages cannot serve them from it.
_SPACE_HOSTS = (".hf.space", "huggingface.co")
_LARGE_FILES = "".join(
    f"*.{suffix} filter=lfs diff=lfs merge=lfs -text\n"
    for suffix in ("jpg", "jpeg", "png", "webp", "pdf", "zip")
)

Progress = Callable[[str, int, int], None]


def write(visible: Visible, folder: Path, _single_file: str, progress: Progress) -> list[str]:
    return copy([visible.benchmark], folder, progress)


def copy(
    benchmarks: Sequence[Benchmark],
    folder: Path,
    progress: Progress,
    url: str = "",
    earlier: Path | None = None,
) -> list[str]:
    """Fill an empty folder, and return notes. Previews and citations lead to `url`.

    The figures of boards that have not changed are taken from the `earlier` copy.
    """
    if private := [each.slug for each in benchmarks if not each.public]:
        raise UserError(f"{', '.join(private)} is private, so it has no public site.")
    pool = ThreadPoolExecutor(2)
    try:
        _Copy(benchmarks, folder, url, earlier, pool).run(progress)
    finally:
        pool.shutdown(cancel_futures=True)
    (folder / ".nojekyll").touch()  # Or GitHub Pages would leave some files out.
    (folder / "README.md").write_text(_SPACE)
    if (urlsplit(url).hostname or "").endswith(_SPACE_HOSTS):
        (folder / ".gitattributes").write_text(_LARGE_FILES)
    return [
        f"{each.slug} is still being judged, so on those prompts the copy names no image's model."
        for each in benchmarks
        if Visible(each).blind and not each.simulated
    ]


class _Copy:
    def __init__(
        self,
        benchmarks: Sequence[Benchmark],
        folder: Path,
        url: str,
        earlier: Path | None,
        pool: ThreadPoolExecutor,
    ) -> None:
        self.earlier, self.pool = earlier, pool
        #: Threads make and write the images, while the pages are being made.
        self.images: list[Future[None]] = []
        self.withdrawn = set(WithdrawnImage.objects.values_list("sha256", flat=True))
        self.files: dict[str, str | None] = {}
        self.benchmarks, self.folder, self.url = benchmarks, folder, url.rstrip("/")
        self.slugs = [each.slug for each in benchmarks]
        self.waiting, self.known, self.pairs = deque(["/"]), {"/"}, Counter[str]()
        self.handler = BaseHandler()
        self.handler.load_middleware()

    def run(self, progress: Progress) -> None:
        self._work()
        while self.waiting:
            address = self.waiting.popleft()
            self._write(address, self._content(address))
            pages = len(self.known) - len(self.images)
            progress("Copying", pages - len(self.waiting), pages)
        for done, image in enumerate(self.images, 1):
            image.result()
            progress("Images", done, len(self.images))

    def _write(self, address: str, content: bytes) -> None:
        path = self.folder / self._file(address)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)

    def _start(self, address: str) -> None:
        """A withdrawn image goes through the site, which says whether a visitor may see it."""
        found = re.fullmatch(r"/images/([^/]+)/(thumb|screen)", address)
        if not found or (sha256 := hash_in(unquote(found[1]))) in self.withdrawn:
            self.waiting.append(address)
            return
        made = partial(renditions.rendition, Image(sha256=sha256), found[2])
        self.images.append(self.pool.submit(lambda: self._write(address, made())))

    def _unchanged_figure(self, address: str) -> bytes | None:
        if not (self.earlier and (stem := re.fullmatch(r"(.*/board)\.(svg|pdf|png)", address))):
            return None
        with suppress(OSError):
            then = (self.earlier / self._file(f"{stem[1]}.json")).read_bytes()
            if then == self._get(f"{stem[1]}.json").getvalue():
                return (self.earlier / self._file(address)).read_bytes()
        return None

    def _content(self, address: str) -> bytes:
        if address.startswith("/static/"):
            return Path(str(finders.find(unquote(address.removeprefix("/static/"))))).read_bytes()
        if figure := self._unchanged_figure(address):
            return figure
        response = self._get(address)
        for _ in range(10 * address.startswith("/benchmarks/")):
            # The visit may have asked for boards that no worker had made yet.
            if not self._work():
                break
            response = self._get(address)
        if response["Content-Type"].startswith("application/x-bibtex"):
            return self._citing(response.content.decode()).encode()
        if not response["Content-Type"].startswith("text/html"):
            return bytes(response.getvalue())
        here = posixpath.dirname(self._file(address)) or "."

        @cache
        def link(target: str) -> str | None:
            return (file := self._note(target)) and posixpath.relpath(file, here)

        def absolute(target: str) -> str | None:
            return f"{self.url}/{file}" if self.url and (file := self._note(target)) else None

        page = self._citing(response.content.decode())
        return pages.rewritten(page, address, link, absolute).encode()

    def _citing(self, text: str) -> str:
        """Have BibTeX cite the copy, or else the live site, but never a machine's own address."""

        def line(found: re.Match[str]) -> str:
            if self.url:
                return f"  url = {{{self.url}/{self._file(found[1])}}},\n"
            return found[0] if settings.SITE_URL else ""

        site = re.escape(site_address.absolute(""))
        return re.sub(rf"  url = \{{{site}(/snapshots/[^}}]+)\}},\n", line, text)

    def _get(self, address: str) -> Any:
        site = urlsplit(site_address.absolute("/"))
        request = RequestFactory().get(
            address, secure=site.scheme == "https", HTTP_HOST=site.netloc
        )
        request.META[STATIC_SITE] = self.slugs
        response = self.handler.get_response(request)
        if response.status_code >= 500 and response.status_code != 503:
            raise UserError(f"{address} could not be copied: the site's log has the cause.")
        return response

    def _note(self, target: str) -> str | None:
        """Queue an address if it is to be copied, and return its file."""
        if target not in self.files:
            self.files[target] = self._queue(target)
        return self.files[target]

    def _queue(self, target: str) -> str | None:
        if (address := addresses.copied(target, self.slugs)) is None:
            return None
        if address not in self.known:
            path, _, query = address.partition("?")
            if query and path.endswith("/compare/"):
                if self.pairs[path] >= MOST_PAIRS:
                    return None
                self.pairs[path] += 1
            self.known.add(address)
            self._start(address)
        return self._file(address)

    def _file(self, address: str) -> str:
        return str(addresses.file_of(address, Path(settings.LOGO).suffix))

    def _work(self) -> bool:
        """Do what a worker would. Returns whether a page may have been waiting for it."""
        asked = Board.objects.filter(source__benchmark__in=self.benchmarks, as_of=None).exists()
        for benchmark in self.benchmarks if asked or len(self.known) == 1 else ():
            refresh.settle(benchmark)
        queued = Comparison.objects.filter(benchmark__in=self.benchmarks, state__in=Job.UNFINISHED)
        for each in (comparisons := list(queued)):
            jobs.finish(each, agreement.steps)
        return asked or bool(comparisons)
