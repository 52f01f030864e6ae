"""SQLite files that hold a format version, and how far their owner has followed the events."""

import sqlite3
from pathlib import Path

from pss_inference.errors import PssError
from pss_inference.events import DocumentCorrected

_OFFSETS = """CREATE TABLE IF NOT EXISTS offsets (
    cluster TEXT, part INTEGER, next INTEGER NOT NULL, PRIMARY KEY (cluster, part));
CREATE TABLE IF NOT EXISTS revisions (stream_id TEXT PRIMARY KEY, revision INTEGER NOT NULL)"""


class Database(sqlite3.Connection):
    def offsets(self, cluster: str) -> dict[int, int]:
        return dict(self.execute("SELECT part, next FROM offsets WHERE cluster = ?", [cluster]))

    def advance(self, cluster: str, partition: int, offset: int) -> None:
        """Call it in the transaction that holds the work."""
        self.execute("REPLACE INTO offsets VALUES (?, ?, ?)", [cluster, partition, offset])

    def counts(self, correction: DocumentCorrected) -> bool:
        """Not if it is a repeat, or if another of its revision came first."""
        query = "SELECT revision FROM revisions WHERE stream_id = ?"
        return correction.revision > int(self.value(query, correction.stream_id) or 0)

    def note(self, correction: DocumentCorrected) -> None:
        row = correction.stream_id, correction.revision
        self.execute("REPLACE INTO revisions VALUES (?, ?)", row)

    def value(self, query: str, *arguments: object) -> "int | str | None":
        row = self.execute(query, arguments).fetchone()
        return row[0] if row else None


def open_database(path: Path, schema: str, version: int, wal: bool = True) -> Database:
    """With `wal`, readers never wait for the writer, but it must be on a local disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        database = sqlite3.connect(
            path, timeout=60, factory=Database, check_same_thread=False, cached_statements=0
        )
        found = database.value("PRAGMA user_version")
        if not found:
            database.execute(f"PRAGMA journal_mode = {'WAL' if wal else 'DELETE'}")
            database.executescript(
                f"BEGIN IMMEDIATE; {schema}; {_OFFSETS}; PRAGMA user_version = {version}; COMMIT"
            )
        elif found != version:
            raise PssError(f"{path}: format {found} needs a later release of pss")
    except sqlite3.Error as error:
        raise PssError(f"{path}: {error}") from None
    return database
