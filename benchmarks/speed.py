"""Pages a second of `pss split` and of the service, as ratios to the paper's pipeline."""

import asyncio
import json
import multiprocessing
import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import aclosing, contextmanager
from functools import cache, partial
from pathlib import Path

import numpy as np
import pytesseract
import torch
import typer

from deploy import processes
from pss_cli.printing import print_table
from pss_inference.events import StreamClosed
from pss_inference.paper.networks import Vgg
from pss_inference.pool import single_threaded, usable_cores
from pss_inference.reading.whole_page import small_image
from pss_inference.scans import count_pages, load_page
from streams.client import follow_events
from training.documents import find_files
from training.scanning import scan_as_one

Timings = dict[str, float]


@contextmanager
def timed(timings: Timings, name: str) -> Iterator[None]:
    start = time.perf_counter()
    yield
    timings[name] = time.perf_counter() - start


@cache
def _vgg() -> Vgg:
    os.environ["OMP_THREAD_LIMIT"] = "1"
    single_threaded()
    torch.set_num_threads(1)
    return Vgg(pretrained=True)


@torch.inference_mode()
def _baseline_page(stack: Path, index: int) -> None:
    page = load_page(stack, index)
    pytesseract.image_to_string(page.convert("1"))
    _vgg()(torch.tensor(small_image(np.invert(np.asarray(page))))[None])


def baseline(stack: Path, timings: Timings) -> None:
    """Whole-page pytesseract and float32 VGG-16, one process per core, timed once warm."""
    cores, one_page = usable_cores(), partial(_baseline_page, stack)
    with ProcessPoolExecutor(cores, multiprocessing.get_context("spawn"), _vgg) as pool:
        list(pool.map(one_page, [0] * 2 * cores))
        with timed(timings, "baseline"):
            list(pool.map(one_page, range(count_pages(stack))))


def split(stack: Path, folder: Path, timings: Timings) -> None:
    command = [processes.PSS, "split", str(stack), "--out", str(folder / "out")]
    with timed(timings, "pss split, start to exit"):
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


async def _until_closed(address: str) -> None:
    async with aclosing(follow_events(address, from_beginning=True)) as events:
        async for event in events:
            if json.loads(event)["type"] == StreamClosed.type:
                return


def service(stack: Path, folder: Path, timings: Timings) -> None:
    with (
        processes.broker(folder / "kafka") as address,
        processes.worker(address),
        timed(timings, "pss publish to the last event"),
        processes.running("publish", stack, "--broker", address, stdout=subprocess.DEVNULL),
    ):
        asyncio.run(_until_closed(address))


def main(scans: Path, with_baseline: bool = True) -> None:
    """SCANS is one file, taken as it is, or a folder of documents, scanned as one TIFF."""
    timings: Timings = {}
    with tempfile.TemporaryDirectory() as name:
        folder, stack = Path(name), scans
        if scans.is_dir():
            scan_as_one(find_files([scans]), stack := folder / "stack.tif")
        pages = count_pages(stack)
        if with_baseline:
            baseline(stack, timings)
        split(stack, folder, timings)
        service(stack, folder, timings)
    first = next(iter(timings.values()))
    rows = [
        [name, f"{seconds:.1f}", f"{pages / seconds:.2f}", f"{first / seconds:.2f}x"]
        for name, seconds in timings.items()
    ]
    print_table([[f"{pages} pages, {usable_cores()} cores", "Seconds", "Pages/s", "Ratio"], *rows])


if __name__ == "__main__":
    typer.run(main)
