"""Celery's broker where there is no Redis: kombu's SQLAlchemy transport, on a SQLite file.

A message is written and taken in one transaction each, so nobody sees half of one.
"""

import time
from collections.abc import Mapping
from pathlib import Path
from queue import Empty
from types import MappingProxyType
from typing import Any

from filelock import FileLock
from kombu.transport import sqlalchemy as transport
from sqlalchemy import URL, Engine, create_engine

COARSEST_CLOCK = 2  # Of a file system's dates, in seconds.


class Channel(transport.Channel):
    #: By queue, the file's date when that was found empty.
    _empty_since: Mapping[str, float] = MappingProxyType({})

    @property
    def path(self) -> str:
        return self.connection.client.transport_options["path"]

    def _engine_from_config(self) -> Engine:
        url = URL.create("sqlite", database=self.path)
        return create_engine(url, connect_args={"timeout": 60}, max_overflow=-1)

    def _get_or_create(self, queue: str) -> Any:
        # Kombu creates its tables and queues under a lock of the process, and we have several.
        with FileLock(f"{self.path}.lock"):
            return super()._get_or_create(queue)

    def _get(self, queue: str, timeout: float | None = None) -> Any:
        # An idle worker asks ten times a second, and a look at the file's date is far cheaper.
        changed = path.stat().st_mtime if (path := Path(self.path)).exists() else 0
        if changed and self._empty_since.get(queue) == changed:
            raise Empty
        settled = time.time() - changed > COARSEST_CLOCK
        try:
            message = super()._get(queue)
        except Empty:
            self._empty_since = {**self._empty_since, queue: changed * settled}
            raise
        # Kombu only marks a message as taken, so the file would grow for ever.
        self.session.query(self.message_cls).filter_by(visible=False).delete()
        self.session.commit()
        return message


class Transport(transport.Transport):
    Channel = Channel
