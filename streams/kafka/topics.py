"""Reaching the broker, and making sure that the topics are fit for use."""

import asyncio
import logging
import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from aiokafka import TopicPartition
from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType
from aiokafka.errors import (
    GroupCoordinatorNotAvailableError,
    InvalidConfigurationError,
    KafkaConnectionError,
    PolicyViolationError,
    TopicAlreadyExistsError,
    TopicAuthorizationFailedError,
    UnknownTopicOrPartitionError,
    for_code,
)

from pss_inference.errors import PssError
from streams.kafka.connection import Connection
from streams.kafka.records import MAX_BATCH, PARTITIONS
from streams.kafka.refusals import missing_acl

log = logging.getLogger(__name__)

_CONNECT_SECONDS = 8  # Long enough for a broker that was started a moment ago.
# Retention counts from a record's timestamp, which must not be left to a scanner's clock.
_CLOCK, _BROKERS_CLOCK = "message.timestamp.type", "LogAppendTime"
_SIZE, _POLICY = "max.message.bytes", "cleanup.policy"
_SHOW_SECONDS = 30
# Settings that a cluster's policy may refuse, each with its values from the best to the least.
Wishes = Mapping[str, Sequence[object]]
_LARGE: Wishes = {_SIZE: (MAX_BATCH, 8 * 2**20, 4 * 2**20, 2 * 2**20), _CLOCK: (_BROKERS_CLOCK,)}
_COMPACTION: Wishes = {
    # Recovery can ignore a stalled worker's late write only while the newer one is still there.
    "min.compaction.lag.ms": (3_600_000,),
    "segment.bytes": (128 * 2**20,),
}
_REFUSED_SETTING = PolicyViolationError.errno, InvalidConfigurationError.errno


@dataclass(frozen=True)
class Cluster:
    """What the broker has told of itself and of our topics."""

    id: str
    partitions: int  # Of `pss.pages`,
    retention: float  # the seconds for which it keeps a page,
    max_record: int  # and the bytes that it takes at once.
    event_partitions: int


async def ensure_topics(connection: Connection) -> Cluster:
    """Create what is missing and check the rest."""
    admin, name = await _connect(connection), connection.names.topic
    pages, table = name("pages"), name("table")
    try:
        cluster = await admin.describe_cluster()
        ensure = partial(_ensure, admin, min(3, len(cluster["brokers"])))
        partitions = await ensure(pages, PARTITIONS, _LARGE)
        events = await ensure(name("events"), partitions, _LARGE)
        await ensure(name("dead-letter"), 1, {})
        compact = {_POLICY: "compact"}
        if await ensure(table, partitions, {**_LARGE, **_COMPACTION}, compact) != partitions:
            raise PssError(f"{table} must have as many partitions as {pages}: {partitions}")
        if (await _settings(admin, table))[_POLICY] != "compact":
            raise PssError(f"{table} must have cleanup.policy=compact, or open streams are lost")
        settings = await _settings(admin, pages)
        if settings.get(_CLOCK) != _BROKERS_CLOCK:
            log.warning("%s needs %s=%s, or pages can expire early", pages, _CLOCK, _BROKERS_CLOCK)
        kept = int(settings["retention.ms"]) / 1000
        retention, size = kept if kept >= 0 else math.inf, int(settings[_SIZE])
        return Cluster(cluster["cluster_id"], partitions, retention, size, events)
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


async def _ensure(
    admin: AIOKafkaAdminClient,
    replicas: int,
    name: str,
    partitions: int,
    wishes: Wishes,
    required: Mapping[str, str] = {},
) -> int:
    """Returns the number of partitions that the topic has."""
    if name not in await admin.list_topics():
        durable = {"min.insync.replicas": (2,)} if replicas == 3 else {}
        await _create(admin, NewTopic(name, partitions, replicas), {**wishes, **durable}, required)
    with suppress(TimeoutError):
        async with asyncio.timeout(_SHOW_SECONDS):
            while True:  # A new topic takes a moment to show. Asking by name could auto-create it.
                for found in await admin.describe_topics():
                    if found["topic"] == name and found["partitions"]:
                        return len(found["partitions"])
                await asyncio.sleep(0.1)
    raise PssError(f"{name} exists, but Kafka does not list it: this user needs the ACL Describe")


async def _create(
    admin: AIOKafkaAdminClient, topic: NewTopic, wishes: Wishes, required: Mapping[str, str]
) -> None:
    async def ask(settings: Mapping[str, object], validate_only: bool = False) -> tuple[int, str]:
        topic.topic_configs = {name: str(value) for name, value in settings.items()}
        response = await admin.create_topics([topic], validate_only=validate_only)
        _, code, message = response.topic_errors[0]
        return code, message

    code, message = await ask({**required, **{name: best for name, (best, *_) in wishes.items()}})
    if code in _REFUSED_SETTING:
        # Policies word their limits in their own ways, so each value is put to a trial.
        allowed: dict[str, object] = {**required}
        for name, values in wishes.items():
            for value in values:
                if (await ask(allowed | {name: value}, True))[0] not in _REFUSED_SETTING:
                    allowed[name] = value
                    break
        code, message = await ask(allowed)
    if code == TopicAuthorizationFailedError.errno:
        operation = "Describe, or Create if it is not there,"
        raise PssError(missing_acl(operation, f"the topic {topic.name}"))
    if code and code != TopicAlreadyExistsError.errno:
        raise PssError(f"cannot create {topic.name}: {message or for_code(code).__name__}")


async def _settings(admin: AIOKafkaAdminClient, topic: str) -> dict[str, str]:
    async with asyncio.timeout(_SHOW_SECONDS):
        while True:
            resource = ConfigResource(ConfigResourceType.TOPIC, topic)
            (response,) = await admin.describe_configs([resource])
            code, message, _, _, entries = response.resources[0]
            if code != UnknownTopicOrPartitionError.errno:  # Each broker learns of it in its time.
                break
            await asyncio.sleep(0.1)
    if code == TopicAuthorizationFailedError.errno:
        raise PssError(missing_acl("DescribeConfigs", f"the topic {topic}"))
    if code:
        raise PssError(f"cannot read the settings of {topic}: {message or for_code(code).__name__}")
    return {name: value for name, value, *_ in entries}
