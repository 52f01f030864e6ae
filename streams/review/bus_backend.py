"""Review of the service's documents. Kafka puts corrections in order, even among servers."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from aiokafka.errors import KafkaError

from pss_inference.encoding.pool import Pool
from pss_inference.pdf.builder import PageFile, page_files
from pss_inference.segmentation.documents import Page
from pss_inference.segmentation.events import (
    DocumentClassified,
    DocumentCompleted,
    DocumentCorrected,
    DocumentStarted,
    Event,
    PageRejected,
    PageSkipped,
    StreamClosed,
)
from pss_inference.storage.files import private_folder
from streams.kafka.connection import Connection
from streams.kafka.fetcher import ExpiredError, PageFetcher
from streams.kafka.follower import EventFollower
from streams.kafka.publisher import Publisher
from streams.kafka.spool import SPOOL, PageSpool
from streams.kafka.topics import Cluster, ensure_topics
from streams.review.backend import ReviewBackend
from streams.review.outbox import Outbox
from streams.review.store import ReviewStore
from streams.service.lifecycle import until_first_ends
from streams.service.metrics import ReviewMetrics

_TIDY_SECONDS = 600
_CHECK_SECONDS = 60


class BusBackend(ReviewBackend):
    """The documents that the events tell of, with their pages from Kafka or from the spool."""

    def __init__(
        self,
        folder: Path,
        pool: Pool,
        connection: Connection,
        cluster: Cluster,
        publisher: Publisher,
        fetcher: PageFetcher,
    ) -> None:
        super().__init__(ReviewStore(folder / "book.db"), pool)
        self._retention, self._publisher = cluster.retention, publisher
        self._spool, self.metrics = PageSpool(folder / SPOOL, fetcher), ReviewMetrics()
        self._follower = EventFollower(
            connection, cluster, self.store.database, self.metrics.lost.inc
        )
        self._outbox = Outbox(self.store.database, connection, cluster, publisher)

    def healthy(self) -> bool:
        return self._follower.healthy()

    async def follow(self) -> None:
        jobs = self._take_in(), self._resend_lost(), self._forget_settled(), self._spool.tidy()
        await until_first_ends(*jobs)

    async def _take_in(self) -> None:
        kinds = DocumentStarted, DocumentCompleted, DocumentCorrected, DocumentClassified
        async for received in self._follower.events(
            *kinds, PageSkipped, PageRejected, StreamClosed
        ):
            with self._follower.passing_over_faults(received):
                await self._keep_pages(received.event)
                with self._follower.handling(received):
                    self.store.enter(received.event, received.timestamp)
                    self._outbox.keep(received)

    async def _resend_lost(self) -> None:
        while True:
            with suppress(KafkaError, TimeoutError):  # The next round tries again.
                await self._outbox.resend_lost()
            await asyncio.sleep(_CHECK_SECONDS)

    async def _forget_settled(self) -> None:
        while True:
            await asyncio.sleep(_TIDY_SECONDS)
            for document in self.store.forget_settled(2 * self._retention):
                self._spool.drop(document)

    async def _keep_pages(self, event: Event) -> None:
        """Those of doubtful and corrected documents, which a clerk may need after they expire."""
        with suppress(ExpiredError):
            if isinstance(event, DocumentCorrected):
                await self._gather(event.documents, event)
            elif isinstance(event, DocumentCompleted) and event.needs_review:
                await self._spool.fill(event)
            elif isinstance(event, StreamClosed):
                self._spool.release(event.stream_id)

    async def _gather(
        self, documents: Sequence[DocumentCompleted], correction: DocumentCorrected
    ) -> None:
        """A page that is removed stays in the spool under the id of the document that it leaves."""
        stream_id, old = correction.stream_id, correction.replaces
        if correction.action == "remove" and (
            holder := self.store.holder(stream_id, correction.page)
        ):
            await self._spool.fill(holder)
        left = self.store.restorable(stream_id, correction.page).values()
        for document in documents:
            await self._spool.fill(document, [*old, *(one.document for one in left)])

    @asynccontextmanager
    async def files(
        self, document: DocumentCompleted, pages: Sequence[Page]
    ) -> AsyncIterator[list[PageFile]]:
        async with self._spool.borrowed(document, {page.source[0] for page in pages}) as paths:
            yield page_files(document, pages, paths.__getitem__)

    async def _record(self, correction: DocumentCorrected) -> None:
        # This refuses a correction that could not be delivered. One that keeps an id needs no page.
        new = [one for one in correction.documents if one.document not in correction.replaces]
        await self._gather(new, correction)
        await self._outbox.resend_lost(correction.stream_id)
        await self._publisher.send_event(correction)
        async with asyncio.timeout(60):
            while not self.store.decision(correction.stream_id, correction.revision):
                await asyncio.sleep(0.01)


@asynccontextmanager
async def bus_backend(connection: Connection, data: Path, pool: Pool) -> AsyncIterator[BusBackend]:
    with connection.errors():
        cluster = await ensure_topics(connection)
        folder = private_folder(data / connection.names.folder(f"review-{cluster.id}"))
        async with Publisher(connection) as publisher, PageFetcher(connection) as fetcher:
            yield BusBackend(folder, pool, connection, cluster, publisher, fetcher)
