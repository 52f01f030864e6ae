"""`make demo`: a scan goes through Kafka and a worker, and comes out as one PDF per document."""

import asyncio
import signal
import subprocess
import sys
import tempfile
from contextlib import ExitStack, aclosing
from pathlib import Path

from deploy import services
from pss_inference.errors import PssError, UnreadableError
from pss_inference.scans.folders import scan_files
from pss_inference.scans.opening import count_pages
from pss_inference.segmentation.events import (
    DocumentStarted,
    PageRejected,
    StreamClosed,
    parse_event,
)
from streams.kafka.connection import Connection
from streams.kafka.listener import listen_to_events
from streams.service.lifecycle import until_first_ends
from training import synthetic

SAMPLE_DOCUMENTS = 12


async def show(address: str, deliverer: services.Service, out: Path) -> None:
    async with aclosing(listen_to_events(Connection(address), from_beginning=True)) as events:
        async for text in events:
            match parse_event(text):
                case DocumentStarted(page=page, confidence=confidence):
                    print(f"page {page}: new document ({confidence:.0%})", flush=True)
                case PageRejected(page=page, reason=reason):
                    print(f"page {page}: rejected: {reason}", flush=True)
                case StreamClosed(pages=pages, documents=documents):
                    break
    while (counts := deliverer.metrics())["pss_documents_delivered_total"] < documents:
        if counts["pss_delivery_failures_total"]:
            raise PssError("a document could not be written")
        await asyncio.sleep(0.1)
    print(f"{pages} pages made {documents} documents, in {out}")


async def keep_an_eye_on(*started: services.Service) -> None:
    while all(service.process.poll() is None for service in started):
        await asyncio.sleep(1)
    raise PssError("a service stopped")


def demo(out: Path, scan: Path | None = None) -> None:
    with ExitStack() as started:
        folder = Path(started.enter_context(tempfile.TemporaryDirectory(prefix="pss-demo-")))
        if scan is None:
            scan = folder / "sample.tif"
            starts = synthetic.write_stack(synthetic.generate(SAMPLE_DOCUMENTS), scan)
            print("A stack of synthetic mail, whose documents start on pages", *starts, flush=True)
        for file in scan_files(scan):
            try:
                count_pages(file)
            except UnreadableError as error:
                raise PssError(f"{file}: {error}") from None
        address = started.enter_context(services.broker(folder / "kafka"))
        worker = started.enter_context(services.worker(address))
        target = f"--to={out}", f"--data={folder}"
        deliverer = started.enter_context(
            services.service("deliver", address, *target, stdout=subprocess.DEVNULL)
        )
        started.enter_context(services.running("publish", "--broker", address, "--", scan))
        jobs = show(address, deliverer, out), keep_an_eye_on(worker, deliverer)
        asyncio.run(until_first_ends(*jobs))


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        demo(*map(Path, sys.argv[1:]))
    except (PssError, OSError) as error:
        sys.exit(f"pss: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
