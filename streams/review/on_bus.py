"""Review of the service's documents. Kafka puts corrections in order, even among servers."""

import asyncio
import logging
import tempfile
import time
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager, suppress
from pathlib import Path

from aiokafka import AIOKafkaProducer

from pss_inference.assembly import Page, PdfOptions
from pss_inference.events import DocumentCompleted, DocumentCorrected, Event
from pss_inference.pool import Pool
from pss_inference.scans import ScanData
from streams.access import Access
from streams.client import resume_events, send_event
from streams.fetching import ExpiredError, Fetcher
from streams.review.book import Book
from streams.review.desk import ConflictError, Desk
from streams.spool import Spool
from streams.topics import Cluster, ensure_topics

log = logging.getLogger(__name__)


class BusDesk(Desk):
    def __init__(
        self,
        folder: Path,
        pool: Pool,
        access: Access,
        cluster: Cluster,
        producer: AIOKafkaProducer,
        fetcher: Fetcher,
    ) -> None:
        super().__init__(Book(folder / "book.db"), pool)
        self._access, self._cluster, self._producer = access, cluster, producer
        self._spool = Spool(folder / "spool", fetcher)

    async def follow(self) -> None:
        database, cluster, tidied = self.book.database, self._cluster, 0.0
        offsets = database.offsets(cluster.id)
        events = resume_events(self._access, cluster.event_partitions, offsets, lambda: None)
        async with aclosing(events):
            async for received in events:
                await self._keep_pages(received.event)
                with database:
                    self.book.enter(received.event, received.timestamp)
                    database.advance(cluster.id, received.partition, received.next_offset)
                if time.time() - tidied > 3600:
                    tidied = time.time()
                    for document in self.book.forget_settled(2 * cluster.retention):
                        self._spool.drop(document)

    async def _keep_pages(self, event: Event) -> None:
        """Those of doubtful and corrected documents, which a clerk may need after they expire."""
        with suppress(ExpiredError):
            if isinstance(event, DocumentCorrected):
                await self._gather(event)
            elif isinstance(event, DocumentCompleted) and event.needs_review:
                await self._spool.fill(event)

    async def _gather(self, correction: DocumentCorrected) -> None:
        for document in correction.documents:
            await self._spool.fill(document, correction.replaces)

    async def _page(self, document: DocumentCompleted, page: int) -> tuple[ScanData, int, int]:
        offset, index = document.places[page]
        return await self._spool.fetch(document, offset), index, document.turned.get(page, 0)

    @asynccontextmanager
    async def _files(self, document: DocumentCompleted) -> AsyncIterator[dict[int, Page]]:
        with tempfile.TemporaryDirectory() as folder:
            for offset in {offset for offset, _ in document.source.pages}:
                Path(folder, str(offset)).write_bytes(await self._spool.fetch(document, offset))
            yield PdfOptions().pages(document, lambda offset: Path(folder, str(offset)))

    async def _record(self, correction: DocumentCorrected) -> None:
        await self._gather(correction)  # Which refuses one that could not be delivered.
        await send_event(self._producer, correction)
        async with asyncio.timeout(60):
            while not (won := self.book.correction_id(correction.stream_id, correction.revision)):
                await asyncio.sleep(0.01)
        if won != correction.correction:
            raise ConflictError


@asynccontextmanager
async def bus_desk(access: Access, data: Path, pool: Pool) -> AsyncIterator[Desk]:
    with access.errors():
        cluster = await ensure_topics(access)
        folder = data / f"review-{cluster.id}"
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        async with access.producer() as producer, Fetcher(access) as fetcher:
            yield BusDesk(folder, pool, access, cluster, producer, fetcher)
