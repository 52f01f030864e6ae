"""Following the events, for delivery, review and the index alike."""

import logging
from collections.abc import AsyncGenerator, Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition
from aiokafka.errors import OffsetOutOfRangeError

from pss_inference.segmentation.events import Event, parse_event
from pss_inference.storage.database import Database
from streams.kafka.connection import Connection
from streams.kafka.follower_state import FollowerState
from streams.kafka.topics import Cluster

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Received:
    """An event, with its place in Kafka and the time at which it was sent."""

    event: Event
    partition: int
    offset: int
    timestamp: float


class EventFollower:
    """A reader that hands its owner each event once, across restarts, and reports lost ones.

    For each event, the owner first does the work that is safe to repeat, and then changes its
    database inside `with follower.handling(received)`.
    """

    def __init__(
        self,
        connection: Connection,
        cluster: Cluster,
        database: Database,
        on_loss: Callable[[int], None],
    ) -> None:
        self._connection, self._on_loss = connection, on_loss
        topic = connection.names.topic("events")
        self._partitions = [TopicPartition(topic, n) for n in range(cluster.event_partitions)]
        self._state = FollowerState(database, cluster.id, topic)

    async def events(self, *kinds: type[Event]) -> AsyncGenerator[Received, None]:
        """The new events of these kinds, from where it stopped or else from the beginning."""
        async with self._connection.consumer(auto_offset_reset="none") as consumer:
            consumer.assign(self._partitions)
            await self._resume(consumer)
            while True:
                try:
                    batches = await consumer.getmany(timeout_ms=1000)
                except OffsetOutOfRangeError:
                    await self._resume(consumer)
                    continue
                for partition, records in batches.items():
                    for received in filter(None, map(_parse, records)):
                        if isinstance(received.event, kinds) and self._state.is_new(received.event):
                            yield received
                    # Events that were passed over count too, or their expiry would seem a loss.
                    self._save_offset(partition, records[-1].offset + 1)

    @contextmanager
    def handling(self, received: Received) -> Iterator[None]:
        """A transaction that stores the owner's changes and the event as handled, or neither."""
        with self._state.database.transaction():
            yield
            self._state.remember(received.event)
            self._state.advance(received.partition, received.offset + 1)

    async def _resume(self, consumer: AIOKafkaConsumer) -> None:
        saved = self._state.offsets()
        firsts = await consumer.beginning_offsets(self._partitions)
        ends = await consumer.end_offsets(self._partitions)
        for partition in self._partitions:
            first, end = firsts[partition], ends[partition]
            offset = saved.get(partition.partition, first)
            if offset < first:
                self._report(partition, first - offset, "expired from Kafka before they were read")
                offset = first
            elif offset > end:  # The topic was made anew, or the broker lost its last writes.
                self._report(partition, offset - end, "are gone from Kafka; reading it again")
                offset = first
            consumer.seek(partition, offset)
            if offset != saved.get(partition.partition):
                self._save_offset(partition, offset)

    def _report(self, partition: TopicPartition, count: int, what: str) -> None:
        log.error("%s-%d: %d events %s", *partition, count, what)
        self._on_loss(count)

    def _save_offset(self, partition: TopicPartition, offset: int) -> None:
        with self._state.database.transaction():
            self._state.advance(partition.partition, offset)


def _parse(record: ConsumerRecord) -> Received | None:
    try:
        event = parse_event(record.value)
    except ValueError:
        log.warning("%s-%d: offset %d is no event", record.topic, record.partition, record.offset)
        return None
    return Received(event, record.partition, record.offset, record.timestamp / 1000)
