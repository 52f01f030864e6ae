"""`pss serve`: a worker's settings, start and end."""

import asyncio
import logging
import tempfile
from contextlib import AsyncExitStack, suppress
from typing import Any

import faust

from pss_inference.encoding.encoder import Encoder
from pss_inference.errors import PssError
from streams.kafka.connection import Connection
from streams.kafka.fetcher import PageFetcher
from streams.kafka.records import MAX_BATCH
from streams.kafka.refusals import refusal
from streams.kafka.topics import ensure_topics
from streams.service.http import ListenAddress, serving_metrics
from streams.service.lifecycle import stop_signal
from streams.service.metrics import WorkerMetrics
from streams.worker.agent import Agent
from streams.worker.checkpoint import Checkpoint
from streams.worker.decider import Decider
from streams.worker.faust_fixes import App, StreamTable
from streams.worker.housekeeping import Housekeeping, PauseGuard, WorkerSettings

log = logging.getLogger(__name__)

_STOP_SECONDS = 8


def _credentials(connection: Connection) -> faust.SASLCredentials | faust.SSLCredentials | None:
    if not connection.sasl:
        return faust.SSLCredentials(connection.ssl_context) if connection.ssl_context else None
    return faust.SASLCredentials(
        username=connection.username,
        password=connection.password,
        ssl_context=connection.ssl_context,
        mechanism=connection.sasl,
    )


def build_app(
    connection: Connection, settings: WorkerSettings, partitions: int, folder: str
) -> tuple[App, StreamTable]:
    app = App(
        connection.names.group,
        broker=[f"kafka://{address}" for address in connection.addresses],
        broker_credentials=_credentials(connection),
        datadir=folder,
        store="memory://",
        Table=StreamTable,
        key_serializer="raw",
        value_serializer="raw",
        web_enabled=False,  # It would show the table to anyone.
        topic_allow_declare=False,
        topic_disable_leader=True,
        topic_partitions=partitions,
        table_standby_replicas=0,
        stream_buffer_maxsize=4,  # The default of 4,096 would hold gigabytes of pages.
        broker_max_poll_records=8,
        stream_recovery_delay=0,
        broker_commit_interval=1,
        broker_session_timeout=settings.session_timeout,
        broker_heartbeat_interval=min(1, settings.session_timeout / 6),
        broker_request_timeout=max(90, settings.session_timeout),
        # Both wait for the record in hand, however many its pages.
        broker_rebalance_timeout=7200,
        broker_max_poll_interval=7200,
        producer_request_timeout=60,
        producer_max_request_size=MAX_BATCH,
        producer_compression_type="zstd",
    )
    changelog = app.topic(
        connection.names.topic("table"),
        key_serializer="raw",
        value_serializer="raw",
        acks=False,
        allow_empty=True,
        maxsize=64,
    )
    table = app.Table(
        "streams",
        changelog_topic=changelog,
        key_type=bytes,
        value_type=bytes,
        recovery_buffer_size=50,
    )
    return app, table  # type: ignore[return-value]


async def run_worker(
    encoder: Encoder, connection: Connection, settings: WorkerSettings, address: ListenAddress
) -> None:
    """Until SIGINT or SIGTERM. An error that is not a page's own ends it too: a restart replays.

    The caller must end the process: Faust's threads outlive a failure, and keep the partitions.
    """
    stop = stop_signal()
    async with AsyncExitStack() as stack:
        stack.enter_context(connection.errors())
        cluster = await ensure_topics(connection)
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="pss-"))
        app, table = build_app(connection, settings, cluster.partitions, folder)
        metrics, guard = WorkerMetrics(), PauseGuard(settings.session_timeout)
        metrics.model.info({"id": encoder.manifest.id, "recipe": encoder.manifest.recipe})
        metrics.retention.set(cluster.retention)
        metrics.open_streams.set_function(lambda: len(table.open))
        metrics.closed_streams.set_function(lambda: len(table.closed))
        encoder.observe = lambda stage, seconds: metrics.stages.labels(stage).observe(seconds)
        fetcher = await stack.enter_async_context(PageFetcher(connection))
        probe = await stack.enter_async_context(connection.consumer())
        checkpoint = Checkpoint(app, table, connection.names, guard.check)
        agent = Agent(Decider(checkpoint, encoder, fetcher, metrics), encoder, fetcher)
        pages = connection.names.topic("pages")
        housekeeping = Housekeeping(app, pages, table, agent, probe, metrics, settings)
        app.agent(app.topic(pages, allow_empty=True), name="segment")(agent.read)
        started = False

        def ready() -> bool:
            return started and not app.rebalancing and app.recovered

        await stack.enter_async_context(
            serving_metrics(metrics, address, housekeeping.healthy, ready)
        )
        await asyncio.to_thread(encoder.warm_up)

        async def run_app() -> None:
            nonlocal started
            await app.start()
            started = True
            log.info("serving %s with model %s", connection.broker, encoder.manifest.id)
            await housekeeping.run()

        async def watch_app() -> None:
            while not (failure := app.failure):
                await asyncio.sleep(0.25)
            cause = refusal(failure, connection.names.group) or repr(failure)
            raise PssError(f"the connection to Kafka failed: {cause}")

        jobs = guard.run(), agent.decide(), run_app(), watch_app(), stop.wait(), agent.failure
        tasks: list[asyncio.Future[Any]] = [asyncio.ensure_future(job) for job in jobs]
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        for task in done:
            task.result()
        # Finishing the pages in hand and leaving the group only saves the next worker time.
        with suppress(TimeoutError):
            await asyncio.wait_for(asyncio.shield(app.stop()), _STOP_SECONDS)
