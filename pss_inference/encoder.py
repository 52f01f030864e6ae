"""Pages to features on every core: processes read, and threads run the networks in batches."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Self

from pss_inference.batching import Batcher
from pss_inference.errors import UnreadableError
from pss_inference.features import EncodedPage, Reading, ReadPage, Rejected
from pss_inference.loading import load_model
from pss_inference.model import Device, Model, read_manifest, reader_for
from pss_inference.pool import Pool, ahead, usable_cores
from pss_inference.reading.settings import LANGUAGES, Reader
from pss_inference.reading.traineddata import language_files
from pss_inference.scans import ScanData, count_pages, is_single_picture

# Enough to keep the pool busy while torch loads, and few enough to bound memory.
_PAGES_AHEAD_PER_PROCESS = 32
_GPU_THREADS = 2  # One copies and unpacks while the card works for the other.


@dataclass(frozen=True)
class Encoding:
    model: Path | str | None = None
    device: Device = "auto"
    processes: int | None = None
    batch_size: int | None = None
    languages: str = LANGUAGES
    text_layer: bool = True
    every_line: bool = False


class Encoder:
    def __init__(self, settings: Encoding | None = None) -> None:
        settings = settings or Encoding()
        self._folder = Path(settings.model) if settings.model else None
        self.manifest = read_manifest(self._folder)
        language_files(settings.languages)
        kind = "every-line" if settings.every_line else reader_for(self.manifest.recipe)
        self.reader = Reader(kind, settings.languages, settings.text_layer)
        self.size = settings.processes or usable_cores()
        self.observe: Callable[[str, float], None] = lambda stage, seconds: None
        self._batcher: Batcher[Reading, EncodedPage] = Batcher()
        self._loader = ThreadPoolExecutor(1)
        self._model = self._loader.submit(self._load, settings)  # Pages are read meanwhile.
        self.pool = Pool(self.size)
        # Counting has its own process, so that it never waits behind pages being read.
        self._counter = Pool(1)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def model(self) -> Model:
        return self._model.result()

    def warm_up(self) -> None:
        """Wait for the model and for the processes."""
        warming = [self.pool.submit(_warm_up, self.reader) for _ in range(self.size)]
        self._model.result()
        for future in warming:
            future.result()

    def count(self, data: ScanData) -> int | Rejected:
        try:
            return (
                1 if is_single_picture(data) else self._counter.submit(count_pages, data).result()
            )
        except UnreadableError as error:
            return Rejected(str(error))

    def submit(self, data: ScanData, index: int) -> Future[EncodedPage]:
        result: Future[EncodedPage] = Future()
        reading = self.pool.submit(_timed_read, data, index, self.reader)
        reading.add_done_callback(partial(self._pass_on, result))
        return result

    def encode_all(self, pages: Iterable[tuple[ScanData, int]]) -> Iterator[EncodedPage]:
        """In order, working a bounded number of pages ahead."""
        submitted = (self.submit(data, index) for data, index in pages)
        return map(Future.result, ahead(submitted, _PAGES_AHEAD_PER_PROCESS * self.size))

    def _pass_on(self, result: Future[EncodedPage], read: Future[tuple[ReadPage, float]]) -> None:
        if read.cancelled() or result.cancelled():
            result.cancel()
        elif isinstance(error := read.exception(), UnreadableError):
            result.set_result(Rejected(str(error)))
        elif error:
            result.set_exception(error)
        else:
            page, seconds = read.result()
            self.observe("read", seconds)
            if isinstance(page, Reading):
                self._batcher.submit(page, result)
            else:
                result.set_result(page)

    def _encode(self, readings: Sequence[Reading]) -> Sequence[EncodedPage]:
        model, start = self.model, time.perf_counter()
        pages = model.encode(readings)
        for _ in pages:
            self.observe("networks", (time.perf_counter() - start) / len(pages))
        return pages

    def _load(self, settings: Encoding) -> Model:
        size, threads = 1, 1  # If loading fails, each page gets that error.
        try:
            import cv2

            cv2.setNumThreads(1)
            model = load_model(self._folder, settings.device, settings.batch_size)
            size, threads = model.batch_size, _GPU_THREADS if model.on_gpu else self.size
            return model
        finally:
            self._batcher.start(self._encode, size, threads)

    def close(self) -> None:
        self.pool.close()
        self._counter.close()
        self._loader.shutdown()
        self._batcher.close()


def _warm_up(reader: Reader) -> None:
    from pss_inference.reading.ocr import line_reader  # Only the pool loads the OCR runtime.

    line_reader(reader.languages)


def _timed_read(data: ScanData, index: int, reader: Reader) -> tuple[ReadPage, float]:
    from pss_inference.reading.page import read_page

    start = time.perf_counter()
    return read_page(data, index, reader), time.perf_counter() - start
