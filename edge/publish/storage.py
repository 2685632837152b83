"""Keeps an outbox usable whatever the disk does."""

import logging
import sqlite3
import time
import uuid
from pathlib import Path

from edge.config import OutboxSettings
from edge.publish.outbox import Outbox

log = logging.getLogger(__name__)

RETRY_S = 30.0
_MEMORY = OutboxSettings(max_mb=32, keep_days=0)


class Storage:
    """`outbox` is on disk while that works, and in memory otherwise. It is replaced when that changes."""

    def __init__(self, path: Path, settings: OutboxSettings) -> None:
        self._path, self._settings = path, settings
        self.problem: str | None = None
        self.outbox = Outbox(None, _MEMORY)
        self.in_memory = True
        self._retry_at = 0.0
        self._has_recovered = False
        self.retry()

    def fail(self, error: Exception) -> None:
        self.outbox.close()
        self.outbox, self.in_memory = Outbox(None, _MEMORY), True
        self._report(error)
        self.retry()

    def retry(self, now: bool = False) -> None:
        """Moves back to the disk, with the events that wait, if it is time and the disk works."""
        if now:
            self._retry_at = 0.0
        while self.in_memory and time.monotonic() >= self._retry_at:
            disk = None
            try:
                self._path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
                disk = Outbox(self._path, self._settings)
                if not self._has_recovered:
                    disk.recover()
                disk.drop_checkpoint()
                disk.add(event for _, event in self.outbox.waiting())
                disk.commit()
            except (sqlite3.Error, OSError) as error:
                if disk:
                    disk.close()
                self._report(error)
                continue
            self.outbox.close()
            self.outbox, self.in_memory, self._has_recovered = disk, False, True
            if self.problem and "set aside" not in self.problem:
                log.info("%s can be written again", self._path)
                self.problem = None

    def _report(self, error: Exception) -> None:
        # SQLite raises the base class itself only for a file that is damaged or is no database.
        if type(error) is sqlite3.DatabaseError and (aside := self._set_aside()):
            problem, self._retry_at = f"{self._path} is corrupt ({error}) and was set aside as {aside}", 0.0
        else:
            problem = f"{self._path} cannot be written ({error}), so events wait in memory only"
            self._retry_at = time.monotonic() + RETRY_S
        if problem != self.problem:
            log.error("%s", problem)
        self.problem = problem

    def _set_aside(self) -> str | None:
        name = f"{self._path.name}.corrupt-{uuid.uuid4().hex[:8]}"
        try:
            for suffix in ("-wal", "-shm"):
                if (companion := self._path.with_name(self._path.name + suffix)).exists():
                    companion.rename(self._path.with_name(name + suffix))
            self._path.rename(self._path.with_name(name))
        except OSError:
            return None
        return name
