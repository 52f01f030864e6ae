"""A seeded fault run of `pss up`, from the inbox to the PDFs, checked from outside by pixels.

Each synthetic page carries its number as a QR code. The run fails unless a PDF viewer's library
finds each number in exactly one live PDF, or the page was damaged on purpose and is reported.
"""

import asyncio
import io
import json
import os
import random
import resource
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from itertools import chain, cycle
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import httpx
import numpy as np
import psutil
import pypdfium2
import typer
import zxingcpp
from aiokafka import TopicPartition
from aiokafka.admin import AIOKafkaAdminClient, RecordsToDelete
from aiokafka.errors import KafkaError
from PIL import Image

from streams.delivery.status import status
from streams.kafka.records import PARTITIONS
from streams.local import processes
from streams.local.broker import HOST, free_port
from training import synthetic

_SETTLE, _GIVE_UP = 6, 30
_PATIENCE = 400
_FILE_PAGES = 10, 40
_BACKLOG = 100  # Files. The scanner then waits, so that a long run's faults are spread over it.


def numbered(page: Image.Image, number: int) -> Image.Image:
    code = zxingcpp.create_barcode(f"page {number}", zxingcpp.BarcodeFormat.QRCode)
    copy = page.convert("1")
    copy.paste(Image.fromarray(np.asarray(code.to_image(scale=8))), (40, page.height // 2))
    return copy


def numbers_in(pdf: Path) -> list[int | None]:
    found = []
    for page in pypdfium2.PdfDocument(pdf):
        codes = zxingcpp.read_barcodes(page.render(1.4, grayscale=True).to_pil())
        texts = [code.text for code in codes if code.text.startswith("page ")]
        found.append(int(texts[0].split()[1]) if texts else None)
    return found


def _file_of(pages: Sequence[Image.Image], kind: str = "TIFF") -> bytes:
    first, *rest = (page.copy() for page in pages)
    form = {"compression": "group4", "dpi": (200, 200)} if kind == "TIFF" else {"resolution": 200}
    first.save(out := io.BytesIO(), kind, save_all=True, append_images=rest, **form)
    return out.getvalue()


class Scanner:
    """A scanner with many habits, each of which writes the same kind of pages in its own way."""

    def __init__(self, inbox: Path, rng: random.Random, seed: int) -> None:
        self._inbox, self._rng, self.pages = inbox, rng, 0
        self._mail = cycle([page for one in synthetic.generate(30, seed) for page in one.pages])
        self.damaged: dict[str, int] = {}  # The number of the last page of each such file.

    def scan(self, most: int) -> None:
        first, self.pages = self.pages, self.pages + min(self._rng.randint(*_FILE_PAGES), most)
        pages = [numbered(next(self._mail), number) for number in range(first, self.pages)]
        habits = self._tiff, self._pdf, self._grows, self._tray, self._renames, self._dies
        self._rng.choice(habits if len(pages) > 2 else habits[:2])(f"scan-{first}", pages)

    def _tiff(self, name: str, pages: list[Image.Image]) -> None:
        (self._inbox / f"{name}.tif").write_bytes(_file_of(pages))

    def _pdf(self, name: str, pages: list[Image.Image]) -> None:
        (self._inbox / f"{name}.pdf").write_bytes(_file_of(pages, "PDF"))

    def _grows(self, name: str, pages: list[Image.Image]) -> None:
        for count in (1, len(pages) // 2 + 1, len(pages)):
            self._tiff(name, pages[:count])
            time.sleep(1)

    def _tray(self, _: str, pages: list[Image.Image]) -> None:
        (self._inbox / "tray").mkdir(exist_ok=True)
        for number, page in enumerate(pages, self.pages - len(pages)):
            self._tiff(f"tray/{number}", [page])

    def _renames(self, name: str, pages: list[Image.Image]) -> None:
        self._tiff(name, pages)
        time.sleep(1)
        with suppress(FileNotFoundError):
            (self._inbox / f"{name}.tif").rename(self._inbox / f"{name}-renamed.tif")

    def _dies(self, name: str, pages: list[Image.Image]) -> None:
        with Image.open(io.BytesIO(content := _file_of(pages))) as image:
            image.seek(len(pages) - 1)
            end = image.tag_v2[273][0] + 20  # type: ignore[attr-defined]
        (self._inbox / f"{name}.tif").write_bytes(content[:end])
        self.damaged[f"{name}.tif"] = self.pages - 1


class Site:
    """`pss up`, which is started again if it ends, and the things that go wrong around it."""

    def __init__(self, folder: Path, rng: random.Random) -> None:
        self.inbox, self.out, self.data = (folder / name for name in ("inbox", "out", "data"))
        self.inbox.mkdir()
        self._rng, self._port, self._review_port = rng, free_port(), free_port()
        self.peak_memory = self.peak_disk = self.corrections = 0
        self._up, self._closed = self._start(), threading.Event()
        threading.Thread(target=self._measure, daemon=True).start()

    def _start(self) -> processes.Process:
        return processes.start(
            *("up", "--inbox", self.inbox, "--out", self.out, "--data", self.data),
            *("--port", self._port, "--review-port", self._review_port),
            *("--settle-seconds", _SETTLE, "--give-up-seconds", _GIVE_UP),
            stdout=subprocess.DEVNULL,
        )

    def _services(self) -> dict[str, psutil.Process]:
        found = {}
        with suppress(psutil.Error):
            for child in psutil.Process(self._up.pid).children():
                words = child.cmdline()
                if "kafka.Kafka" in words or "pss_cli" in words:
                    found["broker" if "kafka.Kafka" in words else words[4]] = child
        return found

    def waiting(self) -> int:
        """The files still in the inbox. It also keeps `pss up` running."""
        if self._up.poll() is not None:
            self._up = self._start()
        return len([*self.inbox.glob("*.*f"), *self.inbox.glob("tray/*")])

    def is_finished(self) -> bool:
        """A correction can still be on its way when the inbox is empty."""
        states = (state for _, state, _ in status(self.data, None))
        return not self.waiting() and {"waiting", "replaced"}.isdisjoint(states)

    def _measure(self) -> None:
        """In a thread of its own, so that no peak passes while the scanner writes."""
        while not self._closed.wait(1):
            memory = disk = 0
            for process in psutil.Process().children(recursive=True):
                with suppress(psutil.Error):  # Processes and files come and go as it counts.
                    memory += process.memory_full_info().pss
            for root, _, names in chain(os.walk(self.data), os.walk(self.inbox / ".pss")):
                for name in names:
                    with suppress(FileNotFoundError):
                        found = Path(root, name).stat()
                        disk += found.st_blocks * 512 // max(found.st_nlink, 1)
            self.peak_memory = max(self.peak_memory, memory)
            self.peak_disk = max(self.peak_disk, disk)

    def wait_until(self, condition: Callable[[], bool]) -> None:
        latest, changed = -1, time.monotonic()
        while not condition():
            if latest != (latest := self.waiting() + len([*self.out.glob("*.pdf")])):
                changed = time.monotonic()
            elif time.monotonic() - changed > _PATIENCE:
                raise RuntimeError(f"no progress, with {self.waiting()} files in the inbox")
            time.sleep(1)

    def wait_for_a_pdf(self) -> None:
        known = {*self.out.glob("*.pdf")}
        self.wait_until(lambda: not (self.waiting() and known >= {*self.out.glob("*.pdf")}))

    def _service(self, name: str) -> psutil.Process:
        self.wait_until(lambda: len(self._services()) == 5)
        return self._services()[name]

    def kill(self, name: str) -> None:
        with suppress(psutil.NoSuchProcess):
            self._service(name).kill()

    def wipe(self, _: str) -> None:
        (broker := self._service("broker")).suspend()
        shutil.rmtree(self.data / "kafka")
        broker.kill()

    def expire(self, kind: str) -> None:
        async def run() -> None:
            admin = AIOKafkaAdminClient(bootstrap_servers=f"{HOST}:{self._port}")
            try:
                await admin.start()
                every = (TopicPartition(f"pss.{kind}", number) for number in range(PARTITIONS))
                await admin.delete_records({one: RecordsToDelete(-1) for one in every})
            finally:
                await admin.close()

        def is_done() -> bool:
            with suppress(KafkaError):
                asyncio.run(run())
                return True
            return False

        # Its reader is held up meanwhile, so that some records expire unread.
        (reader := self._service("serve" if kind == "pages" else "deliver")).suspend()
        time.sleep(4)
        try:
            self.wait_until(is_done)
        finally:
            with suppress(psutil.NoSuchProcess):
                reader.resume()

    def fill_disk(self, name: str) -> None:
        """A limit of 0 on the size of files makes each of the service's writes fail."""
        with suppress(psutil.NoSuchProcess):
            before = (service := self._service(name)).rlimit(resource.RLIMIT_FSIZE)
            service.rlimit(resource.RLIMIT_FSIZE, (0, before[1]))
            time.sleep(5)
            service.rlimit(resource.RLIMIT_FSIZE, before)

    def outage(self, _: str) -> None:
        self.wait_until((self.out / ".pss").exists)
        away = self.out.rename(self.out.with_name("away"))
        time.sleep(5)
        if self.out.exists():  # A deliverer that started meanwhile has made it anew.
            with suppress(psutil.NoSuchProcess):
                (deliverer := self._service("deliver")).suspend()
                shutil.copytree(away, self.out, dirs_exist_ok=True)
                deliverer.resume()
            shutil.rmtree(away)
        else:
            away.rename(self.out)

    def correct(self, verdict: str) -> None:
        """Change a cut among delivered documents, and wait for the PDFs to follow."""
        url = f"http://{HOST}:{self._review_port}/api/streams"
        with httpx.Client(trust_env=False, timeout=90) as client:

            def is_done() -> bool:
                with suppress(httpx.HTTPError):
                    return self._decide(client, url, verdict)
                return False

            self.wait_until(is_done)

    def _sidecars(self) -> Iterator[dict[str, Any]]:
        for file in self.out.glob("*.json"):
            with suppress(FileNotFoundError):
                yield json.loads(file.read_bytes())

    def _decide(self, client: httpx.Client, url: str, verdict: str) -> bool:
        delivered = {file["document"] for file in self._sidecars()}
        for stream in client.get(url).raise_for_status().json():
            documents = client.get(f"{url}/{stream['id']}").json()["documents"]
            if not all(one["id"] in delivered for one in documents):
                continue
            starts = [one["pages"][0] for one in documents[1:]]
            within = [page for one in documents for page in one["pages"][1:]]
            if choice := starts if verdict == "join" else within:
                page, revision = self._rng.choice(choice), stream["revision"]
                decision = {"action": verdict, "page": page, "revision": revision}
                if client.post(f"{url}/{stream['id']}", json=decision).is_success:
                    self.corrections += 1
                    time.sleep(3)
                    break
        return True

    def close(self) -> None:
        self._closed.set()
        processes.stop(self._up)


Fault = tuple[Callable[[Site, str], None], str]
FAULTS: list[Fault] = [
    *((Site.kill, name) for name in ("watch", "serve", "deliver", "review", "broker")),
    *((Site.expire, "pages"), (Site.expire, "events"), (Site.wipe, "Kafka")),
    *((Site.fill_disk, "watch"), (Site.fill_disk, "deliver"), (Site.outage, "of the target")),
    *((Site.correct, "split"), (Site.correct, "join")),
]


def check(site: Site, scanner: Scanner) -> int:
    """Returns the number of PDFs."""
    pdfs = [*site.out.glob("*.pdf")]
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        found = Counter(chain.from_iterable(pool.map(numbers_in, pdfs, chunksize=20)))
    for name, number in scanner.damaged.items():
        found[number] += (site.inbox / f"pss-failed/{name}.reason.txt").exists()
    if wrong := {
        n: found[n] for n in {*found, *range(scanner.pages)} if n is None or found[n] != 1
    }:
        raise RuntimeError(f"these pages are not in exactly one place: {wrong}")
    return len(pdfs)


def main(pages: int = 2000, faults: int = 26, seed: int = 0) -> None:
    rng = random.Random(seed)
    plan = [FAULTS[number % len(FAULTS)] for number in range(faults)]
    rng.shuffle(plan)
    with tempfile.TemporaryDirectory() as folder:
        site, started = Site(Path(folder), rng), time.monotonic()
        scanner = Scanner(site.inbox, rng, seed)
        try:
            for number in range(faults + 1):
                while scanner.pages < pages * (number + 1) // (faults + 1):
                    site.wait_until(lambda: site.waiting() < _BACKLOG)
                    scanner.scan(pages - scanner.pages)
                if number < faults:
                    site.wait_for_a_pdf()  # So that the fault finds pss at work.
                    fault, subject = plan[number]
                    when = f"{time.monotonic() - started:.0f} s, {scanner.pages} pages"
                    print(
                        f"{when}: fault {number + 1}, {fault.__name__} {subject}", file=sys.stderr
                    )
                    fault(site, subject)
            site.wait_until(site.is_finished)
        finally:
            site.close()
        seconds, count = time.monotonic() - started, check(site, scanner)
    print(
        f"{pages} pages, {faults} faults, {site.corrections} corrections: each page once in"
        f" {count} PDFs, and {len(scanner.damaged)} damaged pages reported; {seconds:.0f} s,"
        f" at most {site.peak_memory / 1e6:.0f} MB of memory"
        f" and {site.peak_disk / 1e6:.0f} MB of disk"
    )


if __name__ == "__main__":
    typer.run(main)
