"""What a worker does by the clock: it closes idle streams, forgets old ones and minds its health.

Closing and forgetting are marker records in `pss.pages`. They queue behind any pages still
unread, so a backlog cannot set them off, and they replay in the same place.
"""

import asyncio
import time
from dataclasses import dataclass
from itertools import takewhile

from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.errors import KafkaError
from faust.types import TP

from pss_inference.errors import PssError
from streams.kafka.records import FORGET_THROUGH, IDLE_SINCE
from streams.kafka.refusals import writing
from streams.service.metrics import WorkerMetrics
from streams.worker.agent import Agent
from streams.worker.faust_fixes import App, StreamTable, split_key

_TICK = 0.25
_ANSWER_SECONDS = 3


@dataclass(frozen=True)
class WorkerSettings:
    """The times by which a worker closes, forgets and gives up."""

    idle_seconds: float
    remember_seconds: float
    session_timeout: float
    stall_seconds: float


class PauseGuard:
    """A clock that stops a worker after a long pause, since Kafka does not fence a former owner."""

    def __init__(self, session_timeout: float) -> None:
        self._limit, self._tick = 0.7 * session_timeout, time.monotonic()

    async def run(self) -> None:
        while True:
            self._tick = time.monotonic()
            await asyncio.sleep(_TICK)
            self.check()

    def check(self) -> None:
        if (paused := time.monotonic() - self._tick) > self._limit:
            raise PssError(f"stalled for {paused:.0f} s, so another worker may have taken over")


class Housekeeping:
    """The loop that measures a worker's lag, and sends the markers."""

    def __init__(
        self,
        app: App,
        pages_topic: str,
        table: StreamTable,
        agent: Agent,
        probe: AIOKafkaConsumer,
        metrics: WorkerMetrics,
        settings: WorkerSettings,
    ) -> None:
        self._app, self._table, self._agent, self._probe = app, table, agent, probe
        self._pages_topic, self._metrics, self._settings = pages_topic, metrics, settings
        self._connected_since = self._caught_up = time.monotonic()
        self._next_sweep = 0.0
        self._ends: dict[TopicPartition, int] = {}

    def healthy(self) -> bool:
        """Whether it has lately decided a page, or known that there is none to decide."""
        since = max(self._agent.progressed, self._caught_up)
        return time.monotonic() - since < self._settings.stall_seconds

    async def run(self) -> None:
        while True:
            await asyncio.sleep(min(1, self._settings.idle_seconds / 4))
            asked = time.monotonic()
            lag = await self._lag()
            if lag is None or time.monotonic() - asked > _ANSWER_SECONDS:
                # Scanners cannot publish in an outage, so it does not count as their silence.
                self._connected_since = time.monotonic()
                continue
            if not lag:
                self._caught_up = asked
            self._metrics.lag.set(lag)
            self._metrics.oldest.set(time.time() - self._agent.latest_timestamp if lag else 0)
            await self._close_idle_streams()
            await self._forget_closed_streams()

    async def _lag(self) -> int | None:
        if self._app.rebalancing or not self._app.recovered:
            return None
        owned = [tp for tp in self._app.consumer.assignment() if tp.topic == self._pages_topic]
        try:
            async with asyncio.timeout(_ANSWER_SECONDS):
                ends = await self._probe.end_offsets([TopicPartition(*tp) for tp in owned])
                unread = [ends[tp] - (await self._app.consumer.position(tp) or 0) for tp in owned]
        except (KafkaError, TimeoutError):
            return None
        if any(end < self._ends.get(partition, 0) for partition, end in ends.items()):
            # The table in memory would take new pages at old offsets for replays.
            raise PssError(f"{self._pages_topic} has lost records, or has been made anew")
        self._ends |= ends
        return int(sum(max(count, 0) for count in unread)) + self._agent.records_in_hand

    def _older_than(self, written: dict[bytes, float], seconds: float) -> list[bytes]:
        before = time.monotonic() - seconds
        if self._connected_since > before:
            return []
        return list(takewhile(lambda key: written[key] < before, written))

    async def _close_idle_streams(self) -> None:
        for key in self._older_than(self._table.open, self._settings.idle_seconds):
            if key in self._table.open:
                self._table.touch(key)
                await self._mark(*split_key(key), IDLE_SINCE, self._table.data[key].applied[0])

    async def _forget_closed_streams(self) -> None:
        if time.monotonic() < self._next_sweep:  # Each marker costs a pass over the table.
            return
        self._next_sweep = time.monotonic() + self._settings.remember_seconds / 10
        through: dict[int, int] = {}
        before = time.monotonic() - self._settings.remember_seconds
        for key in takewhile(lambda key: self._table.closed[key] < before, self._table.closed):
            partition, offset = split_key(key)[0], self._table.data[key].applied[0]
            # A replay of a forgotten stream's pages would open a new one.
            if offset < self._app.committed(TP(self._pages_topic, partition)):
                through[partition] = max(offset, through.get(partition, 0))
        for partition, offset in through.items():
            await self._mark(partition, "pss", FORGET_THROUGH, offset)

    async def _mark(self, partition: int, stream: str, header: str, offset: int) -> None:
        headers = [(header, str(offset).encode())]
        with writing():
            await self._app.producer.send_and_wait(
                self._pages_topic, stream.encode(), b"", partition, None, headers
            )
