"""Pages onto the bus and events off it, for the benchmarks and the fault run."""

import asyncio
import json
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import aclosing
from itertools import cycle, islice
from typing import Any, NamedTuple

from pss_inference.segmentation.events import StreamClosed
from streams.kafka.connection import Connection
from streams.kafka.listener import listen_to_events
from streams.kafka.names import DEFAULT_PREFIX, Names
from streams.kafka.records import END, PAGE
from streams.kafka.topics import ensure_topics

_PATIENCE = 600


class Sent(NamedTuple):
    """A page to publish."""

    stream: str
    page: int
    value: bytes
    end: bool


def wait_for(condition: Callable[[], object], pause: float = 0.1) -> None:
    deadline = time.monotonic() + _PATIENCE
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError
        time.sleep(pause)


def interleaved(records: Sequence[bytes], pages: int, streams: int, name: str) -> Iterator[Sent]:
    """Streams take turns, as scanners at work side by side do."""
    for number, value in enumerate(islice(cycle(records), pages)):
        page, stream = divmod(number, streams)
        yield Sent(f"{name}-{stream}", page + 1, value, number + streams >= pages)


async def publish(
    address: str, pages: Iterable[Sent], pause: float = 0, prefix: str = DEFAULT_PREFIX
) -> None:
    connection = Connection(address, Names(prefix))
    await ensure_topics(connection)
    topic = connection.names.topic("pages")
    async with connection.producer() as producer:
        for page in pages:
            headers = [(PAGE, str(page.page).encode()), (END, str(page.end).encode())]
            key = page.stream.encode()
            await producer.send(topic, page.value, key, headers=headers)
            await asyncio.sleep(pause)


async def until_closed(address: str, streams: int, name: str = "") -> dict[str, Any]:
    """By id, the events of the streams whose names begin so. Repeats must be exact."""
    events: dict[str, Any] = {}
    async with aclosing(listen_to_events(Connection(address), from_beginning=True)) as texts:
        async for text in texts:
            event = json.loads(text)
            if not event["data"]["stream"].startswith(name):
                continue
            streams -= event["id"] not in events and event["type"] == StreamClosed.type
            if events.setdefault(event["id"], event) != event:
                raise RuntimeError(f"{event['id']} was repeated with other data")
            if not streams:
                break
    return events


def run_through(address: str, pages: Iterable[Sent], streams: int, name: str) -> dict[str, Any]:
    async def both() -> dict[str, Any]:
        publishing = asyncio.create_task(publish(address, pages))
        events = await until_closed(address, streams, name)
        await publishing
        return events

    return asyncio.run(both())
