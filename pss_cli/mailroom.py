"""Commands that take scans from a folder to a document management system, by way of a clerk."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated

import typer

from pss_cli import options
from pss_cli.options import as_arguments, grouped, option
from pss_cli.service import run_service

app = typer.Typer()

_TARGET = "A folder, or the URL of paperless-ngx or of a webhook."


@dataclass(frozen=True)
class Waiting:
    settle_seconds: Annotated[
        float, option("settle-seconds", "Wait this long for more pages of a growing scan.", min=0)
    ] = 30
    give_up_seconds: Annotated[
        float, option("give-up-seconds", "Set an incomplete file aside after this long.", min=1)
    ] = 600


@app.command()
@grouped
def watch(
    folder: Annotated[Path, typer.Argument(help="Where the scanner writes.")],
    kafka: options.Kafka,
    waiting: Waiting,
    monitoring: options.Monitoring,
) -> None:
    """Publish each file that arrives in a folder."""
    from streams.watching import watcher

    patience = watcher.Patience(**asdict(waiting))
    run_service(watcher.watch(kafka.access, folder, patience, monitoring.listener))


@app.command()
@grouped
def deliver(
    to: Annotated[str, option("to", _TARGET, metavar="DIR|URL")],
    kafka: options.Kafka,
    pdfs: options.Pdfs,
    monitoring: options.Monitoring,
    paperless_token: Annotated[str | None, option("paperless-token")] = None,
    webhook_secret: Annotated[str | None, option("webhook-secret")] = None,
    hold_doubtful: options.HoldDoubtful = False,
    wait_for_type: Annotated[
        float, option("wait-for-type", "Seconds to wait for the index's suggestion.", min=0)
    ] = 0,
    data: options.Data = None,
) -> None:
    """Send each completed document, as a PDF, to a folder or a DMS."""
    from pss_inference.assembly import PdfOptions
    from streams.delivery import deliverer

    folder, form = options.data_folder(data), PdfOptions(**asdict(pdfs))
    settings = deliverer.Delivery(
        to, folder, form, hold_doubtful, wait_for_type, paperless_token, webhook_secret
    )
    run_service(deliverer.deliver(kafka.access, settings, monitoring.listener))


@app.command()
@grouped
def review(
    kafka: options.Kafka,
    folder: Annotated[
        Path | None, typer.Argument(help="The output of `pss split`. Default: the broker's.")
    ] = None,
    port: Annotated[
        int | None, option("port", "Default: 8470, or a free port.", min=0, max=65535)
    ] = None,
    host: Annotated[str, option("host", "Any but loopback needs a token.")] = "127.0.0.1",
    token: Annotated[str | None, option("token", "Safer in the environment.")] = None,
    allow_host: Annotated[
        list[str] | None, option("allow-host", "A name by which clerks reach the page.")
    ] = None,
    export: Annotated[
        Path | None, option("export", "Write the reviewed documents here for `pss train`, and end.")
    ] = None,
    data: options.Data = None,
) -> None:
    """Serve the page on which a clerk settles doubtful cuts."""
    from streams.review import server
    from streams.review.guard import Guard

    origin = folder or (kafka.access, options.data_folder(data))

    async def write(to: Path) -> None:
        async for path in server.export(origin, to):
            print(path, flush=True)

    guard = Guard(host, token, allow_host or ())
    run_service(write(export) if export else server.review(origin, guard, port))


@app.command()
@grouped
def up(
    inbox: Annotated[Path, option("inbox", "Where the scanner writes.")],
    out: Annotated[str, option("out", _TARGET, metavar="DIR|URL")],
    deciding: options.Deciding,
    pdfs: options.Pdfs,
    waiting: Waiting,
    data: options.Data = None,
    hold_doubtful: options.HoldDoubtful = False,
    port: Annotated[
        int | None, option("port", "Kafka's. Default: 9092, or a free port.", min=0, max=65535)
    ] = None,
    review_port: Annotated[int | None, option("review-port", min=0, max=65535)] = None,
) -> None:
    """Run broker, watcher, worker, delivery and review on this machine."""
    from pss_inference.model import read_manifest
    from pss_inference.reading.traineddata import language_files
    from streams.together import run_together

    read_manifest(deciding.model)
    language_files(deciding.languages)
    data = options.data_folder(data)
    hold = ["--hold-doubtful"] if hold_doubtful else []
    listen = [] if review_port is None else [f"--port={review_port}"]
    commands = {
        "serve": as_arguments(deciding),
        "watch": [*as_arguments(waiting), "--", str(inbox)],
        "deliver": [f"--to={out}", f"--data={data}", *as_arguments(pdfs), *hold],
        "review": [f"--data={data}", *listen],
    }
    run_together(inbox, out, data, port, commands)
