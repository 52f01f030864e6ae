"""From the events to the delivery queue. Each document's pages are first copied to disk."""

import asyncio
import logging
from collections.abc import Sequence
from contextlib import suppress

from pss_inference.segmentation.events import (
    DocumentClassified,
    DocumentCompleted,
    DocumentCorrected,
    PageRejected,
    PageSkipped,
    StreamClosed,
)
from pss_inference.segmentation.extras import phrase
from streams.delivery.pdf_builder import PdfBuilder
from streams.delivery.queue import DeliveryQueue
from streams.kafka.fetcher import ExpiredError
from streams.kafka.follower import EventFollower, Received
from streams.kafka.spool import PageSpool

log = logging.getLogger(__name__)


class Intake:
    """The part of the deliverer that reads the events, and enters what they say in the queue."""

    def __init__(
        self, queue: DeliveryQueue, spool: PageSpool, builder: PdfBuilder, turn: asyncio.Lock
    ) -> None:
        self._queue, self._spool, self._builder, self._turn = queue, spool, builder, turn

    async def run(self, follower: EventFollower) -> None:
        documents = DocumentCompleted, DocumentCorrected, DocumentClassified
        async for received in follower.events(*documents, PageSkipped, PageRejected, StreamClosed):
            with follower.passing_over_faults(received):
                await self._take(follower, received)

    async def _take(self, follower: EventFollower, received: Received) -> None:
        event, arrived = received.event, received.timestamp
        if isinstance(event, DocumentCompleted):
            whole = await self._copy_pages([event])
            with follower.handling(received):
                if not self._queue.state(event.document):
                    self._queue.add(event, arrived, [], bool(whole))
        elif isinstance(event, DocumentCorrected) and self._queue.is_outdated(event):
            log.warning("%r was sent again, so it must be corrected in its new stack", event.stream)
            with follower.handling(received):
                self._queue.pass_over(event, arrived)
        elif isinstance(event, DocumentCorrected):
            async with self._turn:
                whole = await self._copy_pages(event.documents, event.replaces)
                self._spool.release(event.stream_id)
                with follower.handling(received):
                    self._queue.correct(event, arrived, whole)
        else:
            with follower.handling(received):
                if isinstance(event, DocumentClassified):
                    self._queue.classify(event)
                elif isinstance(event, PageSkipped | PageRejected):
                    self._queue.account.enter_page(event)
                elif isinstance(event, StreamClosed):
                    self._spool.release(event.stream_id)
                    if event.left_out:
                        log.info("%r, at its end: %s", event.stream, phrase(event.left_out))

    async def _copy_pages(
        self, documents: Sequence[DocumentCompleted], replaced: Sequence[str] = ()
    ) -> set[str]:
        """Returns the ids of those whose pages are all on disk."""
        for document in documents:
            if not self._queue.state(document.document):
                with suppress(ExpiredError):  # It is reported when its turn to be delivered comes.
                    await self._spool.fill(document, replaced)
        return {one.document for one in documents if not self._builder.lost_pages(one)}
