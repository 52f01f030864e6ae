"""Pages to features on every core: processes read, and threads run the networks in batches."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Self, TypeVar

from pss_inference.arrays import Array
from pss_inference.encoding.batching import Batcher
from pss_inference.encoding.pool import Pool, ProcessEndedError, ahead, usable_cores
from pss_inference.errors import PssError, UnreadableError
from pss_inference.models.manifest import read_manifest
from pss_inference.models.model import Model, load_model
from pss_inference.models.registry import RECIPES
from pss_inference.page_data import EncodedPage, Reading, ReadPage, Rejected, Unanalysed
from pss_inference.reading.ocr.tesseract import language_files
from pss_inference.reading.settings import LANGUAGES, Reader
from pss_inference.runtime.devices import Device, choose_gpu
from pss_inference.scans.contents import Contents, contents_of
from pss_inference.scans.formats import ScanData, is_single_picture
from pss_inference.scans.opening import count_pages

# Enough to keep the pool busy while the model loads, and few enough to bound memory.
_PAGES_AHEAD_PER_PROCESS = 32
# Tasks go by name, so that only the pool's processes load the readers.
_WARM_UP, _READ, _DECODE = (
    f"pss_inference.encoding.tasks:{name}"
    for name in ("warm_up", "read_and_prepare", "decode_only")
)
_GPU_THREADS = 2  # One copies and unpacks while the card works for the other.

T = TypeVar("T")
_TimedPage = tuple[ReadPage | Unanalysed, float]


@dataclass(frozen=True)
class Encoding:
    """The settings of an `Encoder`."""

    model: Path | str | None = None
    device: Device = "auto"
    processes: int | None = None
    batch_size: int | None = None
    languages: str = LANGUAGES
    text_layer: bool = True
    every_line: bool = False


class Encoder:
    """A model with its pool of reading processes, which together turn pages into features."""

    def __init__(self, settings: Encoding | None = None) -> None:
        settings = settings or Encoding()
        self._folder = Path(settings.model) if settings.model else None
        self.manifest = read_manifest(self._folder)
        language_files(settings.languages)
        kind = "every-line" if settings.every_line else RECIPES[self.manifest.recipe].reader
        self.reader = Reader(kind, settings.languages, settings.text_layer)
        self._gpu = choose_gpu(settings.device)
        self.size = settings.processes or usable_cores()
        self.observe: Callable[[str, float], None] = lambda stage, seconds: None
        self._batcher: Batcher[Reading, EncodedPage] = Batcher()
        self.pool = Pool(self.size, answer=self._recognise)
        # Counting has its own process, so that it never waits behind pages being read.
        self._counter = Pool(1)
        # Not in the loader's thread: while OpenCV loads, it puts its own folder on `sys.path`, and
        # a process that started at that moment would inherit it and fail to import NumPy.
        import cv2

        cv2.setNumThreads(1)
        self._loader = ThreadPoolExecutor(1)
        self._model = self._loader.submit(self._load, settings)  # Pages are read meanwhile.

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def model(self) -> Model:
        return self._model.result()

    def warm_up(self) -> None:
        """Wait for the model and for the processes."""
        warming: list[Future[None]]
        warming = [self.pool.submit(_WARM_UP, self.reader) for _ in range(self.size)]
        self._model.result()
        for future in warming:
            future.result()

    def count(self, data: ScanData) -> int | Rejected:
        return self._look_into(data, count_pages, 1)

    def contents(self, data: ScanData) -> Contents | Rejected:
        return self._look_into(data, contents_of, Contents(1))

    def _look_into(self, data: ScanData, task: Callable[[ScanData], T], single: T) -> T | Rejected:
        try:
            return single if is_single_picture(data) else self._counter.submit(task, data).result()
        except UnreadableError as error:
            return Rejected(str(error))

    def submit(self, data: ScanData, index: int) -> Future[EncodedPage]:
        result: Future[EncodedPage] = Future()
        reading: Future[_TimedPage]
        how = self.reader, self.manifest.recipe, bool(self._gpu)
        reading = self.pool.submit(_READ, data, index, *how)
        reading.add_done_callback(partial(self._after_reading, result, data, index))
        return result

    def encode_all(self, pages: Iterable[tuple[ScanData, int]]) -> Iterator[EncodedPage]:
        """In order, working a bounded number of pages ahead."""
        submitted = (self.submit(data, index) for data, index in pages)
        return map(Future.result, ahead(submitted, _PAGES_AHEAD_PER_PROCESS * self.size))

    def _after_reading(
        self,
        result: Future[EncodedPage],
        data: ScanData,
        index: int,
        read: Future[_TimedPage],
    ) -> None:
        if not read.cancelled() and isinstance(ended := read.exception(), ProcessEndedError):
            # Only a second try with the decoder alone can tell whether the page was at fault.
            decoded: Future[None] = self.pool.submit(_DECODE, data, index)
            decoded.add_done_callback(partial(_after_decoding, result, Unanalysed(str(ended))))
        elif not _pass_on_failure(read, result):
            page, seconds = read.result()
            self.observe("read", seconds)
            if isinstance(page, Reading):
                self._batcher.submit(page, result)
            else:
                result.set_result(page)

    def _recognise(self, file: Path, lines: Sequence[Array]) -> list[Array]:
        """The lines of a page that one of the pool's processes is reading."""
        from pss_inference.reading.ocr.gpu import recognise_on_gpu

        try:
            return recognise_on_gpu(str(self._gpu), file, lines)
        except RuntimeError as error:  # Only a PssError is not counted against the page.
            raise PssError(f"the GPU failed: {error}") from None

    def _encode(self, readings: Sequence[Reading]) -> Sequence[EncodedPage]:
        model, start = self.model, time.perf_counter()
        try:
            pages = model.encode(readings)
        except Exception as error:
            # A failing card raises RuntimeError for every page, and only a restart mends that.
            if isinstance(error, PssError) or (model.on_gpu and isinstance(error, RuntimeError)):
                raise
            if len(readings) == 1:
                return [Unanalysed.from_error(error)]
            return [page for reading in readings for page in self._encode([reading])]
        for _ in pages:
            self.observe("networks", (time.perf_counter() - start) / len(pages))
        return pages

    def _load(self, settings: Encoding) -> Model:
        size, threads = 1, 1  # If loading fails, each page gets that error.
        try:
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


def _pass_on_failure(task: Future[Any], result: Future[EncodedPage]) -> bool:
    """Settles `result` if the pool's task did not succeed, and says whether it did so."""
    if task.cancelled() or result.cancelled():
        result.cancel()
    elif isinstance(error := task.exception(), UnreadableError):
        result.set_result(Rejected(str(error)))
    elif error:
        result.set_exception(error)
    return result.done()


def _after_decoding(result: Future[EncodedPage], page: Unanalysed, decoded: Future[None]) -> None:
    if not _pass_on_failure(decoded, result):
        result.set_result(page)
