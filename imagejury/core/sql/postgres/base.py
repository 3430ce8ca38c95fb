"""Django's backend, less the round trips that a short transaction can do without."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from django.db import transaction
from django.db.backends.postgresql import base

from imagejury.core.sql.postgres.pipelining import Pipeline

HEALTHY_FOR_SECONDS = 1


class DatabaseWrapper(base.DatabaseWrapper):
    """With a pipeline the driver stays in autocommit, and BEGIN and COMMIT go in the batches."""

    pipeline: Pipeline | None = None
    _checked = 0.0

    def close_if_health_check_failed(self) -> None:
        if not self.health_check_done and time.monotonic() - self._checked > HEALTHY_FOR_SECONDS:
            self._checked = time.monotonic()
            super().close_if_health_check_failed()
        self.health_check_done = True

    @contextmanager
    def pipelined(self) -> Iterator[None]:
        """Open a transaction, as `transaction.atomic` does, with a pipeline for its statements."""
        self.close_if_health_check_failed()
        self.ensure_connection()
        self.pipeline = pipeline = Pipeline(self, begins=not self.in_atomic_block)
        try:
            with transaction.atomic(self.alias), self.execute_wrapper(pipeline):
                yield
                if not self.needs_rollback:
                    pipeline.end()
        finally:
            self.pipeline = None

    def _set_autocommit(self, autocommit: bool) -> None:
        if autocommit:
            self.pipeline = None  # Before the hooks of `on_commit` run.
        if not self.pipeline:
            super()._set_autocommit(autocommit)  # type: ignore[misc]

    def _rollback(self) -> None:
        if self.pipeline:
            self.pipeline.roll_back()
        else:
            super()._rollback()  # type: ignore[misc]
