"""Celery's broker where there is no Redis: kombu's SQLAlchemy transport, on a SQLite file.

A message is written and taken in one transaction each, so nobody sees half of one.
"""

from typing import Any

from filelock import FileLock
from kombu.transport import sqlalchemy as transport
from sqlalchemy import URL, Engine, create_engine


class Channel(transport.Channel):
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
        message = super()._get(queue)
        # Kombu only marks a message as taken, so the file would grow for ever.
        self.session.query(self.message_cls).filter_by(visible=False).delete()
        self.session.commit()
        return message


class Transport(transport.Transport):
    Channel = Channel
