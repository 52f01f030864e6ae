"""Commands that take scans from a folder to a document management system, by way of a clerk."""

import logging
import os
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pss_cli import options
from pss_cli.options import as_arguments, grouped, option
from pss_cli.printing import print_fields
from pss_cli.service import run_service
from pss_inference.errors import PssError
from pss_inference.reading.settings import LANGUAGES
from streams.kafka.names import Names

if TYPE_CHECKING:
    from streams.review.auth import Authorizer
    from streams.review.learning import LearningSettings
    from streams.review.status import Mailroom

log = logging.getLogger(__name__)
app = typer.Typer()

_TARGET = "A folder, or the URL of paperless-ngx or of a webhook."


@dataclass(frozen=True)
class WatchOptions:
    """The options that say how long a watcher waits for a file."""

    settle_seconds: Annotated[
        float, option("settle-seconds", "Wait this long for more pages of a growing scan.", min=0)
    ] = 30
    give_up_seconds: Annotated[
        float, option("give-up-seconds", "Set an incomplete file aside after this long.", min=1)
    ] = 600


@dataclass(frozen=True)
class AccessOptions:
    """The options that say who can reach the review page."""

    host: Annotated[str, option("host", "The review page's. Any but loopback needs a token.")] = (
        "127.0.0.1"
    )
    token: Annotated[str | None, option("token", "Safer in the environment.")] = None
    allow_host: Annotated[
        list[str] | None, option("allow-host", "A name by which clerks reach the page.")
    ] = None

    def authorizer(self) -> "Authorizer":
        from streams.review.auth import Authorizer

        return Authorizer(self.host, self.token, self.allow_host or ())


def _port(name: str) -> Any:
    return option(name, "Default: the usual, or a free one.", min=0, max=65535)


@dataclass(frozen=True)
class MetricsPorts:
    """The options that say where each service of `pss up` serves its metrics."""

    serve_metrics_port: Annotated[int | None, _port("serve-metrics-port")] = None
    watch_metrics_port: Annotated[int | None, _port("watch-metrics-port")] = None
    deliver_metrics_port: Annotated[int | None, _port("deliver-metrics-port")] = None
    review_metrics_port: Annotated[int | None, _port("review-metrics-port")] = None

    def arguments(self, service: str) -> list[str]:
        port = getattr(self, f"{service}_metrics_port")
        return as_arguments(options.MetricsOptions(metrics_port=port))


@app.command()
@grouped
def watch(
    folder: Annotated[Path, typer.Argument(help="Where the scanner writes.")],
    kafka: options.KafkaOptions,
    watch_options: WatchOptions,
    metrics: options.MetricsOptions,
    journal: Annotated[
        Path | None, option("journal", "A deliverer's journal.db. A file then waits for delivery.")
    ] = None,
) -> None:
    """Publish each file that arrives in a folder."""
    from streams.inbox import watcher
    from streams.inbox.intake import WatchSettings

    settings = WatchSettings(**asdict(watch_options))
    run_service(watcher.watch(kafka.connection, folder, settings, metrics.address, journal))


@app.command()
@grouped
def deliver(
    to: Annotated[str, option("to", _TARGET, metavar="DIR|URL")],
    kafka: options.KafkaOptions,
    output: options.OutputOptions,
    metrics: options.MetricsOptions,
    paperless_token: Annotated[str | None, option("paperless-token")] = None,
    paperless_keep_owner: Annotated[
        bool, option("paperless-keep-owner", "Leave documents visible to the token's user alone.")
    ] = False,
    webhook_secret: Annotated[str | None, option("webhook-secret")] = None,
    hold_doubtful: options.HoldDoubtful = False,
    wait_for_type: Annotated[
        float, option("wait-for-type", "Seconds to wait for the index's suggestion.", min=0)
    ] = 0,
    data: options.Data = None,
) -> None:
    """Send each completed document, as a PDF, to a folder or a DMS."""
    from pss_inference.pdf.builder import PdfOptions
    from streams.delivery import deliverer
    from streams.delivery.settings import DeliverySettings

    folder, form = options.data_folder(data), PdfOptions(**asdict(output))
    settings = DeliverySettings(
        to,
        folder,
        form,
        hold_doubtful,
        wait_for_type,
        paperless_token,
        webhook_secret,
        paperless_keep_owner,
    )
    run_service(deliverer.deliver(kafka.connection, settings, metrics.address))


@app.command()
@grouped
def review(
    kafka: options.KafkaOptions,
    metrics: options.MetricsOptions,
    access: AccessOptions,
    folder: Annotated[
        Path | None, typer.Argument(help="The output of `pss split`. Default: the broker's.")
    ] = None,
    port: Annotated[
        int | None, option("port", "Default: 8470, or a free port.", min=0, max=65535)
    ] = None,
    export: Annotated[
        Path | None, option("export", "Write the reviewed documents here for `pss train`, and end.")
    ] = None,
    data: options.Data = None,
    model: Annotated[
        Path | None,
        option("model", "The model that learning begins with. Default: the shipped one."),
    ] = None,
    languages: options.Languages = LANGUAGES,
    device: options.Device = "auto",
    supervised: Annotated[bool, option("supervised", hidden=True)] = False,
) -> None:
    """Serve the page on which a clerk settles doubtful cuts."""
    from streams.review import server

    data = options.data_folder(data)
    origin = folder or (kafka.connection, data)

    async def write(to: Path) -> None:
        async for path in server.export(origin, to):
            print(path, flush=True)

    def learning() -> "LearningSettings":
        from pss_inference.storage.files import HIDDEN
        from streams.local.processes import start
        from streams.review.learning import LearningSettings
        from streams.review.learnt_models import MODELS, LearntModels

        parent = folder / HIDDEN / MODELS if folder else data / Names(kafka.prefix).folder(MODELS)
        models = LearntModels(parent, model, on_local_disk=not folder)
        train = partial(
            start, "train", "--recipe=default", f"--languages={languages}", f"--device={device}"
        )
        used_by = "pss split" if folder else "pss serve"
        return LearningSettings(models, train, None if supervised else used_by)

    mailroom = None if folder else _mailroom(data)
    serving = origin, access.authorizer(), port, metrics.address, learning, mailroom
    run_service(write(export) if export else server.review(*serving))


def _mailroom(data: Path) -> "Mailroom":
    from streams.delivery import status as documents
    from streams.inbox import status as scans
    from streams.local.supervisor import inbox_of
    from streams.review.status import Mailroom

    inbox = inbox_of(data)
    of_scans = {"scan": (scans, inbox)} if inbox else {}
    return Mailroom({**of_scans, "document": (documents, data)}, inbox)


@app.command()
@grouped
def up(
    inbox: Annotated[Path, option("inbox", "Where the scanner writes.")],
    out: Annotated[str, option("out", _TARGET, metavar="DIR|URL")],
    segmentation: options.SegmentationOptions,
    output: options.OutputOptions,
    watch_options: WatchOptions,
    access: AccessOptions,
    metrics_ports: MetricsPorts,
    data: options.Data = None,
    hold_doubtful: options.HoldDoubtful = False,
    port: Annotated[
        int | None, option("port", "Kafka's. Default: 9092, or a free port.", min=0, max=65535)
    ] = None,
    review_port: Annotated[int | None, _port("review-port")] = None,
) -> None:
    """Run broker, watcher, worker, delivery and review on this machine."""
    from pss_inference.models.manifest import read_manifest
    from pss_inference.pdf.builder import PdfOptions
    from pss_inference.reading.ocr.tesseract import language_files
    from streams.delivery.queue import JOURNAL
    from streams.delivery.settings import DeliverySettings
    from streams.local.supervisor import prepare_folders, supervise
    from streams.review.learnt_models import MODELS, LearntModels

    read_manifest(segmentation.model)
    language_files(segmentation.languages)
    access.authorizer()
    if access.token:  # Other users can read a command line.
        os.environ["PSS_TOKEN"] = access.token
    data = options.data_folder(data)
    prepare_folders(inbox, out, data)
    models = LearntModels(data / MODELS, segmentation.model)
    hold = ["--hold-doubtful"] if hold_doubtful else []
    listen = [] if review_port is None else [f"--port={review_port}"]
    listen += [f"--host={access.host}", *(f"--allow-host={one}" for one in access.allow_host or ())]
    learn = options.ModelOptions(
        model=segmentation.model, languages=segmentation.languages, device=segmentation.device
    )
    journal = DeliverySettings(out, data, PdfOptions()).folder(Names()) / JOURNAL

    def commands() -> dict[str, list[str]]:
        own = {
            "serve": as_arguments(replace(segmentation, model=models.in_use())),
            "watch": [*as_arguments(watch_options), f"--journal={journal}", "--", str(inbox)],
            "deliver": [f"--to={out}", f"--data={data}", *as_arguments(output), *hold],
            "review": [f"--data={data}", *listen, "--supervised", *as_arguments(learn)],
        }
        return {name: [*metrics_ports.arguments(name), *own[name]] for name in own}

    supervise(data, port, commands)


Name = Annotated[str | None, typer.Argument(help="Part of the name of a scan or of a PDF.")]
InboxOption = Annotated[Path | None, option("inbox", "Default: that of `pss up` with this --data.")]


def _folders(inbox: Path | None, data: Path | None) -> tuple[Path | None, Path]:
    from streams.local.supervisor import inbox_of

    data = options.data_folder(data)
    if not (inbox or data.is_dir()):
        raise PssError(f"{data}: no such folder; give the --data of pss up or pss deliver")
    return inbox or inbox_of(data), data


@app.command()
def status(name: Name = None, inbox: InboxOption = None, data: options.Data = None) -> None:
    """Say where each unfinished scan and document is, and why; with NAME, finished ones too."""
    from streams.delivery import status as documents
    from streams.inbox import status as scans

    inbox, data = _folders(inbox, data)
    rows = [("scan", *row) for row in (scans.status(inbox, name) if inbox else ())]
    rows += [("document", *row) for row in documents.status(data, name)]
    if name and not rows:
        raise PssError(f"no scan or document has {name!r} in its name")
    for row in rows:
        print_fields(*row)
    if not rows:
        log.info("nothing is waiting, held or set aside")


@app.command()
def retry(name: Name = None, inbox: InboxOption = None, data: options.Data = None) -> None:
    """Send again the scans and documents that were set aside."""
    from streams.delivery import status as documents
    from streams.inbox import status as scans

    inbox, data = _folders(inbox, data)
    names = [*(scans.retry(inbox, name) if inbox else ()), *documents.retry(data, name)]
    if name and not names:
        raise PssError(f"nothing that was set aside has {name!r} in its name")
    for one in names:
        print_fields(one)
