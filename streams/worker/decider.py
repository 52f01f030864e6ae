"""What each record does to its stream: a page to decide, a replay to skip, or a marker."""

import asyncio
import logging
import time
from collections.abc import Sequence
from contextlib import suppress

from pss_inference.encoding.encoder import Encoder
from pss_inference.page_data import EncodedPage, Extra, Features
from pss_inference.segmentation.events import Event, PageUnanalysed
from pss_inference.segmentation.step import StreamState
from pss_inference.segmentation.takeover import places_to_encode_again, taken_over
from streams.kafka.fetcher import ExpiredError, PageFetcher
from streams.kafka.records import PageRecord
from streams.service.metrics import WorkerMetrics
from streams.worker.checkpoint import Checkpoint
from streams.worker.entry import apply, dead_letter
from streams.worker.faust_fixes import table_key

log = logging.getLogger(__name__)


def _key(record: PageRecord) -> bytes:
    return table_key(record.partition, record.stream or "")


class Decider:
    """The part of a worker that takes encoded pages in order, and gives them to a checkpoint."""

    def __init__(
        self, checkpoint: Checkpoint, encoder: Encoder, fetcher: PageFetcher, metrics: WorkerMetrics
    ) -> None:
        self._checkpoint, self._encoder = checkpoint, encoder
        self._fetcher, self._metrics = fetcher, metrics
        self._events: list[Event] = []  # These and the timestamps are counted once committed.
        self._timestamps: list[float] = []

    def is_replay(self, record: PageRecord, index: int) -> bool:
        entry = self._checkpoint.entry(_key(record))
        return bool(entry and (record.offset, index) <= entry.applied)

    async def take(
        self,
        record: PageRecord,
        index: int,
        page: EncodedPage | None,
        is_last: bool,
        extras: Sequence[Extra],
    ) -> None:
        if record.is_part:  # It is fetched when the record that lists it comes.
            return
        checkpoint, key = self._checkpoint, _key(record)
        entry = checkpoint.entry(key)
        if record.forget_through is not None:
            checkpoint.forget_closed(record.partition, record.forget_through)
        elif record.stream is None:
            checkpoint.send(key, (dead_letter(record, index, record.fault or "", None),))
            self._metrics.rejected.inc()
        elif entry and self.is_replay(record, index):
            if (record.offset, index) == entry.applied:
                checkpoint.send_again(key)
        elif page is not None or (entry and record.idle_since in (None, entry.applied[0])):
            # Otherwise there is nothing to close, or pages came in ahead of the idle marker.
            await self._decide(record, index, page, is_last, extras)

    async def _decide(
        self,
        record: PageRecord,
        index: int,
        page: EncodedPage | None,
        is_last: bool,
        extras: Sequence[Extra],
    ) -> None:
        entry = self._checkpoint.entry(_key(record))
        if entry and entry.state and isinstance(page, Features):
            entry = entry.model_copy(update={"state": await self._for_this_model(entry.state)})
        with self._metrics.stages.labels("decide").time():
            entry, events = apply(self._encoder.model, entry, record, index, page, is_last, extras)
        self._checkpoint.put(_key(record), entry)
        self._events += events
        if page is not None:
            self._timestamps.append(record.timestamp)
        for event in events:
            if isinstance(event, PageUnanalysed):
                log.error("%s", event.log_message)

    async def _for_this_model(self, state: StreamState) -> StreamState:
        """After a roll-out, the pages that matter are encoded again, if Kafka still has them."""
        if state.model == self._encoder.model.id or not state.context:
            return state
        pages = []
        for offset, index in places_to_encode_again(state):
            with suppress(ExpiredError):
                digest = state.digests.get(offset)
                data = await self._fetcher.fetch(state.stream, state.partition, offset, digest)
                pages.append(await asyncio.wrap_future(self._encoder.submit(data, index)))
        return taken_over(self._encoder.model, state, pages)

    async def commit(self) -> None:
        with self._metrics.stages.labels("commit").time():
            await self._checkpoint.commit()
        self._metrics.count(self._events, [time.time() - sent for sent in self._timestamps])
        self._events, self._timestamps = [], []
