"""A worker's memory with its pool: over a long run, under large pages, and over short streams."""

import asyncio
import io
import tempfile
import time
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import Literal

import numpy as np
import psutil
import typer
from PIL import Image

from benchmarks import baseline, traffic
from benchmarks.stacks import make_stack
from deploy import services
from pss_cli.printing import print_table
from pss_inference.scans.opening import load_page
from pss_inference.scans.originals import extract_page

_LARGE, _BACKLOG = 5 * 2**20, 2000


def megabytes(worker: services.Service) -> float:
    """Proportional set size, which counts shared pages once."""
    main = psutil.Process(worker.process.pid)
    family = main, *main.children(recursive=True)
    return sum(float(process.memory_full_info().pss) for process in family) / 2**20


def grainy(record: bytes) -> bytes:
    """As a colour scan at 300 dpi, of 5 MB or a little more."""
    grey = np.asarray(load_page(record, 0).resize((2550, 3300)))[..., None] * 0.85
    grain = np.random.default_rng(0).integers(0, 36, (*grey.shape[:2], 3))
    image = Image.fromarray((grey + grain).astype(np.uint8))
    for quality in range(90, 101):
        image.save(out := io.BytesIO(), "JPEG", quality=quality)
        if out.tell() >= _LARGE:
            break
    return out.getvalue()


def watch(worker: services.Service, pages: int, feed: Callable[[int], None]) -> Iterator[list[str]]:
    for mark in range(pages // 10, pages + 1, pages // 10):
        peak = 0.0
        while (counts := worker.metrics())["pss_pages_total"] < mark or not peak:
            peak = max(peak, megabytes(worker))
            feed(int(counts["pss_pages_total"]))
            time.sleep(1)
        entries = counts["pss_open_streams"] + counts["pss_closed_streams"]
        yield [f"{mark:,}", f"{peak:.0f}", f"{entries:.0f}"]


def main(documents: Path, case: Literal["long", "large", "short"], pages: int = 5000) -> None:
    """PAGES in 20 streams, the same at 5 MB each, or each a stream of its own."""
    with tempfile.TemporaryDirectory() as name, services.broker(Path(name, "kafka")) as address:
        records = [b"unreadable"]  # It opens and closes a stream like any page, but sooner.
        if case != "short":
            stack = make_stack(documents, "group4", 400 if case == "long" else 8, Path(name))
            records = [extract_page(*page) for page in baseline.pages_in(stack)]
        if case == "large":
            records = [*map(grainy, records)]
        waiting = traffic.interleaved(records, pages, pages if case == "short" else 20, case)
        sent = 0

        def feed(decided: int) -> None:
            nonlocal sent
            if decided + _BACKLOG / 2 > sent and (more := [*islice(waiting, _BACKLOG)]):
                asyncio.run(traffic.publish(address, more))
                sent += len(more)

        feed(0)
        with services.worker(address, "--remember-seconds", 30) as worker:
            rows = [*watch(worker, pages, feed)]
    print_table([["Pages", "Peak MB since the row before", "Table entries"], *rows])


if __name__ == "__main__":
    typer.run(main)
