"""Copies of the corrections, which are sent again if Kafka loses them.

A correction names the documents that the one before it made. A follower that has missed one would
therefore deliver the next beside the documents that both were meant to replace.
"""

import asyncio
import logging

from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.errors import OffsetOutOfRangeError

from pss_inference.segmentation.events import DocumentCorrected, parse_event
from pss_inference.storage.database import Database
from streams.kafka.connection import Connection
from streams.kafka.follower import Received
from streams.kafka.publisher import Publisher
from streams.kafka.topics import Cluster

log = logging.getLogger(__name__)

_KAFKA_SECONDS = 60
_MIGRATIONS = (
    """
    CREATE TABLE outbox (
        stream TEXT NOT NULL REFERENCES streams ON DELETE CASCADE, revision INTEGER NOT NULL,
        event TEXT NOT NULL, part INTEGER NOT NULL, offset INTEGER NOT NULL,
        PRIMARY KEY (stream, revision))
    """,
)


class Outbox:
    """Each correction that counts, and its place in Kafka, in the review store's database."""

    def __init__(
        self,
        database: Database,
        connection: Connection,
        cluster: Cluster,
        publisher: Publisher,
    ) -> None:
        self._database, self._connection, self._publisher = database, connection, publisher
        self._topic, self._partitions = connection.names.topic("events"), cluster.event_partitions
        database.migrate(_MIGRATIONS, part="outbox")

    def keep(self, received: Received) -> None:
        """Call it in the transaction that stores the event."""
        if isinstance(event := received.event, DocumentCorrected):
            place = received.partition, received.offset
            row = event.stream_id, event.revision, event.to_json(), *place
            self._database.execute("REPLACE INTO outbox VALUES (?, ?, ?, ?, ?)", row)

    async def resend_lost(self, stream_id: str | None = None) -> None:
        """For one stream, or for all. Followers ignore a revision that they have had."""
        query = "SELECT DISTINCT stream FROM outbox WHERE stream = coalesce(?, stream)"
        if not (streams := self._database.execute(query, [stream_id]).fetchall()):
            return
        options = {"auto_offset_reset": "none", "fetch_max_wait_ms": 10}
        async with self._connection.consumer(**options, max_partition_fetch_bytes=1) as consumer:
            for (stream,) in streams:
                async with asyncio.timeout(_KAFKA_SECONDS):
                    await self._resend_if_lost(consumer, stream)

    async def _resend_if_lost(self, consumer: AIOKafkaConsumer, stream_id: str) -> None:
        query = "SELECT event, part, offset FROM outbox WHERE stream = ? ORDER BY revision"
        rows = self._database.execute(query, [stream_id]).fetchall()
        # Expiry takes the oldest records, a broker's crash the newest, and a wipe both.
        if all([await self._is_there(consumer, *row) for row in {*rows[:1], *rows[-1:]}]):
            return
        events = [DocumentCorrected.model_validate(parse_event(row[0])) for row in rows]
        places = [await self._publisher.send_event(event) for event in events]
        moved = "UPDATE outbox SET part = ?, offset = ? WHERE stream = ? AND revision = ?"
        with self._database.transaction():
            for event, place in zip(events, places, strict=True):
                self._database.execute(moved, [*place, stream_id, event.revision])
        log.info(
            "%r: Kafka no longer had its corrections, so they were sent again", events[0].stream
        )

    async def _is_there(
        self, consumer: AIOKafkaConsumer, event: str, number: int, offset: int
    ) -> bool:
        """Offsets begin again when a topic is made anew, so the record itself is compared."""
        if number >= self._partitions:
            return False
        partition = TopicPartition(self._topic, number)
        consumer.assign([partition])
        if offset >= (await consumer.end_offsets([partition]))[partition]:
            return False
        consumer.seek(partition, offset)
        try:
            return parse_event((await consumer.getone()).value).id == parse_event(event).id
        except (OffsetOutOfRangeError, ValueError):
            return False
