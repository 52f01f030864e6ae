"""Review of a folder that `pss split` wrote. Corrections rewrite its PDFs, and delete none."""

import asyncio
import filecmp
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from pydantic import ValidationError

from pss_inference.assembly import Page, PdfOptions
from pss_inference.atomic import locked
from pss_inference.corrections import regroup
from pss_inference.errors import PssError
from pss_inference.events import DocumentCompleted, DocumentCorrected, StreamClosed
from pss_inference.output import HIDDEN, REPLACED, Written, write_document
from pss_inference.pool import Pool
from pss_inference.scans import ScanData, version_of
from streams.review.book import Book
from streams.review.desk import Desk


class FolderDesk(Desk):
    def __init__(self, folder: Path, pool: Pool) -> None:
        super().__init__(Book(folder / HIDDEN / "review.db", on_local_disk=False), pool)
        self._folder = folder
        self._versions: dict[Path, tuple[int, int]] = {}
        self._written: dict[str, dict[str, Written]] = {}  # By stream, then by document.
        self._origins: dict[tuple[str, int], Written] = {}  # The first file to hold each page.

    async def follow(self) -> None:
        while True:
            await asyncio.sleep(1)
            await self.catch_up()

    async def catch_up(self) -> None:
        async with self._turn:
            for record in sorted((self._folder / HIDDEN).glob("*.jsonl")):
                if self._versions.get(record) != (version := version_of(record)):
                    self._versions[record] = version
                    self._read(record)
                    await self._rewrite(record.stem)

    def _read(self, record: Path) -> None:
        whole_lines = record.read_bytes().split(b"\n")[:-1]
        try:
            files = [Written.model_validate_json(line) for line in whole_lines]
        except ValidationError:
            raise PssError(f"{record}: damaged, or from a later release of pss") from None
        self._written[record.stem] = {one.document.document: one for one in files}
        for one in reversed(files):
            self._origins |= {(record.stem, page): one for page in one.pages}
        with self.book.database:
            for one in files:
                if not self.book.knows(one.document.document):
                    # Blank pages that were dropped are not there to be shown.
                    held = regroup([one.document], one.pages, one.document.review_pages)
                    self.book.enter(held, record.stat().st_mtime)
            for one in files[:1]:
                names = one.document.model_dump(include={"stream", "stream_id"})
                self.book.enter(StreamClosed(**names, pages=0, documents=0, reason="end"), 0)

    def _kept(self, written: Written) -> Path:
        return self._folder / REPLACED / f"{written.document.document}.pdf"

    def _in_place(self, written: Written) -> Path | None:
        path = self._folder / Path(written.file).name
        return path if path.is_file() and path.stat().st_size == written.size else None

    def _locate(self, stream_id: str, page: int) -> Page:
        origin = self._origins.get((stream_id, page))
        file = origin and (
            kept if (kept := self._kept(origin)).exists() else self._in_place(origin)
        )
        if not (origin and file):
            raise PssError(f"the PDF that held page {page} has been moved or changed")
        return Page(file, origin.pages.index(page))

    def _pages(self, document: DocumentCompleted) -> dict[int, Page]:
        return {page: self._locate(document.stream_id, page) for page in document.places}

    async def _page(self, document: DocumentCompleted, page: int) -> tuple[ScanData, int, int]:
        return self._locate(document.stream_id, page)

    @asynccontextmanager
    async def _files(self, document: DocumentCompleted) -> AsyncIterator[dict[int, Page]]:
        yield self._pages(document)

    async def _record(self, correction: DocumentCorrected) -> None:
        for document in correction.documents:
            self._pages(document)
        with self.book.database:
            self.book.enter(correction, 0)
        await self._rewrite(correction.stream_id)

    async def _rewrite(self, stream_id: str) -> None:
        """Make the folder follow the book. After a crash, it takes up where it stopped."""
        current = {one.document: one for one in self.book.documents(stream_id)}
        written, record = self._written[stream_id], self._folder / HIDDEN / f"{stream_id}.jsonl"
        in_use = {written[name].file for name in current.keys() & written.keys()}
        for old in [written[name] for name in written.keys() - current.keys()]:
            if old.file not in in_use and (path := self._in_place(old)):
                kept = self._kept(old)
                kept.parent.mkdir(exist_ok=True)
                if not kept.exists() or filecmp.cmp(path, kept, shallow=False):
                    path.replace(kept)
        for document in [one for name, one in current.items() if name not in written]:
            pages = self._pages(document)
            work = write_document, pages, self._folder, document, PdfOptions()
            new = await asyncio.wrap_future(self._pool.submit(*work, time_scale=len(pages)))
            new.record_in(self._folder)
            written[document.document] = new
            self._versions[record] = version_of(record)


@asynccontextmanager
async def folder_desk(folder: Path, pool: Pool) -> AsyncIterator[Desk]:
    if not any((folder / HIDDEN).glob("*.jsonl")):
        raise PssError(f"{folder}: pss split has written no documents here")
    with locked(folder / HIDDEN / "review.lock", f"{folder}: another pss review is at work here"):
        desk = FolderDesk(folder, pool)
        await desk.catch_up()
        yield desk
