"""The Faust agent: pages are encoded side by side, and decided in order."""

import asyncio
import time
from collections import deque
from dataclasses import dataclass
from typing import Any, cast

from faust import Stream
from faust.types import EventT, StreamT

from pss_inference.encoding.encoder import Encoder
from pss_inference.page_data import EncodedPage, Extra, Rejected
from pss_inference.scans.contents import Contents
from streams.kafka.fetcher import PageFetcher
from streams.kafka.records import PageRecord, parse_record
from streams.worker.decider import Decider

_PAGES_AHEAD_PER_PROCESS = 6
_BYTES_AHEAD = 64 * 2**20


@dataclass(frozen=True)
class _Work:
    """One page of a record, or a record with none."""

    event: EventT[Any]
    record: PageRecord
    index: int
    is_last: bool
    page: "asyncio.Future[EncodedPage] | Rejected | None"
    extras: list[Extra]

    @property
    def ready(self) -> bool:
        return not isinstance(self.page, asyncio.Future) or self.page.done()


class Agent:
    """The queue between Faust's stream, the encoder and the decider."""

    def __init__(self, decider: Decider, encoder: Encoder, fetcher: PageFetcher) -> None:
        self._decider, self._encoder, self._fetcher = decider, encoder, fetcher
        self._queue: deque[_Work] = deque()
        self._changed = asyncio.Condition()
        self._bytes_ahead = 0
        self.records_in_hand = 0
        self.progressed = time.monotonic()
        self.latest_timestamp = time.time()  # Of the record that was taken last.
        self.failure: asyncio.Future[None] = asyncio.Future()

    async def read(self, stream: StreamT[Any]) -> None:
        try:
            # Any other way of iterating acknowledges a record when this raises.
            async for event in cast(Stream[Any], stream).noack().events():
                await self._submit(event)
        except Exception as error:
            # Faust would restart the agent without rewinding. Ending the process replays.
            self.failure.set_exception(error)
            await asyncio.Future()

    def _has_room(self) -> bool:
        window = _PAGES_AHEAD_PER_PROCESS * self._encoder.size + 2 * self._encoder.model.batch_size
        return not self._queue or (len(self._queue) < window and self._bytes_ahead < _BYTES_AHEAD)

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
        self.records_in_hand += 1
        self.latest_timestamp = record.timestamp
        record = await self._fetcher.whole(record)
        self._bytes_ahead += len(record.value)
        found = (
            await asyncio.to_thread(self._encoder.contents, record.value)
            if record.value and not record.is_part
            else Contents(1)
        )
        fault = Rejected(record.fault) if record.fault else found
        held = found if isinstance(found, Contents) else Contents(1)
        contents = Contents(held.pages, [*held.extras, *record.left_out])
        for index in range(contents.pages):
            async with self._changed:
                await self._changed.wait_for(self._has_room)
                page: asyncio.Future[EncodedPage] | Rejected | None = None
                if isinstance(fault, Rejected):
                    page = fault
                elif record.holds_pages and not self._decider.is_replay(record, index):
                    page = asyncio.wrap_future(self._encoder.submit(record.value, index))
                is_last, extras = index == contents.pages - 1, contents.extras_at(index)
                self._queue.append(_Work(event, record, index, is_last, page, extras))
                self._changed.notify_all()

    async def decide(self) -> None:
        """Whatever is ready is decided and stored together, so a slow broker costs little."""
        while True:
            async with self._changed:
                await self._changed.wait_for(lambda: self._queue)
            taken: list[_Work] = []
            while self._queue and (not taken or self._queue[0].ready):
                work = self._queue[0]
                page = await work.page if isinstance(work.page, asyncio.Future) else work.page
                await self._decider.take(work.record, work.index, page, work.is_last, work.extras)
                taken.append(self._queue.popleft())
            async with self._changed:
                self._changed.notify_all()
            await self._decider.commit()
            self.progressed = time.monotonic()
            # Strictly in order: Faust's commits can pass an offset that is not acknowledged.
            for work in taken:
                if work.is_last:
                    work.event.ack()
                    self._bytes_ahead -= len(work.record.value)
                    self.records_in_hand -= 1
            async with self._changed:
                self._changed.notify_all()
