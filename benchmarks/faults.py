"""A seeded fault run against real Kafka. Its events must equal those of an undisturbed run."""

import asyncio
import io
import json
import os
import random
import signal
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import numpy as np
import psutil
import typer
import zxingcpp
from PIL import Image

from benchmarks import traffic
from deploy import services
from streams.local import processes
from streams.local.broker import free_port
from training import synthetic

SESSION_TIMEOUT = 6
_PATIENCE = 300


def make_pages(count: int, streams: int, seed: int) -> list[traffic.Sent]:
    """Synthetic mail with a few blank pages, separators and unreadable records among it."""

    def tiff(image: Image.Image) -> bytes:
        image.convert("1").save(out := io.BytesIO(), "TIFF", compression="group4")
        return out.getvalue()

    mail = [[*map(tiff, one.pages)] for one in synthetic.generate(min(count // 20, 40), seed)]
    blank = Image.new("L", (1700, 2200), 255)
    code = zxingcpp.create_barcode("PATCHT", zxingcpp.BarcodeFormat.QRCode).to_image(scale=16)
    separator = blank.copy()
    separator.paste(Image.fromarray(np.asarray(code)), (600, 800))
    odd = [[tiff(blank)], [tiff(separator)], [tiff(separator), tiff(blank)], [b"not a scan"]]
    rng = random.Random(seed)
    pages: list[traffic.Sent] = []
    trays: list[list[bytes]] = [[] for _ in range(streams)]
    for sent in traffic.interleaved([b""], count, streams, "fault"):
        tray = trays[len(pages) % streams]
        tray += [] if tray else rng.choice(odd if rng.random() < 0.1 else mail)
        pages.append(sent._replace(value=tray.pop(0)))
    return pages


class Site:
    """A broker, and workers that are started again when they end."""

    def __init__(self, folder: Path, rng: random.Random) -> None:
        self._folder, self._rng, self._port = folder, rng, free_port()
        self.address = f"127.0.0.1:{self._port}"
        self._workers: list[services.Service] = []
        self._wanted = 2
        self._start_broker()

    def _start_broker(self) -> None:
        data = self._folder / "kafka"
        self._broker = processes.start("broker", "--port", self._port, "--data", data)
        processes.wait_for_port(self._broker, self._port)

    def supervise(self) -> None:
        self._workers = [worker for worker in self._workers if worker.process.poll() is None]
        while len(self._workers) < self._wanted:
            home, port = tempfile.mkdtemp(dir=self._folder), free_port()  # No local state.
            process = processes.start(
                *("serve", "--broker", self.address, "--metrics-port", port, "--processes", 1),
                *("--session-timeout", SESSION_TIMEOUT, "--idle-seconds", 36000),
                cwd=home,
                env=os.environ | {"TMPDIR": home, "HOME": home},
            )
            self._workers.append(services.Service(process, port))

    def decided(self) -> dict[services.Service, float]:
        counts = {}
        for worker in self._workers:
            with suppress(OSError):
                counts[worker] = worker.metrics()["pss_pages_total"]
        return counts

    def busy_worker(self, before: dict[services.Service, float]) -> services.Service:
        """One that has just decided a page, so that the fault finds it at work."""
        deadline = time.monotonic() + _PATIENCE
        while not (busy := [w for w, count in self.decided().items() if count > before.get(w, 0)]):
            if time.monotonic() > deadline:
                raise RuntimeError("no worker makes progress")
            self.supervise()
            time.sleep(0.1)
        time.sleep(self._rng.random())
        return self._rng.choice(busy)

    def kill_worker(self, worker: services.Service) -> None:
        worker.process.kill()
        worker.process.wait()

    def kill_pool_process(self, worker: services.Service) -> None:
        with suppress(psutil.NoSuchProcess):
            children = psutil.Process(worker.process.pid).children()
            pool = [process for child in children for process in child.children()]
            max(pool, key=lambda process: process.cpu_times().user).kill()

    def pause_worker(self, worker: services.Service) -> None:
        worker.process.send_signal(signal.SIGSTOP)
        time.sleep(SESSION_TIMEOUT + 2 + 2 * self._rng.random())
        worker.process.send_signal(signal.SIGCONT)

    def join_or_leave(self, worker: services.Service) -> None:
        self._wanted = 2 if self._wanted != 2 else self._rng.choice([1, 3])
        if len(self._workers) > self._wanted:
            processes.stop(worker.process)

    def restart_broker(self, _: services.Service) -> None:
        self._broker.send_signal(self._rng.choice([signal.SIGTERM, signal.SIGKILL]))
        self._broker.wait()
        self._start_broker()

    def restart_all_workers(self, _: object = None) -> None:
        for worker in self._workers:
            self.kill_worker(worker)

    def close(self) -> None:
        self.restart_all_workers()
        self._broker.kill()
        self._broker.wait()

    async def finish(self, streams: int) -> dict[str, Any]:
        events = asyncio.create_task(traffic.until_closed(self.address, streams))
        counts, progressed = self.decided(), time.monotonic()
        while not (await asyncio.wait([events], timeout=0.5))[0]:
            self.supervise()
            if counts != (counts := self.decided()):
                progressed = time.monotonic()
            elif time.monotonic() - progressed > _PATIENCE:
                raise RuntimeError("some streams never closed")
        return events.result()


FAULTS: list[Callable[[Site, services.Service], None]] = [
    Site.kill_worker,
    Site.kill_pool_process,
    Site.pause_worker,
    Site.join_or_leave,
    Site.join_or_leave,
    Site.restart_broker,
    Site.restart_all_workers,
]


def disturbed(pages: Sequence[traffic.Sent], faults: int, seed: int) -> dict[str, Any]:
    rng = random.Random(seed)
    plan = [FAULTS[number % len(FAULTS)] for number in range(faults)]
    rng.shuffle(plan)
    with ExitStack() as started:
        site = Site(Path(started.enter_context(tempfile.TemporaryDirectory())), rng)
        started.callback(site.close)
        for number, fault in enumerate(plan):
            site.supervise()
            before = site.decided()
            share = pages[len(pages) * number // faults : len(pages) * (number + 1) // faults]
            asyncio.run(traffic.publish(site.address, share))
            fault(site, site.busy_worker(before))
            print(f"fault {number + 1}: {fault.__name__}", file=sys.stderr)
        return asyncio.run(site.finish(sum(page.end for page in pages)))


def undisturbed(pages: Sequence[traffic.Sent]) -> dict[str, Any]:
    with (
        tempfile.TemporaryDirectory() as folder,
        services.broker(Path(folder)) as address,
        services.worker(address),
    ):
        return traffic.run_through(address, pages, sum(page.end for page in pages), "")


def placed(events: dict[str, Any]) -> Counter[tuple[str, int]]:
    """How often each page is in a document, or is reported as a separator or as rejected."""
    places: Counter[tuple[str, int]] = Counter()
    for event in events.values():
        data = event["data"]
        if event["type"].startswith("pss.page."):
            places[data["stream"], data["page"]] += 1
        elif event["type"] == "pss.document.completed":
            held = set(range(data["first_page"], data["last_page"] + 1)) - set(data["omitted"])
            places.update((data["stream"], page) for page in held)
    return places


def comparable(events: dict[str, Any]) -> Any:
    """A stream's id holds the broker's time of its first record, so its name stands in for it."""
    text = json.dumps(events)
    for stream_id, name in {(e["data"]["stream_id"], e["data"]["stream"]) for e in events.values()}:
        text = text.replace(stream_id, name)
    return json.loads(text)


def main(pages: int = 5000, streams: int = 20, faults: int = 56, seed: int = 0) -> None:
    sent = make_pages(pages, streams, seed)
    events = disturbed(sent, faults, seed)
    if placed(events) != Counter((page.stream, page.page) for page in sent):
        raise RuntimeError("a page was lost or doubled")
    if comparable(events) != comparable(undisturbed(sent)):
        raise RuntimeError("the events differ from those of an undisturbed run")
    print(f"{pages} pages, {faults} faults: the same {len(events)} events, and each page once")


if __name__ == "__main__":
    typer.run(main)
