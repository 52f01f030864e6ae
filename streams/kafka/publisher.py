"""Sending pages and events to Kafka, and `pss publish`."""

import asyncio
import uuid
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Self

from pss_inference.errors import PssError, UnreadableError
from pss_inference.scans.folders import scan_files, stream_name
from pss_inference.scans.opening import count_pages
from pss_inference.scans.originals import extract_page
from pss_inference.segmentation.events import Event
from streams.kafka.connection import Connection
from streams.kafka.records import MAX_NAME, MAX_RECORD, content_type, page_headers
from streams.kafka.topics import ensure_topics

WINDOW = 8  # Pages sent before their confirmations are awaited.
_CONFIRM_SECONDS = 60  # An idempotent producer would wait for a dead broker for ever.
_CLOSE_SECONDS = 2


def page_record(file: Path, index: int) -> bytes:
    record = extract_page(file, index)
    if len(record) > MAX_RECORD:
        raise UnreadableError(f"past the limit of {MAX_RECORD >> 20} MiB for a page")
    return record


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
        self, stream: str, scan: str, pages: Sequence[tuple[int | None, bytes]]
    ) -> None:
        """A page with no number closes the stream."""
        topic, key = self._topic("pages"), stream.encode()
        async with asyncio.timeout(_CONFIRM_SECONDS):
            sent = [
                await self._producer.send(topic, record, key, headers=page_headers(page, scan))
                for page, record in pages
            ]
            await asyncio.gather(*sent)

    async def send_event(self, event: Event) -> None:
        record = self._topic("events"), event.to_json().encode(), event.stream.encode()
        async with asyncio.timeout(_CONFIRM_SECONDS):
            await self._producer.send_and_wait(*record, headers=content_type("events"))


def _records(files: Sequence[Path], report: Callable[[str], None]) -> Iterator[bytes]:
    """A page each. One that cannot be sent goes as an empty record, so its document is flagged."""
    for file in files:
        try:
            pages = count_pages(file)
        except UnreadableError as error:
            report(f"{file}: {error}")
            yield b""
            continue
        for index in range(pages):
            try:
                yield page_record(file, index)
            except UnreadableError as error:
                report(f"{file}, page {index + 1}: {error}")
                yield b""


async def publish(
    connection: Connection, inputs: Sequence[Path], name: str | None, report: Callable[[str], None]
) -> AsyncIterator[tuple[str, int]]:
    """Each file or folder is one stream. Gives its name and pages once Kafka has them all."""
    if name is not None and not 0 < len(name.encode()) <= MAX_NAME:
        raise PssError(f"a stream's name must have 1 to {MAX_NAME} bytes")
    stacks = [(name or stream_name(path), scan_files(path)) for path in inputs]
    with connection.errors():
        await ensure_topics(connection)
        async with Publisher(connection) as publisher:
            for stream, files in stacks:
                scan, count, pages = uuid.uuid4().hex, 0, enumerate(_records(files, report), 1)
                while window := list(islice(pages, WINDOW)):
                    await publisher.send_pages(stream, scan, window)
                    count += len(window)
                await publisher.send_pages(stream, scan, [(None, b"")])
                yield stream, count
