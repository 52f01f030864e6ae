"""`pss serve`: a worker's settings, start and end."""

import asyncio
import logging
import signal
import tempfile
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass
from typing import Any

from pss_inference.encoder import Encoder
from pss_inference.errors import PssError
from streams.agent import Agent
from streams.faust_fixes import App, StreamTable
from streams.metrics import Metrics, serve_http
from streams.topics import ensure_topics, kafka_errors
from streams.wire import MAX_BATCH, PAGES, TABLE

log = logging.getLogger(__name__)

_STOP_SECONDS = 15


@dataclass(frozen=True)
class Settings:
    broker: str
    metrics_host: str
    metrics_port: int | None
    idle_seconds: float
    session_timeout: float


def build_app(settings: Settings, partitions: int, folder: str) -> tuple[App, StreamTable]:
    app = App(
        "pss",
        broker=[f"kafka://{address}" for address in settings.broker.split(",")],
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
        broker_rebalance_timeout=300,  # It waits for the record in hand, however many its pages.
        producer_request_timeout=60,
        producer_max_request_size=MAX_BATCH,
        producer_compression_type="lz4",
    )
    changelog = app.topic(
        TABLE,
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


async def serve(encoder: Encoder, settings: Settings) -> None:
    """Until SIGINT or SIGTERM. An error that is not a page's own ends it too: a restart replays."""
    loop = asyncio.get_running_loop()
    stop = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        loop.add_signal_handler(number, stop.set)
    async with AsyncExitStack() as stack:
        stack.enter_context(kafka_errors(settings.broker))
        partitions = await ensure_topics(settings.broker)
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="pss-"))
        app, table = build_app(settings, partitions, folder)
        metrics = Metrics()
        metrics.model.info({"id": encoder.manifest.id, "recipe": encoder.manifest.recipe})
        agent = Agent(app, table, encoder, metrics, settings.idle_seconds)
        app.agent(app.topic(PAGES, allow_empty=True), name="segment")(agent.read)
        started = False

        def ready() -> bool:
            return started and not app.rebalancing and app.recovered

        http = await serve_http(
            metrics, agent.healthy, ready, settings.metrics_host, settings.metrics_port
        )
        stack.push_async_callback(http.cleanup)
        await asyncio.to_thread(encoder.warm_up)

        async def run_app() -> None:
            nonlocal started
            await app.start()
            started = True
            log.info("serving %s with model %s", settings.broker, encoder.manifest.id)
            await app.wait_until_stopped()

        async def watch_app() -> None:
            while not app.crashed:
                await asyncio.sleep(0.25)
            raise PssError(f"the connection to Kafka failed: {app.crash_reason!r}")

        jobs = agent.watch_for_stalls, agent.decide, agent.close_idle_streams, run_app, watch_app
        tasks: list[asyncio.Future[Any]] = [
            asyncio.ensure_future(job()) for job in (*jobs, stop.wait)
        ]
        done, _ = await asyncio.wait([*tasks, agent.failure], return_when=asyncio.FIRST_COMPLETED)
        for task in done:
            task.result()
        # Finishing the pages in hand and leaving the group only saves the next worker time.
        with suppress(TimeoutError):
            await asyncio.wait_for(asyncio.shield(app.stop()), _STOP_SECONDS)
