"""Every command as a user runs it, on a small input and on one ten times as large."""

import random
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import httpx
import typer

from benchmarks import baseline
from benchmarks.scanning import scan_as_one
from benchmarks.speed import Timings, timed
from benchmarks.traffic import wait_for
from deploy import services
from pss_cli.printing import print_table
from pss_inference.encoding.pool import usable_cores
from pss_inference.scans.folders import find_files
from pss_inference.scans.opening import count_pages, load_page
from pss_inference.scans.originals import extract_page
from pss_inference.segmentation.events import DocumentCompleted, StreamClosed, parse_event
from streams.local import processes
from streams.local.broker import HOST, free_port

_LONGEST_DOCUMENT = 4  # So that even the small input has documents enough to train on.


@dataclass
class Trial:
    """One input, as filed documents and as a stack, and the times taken on it."""

    folder: Path
    pages: int
    timings: Timings = field(default_factory=dict)

    def draw(self, documents: Path, seed: int) -> None:
        files, left = find_files([documents]), self.pages
        random.Random(seed).shuffle(files)
        (self.folder / "filed").mkdir(parents=True)
        for file in files:
            fits = left and (count := count_pages(file)) <= min(left, _LONGEST_DOCUMENT)
            if fits and load_page(file, 0).getextrema() != (255, 255):  # The index refuses a blank.
                shutil.copy(file, self.folder / "filed" / f"{left:05}{file.suffix}")
                left -= count
        scan_as_one(self.filed, self.folder / "stack.tif")

    @property
    def filed(self) -> list[Path]:
        return find_files([self.folder / "filed"])

    def run(self, name: str, *arguments: object) -> bytes:
        with timed(self.timings, name):
            return subprocess.check_output([*processes.PSS, *map(str, arguments)], cwd=self.folder)

    def run_until(self, name: str, done: Callable[[], object], *arguments: object) -> None:
        """For a service, which does not end by itself."""
        service = services.running(*arguments, cwd=self.folder, stdout=subprocess.DEVNULL)
        with service, timed(self.timings, name):
            wait_for(done)

    def pdfs(self, folder: str) -> int:
        return len([*(self.folder / folder).glob("*.pdf")])


def on_files(trial: Trial) -> None:
    trial.run("split", "split", "stack.tif", "--out=split")
    trial.run("split --searchable", "split", "stack.tif", "--out=searchable", "--searchable")
    trial.run("evaluate --report", "evaluate", "filed", "--report=report.html")
    trial.run("train", "train", "filed", "--out=model")
    trial.run("index", "index", "filed", "--index=index")
    trial.run("index, nothing new", "index", "filed", "--index=index")
    trial.run("similar, indexed", "similar", *trial.filed, "--index=index")
    new = find_files([trial.folder / "split"])
    trial.run("similar, new", "similar", *new, "--index=index")
    trial.run("similar --method text", "similar", *trial.filed, "--index=index", "--method=text")
    trial.run("sample", "sample", "sample.tif", f"--documents={trial.pages // 2}")

    port = free_port()
    with (
        services.running("review", trial.folder / "split", "--port", port) as server,
        httpx.Client(base_url=f"http://{HOST}:{port}/api", trust_env=False) as api,
        timed(trial.timings, "review, showing every page"),
    ):
        processes.wait_for_port(server, port)
        path = "/streams/" + api.get("/streams").json()[0]["id"]
        stream = api.get(path).json()
        for page in (page for document in stream["documents"] for page in document["pages"]):
            api.get(f"{path}/{page}/small").raise_for_status()
        for revision, page in enumerate({1, *stream["doubts"]}):
            decision = {"action": "accept", "page": page, "revision": revision}
            api.post(path, json=decision).raise_for_status()
    trial.run("review --export", "review", "split", "--export=reviewed")


def _documents_on_bus(address: str) -> int:
    """Once the stream has closed."""
    command = "events", "--from-beginning", "--broker", address
    with services.running(*command, stdout=subprocess.PIPE) as events:
        documents = 0
        for event in map(parse_event, events.stdout or ()):
            documents += isinstance(event, DocumentCompleted)
            if isinstance(event, StreamClosed):
                return documents
    raise RuntimeError("pss events has ended")


def on_bus(trial: Trial) -> None:
    inbox, stack = trial.folder / "inbox", trial.folder / "stack.tif"
    with services.broker(trial.folder / "kafka") as address:
        broker = f"--broker={address}"
        trial.run("publish", "publish", stack, broker)
        with services.running("serve", broker), timed(trial.timings, "serve"):
            documents = _documents_on_bus(address)
        with timed(trial.timings, "events"):
            _documents_on_bus(address)
        deliver = "deliver", broker, "--to=delivered", "--data=data"
        trial.run_until("deliver", lambda: trial.pdfs("delivered") == documents, *deliver)
        (tray := inbox / "tray").mkdir(parents=True)
        for index in range(trial.pages):
            (tray / f"{index}.tif").write_bytes(extract_page(stack, index))
        watch = "watch", inbox, broker, "--settle-seconds=0"
        trial.run_until("watch, a file a page", lambda: not any(tray.iterdir()), *watch)
    shutil.copy(stack, inbox)
    up = "up", "--inbox=inbox", "--out=up", "--data=data", "--port=0", "--review-port=0"
    trial.run_until("up, with its broker", lambda: trial.pdfs("up") == documents, *up)


def slow(trial: Trial) -> None:
    train = "train", "filed", "--out=model", "--cache=cache"
    trial.run("train --from-scratch", *train, "--from-scratch")
    trial.run("train --recipe svm", *train, "--recipe=svm")
    trial.run("train --recipe paper, from the cache", *train, "--recipe=paper")


GROUPS = {"files": on_files, "bus": on_bus, "slow": slow}


def main(documents: Path, groups: list[str], pages: int = 30, seed: int = 0) -> None:
    """Inputs are drawn from DOCUMENTS at random. GROUPS are any of files, bus and slow."""
    with tempfile.TemporaryDirectory() as name:
        small, large = (Trial(Path(name, str(size)), size) for size in (pages, 10 * pages))
        for trial in (small, large):
            trial.draw(documents, seed + trial.pages)
            for group in groups:
                GROUPS[group](trial)
        page = baseline.seconds_per_page(baseline.pages_in(large.folder / "stack.tif"), 16)
    reference = page * large.pages / usable_cores()
    rows = [["Seconds", f"{small.pages} pages", f"{large.pages} pages", "Growth", "Baseline's"]]
    for command, seconds in large.timings.items():
        ratios = f"{seconds / small.timings[command]:.1f}", f"{reference / seconds:.1f}x"
        rows.append([command, f"{small.timings[command]:.1f}", f"{seconds:.1f}", *ratios])
    print_table(rows)
    print(f"The baseline would take {reference:.0f} s for the large input")


if __name__ == "__main__":
    typer.run(main)
