"""Records of `pss.pages`, read again by their offsets."""

import asyncio
from typing import Self

from aiokafka import ConsumerRecord, TopicPartition
from aiokafka.errors import OffsetOutOfRangeError

from pss_inference.errors import PssError
from streams.kafka.connection import Connection
from streams.kafka.records import digest_of, stream_of

_KEPT_BYTES = 32 * 2**20  # One fetch brings other streams' pages too, which are wanted next.
_PATIENCE = 60
_POLL_MS = 1000


class ExpiredError(PssError):
    """Kafka has dropped a page, or holds another in its place."""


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

    async def fetch(self, stream: str, partition: int, offset: int, digest: str | None) -> bytes:
        """Offsets begin again when Kafka is wiped, so only the digest proves which page it is."""

        def kept() -> bytes | None:
            record = self._kept.get((partition, offset))
            is_ours = record and record.value and stream_of(record.key) == stream
            value = bytes(record.value) if record and is_ours else None
            return value if value and digest in (None, digest_of(value)) else None

        async with self._turn:
            if not (value := kept()):
                async with asyncio.timeout(_PATIENCE):
                    await self._load(TopicPartition(self._topic, partition), offset)
                value = kept()
        if not value:
            raise ExpiredError(
                f"offset {offset} of {self._topic}-{partition} has expired from Kafka"
            )
        return value

    async def _load(self, partition: TopicPartition, offset: int) -> None:
        while self._bytes > _KEPT_BYTES:
            self._bytes -= len(self._kept.pop(next(iter(self._kept))).value or b"")
        if self._consumer.assignment() != {partition}:
            self._consumer.assign([partition])
        self._consumer.seek(partition, offset)
        self._consumer.resume(partition)
        try:
            while not (found := await self._consumer.getmany(timeout_ms=_POLL_MS)):
                if not await self._is_written(partition, offset):
                    return
        except OffsetOutOfRangeError:
            return
        finally:
            self._consumer.pause(partition)  # Or it polls for ever.
        for record in found[partition]:
            if earlier := self._kept.pop((record.partition, record.offset), None):
                self._bytes -= len(earlier.value or b"")
            self._kept[record.partition, record.offset] = record
            self._bytes += len(record.value or b"")

    async def _is_written(self, partition: TopicPartition, offset: int) -> bool:
        """A fetch from a place that is not there waits as if the broker were slow."""
        known = self._consumer.partitions_for_topic(self._topic)
        if known and partition.partition not in known:
            return False
        return bool(offset < (await self._consumer.end_offsets([partition]))[partition])
