"""The Faust agent: pages are encoded side by side, and decided in order."""

import asyncio
import logging
import time
from dataclasses import dataclass
from typing import Any, cast

from faust import Stream
from faust.types import AppT, EventT, StreamT

from pss_inference.encoder import Encoder
from pss_inference.errors import PssError
from pss_inference.features import EncodedPage, Rejected
from streams import ledger
from streams.faust_fixes import StreamTable, split_key, table_key
from streams.metrics import Metrics
from streams.wire import IDLE_SINCE, PAGES, Headers, Record, parse_record

log = logging.getLogger(__name__)

CLOSED_KEPT_SECONDS = 3600  # How long a closed stream's resends are still recognised.
STUCK_SECONDS = 600
_PAGES_AHEAD_PER_PROCESS = 3
_BYTES_AHEAD = 128 * 2**20
_TICK = 0.25


@dataclass(frozen=True)
class _Work:
    """One page of a record, or a record with none."""

    event: EventT[Any]
    record: Record
    index: int
    is_last: bool
    page: "asyncio.Future[EncodedPage] | Rejected | None"


class Agent:
    def __init__(
        self,
        app: AppT,
        table: StreamTable,
        encoder: Encoder,
        metrics: Metrics,
        idle_seconds: float,
    ) -> None:
        self._app, self._table, self._encoder, self._metrics = app, table, encoder, metrics
        self._idle_seconds = idle_seconds
        self._queue: asyncio.Queue[_Work] = asyncio.Queue(_PAGES_AHEAD_PER_PROCESS * encoder.size)
        self._bytes_ahead = 0
        self._acknowledged = asyncio.Event()
        self._heard: dict[bytes, float] = {}
        self._busy_since: float | None = None
        self._tick = time.monotonic()
        self.failure: asyncio.Future[None] = asyncio.Future()
        metrics.open_streams.set_function(lambda: sum(bool(e.state) for e in table.data.values()))

    def healthy(self) -> bool:
        return self._busy_since is None or time.monotonic() - self._busy_since < STUCK_SECONDS

    async def read(self, stream: StreamT[Any]) -> None:
        try:
            # Any other way of iterating acknowledges a record when this raises.
            async for event in cast(Stream[Any], stream).noack().events():
                await self._submit(event)
        except Exception as error:
            # Faust would restart the agent without rewinding. Ending the process replays.
            self.failure.set_exception(error)
            await asyncio.Future()

    async def _submit(self, event: EventT[Any]) -> None:
        message = event.message
        record = parse_record(
            message.partition,
            message.offset,
            message.timestamp,
            message.key,
            message.value,
            list(message.headers or ()),  # type: ignore[arg-type]
        )
        while self._bytes_ahead > _BYTES_AHEAD:
            self._acknowledged.clear()
            await self._acknowledged.wait()
        self._bytes_ahead += len(record.value)
        pages = await asyncio.to_thread(self._encoder.count, record.value) if record.value else 1
        for index in range(pages):
            entry = self._table.data.get(table_key(record.partition, record.stream or ""))
            replayed = entry and (record.offset, index) <= entry.applied
            page: asyncio.Future[EncodedPage] | Rejected | None = None
            if record.fault:
                page = Rejected(record.fault)
            elif record.holds_pages and not replayed:
                page = asyncio.wrap_future(self._encoder.submit(record.value, index))
            await self._queue.put(_Work(event, record, index, index == pages - 1, page))

    async def decide(self) -> None:
        while True:
            work = await self._queue.get()
            self._busy_since = time.monotonic()
            page = await work.page if isinstance(work.page, asyncio.Future) else work.page
            await self._decide(work, page)
            self._busy_since = None
            # Strictly in order: Faust's commits can pass an offset that is not acknowledged.
            if work.is_last:
                work.event.ack()
                self._bytes_ahead -= len(work.record.value)
                self._acknowledged.set()

    async def _decide(self, work: _Work, page: EncodedPage | None) -> None:
        """The order that survives a crash at any point:

        1. store the new state, with the page's position and the events that it gives;
        2. send those events; 3. acknowledge the record.
        A replay skips earlier positions, and sends the stored events again for the same one.
        """
        record, position = work.record, (work.record.offset, work.index)
        if record.stream is None:
            await self._send(*ledger.dead_letter(record, work.index, record.fault or "", None))
            self._metrics.rejected.inc()
            return
        key = table_key(record.partition, record.stream)
        entry: ledger.Entry | None = self._table.data.get(key)
        if entry and position <= entry.applied:
            if position == entry.applied:
                await self._deliver(record.stream, entry)
            return
        if page is None:
            if entry is None or record.idle_since not in (None, entry.applied[0]):
                return  # Nothing to close, or pages came in ahead of the idle marker.
            if record.idle_since is not None and entry.state is None:
                await self._store(key, None)
                return
        entry, events = ledger.apply(
            self._encoder.model, entry, record, work.index, page, work.is_last
        )
        await self._store(key, entry)
        await self._deliver(record.stream, entry)
        for event in events:
            self._metrics.count(event)
        if page is not None:
            self._metrics.pages.inc()
            self._metrics.latency.observe(max(0, time.time() - record.timestamp))

    async def _store(self, key: bytes, entry: ledger.Entry | None) -> None:
        self._check_not_stalled()
        await self._table.write(key, entry)
        self._heard.pop(key, None)

    async def _deliver(self, stream: str, entry: ledger.Entry) -> None:
        for topic, text in entry.outbox:
            await self._send(topic, text, stream)

    async def _send(
        self,
        topic: str,
        text: str,
        stream: str | None = None,
        partition: int | None = None,
        headers: Headers | None = None,
    ) -> None:
        key = stream.encode() if stream else None
        await self._app.producer.send_and_wait(topic, key, text.encode(), partition, None, headers)

    async def close_idle_streams(self) -> None:
        """The marker queues behind any pages still unread, and replays in the same place."""
        while True:
            await asyncio.sleep(_TICK)
            now = time.monotonic()
            heard = {} if self._app.rebalancing else self._heard
            self._heard = {key: heard.get(key, now) for key in self._table.data}
            for key, since in list(self._heard.items()):
                entry = self._table.data.get(key)
                limit = self._idle_seconds if entry and entry.state else CLOSED_KEPT_SECONDS
                if entry and key in self._heard and now - since > limit:
                    self._heard[key] = now
                    partition, stream = split_key(key)
                    marker = [(IDLE_SINCE, str(entry.applied[0]).encode())]
                    await self._send(PAGES, "", stream, partition, marker)

    async def watch_for_stalls(self) -> None:
        self._tick = time.monotonic()
        while True:
            await asyncio.sleep(_TICK)
            self._check_not_stalled()
            self._tick = time.monotonic()

    def _check_not_stalled(self) -> None:
        """Kafka does not fence a former owner: woken late, it would overwrite newer state."""
        stalled = time.monotonic() - self._tick
        if stalled > 0.7 * self._app.conf.broker_session_timeout:
            raise PssError(f"stalled for {stalled:.0f} s, so another worker may have taken over")
