"""`pss index --broker`: it reads the events like any consumer, so splitting never waits for it."""

import asyncio
import logging

from pss_inference.errors import UnreadableError
from pss_inference.retrieval.library import Library, summary_of
from pss_inference.retrieval.search import Answer
from pss_inference.retrieval.summary import Summary
from pss_inference.segmentation.events import (
    DocumentClassified,
    DocumentCompleted,
    DocumentCorrected,
    parse_event,
)
from streams.kafka.connection import Connection
from streams.kafka.fetcher import ExpiredError, PageFetcher
from streams.kafka.follower import EventFollower
from streams.kafka.publisher import Publisher
from streams.kafka.topics import ensure_topics
from streams.service.http import ListenAddress, serving_metrics
from streams.service.lifecycle import in_thread, stop_signal, until_first_ends
from streams.service.metrics import IndexMetrics

log = logging.getLogger(__name__)

_PAGES_AT_ONCE = 16
# The event that was sent about each document. The table lies in the index's file.
_MIGRATIONS = ("CREATE TABLE IF NOT EXISTS handled (name TEXT PRIMARY KEY, event TEXT)",)


class Indexer:
    """The follower that adds each completed document to an index, and sends its suggested type."""

    def __init__(self, library: Library, fetcher: PageFetcher, publisher: Publisher) -> None:
        self._library, self._fetcher, self._publisher = library, fetcher, publisher
        self._store, self._database = library.store, library.store.database
        self._database.migrate(_MIGRATIONS, part="indexer")
        self.metrics = IndexMetrics()

    async def follow(self, follower: EventFollower) -> None:
        async for received in follower.events(DocumentCompleted, DocumentCorrected):
            with follower.passing_over_faults(received):
                if isinstance(received.event, DocumentCompleted):
                    await self._index(received.event)
                elif isinstance(received.event, DocumentCorrected):
                    await self._correct(received.event)
            with follower.handling(received):
                pass  # All of the work above is safe to repeat.

    async def _correct(self, correction: DocumentCorrected) -> None:
        with self._store.writing():
            for name in set(correction.replaces) - {one.document for one in correction.documents}:
                self._store.remove(name)
            for document in correction.documents:
                self._store.set_type(document.document, document.document_type)
        for document in correction.documents:
            await self._index(document)

    async def _index(self, document: DocumentCompleted) -> None:
        """The event is stored with the document and sent from there, so a repeat is exact."""
        name, stored = document.document, "SELECT event FROM handled WHERE name = ?"
        if not self._database.value(stored, name):
            try:
                summary = await self._summary(document)
            except (UnreadableError, ExpiredError) as error:
                log.error("not indexed: %s", error)
                summary = None
            await in_thread(self._add, document, summary)
        await self._publisher.send_event(parse_event(self._database.value(stored, name)))

    async def _summary(self, document: DocumentCompleted) -> Summary:
        places, pages = [page.source for page in document.pages], []
        for first in range(0, len(places), _PAGES_AT_ONCE):
            futures = []
            for offset, index in places[first : first + _PAGES_AT_ONCE]:
                partition, digest = document.source.partition, document.digests.get(offset)
                data = await self._fetcher.fetch(document.stream, partition, offset, digest)
                futures.append(asyncio.wrap_future(self._library.encoder.submit(data, index)))
            pages += await asyncio.gather(*futures)
        return summary_of(document.document, pages)

    def _add(self, document: DocumentCompleted, summary: Summary | None) -> None:
        answer = self._library.searcher.search(summary, 5) if summary else Answer([])
        event = DocumentClassified(
            **document.model_dump(include={"stream", "stream_id", "continues", "document"}),
            suggested_type=answer.suggested_type,
            confidence=answer.confidence,
            rescan_of=next((_as_text(one.document) for one in answer.matches if one.rescan), None),
        )
        with self._store.writing():
            if summary:
                self._store.add(document.document, document.document_type, "", summary)
            row = document.document, event.to_json()
            self._database.execute("INSERT INTO handled VALUES (?, ?)", row)


def _as_text(path: str) -> str:
    return path.encode(errors="replace").decode()


async def follow(connection: Connection, library: Library, address: ListenAddress) -> None:
    stop = stop_signal()
    with connection.errors():
        cluster = await ensure_topics(connection)
        async with Publisher(connection) as publisher, PageFetcher(connection) as fetcher:
            indexer = Indexer(library, fetcher, publisher)
            database, on_loss = library.store.database, indexer.metrics.lost.inc
            follower = EventFollower(connection, cluster, database, on_loss)
            async with serving_metrics(indexer.metrics, address, follower.healthy):
                log.info("indexing the documents from %s", connection.broker)
                await until_first_ends(indexer.follow(follower), stop.wait())
