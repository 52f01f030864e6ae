"""From the copies of files to Kafka.

Progress is saved after Kafka confirms it. Pages sent again after a crash carry the same
numbers, by which a worker counts them once.
"""

import asyncio
import time
from collections.abc import AsyncIterator, Iterable
from itertools import groupby

from pss_inference.encoding.pool import Pool
from pss_inference.errors import UnreadableError
from streams.inbox.state import InboxFile, InboxState, InboxStream, name_of
from streams.kafka.file_records import Outgoing, next_records
from streams.kafka.publisher import PagePublisher
from streams.kafka.records import digest_of
from streams.service.metrics import WatchMetrics


class Sender:
    """The part of the watcher that publishes pages, and opens and closes their streams."""

    def __init__(
        self, state: InboxState, publisher: PagePublisher, pool: Pool, metrics: WatchMetrics
    ) -> None:
        self._state, self._publisher, self._pool, self._metrics = state, publisher, pool, metrics
        self.progressed = time.monotonic()

    async def send(self, key: str) -> None:
        """The pages of that file which have not yet gone out, with those of its other side."""
        file = self._state.files[key]
        stream = self._state.streams[file.stream]
        for namesake in self.open_namesakes(stream):
            await self.close(namesake)
        stream.closed = False
        self._state.save(key)
        files = self._state.unfinished()[file.stream] if file.pairing else {key: file}
        for one, pages in _runs((one, range(one.sent, one.pages)) for one in files.values()):
            if one.unsettled[pages[-1]] > stream.sent:
                async for sent in self._send(one, pages, stream, stream.scan):
                    if one.pairing:
                        stream.sent = one.unsettled[sent - 1]
                    else:
                        one.sent = sent
                    self._state.save(key)
        if file.pairing:
            for one in files.values():
                one.sent = one.pages
            self._state.save(*files)

    async def send_again(self, key: str, lost: Iterable[tuple[InboxFile, list[int]]]) -> None:
        """Each series of pages is a scan of its own, so that no document spans two of them."""
        stream, following = self._state.streams[key], 0
        for file, pages in _runs(lost):
            if file.unsettled[pages[0]] != following:
                await self.close(key)
                # By this, the deliverer knows the pages as those that it set aside.
                stream.resent.append(digest_of([stream.scan, *stream.resent][-1].encode()))
                stream.closed = False
                self._state.save(key)
            async for _ in self._send(file, pages, stream, stream.resent[-1]):
                pass
            following = file.unsettled[pages[-1]] + 1
        await self.close(key)

    async def close(self, key: str, again: bool = False) -> None:
        stream = self._state.streams[key]
        if again or not stream.closed:
            name = name_of(stream.name)
            stream.end = await self._publisher.close_stream(name, stream.scan, stream.may_continue)
            stream.closed = True
            self._state.save(key)
            if not (again or stream.resent):
                print(f"{name}\t{stream.pages} pages", flush=True)

    def open_namesakes(self, stream: InboxStream) -> list[str]:
        """Kafka tells streams by their names, so only one of a name may be open at a time."""
        others = (pair for pair in self._state.streams.items() if not pair[1].closed)
        name = name_of(stream.name)
        return [key for key, one in others if one is not stream and name_of(one.name) == name]

    async def _send(
        self, file: InboxFile, pages: range, stream: InboxStream, scan: str
    ) -> AsyncIterator[int]:
        """Gives the index of the next page whenever Kafka has confirmed some."""
        index = pages.start
        while index < pages.stop:
            records, before = (
                await self._records(file, index, pages.stop),
                file.unsettled[index] - 1,
            )
            count = await self._publisher.send_pages(name_of(stream.name), scan, before, records)
            self._metrics.published.inc(count)
            index, self.progressed = index + count, time.monotonic()
            yield index

    async def _records(self, file: InboxFile, first: int, stop: int) -> list[Outgoing]:
        copy = self._state.copy_of(file)
        copy.stat()  # A copy that is missing is no fault of its pages.
        try:
            records = await asyncio.wrap_future(self._pool.submit(next_records, copy, first, stop))
        except UnreadableError as error:
            if stop > first + 1:  # A later page may be the one that ends the reading process.
                return await self._records(file, first, first + 1)
            return [Outgoing.failed(str(error))]
        return records or [Outgoing.failed("the page is no longer in its file")]


def _runs(files: Iterable[tuple[InboxFile, Iterable[int]]]) -> list[tuple[InboxFile, range]]:
    """The series of those pages that follow one another both in a file and in its stream.

    They are in the stream's order, in which the two files of a pair take turns.
    """
    runs = []
    for file, indexes in files:
        places = [(i - n, file.unsettled[i] - n, i) for n, i in enumerate(sorted(indexes))]
        for _, run in groupby(places, lambda place: place[:2]):
            found = [index for *_, index in run]
            runs.append((file, range(found[0], found[-1] + 1)))
    return sorted(runs, key=lambda run: run[0].unsettled[run[1][0]])
