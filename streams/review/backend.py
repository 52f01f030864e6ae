"""What the review page works on: documents from the bus, or from a folder of `pss split`."""

import asyncio
import io
import logging
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AbstractAsyncContextManager
from pathlib import Path
from typing import TypeVar

from PIL import Image

from pss_inference.arrays import Array
from pss_inference.encoding.pool import Pool
from pss_inference.errors import PssError
from pss_inference.pdf.builder import PageFile, PdfOptions, write_pdf
from pss_inference.scans.opening import load_page
from pss_inference.segmentation.corrections import Verdict, correct, undo
from pss_inference.segmentation.documents import Page
from pss_inference.segmentation.edits import Edit
from pss_inference.segmentation.events import DocumentCompleted, DocumentCorrected
from streams.review.like_cuts import appearance
from streams.review.store import ReviewStore, Stream

log = logging.getLogger(__name__)

T = TypeVar("T")


class ConflictError(PssError):
    """A decision was made on a stream that had changed since the clerk saw it."""

    def __init__(self) -> None:
        super().__init__("the stack had changed in the meantime")


def next_correction(
    store: ReviewStore, stream_id: str, verdict: Verdict | Edit | None, page: int, revision: int
) -> DocumentCorrected:
    """With no verdict, undo."""
    documents = store.documents(stream_id)
    if isinstance(verdict, Edit):
        return verdict.correction(documents, store.restorable(stream_id, page), revision)
    if verdict:
        return correct(documents, verdict, page, revision)
    if made := store.latest(stream_id):
        return undo(documents, made.page, made.before, revision, made.action == "restore")
    raise PssError("there is nothing to undo")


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
        """Returns once it, or a rival of the same revision, is durable and in the store."""

    def trouble(self, stream_id: str) -> str | None:
        """Why the stream's PDFs do not yet follow its decisions, if that is known."""
        return None

    async def picture(self, stream_id: str, page: int, side: int, rotation: int) -> bytes:
        """Turned by that much from how it was scanned, so that a browser can keep it."""
        holder = self.store.holder(stream_id, page)
        document = holder or self.store.restorable(stream_id, page).get(page)
        if not (document and (found := document.page(page))):
            raise PssError(f"there is no picture of page {page}")
        async with self.files(document, [found._replace(rotation=rotation)]) as (file,):
            return await self._in_pool(_picture, file, side)

    async def appearance(self, document: DocumentCompleted, page: Page) -> Array:
        """It waits its turn with the decisions, which may move the file that holds the page."""
        async with self._turn, self.files(document, [page]) as (file,):
            return await self._in_pool(appearance, file)

    async def _in_pool(self, work: Callable[..., T], *arguments: object) -> T:
        return await asyncio.wrap_future(self._pool.submit(work, *arguments))

    async def decide(
        self,
        stream_id: str,
        verdict: Verdict | Edit | None,
        page: int,
        seen: int,
        clerk: str | None = None,
    ) -> None:
        """With no verdict, undo. `seen` is the revision that the clerk was looking at.

        A named clerk who got no answer may ask again, and the decision still counts only once.
        """
        action, own = verdict.action if isinstance(verdict, Edit) else verdict or "undo", None
        async with self._turn:
            if (stream := self.store.stream(stream_id)) and stream.revision == seen:
                correction = next_correction(self.store, stream_id, verdict, page, seen + 1)
                self.store.note_request(correction, clerk, action)
                await self._record(correction)
                own = correction.correction
        won = self.store.decision(stream_id, seen + 1)
        is_repeat = won and clerk and (won.clerk, won.requested, won.page) == (clerk, action, page)
        if not (is_repeat or (won and won.id == own)):
            raise ConflictError

    async def export(self, folder: Path, streams: Sequence[Stream]) -> AsyncIterator[Path]:
        """Writes a PDF for each of their documents."""
        folder.mkdir(parents=True, exist_ok=True)
        for stream in streams:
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
