"""This checkout's speed against another's, side by side on the same stacks."""

import asyncio
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer
from pydantic import TypeAdapter

from benchmarks import traffic
from benchmarks.stacks import Form, make_stack
from deploy import services
from pss_cli.printing import print_table
from streams.local import processes

SHORT_PAGES, SHORT_RUNS = 3, 5
Environment = dict[str, str]


def split(stack: Path, folder: Path, environment: Environment) -> float:
    command, start = [*processes.PSS, "split", str(stack), f"--out={folder}"], time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, env=environment)
    return time.perf_counter() - start


def through_kafka(stack: Path, folder: Path, environment: Environment) -> float:
    """From the start of `pss publish` to the last event, on a new broker."""
    with services.broker(folder) as address, services.worker(address, env=environment):
        start, publish = time.perf_counter(), ("publish", stack, "--broker", address)
        with services.running(*publish, stdout=subprocess.DEVNULL, env=environment):
            asyncio.run(traffic.until_closed(address, 1))
            return time.perf_counter() - start


def main(
    other: Path,
    documents: Path,
    forms: Annotated[list[str] | None, typer.Option("--form")] = None,
    pages: int = 300,
) -> None:
    """OTHER is a checkout of pss that runs in this environment. DOCUMENTS is a folder of scans."""
    checkouts = Path(__file__).parents[1], other.resolve()
    environments = [os.environ | {"PYTHONPATH": str(checkout)} for checkout in checkouts]
    rows = [["", "Seconds", "The other", "Speed"]]

    def compare(
        name: str, way: Callable[[Path, Path, Environment], float], stack: Path, runs: int = 1
    ) -> None:
        def once(environment: Environment) -> float:
            with tempfile.TemporaryDirectory() as folder:
                return way(stack, Path(folder), environment)

        seconds = [[*map(once, environments)] for _ in range(runs)]
        ours, theirs = map(statistics.median, zip(*seconds, strict=True))
        rows.append([name, f"{ours:.1f}", f"{theirs:.1f}", f"{theirs / ours:.2f}x"])

    with tempfile.TemporaryDirectory() as name:
        short = make_stack(documents, "group4", SHORT_PAGES, Path(name, "short"))
        compare(f"pss split, {SHORT_PAGES} pages", split, short, SHORT_RUNS)
        for form in TypeAdapter(list[Form]).validate_python(forms or ["group4"]):
            stack = make_stack(documents, form, pages, Path(name, form))
            compare(f"pss split, {form}", split, stack)
            compare(f"Through Kafka, {form}", through_kafka, stack)
    print_table(rows)


if __name__ == "__main__":
    typer.run(main)
