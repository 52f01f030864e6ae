"""Commands that run or talk to Kafka."""

import logging
import os
import sys
from collections.abc import Coroutine
from pathlib import Path
from typing import Annotated, Any, NoReturn

import typer

from pss_cli import options
from pss_cli.options import grouped, option
from pss_cli.printing import Problems
from pss_inference.errors import PssError

app = typer.Typer()


def run_service(service: Coroutine[Any, Any, None]) -> NoReturn:
    """It ends the process, since Kafka clients and their threads outlive a failure."""
    import asyncio

    status, loop = 1, asyncio.new_event_loop()
    # Clients that were left open on purpose would complain as they are collected.
    loop.set_exception_handler(lambda _, context: logging.debug("%s", context["message"]))
    try:
        loop.run_until_complete(service)
        status = 0
    except (PssError, OSError) as error:
        logging.error("%s", error)
    except Exception:
        logging.exception("failed; a restart takes up where it stopped")
    os._exit(status)


@app.command()
def broker(
    port: Annotated[int, option("port", min=0, max=65535)] = 9092,
    data: Annotated[Path, option("data", "Kafka's folder.")] = Path("pss-data"),
    cluster_id: Annotated[str | None, option("cluster-id", hidden=True)] = None,
) -> None:
    """Run one Apache Kafka node on loopback, for trials and tests."""
    from streams.local.broker import run_broker

    run_broker(port, data, cluster_id)


@app.command()
@grouped
def serve(
    kafka: options.KafkaOptions,
    segmentation: options.SegmentationOptions,
    metrics: options.MetricsOptions,
    idle_seconds: Annotated[
        float, option("idle-seconds", "Close a stream after this silence.", min=0.5)
    ] = 300,
    remember_seconds: Annotated[
        float, option("remember-seconds", "Recognise a closed stream's resends this long.", min=1)
    ] = 86400,
    session_timeout: Annotated[
        float, option("session-timeout", "Seconds until a dead worker is replaced.", min=6)
    ] = 15,
    stall_seconds: Annotated[
        float, option("stall-seconds", "/healthz fails after this long without progress.", min=2)
    ] = 240,
) -> None:
    """Run a worker: pages in from pss.pages, events out to pss.events."""
    from streams.worker.housekeeping import WorkerSettings
    from streams.worker.service import run_worker

    async def run() -> None:
        connection = kafka.connection
        timing = WorkerSettings(idle_seconds, remember_seconds, session_timeout, stall_seconds)
        with segmentation.encoder() as encoder:
            await run_worker(encoder, connection, timing, metrics.address)

    run_service(run())


@app.command()
@grouped
def publish(
    files: Annotated[list[Path], typer.Argument(help="Each file or folder is one stream.")],
    kafka: options.KafkaOptions,
    stream: Annotated[str | None, option("stream", "Its name. Default: the file's.")] = None,
) -> None:
    """Send scans to Kafka."""
    import asyncio

    from streams.kafka import publisher

    async def run() -> None:
        async for name, pages in publisher.publish(
            kafka.connection, files, stream, problems.report
        ):
            print(f"{name}\t{pages} pages", flush=True)

    with Problems() as problems:
        asyncio.run(run())


@app.command()
@grouped
def events(
    kafka: options.KafkaOptions,
    from_beginning: Annotated[bool, option("from-beginning", "Past ones too.")] = False,
) -> None:
    """Print events as JSON Lines until interrupted."""
    import asyncio

    from streams.kafka.listener import listen_to_events

    async def run() -> None:
        async for event in listen_to_events(kafka.connection, from_beginning):
            sys.stdout.buffer.write(event + b"\n")
            sys.stdout.flush()

    asyncio.run(run())
