"""Faust 0.15.3 as it comes loses pages on a restart, and stalls. Every work-around is here."""

import asyncio
import logging
import time
from collections.abc import Iterable
from typing import Any, cast

import faust
from faust.tables import TableManager
from faust.transport.drivers import aiokafka as driver
from faust.types import TP, EventT

from streams.worker.entry import StreamEntry
from streams.worker.entry_formats import read_entry

# Faust logs each start and stop of a subclass under the name of its module.
logging.getLogger(__name__).setLevel(logging.ERROR)

_POLL = 0.1
_FETCH_WAIT_MS = 20


class ConsumerThread(driver.AIOKafkaConsumerThread):
    """Faust's consumer thread, with short fetches of committed records only."""

    def _create_worker_consumer(self, transport: driver.Transport) -> Any:
        consumer = super()._create_worker_consumer(transport)
        # Faust fixes this at 1,500 ms, for which an idle partition holds up a busy one.
        consumer._fetch_max_wait_ms = _FETCH_WAIT_MS
        consumer._isolation_level = "read_committed"  # A scanner's aborted pages do not count.
        return consumer


class Consumer(driver.Consumer):
    """Faust's consumer, which here neither loses pages in a rebalance nor parks a partition."""

    def _new_consumer_thread(self) -> ConsumerThread:
        return ConsumerThread(self, loop=self.loop, beacon=self.beacon)

    async def _getmany(self, active_partitions: set[TP] | None, timeout: float) -> Any:
        # Recovery resumes the input before it seeks and clears its queues, so pages fetched
        # during a rebalance are thrown away. The set is copied because aiokafka reads one that
        # empties during a poll as "every partition".
        wanted = {
            partition
            for partition in active_partitions or ()
            if not self.app.rebalancing or self._is_changelog_tp(partition)
        }
        if not wanted:
            await asyncio.sleep(_POLL / 5)
            return {}
        return await super()._getmany(wanted, min(timeout, _POLL))

    def on_buffer_full(self, tp: TP) -> None:
        """Faust would park the partition for a second. The blocking put still bounds memory."""

    def verify_event_path(self, now: float, tp: TP) -> None:
        """Faust's check only logs, and crashes on a partition whose next record has expired."""

    def _new_offset(self, tp: TP) -> int | None:
        # Faust waits for the offsets of expired records that follow offset 0, and so never commits
        # again. The agent acknowledges in order, so all before the latest is done.
        acked = self._acked.pop(tp, None)
        self._acked_index.pop(tp, None)
        return max(acked) + 1 if acked else None

    async def _add_gap(self, tp: TP, offset_from: int, offset_to: int) -> None:
        """`_new_offset` needs no list of the offsets that hold no record."""


class Transport(driver.Transport):
    """Faust's transport, with our consumer."""

    Consumer = Consumer


class App(faust.App):
    """Faust's app, with our transport and a view of its recovery and commits."""

    @property
    def recovered(self) -> bool:
        return bool(cast(TableManager, self.tables).recovery.completed.is_set())

    @property
    def failure(self) -> BaseException | None:
        """Faust never asks aiokafka for the group's errors, such as a missing ACL, and hangs."""
        client = cast(Consumer, self.consumer)._thread._consumer
        pending = getattr(client and client._coordinator, "_pending_exception", None)
        return self.crash_reason or pending

    def committed(self, partition: TP) -> int:
        """The offset from which a restart would read."""
        return cast(Consumer, self.consumer)._committed_offset.get(partition) or 0

    def _new_transport(self) -> Transport:
        return Transport(self.conf.broker_consumer, self)


def table_key(partition: int, stream: str) -> bytes:
    """Clients hash one name to different partitions, and offsets compare only within one."""
    return f"{partition}/{stream}".encode()


def split_key(key: bytes) -> tuple[int, str]:
    partition, _, stream = key.decode().partition("/")
    return int(partition), stream


class StreamTable(faust.Table[bytes, StreamEntry]):
    """The Faust table of streams, whose writes can be awaited."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        # When each entry was written or recovered here, oldest first.
        self.open: dict[bytes, float] = {}
        self.closed: dict[bytes, float] = {}

    def touch(self, key: bytes) -> None:
        self.open.pop(key, None)
        self.closed.pop(key, None)
        if entry := self.data.get(key):
            (self.open if entry.state else self.closed)[key] = time.monotonic()

    async def write(self, key: bytes, entry: StreamEntry | None) -> None:
        """Returns once Kafka has it, which `table[key] = entry` cannot tell. None deletes."""
        value = entry.model_dump_json().encode() if entry else None
        await self.send_changelog(split_key(key)[0], key, value, "raw", "raw")
        self._keep(key, entry)

    def _keep(self, key: bytes, entry: StreamEntry | None) -> None:
        if entry:
            self.data[key] = entry
        else:
            self.data.pop(key, None)
        self.touch(key)

    def apply_changelog_batch(self, batch: Iterable[EventT[Any]]) -> None:
        for event in batch:
            key, value = event.message.key or b"", event.message.value
            entry, held = read_entry(value) if value else None, self.data.get(key)
            # A stalled former owner can write older state after newer.
            if not (entry and held and entry.applied < held.applied):
                self._keep(key, entry)

    async def on_recovery_completed(self, active_tps: set[TP], standby_tps: set[TP]) -> None:
        # Faust keeps the keys that this worker wrote, even when their partition has gone.
        owned = {partition.partition for partition in active_tps}
        for key in [key for key in self.data if split_key(key)[0] not in owned]:
            self._keep(key, None)
        await super().on_recovery_completed(active_tps, standby_tps)
