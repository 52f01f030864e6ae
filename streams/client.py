"""A scanner and a consumer: `pss publish` and `pss events`."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Iterator, Sequence
from pathlib import Path

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer

from pss_inference.errors import PssError, UnreadableError
from pss_inference.originals import extract_page
from pss_inference.scans import count_pages, scan_files, stream_name
from streams.topics import ensure_topics, kafka_errors
from streams.wire import EVENTS, MAX_BATCH, MAX_RECORD, PAGES, page_headers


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
                record = extract_page(file, index)
                if len(record) > MAX_RECORD:
                    raise UnreadableError(f"past the limit of {MAX_RECORD >> 20} MiB for a page")
            except UnreadableError as error:
                report(f"{file}, page {index + 1}: {error}")
                record = b""
            yield record


async def publish(
    broker: str, inputs: Sequence[Path], name: str | None, report: Callable[[str], None]
) -> AsyncIterator[tuple[str, int]]:
    """Each file or folder is one stream. Gives its name and pages once Kafka has them all."""
    if name is not None and not name:
        raise PssError("a stream's name cannot be empty")
    stacks = [(name or stream_name(path), scan_files(path)) for path in inputs]
    with kafka_errors(broker):
        await ensure_topics(broker)
        async with AIOKafkaProducer(
            bootstrap_servers=broker.split(","), enable_idempotence=True, max_request_size=MAX_BATCH
        ) as producer:

            async def send(stream: str, record: bytes, page: int | None) -> None:
                # An idempotent producer would wait for a dead broker for ever.
                async with asyncio.timeout(60):
                    headers = page_headers(page)
                    await producer.send_and_wait(PAGES, record, stream.encode(), headers=headers)

            for stream, files in stacks:
                page = 0
                for page, record in enumerate(_records(files, report), 1):
                    await send(stream, record, page)
                await send(stream, b"", None)
                yield stream, page


async def follow_events(broker: str, from_beginning: bool) -> AsyncGenerator[bytes, None]:
    with kafka_errors(broker):
        await ensure_topics(broker)
        async with AIOKafkaConsumer(
            EVENTS,
            bootstrap_servers=broker.split(","),
            auto_offset_reset="earliest" if from_beginning else "latest",
        ) as consumer:
            async for message in consumer:
                yield message.value
