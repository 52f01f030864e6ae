"""How far a follower has read the events, kept in the database that holds its work."""

import time
from dataclasses import dataclass

from pss_inference.segmentation.events import DocumentCorrected, Event
from pss_inference.storage.database import Database

REMEMBERED_SECONDS = 400 * 86400  # Far longer than a repeat or a correction can take to come.
_MIGRATIONS = (
    """
    CREATE TABLE IF NOT EXISTS offsets (
        cluster TEXT, part INTEGER, next INTEGER NOT NULL, PRIMARY KEY (cluster, part));
    CREATE TABLE IF NOT EXISTS revisions (stream_id TEXT PRIMARY KEY, revision INTEGER NOT NULL)
    """,
    """
    CREATE TABLE event_offsets (
        cluster TEXT, topic TEXT, part INTEGER, next INTEGER NOT NULL,
        PRIMARY KEY (cluster, topic, part));
    INSERT INTO event_offsets SELECT cluster, 'pss.events', part, next FROM offsets;
    DROP TABLE offsets;
    CREATE TABLE seen_events (id TEXT PRIMARY KEY, time REAL NOT NULL) WITHOUT ROWID
    """,
    """
    ALTER TABLE event_offsets ADD COLUMN stamp REAL;
    UPDATE event_offsets SET stamp = 0;
    CREATE TABLE caught_up (only INTEGER PRIMARY KEY, time REAL NOT NULL)
    """,
)


@dataclass(frozen=True)
class Received:
    """An event, with its place in Kafka and the time at which it was sent."""

    event: Event
    partition: int
    offset: int
    timestamp: float
    is_restored: bool = False  # Kafka has lost it, and a deliverer had kept it.


class FollowerState:
    """A follower's offsets, the ids of the events that it has handled, and streams' revisions."""

    def __init__(self, database: Database, cluster: str, topic: str) -> None:
        self.database, self._key = database, (cluster, topic)
        database.migrate(_MIGRATIONS, part="follower")
        with database.transaction():
            too_old = time.time() - REMEMBERED_SECONDS
            database.execute("DELETE FROM seen_events WHERE time < ?", [too_old])

    def offsets(self) -> dict[int, int]:
        """The next offset to read in each partition."""
        query = "SELECT part, next FROM event_offsets WHERE cluster = ? AND topic = ?"
        return dict(self.database.execute(query, self._key))

    def stamps(self) -> dict[int, float | None]:
        """The timestamp of the record that was read last in each partition.

        It is 0 for an offset from an earlier format, which passed only the events that it handled.
        """
        query = "SELECT part, stamp FROM event_offsets WHERE cluster = ? AND topic = ?"
        return dict(self.database.execute(query, self._key))

    def catch_up(self, asked: float) -> None:
        """Every event that Kafka held at that time has been handled."""
        with self.database.transaction():
            self.database.execute("REPLACE INTO caught_up VALUES (1, ?)", [asked])

    def is_new(self, event: Event) -> bool:
        """False for a repeat, and for a correction that another of its revision has preceded."""
        if isinstance(event, DocumentCorrected):
            return event.revision > self.revision(event.stream_id)
        return not self.database.value("SELECT 1 FROM seen_events WHERE id = ?", event.id)

    def revision(self, stream_id: str) -> int:
        query = "SELECT revision FROM revisions WHERE stream_id = ?"
        return int(self.database.value(query, stream_id) or 0)

    def knows(self, stream_id: str) -> bool:
        """Whether it has handled an event of that stream. Their ids begin with the stream's."""
        query = "SELECT 1 FROM seen_events WHERE id > ? AND id < ?"
        seen = self.database.value(query, f"{stream_id}-", f"{stream_id}.")
        return bool(seen or self.revision(stream_id))

    def remember(self, event: Event) -> None:
        """Call it in the transaction that holds the event's work."""
        if isinstance(event, DocumentCorrected):
            row = event.stream_id, event.revision
            self.database.execute("REPLACE INTO revisions VALUES (?, ?)", row)
        else:
            self.database.execute("REPLACE INTO seen_events VALUES (?, ?)", [event.id, time.time()])

    def advance(self, partition: int, offset: int, stamp: float | None = None) -> None:
        """Call it in a transaction."""
        row = *self._key, partition, offset, stamp
        self.database.execute("REPLACE INTO event_offsets VALUES (?, ?, ?, ?, ?)", row)
