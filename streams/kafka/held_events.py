"""A review server takes from a deliverer under the same `--data` the held documents that it lacks.

A watcher sends again only the pages that the deliverer lacks. If Kafka loses a document's event
between the two, nothing else would bring the document to the clerk for whom it is held.
"""

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from pss_inference.segmentation.events import DocumentCompleted, Event, StreamClosed, parse_event
from pss_inference.storage.database import Database
from streams.kafka.follower_state import REMEMBERED_SECONDS, Received
from streams.kafka.spool import SPOOL, spooled

_REVIEW, _DELIVERY = "review-*/book.db", "deliver-*/journal.db"
_MIGRATIONS = (
    """
    CREATE TABLE held_events (
        number INTEGER PRIMARY KEY AUTOINCREMENT, topic TEXT NOT NULL, stream_id TEXT NOT NULL,
        handled REAL NOT NULL, event TEXT NOT NULL, part INTEGER, offset INTEGER, stamp REAL);
    CREATE INDEX held_streams ON held_events (stream_id)
    """,
)


class HeldEvents:
    """The events of doubtful documents and their streams' closes, in the deliverers' journals."""

    def __init__(self, database: Database, topic: str) -> None:
        self._database, self._topic = database, topic
        file = database.value("SELECT CAST(file AS BLOB) FROM pragma_database_list")
        self._path = Path(os.fsdecode(file))
        self._is_deliverers = self._path.match(_DELIVERY)
        self._given: dict[Path, int] = {}  # The number of the last event given from each journal.
        if self._is_deliverers:
            database.migrate(_MIGRATIONS, part="held_events")
            with database.transaction():
                too_old = time.time() - REMEMBERED_SECONDS
                database.execute("DELETE FROM held_events WHERE handled < ?", [too_old])

    def keep(self, received: Received) -> None:
        """The deliverer's side. Call it in the transaction that holds the event's work."""
        if self._is_deliverers and self._concerns_a_clerk(event := received.event):
            row = self._topic, event.stream_id, time.time(), event.to_json()
            self._database.execute(
                "INSERT INTO held_events VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)",
                [*row, received.partition, received.offset, received.timestamp],
            )

    def _concerns_a_clerk(self, event: Event) -> bool:
        if isinstance(event, StreamClosed):
            query = "SELECT 1 FROM held_events WHERE stream_id = ?"
            return bool(self._database.value(query, event.stream_id))
        return isinstance(event, DocumentCompleted) and event.needs_review

    def handled_before(self, moment: float) -> Iterator[Received]:
        """The review server's side: those that it has not been given yet, in order."""
        for journal in self._path.parents[1].glob(_DELIVERY) if self._path.match(_REVIEW) else ():
            for number, handled, text, partition, offset, stamp in self._rows(journal):
                if handled >= moment:
                    break
                self._given[journal], event = number, parse_event(text)
                # Once the deliverer has let go of a document's pages, it waits for no clerk.
                if (
                    not isinstance(event, DocumentCompleted)
                    or spooled(journal.with_name(SPOOL), event.document).exists()
                ):
                    yield Received(event, partition, offset, stamp, is_restored=True)

    def _rows(self, journal: Path) -> Iterator[tuple[int, float, str, int, int, float]]:
        with closing(sqlite3.connect(f"{journal.as_uri()}?mode=rw", 60, uri=True)) as other:
            if other.execute("SELECT 1 FROM sqlite_master WHERE name = 'held_events'").fetchone():
                yield from other.execute(
                    "SELECT number, handled, event, part, offset, stamp FROM held_events"
                    " WHERE topic = ? AND number > ? ORDER BY number",
                    [self._topic, self._given.get(journal, 0)],
                )
