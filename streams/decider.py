"""Decisions, made to survive a crash at any point. The order is:

1. store each stream's new state, with the position reached and the events to send;
2. send those events;
3. acknowledge the records.

A replay skips earlier positions, and sends the stored events again for the same one.
"""

import asyncio
import time
from collections import defaultdict
from collections.abc import Callable

from faust.types import AppT

from pss_inference.encoder import Encoder
from pss_inference.events import Event
from pss_inference.features import EncodedPage, Features
from pss_inference.segmenter import StreamState
from streams import ledger
from streams.faust_fixes import StreamTable, split_key, table_key
from streams.fetching import ExpiredError, Fetcher
from streams.metrics import WorkerMetrics
from streams.wire import Record, content_type


class Decider:
    def __init__(
        self,
        app: AppT,
        table: StreamTable,
        encoder: Encoder,
        fetcher: Fetcher,
        metrics: WorkerMetrics,
        check_owner: Callable[[], None],
    ) -> None:
        self._app, self._table, self._encoder, self._fetcher = app, table, encoder, fetcher
        self._metrics, self._check_owner = metrics, check_owner
        self._entries: dict[bytes, ledger.Entry | None] = {}  # Changed, and not yet stored.
        self._outboxes: defaultdict[bytes, ledger.Outbox] = defaultdict(tuple)
        self._events: list[Event] = []
        self._timestamps: list[float] = []

    def _entry(self, key: bytes) -> ledger.Entry | None:
        return self._entries[key] if key in self._entries else self._table.data.get(key)

    def is_replay(self, record: Record, index: int) -> bool:
        entry = self._entry(table_key(record.partition, record.stream or ""))
        return bool(entry and (record.offset, index) <= entry.applied)

    async def take(self, record: Record, index: int, page: EncodedPage | None, last: bool) -> None:
        key = table_key(record.partition, record.stream or "")
        entry = self._entry(key)
        if record.forget_through is not None:
            self._forget(record.partition, record.forget_through)
        elif record.stream is None:
            self._outboxes[key] += (ledger.dead_letter(record, index, record.fault or "", None),)
            self._metrics.rejected.inc()
        elif entry and self.is_replay(record, index):
            if (record.offset, index) == entry.applied and key not in self._entries:
                self._outboxes[key] = entry.outbox
        elif page is not None or (entry and record.idle_since in (None, entry.applied[0])):
            # Otherwise there is nothing to close, or pages came in ahead of the idle marker.
            if entry and entry.state and isinstance(page, Features):
                entry = entry.model_copy(update={"state": await self._for_this_model(entry.state)})
            with self._metrics.stages.labels("decide").time():
                entry, events = ledger.apply(self._encoder.model, entry, record, index, page, last)
            self._outboxes[key] += entry.outbox
            self._entries[key] = entry.model_copy(update={"outbox": self._outboxes[key]})
            self._events += events
            if page is not None:
                self._timestamps.append(record.timestamp)

    def _forget(self, partition: int, through: int) -> None:
        for key in {*self._table.closed, *self._entries}:
            entry = self._entry(key) if split_key(key)[0] == partition else None
            if entry and not entry.state and entry.applied[0] <= through:
                self._entries[key] = None

    async def _for_this_model(self, state: StreamState) -> StreamState:
        """After a roll-out, the last two pages are encoded again, if Kafka still has them."""
        if state.model == self._encoder.model.id or not state.context:
            return state
        pages = []
        for offset, index in state.context_places:
            try:
                data = await self._fetcher.fetch(state.stream, state.partition, offset)
            except ExpiredError:
                return state
            pages.append(await asyncio.wrap_future(self._encoder.submit(data, index)))
        context = tuple(page for page in pages if isinstance(page, Features))
        return state.model_copy(update={"model": self._encoder.model.id, "context": context})

    async def commit(self) -> None:
        self._check_owner()
        with self._metrics.stages.labels("commit").time():
            await asyncio.gather(*(self._table.write(*pair) for pair in self._entries.items()))
            sent = []
            for key, outbox in self._outboxes.items():
                name = split_key(key)[1].encode() or None
                for topic, text in outbox:
                    record = topic, name, text.encode(), None, None, content_type(topic)
                    sent.append(await self._app.producer.send(*record))
            await asyncio.gather(*sent)
        self._metrics.count(self._events, [time.time() - sent for sent in self._timestamps])
        self._entries, self._events, self._timestamps = {}, [], []
        self._outboxes.clear()
