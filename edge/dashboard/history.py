"""The SQLite file of every segment that the dashboard has received."""

import contextlib
import sqlite3
from collections.abc import Iterable
from pathlib import Path

from edge.errors import EdgeError
from edge.messages import Segment

FILE = "history.sqlite3"
SCHEMA_VERSION = 1
MAX_SEGMENTS_READ = 200_000
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE segments (
    device TEXT NOT NULL,
    id TEXT NOT NULL,
    start REAL NOT NULL,  -- Unix time
    end REAL NOT NULL,
    message TEXT NOT NULL,
    PRIMARY KEY (device, id)
);
CREATE INDEX by_time ON segments (device, end, start);
CREATE TABLE session (client_id TEXT NOT NULL);
INSERT INTO session VALUES ('edge-dashboard-' || lower(hex(randomblob(4))));
PRAGMA user_version = {SCHEMA_VERSION};
COMMIT;
"""


class History:
    """One thread may add while others read."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            self._db = sqlite3.connect(path, timeout=1, check_same_thread=False)
            (version,) = self._db.execute("PRAGMA user_version").fetchone()
            if version > SCHEMA_VERSION:
                raise EdgeError(f"{path} has schema {version}; this release reads {SCHEMA_VERSION}. Upgrade it.")
            self._db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;")
            if version == 0:
                self._db.executescript(_SCHEMA)
            self.client_id: str = self._db.execute("SELECT client_id FROM session").fetchone()[0]
            """Names the broker's queue for this history."""
        except sqlite3.Error as error:
            raise EdgeError(f"{path} cannot be used ({error}). Move it away, or give another --state-dir.") from error

    def add(self, segments: Iterable[Segment]) -> None:
        """They are on the disk when this returns. One that is there already is dropped."""
        rows = [(s.device, s.id, s.start.timestamp(), s.end.timestamp(), s.to_json()) for s in segments]
        with self._db:
            self._db.executemany("INSERT OR IGNORE INTO segments VALUES (?, ?, ?, ?, ?)", rows)

    def last_ends(self) -> dict[str, float]:
        return dict(self._read("SELECT device, max(end) FROM segments GROUP BY device"))

    def between(self, since: float, until: float, device: str | None = None) -> list[str]:
        """The messages of the segments that touch this time, by their start."""
        rows = self._read(
            f"SELECT message FROM segments WHERE {'device = :device AND' if device else ''}"
            " end >= :since AND start < :until ORDER BY start, device LIMIT :limit",
            device=device,
            since=since,
            until=until,
            limit=MAX_SEGMENTS_READ + 1,
        )
        if len(rows) > MAX_SEGMENTS_READ:
            raise EdgeError(f"That is more than {MAX_SEGMENTS_READ:,} segments. Choose one rig or fewer days.")
        return [message for (message,) in rows]

    def close(self) -> None:
        self._db.close()

    def _read(self, query: str, **values: object) -> list[tuple]:
        with contextlib.closing(sqlite3.connect(self.path)) as db:
            return db.execute(query, values).fetchall()
