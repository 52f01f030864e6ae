"""Records of `pss.pages`, read again by their offsets."""

import asyncio
from typing import Self

from aiokafka import ConsumerRecord, TopicPartition
from aiokafka.errors import OffsetOutOfRangeError

from pss_inference.errors import PssError
from streams.kafka.connection import Connection
from streams.kafka.records import stream_of

_KEPT_BYTES = 32 * 2**20  # One fetch brings other streams' pages too, which are wanted next.
_PATIENCE = 60


class ExpiredError(PssError):
    """Kafka has dropped a page."""


class PageFetcher:
    """A consumer that reads single records of pages, and keeps those that came with them."""

    def __init__(self, connection: Connection) -> None:
        self._consumer = connection.consumer(auto_offset_reset="none", fetch_max_wait_ms=10)
        self._topic = connection.names.topic("pages")
        self._turn = asyncio.Lock()
        self._kept: dict[tuple[int, int], ConsumerRecord] = {}
        self._bytes = 0

    async def __aenter__(self) -> Self:
        await self._consumer.start()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._consumer.stop()

    async def fetch(self, stream: str, partition: int, offset: int) -> bytes:
        async with self._turn:
            if (partition, offset) not in self._kept:
                await self._load(TopicPartition(self._topic, partition), offset)
            record = self._kept.get((partition, offset))
        if not (record and record.value and stream_of(record.key) == stream):
            raise ExpiredError(
                f"offset {offset} of {self._topic}-{partition} has expired from Kafka"
            )
        return bytes(record.value)

    async def _load(self, partition: TopicPartition, offset: int) -> None:
        while self._bytes > _KEPT_BYTES:
            self._bytes -= len(self._kept.pop(next(iter(self._kept))).value or b"")
        if self._consumer.assignment() != {partition}:
            self._consumer.assign([partition])
        self._consumer.seek(partition, offset)
        self._consumer.resume(partition)
        try:
            found = await self._consumer.getmany(timeout_ms=_PATIENCE * 1000)
        except OffsetOutOfRangeError:
            return
        finally:
            self._consumer.pause(partition)  # Or it polls for ever.
        if not found:
            raise TimeoutError
        for record in found[partition]:
            if self._kept.setdefault((record.partition, record.offset), record) is record:
                self._bytes += len(record.value or b"")
