"""`pss events`: the events as they come, with no record of how far it has read."""

from collections.abc import AsyncGenerator

from streams.kafka.connection import Connection
from streams.kafka.topics import ensure_topics


async def listen_to_events(
    connection: Connection, from_beginning: bool
) -> AsyncGenerator[bytes, None]:
    with connection.errors():
        await ensure_topics(connection)
        topic, start = connection.names.topic("events"), "earliest" if from_beginning else "latest"
        async with connection.consumer(topic, auto_offset_reset=start) as consumer:
            async for message in consumer:
                yield message.value or b""
