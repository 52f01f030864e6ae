"""What the review page works on: documents from the bus, or from a folder of `pss split`."""

import asyncio
import io
import logging
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Sequence
from contextlib import AbstractAsyncContextManager
from pathlib import Path

from PIL import Image

from pss_inference.encoding.pool import Pool
from pss_inference.errors import PssError
from pss_inference.pdf.builder import PageFile, PdfOptions, write_pdf
from pss_inference.scans.opening import load_page
from pss_inference.segmentation.corrections import Verdict, correct, undo
from pss_inference.segmentation.documents import Page
from pss_inference.segmentation.events import DocumentCompleted, DocumentCorrected
from streams.review.store import ReviewStore

log = logging.getLogger(__name__)


class ConflictError(PssError):
    """A decision was made on a stream that had changed since the clerk saw it."""

    def __init__(self) -> None:
        super().__init__("Someone else has just changed this stream. Look again.")


def _picture(source: PageFile, side: int) -> bytes:
    page = load_page(source.file, source.page_index)
    page = page.reduce(max(page.size) // (2 * side) or 1)
    scale = min(side / max(page.size), 1)
    size = round(page.width * scale) or 1, round(page.height * scale) or 1
    page = page.resize(size, Image.Resampling.BILINEAR).rotate(-source.rotation, expand=True)
    page.save(out := io.BytesIO(), "JPEG", quality=80)
    return out.getvalue()


class ReviewBackend(ABC):
    """A source of documents to review, which also records the clerk's decisions."""

    def __init__(self, store: ReviewStore, pool: Pool) -> None:
        self.store, self._pool = store, pool
        self._turn = asyncio.Lock()

    @abstractmethod
    async def follow(self) -> None:
        """Keeps the store up to date, for ever."""

    @abstractmethod
    def files(
        self, document: DocumentCompleted, pages: Sequence[Page]
    ) -> AbstractAsyncContextManager[list[PageFile]]:
        """Those of a document's pages, on disk for as long as the block lasts."""

    @abstractmethod
    async def _record(self, correction: DocumentCorrected) -> None:
        """Returns once it is durable and in the store."""

    async def picture(self, stream_id: str, page: int, side: int) -> bytes:
        document = self.store.holder(stream_id, page)
        if not (document and (found := document.page(page))):
            raise PssError(f"page {page} is in no completed document")
        async with self.files(document, [found]) as (file,):
            return await asyncio.wrap_future(self._pool.submit(_picture, file, side))

    async def decide(self, stream_id: str, verdict: Verdict | None, page: int, seen: int) -> None:
        """With no verdict, undo. `seen` is the revision that the clerk was looking at."""
        async with self._turn:
            stream, documents = self.store.stream(stream_id), self.store.documents(stream_id)
            if not stream or stream.revision != seen:
                raise ConflictError
            if verdict:
                await self._record(correct(documents, verdict, page, seen + 1))
            elif made := self.store.latest(stream_id):
                await self._record(undo(documents, made.page, made.before, seen + 1))
            else:
                raise PssError("there is nothing to undo")

    async def export(self, folder: Path) -> AsyncIterator[Path]:
        """The streams that a clerk has worked on and left without doubts, a PDF a document."""
        reviewed = [s for s in self.store.streams() if s.closed and s.revision and not s.doubts]
        if not reviewed:
            raise PssError("no stream has been reviewed to its end")
        folder.mkdir(parents=True, exist_ok=True)
        for stream in reviewed:
            for stale in folder.glob(f"{stream.id}-*.pdf"):  # From before a later correction.
                stale.unlink()
            for document in self.store.documents(stream.id):
                path = folder / f"{stream.id}-{document.first_page:05}.pdf"
                try:
                    async with self.files(document, document.pages) as files:
                        work = write_pdf, files, path, PdfOptions()
                        await asyncio.wrap_future(self._pool.submit(*work, time_scale=len(files)))
                    yield path
                except PssError as error:
                    log.warning(
                        "%r, page %d is left out: %s", stream.name, document.first_page, error
                    )
