"""Following the events, for delivery, review and the index alike."""

import asyncio
import logging
import sqlite3
import time
from collections.abc import AsyncGenerator, Callable, Iterator
from contextlib import contextmanager, suppress

from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition
from aiokafka.errors import KafkaError, OffsetOutOfRangeError

from pss_inference.errors import PssError
from pss_inference.segmentation.events import (
    DocumentCompleted,
    DocumentCorrected,
    Event,
    parse_event,
)
from pss_inference.storage.database import Database
from streams.kafka.connection import Connection
from streams.kafka.follower_state import FollowerState
from streams.kafka.follower_state import Received as Received
from streams.kafka.held_events import HeldEvents
from streams.kafka.topics import Cluster

log = logging.getLogger(__name__)

STALL_SECONDS = 240  # A service that has made no progress for this long is not healthy.
_ASK_SECONDS = 2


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
        self._held = HeldEvents(database, topic)
        self._unchecked: dict[TopicPartition, tuple[int, float]] = {}
        self._goal: dict[TopicPartition, int] = {}  # Where the partitions ended when it last asked.
        self._asked, self._progressed = 0.0, time.monotonic()

    def healthy(self) -> bool:
        """Whether it has lately handled an event, or known that there is none to handle."""
        return time.monotonic() - self._progressed < STALL_SECONDS

    async def events(self, *kinds: type[Event]) -> AsyncGenerator[Received, None]:
        """The new events of these kinds, from where it stopped or else from the beginning."""
        async with self._connection.consumer(auto_offset_reset="none") as consumer:
            consumer.assign(self._partitions)
            await self._resume(consumer)
            while True:
                if await self._has_caught_up(consumer):
                    for received in self._lost_events():
                        if isinstance(received.event, kinds):
                            yield received
                    self._state.catch_up(self._asked)
                    self._goal, self._progressed = {}, time.monotonic()
                try:
                    batches = await consumer.getmany(timeout_ms=1000)
                except OffsetOutOfRangeError:
                    await self._resume(consumer)
                    continue
                for partition, batch in batches.items():
                    if not (records := await self._unread(consumer, partition, batch)):
                        continue
                    for received in filter(None, map(_parse, records)):
                        if isinstance(received.event, kinds) and self._is_next(received.event):
                            yield received
                        self._progressed = time.monotonic()
                    # Events that were passed over count too, or their expiry would seem a loss.
                    last = records[-1]
                    self._save_offset(partition, last.offset + 1, last.timestamp / 1000)

    @contextmanager
    def passing_over_faults(self, received: Received) -> Iterator[None]:
        """For all of the work on an event, so that a bad one does not stop those after it.

        A fault of the disk, the broker or the set-up is not the event's, and ends the service.
        """
        try:
            yield
        except (OSError, KafkaError, sqlite3.OperationalError, PssError):
            raise
        except Exception:
            event = received.event
            log.exception("%r: the event %s is passed over", event.stream, event.id)
            self._on_loss(1)

    @contextmanager
    def handling(self, received: Received) -> Iterator[None]:
        """A transaction that stores the owner's changes and the event as handled, or neither."""
        with self._state.database.transaction():
            yield
            self._state.remember(received.event)
            self._held.keep(received)
            if not received.is_restored:
                self._state.advance(received.partition, received.offset + 1, received.timestamp)

    def _lost_events(self) -> Iterator[Received]:
        """Those that Kafka had before it was asked for its ends, and that have not come."""
        for received in self._held.handled_before(self._asked):
            event = received.event
            is_wanted = isinstance(event, DocumentCompleted) or self._state.knows(event.stream_id)
            if is_wanted and self._state.is_new(event):
                log.warning("%r: the lost event %s is restored", event.stream, event.id)
                yield received

    def _is_next(self, event: Event) -> bool:
        """A correction that follows a lost one would add documents beside those it should replace.

        It is not remembered, so it counts when the review server sends both again.
        """
        if isinstance(event, DocumentCorrected) and self._state.knows(event.stream_id):
            missing = event.revision - 1 - self._state.revision(event.stream_id)
            if missing > 0:
                log.error("%r: %s waits for a correction that is lost", event.stream, event.id)
                self._on_loss(missing)
                return False
        return self._state.is_new(event)

    async def _has_caught_up(self, consumer: AIOKafkaConsumer) -> bool:
        """It asks for Kafka's ends now and then, and tells when it has reached them."""
        with suppress(KafkaError, TimeoutError):  # Then it is asked again.
            async with asyncio.timeout(_ASK_SECONDS):
                if not self._goal and abs(time.time() - self._asked) > _ASK_SECONDS:
                    self._asked = time.time()
                    self._goal = await consumer.end_offsets(self._partitions)
                reached = [await consumer.position(at) >= end for at, end in self._goal.items()]
                return bool(reached) and all(reached)
        return False

    async def _unread(
        self, consumer: AIOKafkaConsumer, partition: TopicPartition, records: list[ConsumerRecord]
    ) -> list[ConsumerRecord]:
        """After a start, the record that was read last comes again. Another means a new topic."""
        if not (expected := self._unchecked.pop(partition, None)):
            return records
        if (records[0].offset, records[0].timestamp / 1000) == expected:
            return records[1:]
        log.error("%s-%d has been made anew; reading it again", *partition)
        self._goal = {}
        first = (await consumer.beginning_offsets([partition]))[partition]
        consumer.seek(partition, first)
        self._save_offset(partition, first)
        return []

    async def _resume(self, consumer: AIOKafkaConsumer) -> None:
        saved, stamps = self._state.offsets(), self._state.stamps()
        self._unchecked, self._goal = {}, {}
        firsts = await consumer.beginning_offsets(self._partitions)
        ends = await consumer.end_offsets(self._partitions)
        for partition in self._partitions:
            first, end = firsts[partition], ends[partition]
            offset = saved.get(partition.partition, first)
            if offset + 1 == first and stamps.get(partition.partition) == 0:
                offset = first  # That was the close of the stream whose document it read last.
            elif offset < first:
                self._report(partition, first - offset, "expired from Kafka before they were read")
                offset = first
            elif offset > end:  # The topic was made anew, or the broker lost its last writes.
                self._report(partition, offset - end, "are gone from Kafka; reading it again")
                offset = first
            if offset > first and (stamp := stamps.get(partition.partition)):
                self._unchecked[partition] = offset - 1, stamp
            consumer.seek(partition, offset - (partition in self._unchecked))
            if offset != saved.get(partition.partition):
                self._save_offset(partition, offset)

    def _report(self, partition: TopicPartition, count: int, what: str) -> None:
        log.error("%s-%d: %d events %s", *partition, count, what)
        self._on_loss(count)

    def _save_offset(
        self, partition: TopicPartition, offset: int, stamp: float | None = None
    ) -> None:
        with self._state.database.transaction():
            self._state.advance(partition.partition, offset, stamp)


def _parse(record: ConsumerRecord) -> Received | None:
    try:
        event = parse_event(record.value)
    except ValueError:
        log.warning("%s-%d: offset %d is no event", record.topic, record.partition, record.offset)
        return None
    return Received(event, record.partition, record.offset, record.timestamp / 1000)
