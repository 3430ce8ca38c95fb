"""Has a headless Chromium, if one is installed, take a picture of a page that we hand it."""

import logging
import mimetypes
import os
import shutil
import subprocess
import threading
from collections.abc import Mapping
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from django.conf import settings
from selectolax.lexbor import LexborHTMLParser

logger = logging.getLogger(__name__)

_NAMES = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome", "chrome")
SECONDS, TRIES = 30, 5


class _Files(SimpleHTTPRequestHandler):
    """Serves the given files, and the site's static ones."""

    def __init__(self, files: Mapping[str, bytes], *args: Any) -> None:
        self.files = files
        super().__init__(*args, directory=str(settings.FRONTEND))

    def do_GET(self) -> None:
        path = self.path.partition("?")[0]
        if path not in self.files:
            return super().do_GET() if path.startswith("/static/") else self.send_error(404)
        self.send_response(200)
        self.send_header("Content-Type", mimetypes.guess_type(path)[0] or "image/jpeg")
        self.end_headers()
        self.wfile.write(self.files[path])
        return None

    def log_message(self, *_: Any) -> None:
        pass


def take(page: str, files: Mapping[str, bytes], size: tuple[int, int], ready: str) -> bytes | None:
    """A PNG at twice that size, once the selector `ready` matches. None if it cannot be had."""
    found = map(shutil.which, [os.environ.get("CHROMIUM", ""), *_NAMES])
    if not (browser := next(filter(None, found), None)):
        return None
    # Anyone on this machine can reach the port, so the page's address is a secret.
    secret = f"/{os.urandom(16).hex()}.html"
    handler = partial(_Files, {**files, secret: page.encode()})
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server, TemporaryDirectory() as folder:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        flags = [
            *("--headless", "--hide-scrollbars", "--force-device-scale-factor=2"),
            *("--no-proxy-server", "--virtual-time-budget=3000", f"--user-data-dir={folder}"),
            *("--window-size={},{}".format(*size), f"--screenshot={folder}/screen.png"),
            # It would refuse to start for root.
            *["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0),
        ]
        try:
            address = f"http://127.0.0.1:{server.server_port}{secret}"
            for _ in range(TRIES):  # Its clock does not wait for images to be decoded.
                command = [browser, *flags, "--dump-dom", address]
                shown = subprocess.run(command, capture_output=True, timeout=SECONDS).stdout
                if LexborHTMLParser(shown).css_first(ready):
                    return Path(folder, "screen.png").read_bytes()
            return None
        except (OSError, subprocess.SubprocessError) as error:
            logger.info("The browser took no picture: %s", error)
            return None
        finally:
            server.shutdown()
