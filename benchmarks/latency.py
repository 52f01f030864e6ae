"""A short file from start to exit, the wait for a page's event, and a second worker's gain."""

import asyncio
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, aclosing
from pathlib import Path

import numpy as np
import psutil
import typer

from benchmarks import baseline, traffic
from benchmarks.speed import STREAMS, Timings, split, timed
from benchmarks.stacks import make_stack
from deploy import services
from pss_cli.printing import print_table
from pss_inference.scans.originals import extract_page
from pss_inference.segmentation.events import DocumentStarted, StreamClosed
from streams.kafka.connection import Connection
from streams.kafka.listener import listen_to_events

PAGES_A_SECOND, PACED_PAGES = 2, 100


async def waits(address: str, records: Sequence[bytes]) -> list[float]:
    sent, found = {}, []

    def pages() -> Iterator[traffic.Sent]:
        for page in traffic.interleaved(records, PACED_PAGES, 1, "paced"):
            sent[page.page] = time.perf_counter()
            yield page

    async def publish() -> None:
        await asyncio.sleep(1)  # For the consumer to connect.
        await traffic.publish(address, pages(), 1 / PAGES_A_SECOND)

    publishing = asyncio.create_task(publish())
    async with aclosing(listen_to_events(Connection(address), from_beginning=True)) as events:
        async for event in (json.loads(text) async for text in events):
            if event["type"] == DocumentStarted.type:
                found.append(time.perf_counter() - sent[event["data"]["page"]])
            elif event["type"] == StreamClosed.type:
                break
    await publishing
    return found


def on_own_cores(address: str, records: Sequence[bytes], count: int, timings: Timings) -> None:
    with ExitStack() as started:
        workers = []
        for core in sorted(os.sched_getaffinity(0))[:count]:
            workers.append(started.enter_context(services.worker(address, "--processes", 1)))
            main = psutil.Process(workers[-1].process.pid)
            for process in (main, *main.children(recursive=True)):
                for thread in process.threads():
                    os.sched_setaffinity(thread.id, {core})
        time.sleep(3)  # For the rebalance.
        name = f"{count} workers"
        with timed(timings, name):
            pages = traffic.interleaved(records, len(records), STREAMS, name)
            traffic.run_through(address, pages, STREAMS, name)


def main(documents: Path, pages: int = 400) -> None:
    """DOCUMENTS is a folder of scans."""
    timings: Timings = {}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        short = make_stack(documents, "group4", 3, folder / "short")
        with timed(timings, "baseline"):
            subprocess.run([sys.executable, "-m", "benchmarks.baseline", short], check=True)
        with timed(timings, "split"):
            split(short, folder / "out")
        places = baseline.pages_in(make_stack(documents, "group4", pages, folder))
        one_page = baseline.seconds_per_page(places[:PACED_PAGES], 16)
        records = [extract_page(*page) for page in places]
        with services.broker(folder / "kafka") as address:
            with services.worker(address):
                wait = float(np.quantile(asyncio.run(waits(address, records)), 0.95))
            for count in (1, 2):
                on_own_cores(address, records, count, timings)
    pairs = {
        "3 pages from start to exit, against the baseline": (timings["split"], timings["baseline"]),
        "Publish to event at p95, against the baseline's page": (wait, one_page),
        "One worker on a core, against two on a core each": (
            timings["1 workers"],
            timings["2 workers"],
        ),
    }
    rows = [[name, f"{a:.2f}", f"{b:.2f}", f"{a / b:.2f}"] for name, (a, b) in pairs.items()]
    print_table([["", "Seconds", "Against", "Ratio"], *rows])


if __name__ == "__main__":
    typer.run(main)
