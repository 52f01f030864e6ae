"""Commands that run or talk to Kafka."""

import logging
import os
import sys
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from pss_cli import options
from pss_cli.printing import Problems

app = typer.Typer()

Broker = Annotated[str, typer.Option(envvar="PSS_BROKER", metavar="HOST:PORT", help="Kafka.")]
LOCAL = "127.0.0.1:9092"


@app.command()
def broker(
    port: Annotated[int, typer.Option(envvar="PSS_PORT", min=0, max=65535)] = 9092,
    data: Annotated[Path, typer.Option(envvar="PSS_DATA", help="Kafka's folder.")] = Path(
        "pss-data"
    ),
) -> None:
    """Run one Apache Kafka node on loopback, for trials and tests."""
    from streams.broker import run_broker

    run_broker(port, data)


@app.command()
def serve(
    broker: Broker = LOCAL,
    model: options.Model = None,
    metrics_port: Annotated[
        int | None,
        typer.Option(
            envvar="PSS_METRICS_PORT", min=0, max=65535, help="Default: 9464, or a free port."
        ),
    ] = None,
    metrics_host: Annotated[str, typer.Option(envvar="PSS_METRICS_HOST")] = "127.0.0.1",
    idle_seconds: Annotated[
        float,
        typer.Option(envvar="PSS_IDLE_SECONDS", min=0.5, help="Close a stream after this silence."),
    ] = 300,
    session_timeout: Annotated[
        float,
        typer.Option(
            envvar="PSS_SESSION_TIMEOUT", min=6, help="Seconds until a dead worker is replaced."
        ),
    ] = 15,
    device: options.Device = "auto",
    processes: options.Processes = None,
) -> None:
    """Run a worker: pages in from pss.pages, events out to pss.events."""
    import asyncio

    from pss_inference.encoder import Encoder
    from pss_inference.errors import PssError
    from streams import worker

    settings = worker.Settings(broker, metrics_host, metrics_port, idle_seconds, session_timeout)
    status = 1
    with closing(Encoder(model, device, processes)) as encoder:
        try:
            asyncio.new_event_loop().run_until_complete(worker.serve(encoder, settings))
            status = 0
        except PssError as error:
            logging.error("%s", error)
        except Exception:
            logging.exception("the worker failed; a restart takes up where it stopped")
    # Faust's threads outlive a failure, and would keep the partitions from other workers.
    os._exit(status)


@app.command()
def publish(
    files: Annotated[list[Path], typer.Argument(help="Each file or folder is one stream.")],
    broker: Broker = LOCAL,
    stream: Annotated[
        str | None, typer.Option(envvar="PSS_STREAM", help="Its name. Default: the file's.")
    ] = None,
) -> None:
    """Send scans to Kafka, a page a record."""
    import asyncio

    from streams import client

    async def run() -> None:
        async for name, pages in client.publish(broker, files, stream, problems.report):
            print(f"{name}\t{pages} pages", flush=True)

    with Problems() as problems:
        asyncio.run(run())


@app.command()
def events(
    broker: Broker = LOCAL,
    from_beginning: Annotated[
        bool, typer.Option("--from-beginning", envvar="PSS_FROM_BEGINNING", help="Past ones too.")
    ] = False,
) -> None:
    """Print events as JSON Lines until interrupted."""
    import asyncio

    from streams import client

    async def run() -> None:
        async for event in client.follow_events(broker, from_beginning):
            sys.stdout.buffer.write(event + b"\n")
            sys.stdout.flush()

    asyncio.run(run())
