"""Sending pages and events to Kafka, and `pss publish`."""

import asyncio
import uuid
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import Self

from aiokafka.errors import KafkaError
from aiokafka.structs import RecordMetadata

from pss_inference.encoding.pool import Pool
from pss_inference.errors import PssError, UnreadableError
from pss_inference.scans.folders import scan_files, stream_name
from pss_inference.segmentation.events import Event
from streams.kafka.connection import Connection
from streams.kafka.file_records import Outgoing, next_records
from streams.kafka.names import TopicKind
from streams.kafka.parts import FRAMING, MIN_TOPIC_LIMIT, Parts, cut
from streams.kafka.records import (
    MAX_NAME,
    MAY_CONTINUE,
    PART,
    PARTS,
    Headers,
    content_type,
    digest_of,
    loss_headers,
    page_headers,
)
from streams.kafka.refusals import writing
from streams.kafka.topics import Cluster, ensure_topics

_CONFIRM_SECONDS = 60  # An idempotent producer would wait for a dead broker for ever.
_CLOSE_SECONDS = 2


class _Producer:
    """A producer whose calls return only once Kafka has confirmed what they sent."""

    def __init__(self, connection: Connection, kind: TopicKind, compression: str | None) -> None:
        self._producer = connection.producer(compression_type=compression)
        self._topic, self._kind = connection.names.topic, kind

    async def __aenter__(self) -> Self:
        try:
            await self._producer.start()
        except KafkaError:
            await self.__aexit__()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        # Closing waits for ever on a dead broker. Nothing unconfirmed was reported as sent.
        with suppress(TimeoutError, KafkaError):
            await asyncio.wait_for(asyncio.shield(self._producer.stop()), _CLOSE_SECONDS)

    async def _send(self, stream: str, *records: tuple[bytes, Headers]) -> list[RecordMetadata]:
        send = partial(self._producer.send, self._topic(self._kind), key=stream.encode())
        with writing():
            async with asyncio.timeout(_CONFIRM_SECONDS):
                sent = [await send(value, headers=headers) for value, headers in records]
                return await asyncio.gather(*sent)


class Publisher(_Producer):
    """The producer of events. Compressed, that of the longest document fits a topic of 1 MB."""

    def __init__(self, connection: Connection) -> None:
        super().__init__(connection, "events", "zstd")

    async def send_event(self, event: Event) -> tuple[int, int]:
        """Returns the partition and the offset at which Kafka has put it."""
        record = event.to_json().encode(), content_type("events")
        (stored,) = await self._send(event.stream, record)
        return stored.partition, stored.offset


class PagePublisher(_Producer):
    """The producer of pages, which sends in parts what is too large for the topic."""

    def __init__(self, connection: Connection, cluster: Cluster) -> None:
        super().__init__(connection, "pages", None)
        self._limit = cluster.max_record
        if self._limit < MIN_TOPIC_LIMIT:
            topic = self._topic("pages")
            raise PssError(f"{topic} needs max.message.bytes of {MIN_TOPIC_LIMIT} or more")

    async def send_pages(
        self, stream: str, scan: str, before: int, records: Sequence[Outgoing]
    ) -> int:
        """They follow `before` pages of the stream. Returns the number of pages in them."""
        ready, pages = [], 0
        for record in records:
            value = record.value
            reason = record.faults[0][1] if record.faults and not value else None
            headers = page_headers(before + pages + 1, scan) + loss_headers(reason, record.left_out)
            if len(value) + sum(len(text) for _, text in headers) + FRAMING > self._limit:
                value, headers = b"", [*headers, (PARTS, await self._send_parts(stream, value))]
            ready.append((value, headers))
            pages += record.pages
        await self._send(stream, *ready)
        return pages

    async def _send_parts(self, stream: str, value: bytes) -> bytes:
        """Returns the header that lists them."""
        offsets = []
        for part in cut(value, self._limit):
            (stored,) = await self._send(stream, (part, [(PART, b"true")]))
            offsets.append(stored.offset)
        return Parts(digest=digest_of(value), offsets=tuple(offsets)).model_dump_json().encode()

    async def close_stream(
        self, stream: str, scan: str, may_continue: bool = False
    ) -> tuple[int, int]:
        """Returns the partition and the offset of the record that closes it."""
        headers = page_headers(None, scan) + ([(MAY_CONTINUE, b"true")] if may_continue else [])
        (stored,) = await self._send(stream, (b"", headers))
        return stored.partition, stored.offset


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
        cluster = await ensure_topics(connection)
        async with PagePublisher(connection, cluster) as publisher:
            for stream, files in stacks:
                scan, count = uuid.uuid4().hex, 0
                for file in files:
                    async for records in _windows(pool, file, report):
                        count += await publisher.send_pages(stream, scan, count, records)
                await publisher.close_stream(stream, scan)
                yield stream, count
