"""Sending pages and events to Kafka, and `pss publish`."""

import asyncio
import uuid
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Self

from pss_inference.encoding.pool import Pool
from pss_inference.errors import PssError, UnreadableError
from pss_inference.scans.folders import scan_files, stream_name
from pss_inference.segmentation.events import Event
from streams.kafka.connection import Connection
from streams.kafka.file_records import Outgoing, next_records
from streams.kafka.records import MAX_NAME, MAY_CONTINUE, content_type, loss_headers, page_headers
from streams.kafka.topics import ensure_topics

_CONFIRM_SECONDS = 60  # An idempotent producer would wait for a dead broker for ever.
_CLOSE_SECONDS = 2


class Publisher:
    """A producer whose calls return only once Kafka has confirmed what they sent."""

    def __init__(self, connection: Connection) -> None:
        self._producer, self._topic = connection.producer(), connection.names.topic

    async def __aenter__(self) -> Self:
        await self._producer.start()
        return self

    async def __aexit__(self, *_: object) -> None:
        # Closing waits for ever on a dead broker. Nothing unconfirmed was reported as sent.
        with suppress(TimeoutError):
            await asyncio.wait_for(asyncio.shield(self._producer.stop()), _CLOSE_SECONDS)

    async def send_pages(
        self, stream: str, scan: str, before: int, records: Sequence[Outgoing]
    ) -> int:
        """They follow `before` pages of the stream. Returns the number of pages in them."""
        topic, key, sent, pages = self._topic("pages"), stream.encode(), [], 0
        async with asyncio.timeout(_CONFIRM_SECONDS):
            for record in records:
                reason = record.faults[0][1] if record.faults and not record.value else None
                headers = page_headers(before + pages + 1, scan)
                headers += loss_headers(reason, record.left_out)
                sent.append(await self._producer.send(topic, record.value, key, headers=headers))
                pages += record.pages
            await asyncio.gather(*sent)
        return pages

    async def close_stream(
        self, stream: str, scan: str, may_continue: bool = False
    ) -> tuple[int, int]:
        """Returns the partition and the offset of the record that closes it."""
        record = self._topic("pages"), b"", stream.encode()
        headers = page_headers(None, scan) + ([(MAY_CONTINUE, b"true")] if may_continue else [])
        async with asyncio.timeout(_CONFIRM_SECONDS):
            stored = await self._producer.send_and_wait(*record, headers=headers)
        return stored.partition, stored.offset

    async def send_event(self, event: Event) -> None:
        record = self._topic("events"), event.to_json().encode(), event.stream.encode()
        async with asyncio.timeout(_CONFIRM_SECONDS):
            await self._producer.send_and_wait(*record, headers=content_type("events"))


def faults(file: Path, first: int, records: Sequence[Outgoing]) -> Iterator[str]:
    """A message for each page that cannot be read, in records that begin at that index."""
    for record in records:
        yield from (f"{file}, page {first + index + 1}: {why}" for index, why in record.faults)
        first += record.pages


async def _windows(
    pool: Pool, file: Path, report: Callable[[str], None]
) -> AsyncIterator[list[Outgoing]]:
    first = 0
    try:
        while records := await asyncio.wrap_future(pool.submit(next_records, file, first)):
            for message in faults(file, first, records):
                report(message)
            yield records
            first += sum(record.pages for record in records)
    except UnreadableError as error:
        report(f"{file}, from page {first + 1}: {error}" if first else f"{file}: {error}")
        yield [Outgoing.failed(str(error))]


async def publish(
    connection: Connection, inputs: Sequence[Path], name: str | None, report: Callable[[str], None]
) -> AsyncIterator[tuple[str, int]]:
    """Each file or folder is one stream. Gives its name and pages once Kafka has them all."""
    if name is not None and not 0 < len(name.encode()) <= MAX_NAME:
        raise PssError(f"a stream's name must have 1 to {MAX_NAME} bytes")
    stacks = [(name or stream_name(path), scan_files(path)) for path in inputs]
    with connection.errors(), closing(Pool(1, preload=next_records.__module__)) as pool:
        await ensure_topics(connection)
        async with Publisher(connection) as publisher:
            for stream, files in stacks:
                scan, count = uuid.uuid4().hex, 0
                for file in files:
                    async for records in _windows(pool, file, report):
                        count += await publisher.send_pages(stream, scan, count, records)
                await publisher.close_stream(stream, scan)
                yield stream, count
