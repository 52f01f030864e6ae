"""How far a follower has read the events, kept in the database that holds its work."""

import time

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
    CREATE TABLE caught_up (only INTEGER PRIMARY KEY, time REAL NOT NULL)
    """,
)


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
        """The timestamp of the record that was read last in each partition."""
        query = "SELECT part, stamp FROM event_offsets WHERE cluster = ? AND topic = ?"
        return dict(self.database.execute(query, self._key))

    def catch_up(self, asked: float) -> None:
        """Every event that Kafka held at that time has been handled."""
        with self.database.transaction():
            self.database.execute("REPLACE INTO caught_up VALUES (1, ?)", [asked])

    def is_new(self, event: Event) -> bool:
        """False for a repeat, and for a correction that another of its revision has preceded."""
        if isinstance(event, DocumentCorrected):
            query = "SELECT revision FROM revisions WHERE stream_id = ?"
            return event.revision > int(self.database.value(query, event.stream_id) or 0)
        return not self.database.value("SELECT 1 FROM seen_events WHERE id = ?", event.id)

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
