"""Review of a folder that `pss split` wrote. Corrections rewrite its PDFs, and delete none."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from pathlib import Path

from pydantic import ValidationError

from pss_inference.encoding.pool import Pool
from pss_inference.errors import PssError
from pss_inference.pdf.builder import PageFile, PdfOptions
from pss_inference.pdf.folder import PdfFolder
from pss_inference.scans.opening import version_of
from pss_inference.segmentation.documents import Page
from pss_inference.segmentation.events import DocumentCompleted, DocumentCorrected, StreamClosed
from pss_inference.splitting.output import Written, write_document
from pss_inference.storage.files import HIDDEN, locked
from streams.review.backend import ReviewBackend
from streams.review.store import ReviewStore


class FolderBackend(ReviewBackend):
    """The documents that `pss split` has recorded in a folder, with their pages in its PDFs."""

    def __init__(self, folder: Path, pool: Pool) -> None:
        super().__init__(ReviewStore(folder / HIDDEN / "review.db", on_local_disk=False), pool)
        self._folder = PdfFolder(folder)
        self._versions: dict[Path, tuple[int, int]] = {}
        self._written: dict[str, dict[str, Written]] = {}  # By stream, then by document.
        self._origins: dict[tuple[str, int], Written] = {}  # The first file to hold each page.

    async def follow(self) -> None:
        while True:
            await asyncio.sleep(1)
            await self.catch_up()

    async def catch_up(self) -> None:
        async with self._turn:
            for record in sorted(self._folder.hidden.glob("*.jsonl")):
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
        with self.store.database.transaction():
            for one in files:
                if not self.store.knows(one.document.document):
                    # Blank pages that were dropped are not there to be shown.
                    pages = [page for page in one.document.pages if page.number in one.pages]
                    held = one.document.with_pages(pages, one.document.review_pages)
                    self.store.enter(held, record.stat().st_mtime)
            for one in files[:1]:
                names = one.document.model_dump(include={"stream", "stream_id"})
                self.store.enter(StreamClosed(**names, pages=0, documents=0, reason="end"), 0)

    def _in_place(self, written: Written) -> Path | None:
        path = self._folder.path / Path(written.file).name
        return path if path.is_file() and path.stat().st_size == written.size else None

    def _locate(self, stream_id: str, page: Page) -> PageFile:
        """In the PDF that `pss split` wrote, where the page is upright already."""
        if origin := self._origins.get((stream_id, page.number)):
            withdrawn = self._folder.withdrawn_path(origin.document.document)
            if file := withdrawn if withdrawn.exists() else self._in_place(origin):
                return PageFile(file, origin.pages.index(page.number))
        raise PssError(f"the PDF that held page {page.number} has been moved or changed")

    @asynccontextmanager
    async def files(
        self, document: DocumentCompleted, pages: Sequence[Page]
    ) -> AsyncIterator[list[PageFile]]:
        yield [self._locate(document.stream_id, page) for page in pages]

    async def _record(self, correction: DocumentCorrected) -> None:
        for document in correction.documents:
            for page in document.pages:  # A correction that could not be written is refused.
                self._locate(document.stream_id, page)
        with self.store.database.transaction():
            self.store.enter(correction, 0)
        await self._rewrite(correction.stream_id)

    async def _rewrite(self, stream_id: str) -> None:
        """Make the folder follow the store. After a crash, it takes up where it stopped."""
        current = {one.document: one for one in self.store.documents(stream_id)}
        written, record = self._written[stream_id], self._folder.hidden / f"{stream_id}.jsonl"
        in_use = {written[name].file for name in current.keys() & written.keys()}
        for name in written.keys() - current.keys():
            if written[name].file not in in_use and (path := self._in_place(written[name])):
                self._folder.withdraw(path.name, name)
        for name in [name for name in current if name not in written]:
            written[name] = await self._write(current[name])
            written[name].record_in(self._folder.path)
            self._versions[record] = version_of(record)

    async def _write(self, document: DocumentCompleted) -> Written:
        async with self.files(document, document.pages) as files:
            work = write_document, files, document.pages, document, self._folder, PdfOptions()
            written, _ = await asyncio.wrap_future(self._pool.submit(*work, time_scale=len(files)))
        return written


@asynccontextmanager
async def folder_backend(folder: Path, pool: Pool) -> AsyncIterator[ReviewBackend]:
    if not any((folder / HIDDEN).glob("*.jsonl")):
        raise PssError(f"{folder}: pss split has written no documents here")
    with locked(folder / HIDDEN / "review.lock", f"{folder}: another pss review is at work here"):
        backend = FolderBackend(folder, pool)
        await backend.catch_up()
        yield backend
