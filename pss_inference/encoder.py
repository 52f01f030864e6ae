"""Pages to features on every core: processes read, and threads run the networks."""

from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from pss_inference.errors import UnreadableError
from pss_inference.features import EncodedPage, Reading, ReadPage, Rejected
from pss_inference.loading import load_model
from pss_inference.model import Device, Model, read_manifest, reader_for
from pss_inference.pool import Pool, ahead, usable_cores
from pss_inference.reading.ocr import tessdata
from pss_inference.reading.page import read_page, warm_up
from pss_inference.scans import ScanData, count_pages

# Enough to keep the pool busy while torch loads, and few enough to bound memory.
_PAGES_AHEAD_PER_PROCESS = 16


class Encoder:
    def __init__(
        self, folder: Path | None = None, device: Device = "auto", processes: int | None = None
    ) -> None:
        self.manifest = read_manifest(folder)
        tessdata()
        self.size = processes or usable_cores()
        self.pool = Pool(self.size)
        # Counting has its own process, so that it never waits behind pages being read.
        self._counter = Pool(1)
        self._threads = ThreadPoolExecutor(self.size)
        self._model = self._threads.submit(_load, folder, device)  # Pages are read meanwhile.

    @property
    def model(self) -> Model:
        return self._model.result()

    def warm_up(self) -> None:
        """Wait for the model and for the processes."""
        warming = [self.pool.submit(warm_up, "") for _ in range(self.size)]
        self._model.result()
        for future in warming:
            future.result()

    def count(self, data: ScanData) -> int:
        """A file that cannot be opened counts as one page, which `submit` then rejects."""
        try:
            return self._counter.submit(count_pages, data).result()
        except UnreadableError:
            return 1

    def submit(self, data: ScanData, index: int) -> Future[EncodedPage]:
        reading = self.pool.submit(read_page, data, index, reader_for(self.manifest.recipe))
        return self._threads.submit(self._encode, reading)

    def encode_all(self, pages: Iterable[tuple[ScanData, int]]) -> Iterator[EncodedPage]:
        """In order, working a bounded number of pages ahead."""
        submitted = (self.submit(data, index) for data, index in pages)
        return map(Future.result, ahead(submitted, _PAGES_AHEAD_PER_PROCESS * self.size))

    def _encode(self, reading: Future[ReadPage]) -> EncodedPage:
        try:
            page = reading.result()
        except UnreadableError as error:
            return Rejected(str(error))
        return self.model.encode(page) if isinstance(page, Reading) else page

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        self.pool.close()
        self._counter.close()


def _load(folder: Path | None, device: Device) -> Model:
    import cv2
    import torch

    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    return load_model(folder, device)
