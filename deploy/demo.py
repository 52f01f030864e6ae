"""`make demo`: a scan goes through Kafka and a worker, and comes out as one PDF per document."""

import asyncio
import json
import signal
import sys
import tempfile
from contextlib import ExitStack, aclosing
from pathlib import Path

from deploy import processes
from pss_inference.errors import PssError, UnreadableError
from pss_inference.events import DocumentCompleted, DocumentStarted, PageRejected, StreamClosed
from pss_inference.scans import count_pages
from pss_inference.split import Stack, Written, open_stacks, write_document
from streams.client import follow_events
from training import synthetic

SAMPLE_DOCUMENTS = 12


def pages_in(file: Path) -> int:
    try:
        return count_pages(file)
    except UnreadableError as error:
        raise PssError(f"{file}: {error}") from None


async def show(address: str, stack: Stack, out: Path) -> None:
    async with aclosing(follow_events(address, from_beginning=True)) as events:
        async for text in events:
            event = json.loads(text)
            data = event["data"]
            match event["type"]:
                case DocumentStarted.type:
                    print(f"page {data['page']}: new document ({data['confidence']:.0%})")
                case PageRejected.type:
                    print(f"page {data['page']}: rejected: {data['reason']}")
                case DocumentCompleted.type:
                    document = DocumentCompleted.model_validate(data)
                    path = write_document(stack.pages_of(document), out, document)
                    print(f"    {Written(path, document)}")
                case StreamClosed.type:
                    print(f"{data['pages']} pages made {data['documents']} documents, in {out}")
                    return
            sys.stdout.flush()


async def while_running(worker: processes.Worker, work: "asyncio.Task[None]") -> None:
    while not (await asyncio.wait([work], timeout=1))[0]:
        if worker.process.poll() is not None:
            raise PssError("the worker stopped")
    work.result()


def demo(out: Path, scan: Path | None = None) -> None:
    with ExitStack() as started, asyncio.Runner() as runner:
        folder = Path(started.enter_context(tempfile.TemporaryDirectory(prefix="pss-demo-")))
        if scan is None:
            scan = folder / "sample.tif"
            starts = synthetic.write_stack(synthetic.generate(SAMPLE_DOCUMENTS), scan)
            print("A stack of synthetic mail, whose documents start on pages", *starts, flush=True)
        (stack,) = open_stacks([scan], pages_in)
        out.mkdir(parents=True, exist_ok=True)
        address = started.enter_context(processes.broker(folder / "kafka"))
        worker = started.enter_context(processes.worker(address))
        started.enter_context(processes.running("publish", "--broker", address, "--", scan))
        runner.run(while_running(worker, runner.get_loop().create_task(show(address, stack, out))))


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        demo(*map(Path, sys.argv[1:]))
    except (PssError, OSError) as error:
        sys.exit(f"pss: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
