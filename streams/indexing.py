"""`pss index --broker`: it reads the events like any consumer, so splitting never waits for it."""

import asyncio
import logging
from contextlib import aclosing

from aiokafka import AIOKafkaProducer

from pss_inference.errors import UnreadableError
from pss_inference.events import (
    DocumentClassified,
    DocumentCompleted,
    DocumentCorrected,
    parse_event,
)
from pss_inference.retrieval.library import Library, summary_of
from pss_inference.retrieval.search import Answer
from pss_inference.retrieval.summary import Summary
from streams.access import Access
from streams.client import resume_events, send_event
from streams.fetching import ExpiredError, Fetcher
from streams.running import in_thread, stop_signal, until_first_ends
from streams.topics import Cluster, ensure_topics

log = logging.getLogger(__name__)

_PAGES_AT_ONCE = 16


class Indexer:
    def __init__(self, library: Library, fetcher: Fetcher, producer: AIOKafkaProducer) -> None:
        self._library, self._fetcher, self._producer = library, fetcher, producer
        self._store, self._database = library.store, library.store.database

    async def follow(self, access: Access, cluster: Cluster) -> None:
        offsets = self._database.offsets(cluster.id)
        events = resume_events(access, cluster.event_partitions, offsets, lambda: None)
        async with aclosing(events):
            async for received in events:
                event = received.event
                if isinstance(event, DocumentCompleted):
                    await self._index(event)
                elif isinstance(event, DocumentCorrected) and self._database.counts(event):
                    await self._correct(event)
                else:
                    continue
                with self._database:
                    if isinstance(event, DocumentCorrected):
                        self._database.note(event)
                    self._database.advance(cluster.id, received.partition, received.next_offset)

    async def _correct(self, correction: DocumentCorrected) -> None:
        with self._store.writing():
            for name in set(correction.replaces) - {one.document for one in correction.documents}:
                self._store.remove(name)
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
        await send_event(self._producer, parse_event(str(self._database.value(stored, name))))

    async def _summary(self, document: DocumentCompleted) -> Summary:
        places, pages = document.source.pages, []
        for first in range(0, len(places), _PAGES_AT_ONCE):
            futures = []
            for offset, index in places[first : first + _PAGES_AT_ONCE]:
                data = await self._fetcher.fetch(document.stream, document.source.partition, offset)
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
                self._store.add(document.document, None, "", summary)
            row = document.document, event.to_json()
            self._database.execute("INSERT INTO handled VALUES (?, ?)", row)


def _as_text(path: str) -> str:
    return path.encode(errors="replace").decode()


async def follow(access: Access, library: Library) -> None:
    stop = stop_signal()
    with access.errors():
        cluster = await ensure_topics(access)
        await (producer := access.producer()).start()
        async with Fetcher(access) as fetcher:
            log.info("indexing the documents from %s", access.broker)
            indexer = Indexer(library, fetcher, producer)
            await until_first_ends(indexer.follow(access, cluster), stop.wait())
