"""What has become of each page that was sent with a `scan` header.

A follower keeps this in its database, and the watcher checks its files against it.
"""

import sqlite3
import time
from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pss_inference.segmentation.events import DocumentCompleted, PageRejected, PageSkipped
from pss_inference.storage.database import Database
from streams.kafka.follower_state import REMEMBERED_SECONDS
from streams.kafka.parts import LOST_PART
from streams.kafka.records import digest_of

# A page that is `waiting` needs Kafka no more, but has not reached its target. One that is `safe`
# is delivered, is held or set aside with its document, or is a separator.
Fate = Literal["waiting", "safe", "rejected"]
_MIGRATIONS = (
    """
    CREATE TABLE account (
        scan TEXT, page INTEGER, fate TEXT NOT NULL, reason TEXT NOT NULL, document TEXT,
        time REAL NOT NULL, PRIMARY KEY (scan, page)) WITHOUT ROWID;
    CREATE INDEX account_documents ON account (document)
    """,
)


class Account:
    """The follower's side of the account. Call its methods in a transaction."""

    def __init__(self, database: Database) -> None:
        self._database = database
        database.migrate(_MIGRATIONS, part="account")
        with database.transaction():
            too_old = time.time() - REMEMBERED_SECONDS
            database.execute("DELETE FROM account WHERE time < ?", [too_old])

    def enter_document(self, document: DocumentCompleted, fate: Fate) -> None:
        for page in document.pages:
            self._enter(document.scan, page.number, fate, "", document.document)

    def enter_page(self, event: PageSkipped | PageRejected) -> None:
        if event.reason == LOST_PART:  # The page itself may be sound, so it counts as missing.
            return
        fate: Fate = "rejected" if isinstance(event, PageRejected) else "safe"
        self._enter(event.scan, event.page, fate, event.reason, None)

    def settle(self, document: str) -> None:
        self._database.execute("UPDATE account SET fate = 'safe' WHERE document = ?", [document])

    def _enter(
        self, scan: str | None, page: int, fate: Fate, reason: str, document: str | None
    ) -> None:
        if scan:
            row = scan, page, fate, reason, document, time.time()
            self._database.execute("REPLACE INTO account VALUES (?, ?, ?, ?, ?, ?)", row)


@dataclass(frozen=True)
class Statement:
    """The account of one stream, as the watcher reads it."""

    fates: dict[int, tuple[Fate, str]]  # By page number, each with its reason if it has one.
    complete_until: float  # It reflects every event that was sent before this time.


def read_statement(path: Path, scans: Iterable[str]) -> Statement:
    """For the `scan` headers under which a stream's pages were sent, oldest first."""
    if not path.exists():
        return Statement({}, 0)
    with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=rw", 60, uri=True)) as database:
        tables = {name for (name,) in database.execute("SELECT name FROM sqlite_master")}
        if not tables >= {"account", "caught_up"}:  # Its follower is only starting.
            return Statement({}, 0)
        (until,) = database.execute("SELECT max(time) FROM caught_up").fetchone()
        query = "SELECT page, fate, reason FROM account WHERE scan = ?"
        rows = (
            row for scan in scans for row in database.execute(query, [digest_of(scan.encode())])
        )
        return Statement({page: (fate, reason) for page, fate, reason in rows}, until or 0)
