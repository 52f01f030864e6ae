"""SQLite files with a format version, which are migrated as they are opened."""

import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pss_inference.errors import PssError
from pss_inference.storage.files import make_private

# The SQL that makes each format from the one before it, beginning with format 1 from nothing.
# Statements are separated by semicolons. Never change a step that has been released.
Migrations = Sequence[str]


class Database(sqlite3.Connection):
    """A connection that several threads may share."""

    def __init__(self, path: Path, *arguments: Any, **options: Any) -> None:
        super().__init__(path, *arguments, **options)
        self._path, self._one_transaction = path, threading.Lock()

    @contextmanager
    def transaction(self, writing: bool = True) -> Iterator[None]:
        """All or nothing. One for writing waits for other writers before it reads anything."""
        with self._one_transaction, self:
            self.execute("BEGIN IMMEDIATE" if writing else "BEGIN")
            yield

    def value(self, query: str, *arguments: object) -> Any:
        """The first column of the first row, or None."""
        row = self.execute(query, arguments).fetchone()
        return row[0] if row else None

    def migrate(self, migrations: Migrations, part: str | None = None) -> None:
        """Bring the file to the latest format, in one transaction.

        Another module can keep tables of its own in the file, as a `part` with its own formats.
        """
        if self._format(part) == len(migrations):
            return
        with self.transaction():
            found = self._format(part)  # Another process may have got there first.
            if found > len(migrations):
                raise PssError(f"{self._path}: format {found} needs a later release of pss")
            for statement in ";".join(migrations[found:]).split(";"):
                self.execute(statement)
            if part:
                self.execute("CREATE TABLE IF NOT EXISTS formats (part TEXT PRIMARY KEY, version)")
                self.execute("REPLACE INTO formats VALUES (?, ?)", [part, len(migrations)])
            else:
                self.execute(f"PRAGMA user_version = {len(migrations)}")

    def _format(self, part: str | None) -> int:
        if part is None:
            return int(self.value("PRAGMA user_version"))
        if not self.value("SELECT 1 FROM sqlite_master WHERE name = 'formats'"):
            return 0
        return int(self.value("SELECT version FROM formats WHERE part = ?", part) or 0)


def open_database(path: Path, migrations: Migrations, wal: bool = True) -> Database:
    """With `wal`, readers never wait for the writer, but the file must be on a local disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        database = sqlite3.connect(
            path, timeout=60, factory=Database, check_same_thread=False, cached_statements=0
        )
        for suffix in ("", "-wal", "-shm"):  # Later ones get the permissions of the first.
            make_private(path.with_name(path.name + suffix))
        if not database.value("PRAGMA user_version"):
            database.execute(f"PRAGMA journal_mode = {'WAL' if wal else 'DELETE'}")
        database.migrate(migrations)
    except sqlite3.Error as error:
        raise PssError(f"{path}: {error}") from None
    return database
