"""Records of `pss.pages`, read again by their offsets."""

import asyncio
from dataclasses import replace
from typing import Self

from aiokafka import TopicPartition
from aiokafka.errors import OffsetOutOfRangeError

from pss_inference.errors import PssError
from streams.kafka.connection import Connection
from streams.kafka.parts import LOST_PART
from streams.kafka.records import MAX_RECORD, PageRecord, parse_record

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
        self._kept: dict[tuple[int, int], PageRecord] = {}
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
            if record and record.stream == stream and digest in (None, record.digest):
                return record.value
            return None

        async with self._turn:
            if not kept():
                record = await self._load(partition, offset)
                if record and record.parts:
                    self._keep(await self._joined(record))
            if value := kept():
                return value
        raise ExpiredError(f"offset {offset} of {self._topic}-{partition} has expired from Kafka")

    async def whole(self, record: PageRecord) -> PageRecord:
        """A record that went in parts gets its value, or a fault if Kafka has lost one."""
        if not record.parts or record.fault:
            return record
        async with self._turn:
            return await self._joined(record)

    async def _joined(self, record: PageRecord) -> PageRecord:
        value = bytearray()
        for offset in record.parts.offsets if record.parts else ():
            # A part is always loaded, since one that is kept may be from before a wipe.
            part = await self._load(record.partition, offset) if offset >= 0 else None
            if not part or len(value) + len(part.value) > MAX_RECORD:
                break
            value += part.value
        whole = replace(record, value=bytes(value), parts=None)
        is_right = record.parts and record.parts.digest == whole.digest
        return whole if is_right else replace(whole, value=b"", fault=LOST_PART)

    async def _load(self, number: int, offset: int) -> PageRecord | None:
        partition = TopicPartition(self._topic, number)
        if self._consumer.assignment() != {partition}:
            self._consumer.assign([partition])
        self._consumer.seek(partition, offset)
        self._consumer.resume(partition)
        try:
            async with asyncio.timeout(_PATIENCE):
                while not (found := await self._consumer.getmany(timeout_ms=_POLL_MS)):
                    if not await self._is_written(partition, offset):
                        return None
        except OffsetOutOfRangeError:
            return None
        finally:
            self._consumer.pause(partition)  # Or it polls for ever.
        while self._bytes > _KEPT_BYTES:
            self._bytes -= len(self._kept.pop(next(iter(self._kept))).value)
        records = [
            parse_record(number, one.offset, one.timestamp / 1000, one.key, one.value, one.headers)
            for one in found[partition]
        ]
        for record in records:
            if not record.is_part:
                self._keep(record)
        return records[0] if records[0].offset == offset else None

    def _keep(self, record: PageRecord) -> None:
        if earlier := self._kept.pop((record.partition, record.offset), None):
            self._bytes -= len(earlier.value)
        self._kept[record.partition, record.offset] = record
        self._bytes += len(record.value)

    async def _is_written(self, partition: TopicPartition, offset: int) -> bool:
        """A fetch from a place that is not there waits as if the broker were slow."""
        known = self._consumer.partitions_for_topic(self._topic)
        if known and partition.partition not in known:
            return False
        return bool(offset < (await self._consumer.end_offsets([partition]))[partition])
