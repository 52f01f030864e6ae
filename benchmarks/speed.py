"""Pages a second of `pss split` and of the service, as ratios to the paper's pipeline."""

import asyncio
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import typer

from benchmarks import baseline, traffic
from benchmarks.stacks import Form, make_stack
from deploy import services
from pss_cli.printing import print_table
from pss_inference.encoding.pool import usable_cores
from pss_inference.scans.originals import extract_page
from streams.local import processes

Timings = dict[str, float]
STREAMS = 200


@contextmanager
def timed(timings: Timings, name: str) -> Iterator[None]:
    start = time.perf_counter()
    yield
    timings[name] = time.perf_counter() - start


def split(stack: Path, out: Path) -> None:
    command = [*processes.PSS, "split", str(stack), "--out", str(out)]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


def service(stack: Path, folder: Path, timings: Timings) -> None:
    records = [extract_page(*page) for page in baseline.pages_in(stack)]
    streams = min(STREAMS, len(records))
    with services.broker(folder / "kafka") as address, services.worker(address):
        with (
            timed(timings, "One stream, from starting pss publish to the last event"),
            services.running("publish", stack, "--broker", address, stdout=subprocess.DEVNULL),
        ):
            asyncio.run(traffic.until_closed(address, 1))
        with timed(timings, f"{streams} streams at once"):
            pages = traffic.interleaved(records, len(records), streams, "many")
            traffic.run_through(address, pages, streams, "many")


def main(scans: Path, form: Form = "group4", pages: int = 400, baseline_pages: int = 32) -> None:
    """SCANS is one file, taken as it is, or a folder of documents to scan in the given form."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        stack = make_stack(scans, form, pages, folder) if scans.is_dir() else scans
        places = baseline.pages_in(stack)
        slow = baseline.seconds_per_page(places, baseline_pages) * len(places) / usable_cores()
        timings = {"Baseline": slow}
        with timed(timings, "pss split, start to exit"):
            split(stack, folder / "out")
        service(stack, folder, timings)
    rows = [[name, f"{len(places) / t:.2f}", f"{slow / t:.1f}x"] for name, t in timings.items()]
    print_table([[f"{len(places)} pages, {usable_cores()} cores", "Pages/s", "Ratio"], *rows])


if __name__ == "__main__":
    typer.run(main)
