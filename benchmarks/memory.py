"""A worker's memory with its pool: over a long run, under large pages, and over short streams."""

import asyncio
import io
import tempfile
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Literal

import numpy as np
import psutil
import typer
from PIL import Image

from benchmarks import baseline, traffic
from benchmarks.stacks import make_stack
from pss_cli.printing import print_table
from pss_inference.originals import extract_page
from pss_inference.scans import load_page
from streams import processes

_LARGE = 5 * 2**20


def megabytes(worker: processes.Service) -> float:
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


def watch(worker: processes.Service, marks: Iterable[int]) -> Iterator[list[str]]:
    for mark in marks:
        peak = 0.0
        while (counts := worker.metrics())["pss_pages_total"] < mark or not peak:
            peak = max(peak, megabytes(worker))
            time.sleep(1)
        entries = counts["pss_open_streams"] + counts["pss_closed_streams"]
        yield [f"{mark:,}", f"{peak:.0f}", f"{entries:.0f}"]


def main(documents: Path, case: Literal["long", "large", "short"], pages: int = 5000) -> None:
    """A backlog of PAGES: in 20 streams, the same at 5 MB each, or each a stream of its own."""
    with tempfile.TemporaryDirectory() as name, processes.broker(Path(name, "kafka")) as address:
        count = {"long": 400, "large": 8, "short": 1}[case]
        places = baseline.pages_of(make_stack(documents, "group4", count, Path(name)))
        records = [extract_page(*page) for page in places]
        if case == "large":
            records = [*map(grainy, records)]
        if case == "short":  # Blank pages open and close streams like any others, but sooner.
            Image.new("L", (85, 110), 255).save(blank := io.BytesIO(), "PNG")
            records = [blank.getvalue()]
        sent = traffic.interleaved(records, pages, pages if case == "short" else 20, case)
        asyncio.run(traffic.publish(address, sent))
        with processes.worker(address, "--remember-seconds", 30) as worker:
            rows = [*watch(worker, range(pages // 10, pages + 1, pages // 10))]
    print_table([["Pages", "Peak MB since the row before", "Table entries"], *rows])


if __name__ == "__main__":
    typer.run(main)
