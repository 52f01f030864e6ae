"""From the inbox to PDFs through `pss up`, with two kills on the way, against `pss split`."""

import hashlib
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil
import typer
from PIL import Image

from benchmarks.speed import Timings, split, timed
from benchmarks.stacks import make_stack
from benchmarks.traffic import wait_for
from deploy import services
from pss_inference.scans.opening import count_pages
from streams.inbox.state import InboxState
from streams.local import processes
from streams.local.broker import free_port


def pdfs_in(folder: Path) -> dict[str, str]:
    return {pdf.name: hashlib.sha256(pdf.read_bytes()).hexdigest() for pdf in folder.glob("*.pdf")}


@contextmanager
def up(folder: Path) -> Iterator[processes.Process]:
    places = [f"--{name}={folder / name}" for name in ("inbox", "out", "data")]
    ports = "--port", free_port(), "--review-port", 0
    with services.running("up", *places, *ports, stdout=subprocess.DEVNULL) as process:
        yield process


def _kill(parent: processes.Process, command: str) -> None:
    next(c for c in psutil.Process(parent.pid).children() if command in c.cmdline()).kill()


def through_up(stack: Path, folder: Path, documents: int) -> float:
    """Seconds from dropping the stack into a running system to its last PDF."""
    inbox, out, timings = folder / "inbox", folder / "out", Timings()
    with up(folder) as process:
        wait_for(inbox.exists)
        with Image.open(stack) as first:
            first.save(inbox / "warm.png")
        wait_for((out / "warm-00001.pdf").exists)
        (out / "warm-00001.pdf").unlink()
        progress, third = inbox / ".pss/progress.json", count_pages(stack) // 3

        def is_under_way() -> bool:
            taken = InboxState(progress).files.values()
            return any(file.name == stack.name and file.sent >= third for file in taken)

        with timed(timings, "up"):
            shutil.copy(stack, inbox)
            wait_for(is_under_way, 0.005)
            _kill(process, "watch")
            wait_for(lambda: len([*out.glob("*.pdf")]) >= documents // 3)
            _kill(process, "deliver")
            wait_for(lambda: len([*out.glob("*.pdf")]) >= documents)
        wait_for(lambda: not (inbox / stack.name).exists())
    return timings["up"]


def main(documents: Path, pages: int = 500) -> None:
    """DOCUMENTS is a folder of scans."""
    timings = Timings()
    with tempfile.TemporaryDirectory() as name:
        stack = make_stack(documents, "group4", pages, folder := Path(name))
        with timed(timings, "split"):
            split(stack, folder / "split")
        expected = pdfs_in(folder / "split")
        seconds = through_up(stack, folder, len(expected))
        if pdfs_in(folder / "out") != expected:
            raise RuntimeError("the PDFs differ from those of pss split")
    print(f"The same {len(expected)} PDFs, byte for byte, in {seconds:.1f} s against", end=" ")
    print(f"{timings['split']:.1f} s: {timings['split'] / seconds:.0%} of the speed of pss split")


if __name__ == "__main__":
    typer.run(main)
