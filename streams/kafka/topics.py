"""Reaching the broker, and making sure that the topics are fit for use."""

import asyncio
import logging
import math
from contextlib import suppress
from dataclasses import dataclass

from aiokafka import TopicPartition
from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType
from aiokafka.errors import (
    GroupCoordinatorNotAvailableError,
    KafkaConnectionError,
    TopicAlreadyExistsError,
    for_code,
)

from pss_inference.errors import PssError
from streams.kafka.connection import Connection
from streams.kafka.records import MAX_BATCH, PARTITIONS

log = logging.getLogger(__name__)

_CONNECT_SECONDS = 8  # Long enough for a broker that was started a moment ago.
# Retention counts from a record's timestamp, which must not be left to a scanner's clock.
_CLOCK, _BROKERS_CLOCK = "message.timestamp.type", "LogAppendTime"
_LARGE = {"max.message.bytes": str(MAX_BATCH), _CLOCK: _BROKERS_CLOCK}
_COMPACTED = {
    "cleanup.policy": "compact",
    # Recovery can ignore a stalled worker's late write only while the newer one is still there.
    "min.compaction.lag.ms": str(3_600_000),
    "segment.bytes": str(128 * 2**20),
}


@dataclass(frozen=True)
class Cluster:
    """What the broker has told of itself and of our topics."""

    id: str
    partitions: int  # Of `pss.pages`,
    retention: float  # and the seconds for which it keeps a page.
    event_partitions: int


async def ensure_topics(connection: Connection) -> Cluster:
    """Create what is missing and check the rest."""
    admin, name = await _connect(connection), connection.names.topic
    pages, table = name("pages"), name("table")
    try:
        cluster = await admin.describe_cluster()
        replicas = min(3, len(cluster["brokers"]))
        partitions = await _ensure(admin, NewTopic(pages, PARTITIONS, replicas, None, _LARGE))
        events = await _ensure(admin, NewTopic(name("events"), partitions, replicas, None, _LARGE))
        await _ensure(admin, NewTopic(name("dead-letter"), 1, replicas))
        changelog = NewTopic(table, partitions, replicas, None, _LARGE | _COMPACTED)
        if await _ensure(admin, changelog) != partitions:
            raise PssError(f"{table} must have as many partitions as {pages}: {partitions}")
        if await _setting(admin, table, "cleanup.policy") != "compact":
            raise PssError(f"{table} must have cleanup.policy=compact, or open streams are lost")
        if await _setting(admin, pages, _CLOCK) != _BROKERS_CLOCK:
            log.warning("%s needs %s=%s, or pages can expire early", pages, _CLOCK, _BROKERS_CLOCK)
        kept = int(await _setting(admin, pages, "retention.ms")) / 1000
        return Cluster(cluster["cluster_id"], partitions, kept if kept >= 0 else math.inf, events)
    finally:
        await admin.close()


async def workers_positions(connection: Connection, cluster: Cluster) -> dict[int, float]:
    """For each partition of pages, the offset before which no record will give another event.

    It is infinite where no record waits, whatever Kafka may have held before.
    """
    topic, admin = connection.names.topic("pages"), await _connect(connection)
    partitions = [TopicPartition(topic, number) for number in range(cluster.partitions)]
    try:
        async with asyncio.timeout(30), connection.consumer() as consumer:
            ends = await consumer.end_offsets(partitions)
            firsts = await consumer.beginning_offsets(partitions)
            stored = {}
            with suppress(GroupCoordinatorNotAvailableError):  # No worker has ever joined.
                stored = await admin.list_consumer_group_offsets(connection.names.group)
    finally:
        await admin.close()
    reached = {at: max(firsts[at], stored[at].offset if at in stored else 0) for at in partitions}
    return {at.partition: reached[at] if reached[at] < ends[at] else math.inf for at in partitions}


async def _connect(connection: Connection) -> AIOKafkaAdminClient:
    async with asyncio.timeout(_CONNECT_SECONDS):
        while True:
            admin = AIOKafkaAdminClient(**connection.options)
            try:
                await admin.start()
            except BaseException as error:
                await admin.close()
                if not isinstance(error, KafkaConnectionError):
                    raise
                await asyncio.sleep(0.25)
            else:
                return admin


async def _ensure(admin: AIOKafkaAdminClient, topic: NewTopic) -> int:
    if topic.name not in await admin.list_topics():
        _, code, *message = (await admin.create_topics([topic])).topic_errors[0]
        if code and for_code(code) is not TopicAlreadyExistsError:
            raise PssError(f"cannot create {topic.name}: {for_code(code).__name__} {message}")
    async with asyncio.timeout(30):
        while True:  # A new topic takes a moment to show. Asking by name could auto-create it.
            for found in await admin.describe_topics():
                if found["topic"] == topic.name and found["partitions"]:
                    return len(found["partitions"])
            await asyncio.sleep(0.1)


async def _setting(admin: AIOKafkaAdminClient, topic: str, name: str) -> str:
    resource = ConfigResource(ConfigResourceType.TOPIC, topic, {name: None})
    (response,) = await admin.describe_configs([resource])
    return "".join(entry[1] for entry in response.resources[0][4] if entry[0] == name)
