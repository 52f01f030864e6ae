"""A scanner and a consumer: `pss publish` and `pss events`."""

import asyncio
import logging
import uuid
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from aiokafka import AIOKafkaProducer, TopicPartition

from pss_inference.errors import PssError, UnreadableError
from pss_inference.events import Event, parse_event
from pss_inference.folders import scan_files, stream_name
from pss_inference.originals import extract_page
from pss_inference.scans import count_pages
from streams.access import Access
from streams.topics import ensure_topics
from streams.wire import EVENTS, MAX_NAME, MAX_RECORD, PAGES, content_type, page_headers

log = logging.getLogger(__name__)

WINDOW = 8  # Pages sent before their confirmations are awaited.
_CONFIRM_SECONDS = 60  # An idempotent producer would wait for a dead broker for ever.


def page_record(file: Path, index: int) -> bytes:
    record = extract_page(file, index)
    if len(record) > MAX_RECORD:
        raise UnreadableError(f"past the limit of {MAX_RECORD >> 20} MiB for a page")
    return record


async def send_pages(
    producer: AIOKafkaProducer, stream: str, scan: str, pages: Sequence[tuple[int | None, bytes]]
) -> None:
    """Returns once Kafka has them. A page with no number closes the stream."""
    async with asyncio.timeout(_CONFIRM_SECONDS):
        sent = [
            await producer.send(PAGES, record, stream.encode(), headers=page_headers(page, scan))
            for page, record in pages
        ]
        await asyncio.gather(*sent)


async def send_event(producer: AIOKafkaProducer, event: Event) -> None:
    async with asyncio.timeout(_CONFIRM_SECONDS):
        value, key = event.to_json().encode(), event.stream.encode()
        await producer.send_and_wait(EVENTS, value, key, headers=content_type(EVENTS))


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
    access: Access, inputs: Sequence[Path], name: str | None, report: Callable[[str], None]
) -> AsyncIterator[tuple[str, int]]:
    """Each file or folder is one stream. Gives its name and pages once Kafka has them all."""
    if name is not None and not 0 < len(name.encode()) <= MAX_NAME:
        raise PssError(f"a stream's name must have 1 to {MAX_NAME} bytes")
    stacks = [(name or stream_name(path), scan_files(path)) for path in inputs]
    with access.errors():
        await ensure_topics(access)
        async with access.producer() as producer:
            for stream, files in stacks:
                scan, count, pages = uuid.uuid4().hex, 0, enumerate(_records(files, report), 1)
                while window := list(islice(pages, WINDOW)):
                    await send_pages(producer, stream, scan, window)
                    count += len(window)
                await send_pages(producer, stream, scan, [(None, b"")])
                yield stream, count


async def follow_events(access: Access, from_beginning: bool) -> AsyncGenerator[bytes, None]:
    with access.errors():
        await ensure_topics(access)
        start = "earliest" if from_beginning else "latest"
        async with access.consumer(EVENTS, auto_offset_reset=start) as consumer:
            async for message in consumer:
                yield message.value or b""


@dataclass(frozen=True)
class Received:
    event: Event
    partition: int
    next_offset: int
    timestamp: float


async def resume_events(
    access: Access, partitions: int, offsets: Mapping[int, int], on_loss: Callable[[], None]
) -> AsyncGenerator[Received, None]:
    """From the offsets that the caller stored with its own work, or else from the beginning."""
    async with access.consumer(auto_offset_reset="earliest") as consumer:
        consumer.assign(every := [TopicPartition(EVENTS, number) for number in range(partitions)])
        for partition, first in (await consumer.beginning_offsets(every)).items():
            wanted = offsets.get(partition.partition, first)
            consumer.seek(partition, max(wanted, first))
            if wanted < first:
                log.error("%d events expired from Kafka before they were read", first - wanted)
                on_loss()
        async for message in consumer:
            try:
                event = parse_event(message.value)
            except ValueError:
                log.warning(
                    "%s-%d: offset %d is no event", EVENTS, message.partition, message.offset
                )
                continue
            yield Received(event, message.partition, message.offset + 1, message.timestamp / 1000)
