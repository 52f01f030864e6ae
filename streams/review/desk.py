"""What the review page works on: documents from the bus, or from a folder of `pss split`."""

import asyncio
import io
import logging
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager
from pathlib import Path

from PIL import Image

from pss_inference.assembly import Page, PdfOptions, write_pdf
from pss_inference.corrections import Verdict, correct, undo
from pss_inference.errors import PssError
from pss_inference.events import DocumentCompleted, DocumentCorrected
from pss_inference.pool import Pool
from pss_inference.scans import ScanData, load_page
from streams.review.book import Book

log = logging.getLogger(__name__)


class ConflictError(PssError):
    def __init__(self) -> None:
        super().__init__("Someone else has just changed this stream. Look again.")


def _picture(data: ScanData, index: int, turn: int, side: int) -> bytes:
    page = load_page(data, index)
    page = page.reduce(max(page.size) // (2 * side) or 1)
    scale = min(side / max(page.size), 1)
    size = round(page.width * scale) or 1, round(page.height * scale) or 1
    page = page.resize(size, Image.Resampling.BILINEAR).rotate(-turn, expand=True)
    page.save(out := io.BytesIO(), "JPEG", quality=80)
    return out.getvalue()


class Desk(ABC):
    def __init__(self, book: Book, pool: Pool) -> None:
        self.book, self._pool = book, pool
        self._turn = asyncio.Lock()

    @abstractmethod
    async def follow(self) -> None:
        """Keeps the book up to date, for ever."""

    @abstractmethod
    async def _page(self, document: DocumentCompleted, page: int) -> tuple[ScanData, int, int]:
        """Its file, its index in that and its turn."""

    @abstractmethod
    def _files(self, document: DocumentCompleted) -> AbstractAsyncContextManager[dict[int, Page]]:
        """All its pages, on disk."""

    @abstractmethod
    async def _record(self, correction: DocumentCorrected) -> None:
        """Returns once it is durable and in the book."""

    async def picture(self, stream_id: str, page: int, side: int) -> bytes:
        document = self.book.holder(stream_id, page)
        if not (document and page in document.places):
            raise PssError(f"page {page} is in no completed document")
        found = await self._page(document, page)
        return await asyncio.wrap_future(self._pool.submit(_picture, *found, side))

    async def decide(self, stream_id: str, verdict: Verdict | None, page: int, seen: int) -> None:
        """With no verdict, undo. `seen` is the revision that the clerk was looking at."""
        async with self._turn:
            stream, documents = self.book.stream(stream_id), self.book.documents(stream_id)
            if not stream or stream.revision != seen:
                raise ConflictError
            if verdict:
                await self._record(correct(documents, verdict, page, seen + 1))
            elif made := self.book.latest(stream_id):
                await self._record(undo(documents, made.page, made.before, seen + 1))
            else:
                raise PssError("there is nothing to undo")

    async def export(self, folder: Path) -> AsyncIterator[Path]:
        """The streams that a clerk has worked on and left without doubts, a PDF a document."""
        reviewed = [s for s in self.book.streams() if s.closed and s.revision and not s.doubts]
        if not reviewed:
            raise PssError("no stream has been reviewed to its end")
        folder.mkdir(parents=True, exist_ok=True)
        for stream in reviewed:
            for stale in folder.glob(f"{stream.id}-*.pdf"):  # From before a later correction.
                stale.unlink()
            for document in self.book.documents(stream.id):
                path = folder / f"{stream.id}-{document.first_page:05}.pdf"
                try:
                    async with self._files(document) as pages:
                        work = write_pdf, [*pages.values()], path, PdfOptions()
                        await asyncio.wrap_future(self._pool.submit(*work, time_scale=len(pages)))
                    yield path
                except PssError as error:
                    log.warning(
                        "%r, page %d is left out: %s", stream.name, document.first_page, error
                    )
