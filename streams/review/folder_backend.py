"""Review of a folder that `pss split` wrote. Corrections rewrite its PDFs, and delete none."""

import asyncio
import logging
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace
from pathlib import Path

from pydantic import ValidationError

from pss_inference.encoding.pool import Pool
from pss_inference.errors import PssError
from pss_inference.pdf.builder import PageFile, PdfOptions, page_files, with_attachments
from pss_inference.pdf.folder import PdfFolder
from pss_inference.scans.formats import version_of
from pss_inference.segmentation.documents import Page
from pss_inference.segmentation.events import (
    DocumentCompleted,
    DocumentCorrected,
    PageSkipped,
    StreamClosed,
)
from pss_inference.splitting.inputs import remove_old_copies
from pss_inference.splitting.output import Written, write_document
from pss_inference.storage.files import HIDDEN, locked
from streams.review.backend import ReviewBackend, new_documents
from streams.review.left_out import Found
from streams.review.store import ReviewStore
from streams.service.lifecycle import in_thread

log = logging.getLogger(__name__)


def _reviewed(written: Written) -> list[Page]:
    """Dropped blank pages are not shown, unless a signature or the like needs them."""
    needed = any(extra.needs for extra in written.document.source.extras)
    held = set(written.pages)
    return [page for page in written.document.pages if needed or page.number in held]


class FolderBackend(ReviewBackend):
    """The documents that `pss split` has recorded in a folder, with their pages in its PDFs."""

    def __init__(self, folder: Path, pool: Pool) -> None:
        super().__init__(ReviewStore(folder / HIDDEN / "review.db", on_local_disk=False), pool)
        self._folder = PdfFolder(folder)
        self._versions: dict[Path, tuple[int, int]] = {}
        self._written: dict[str, dict[str, Written]] = {}  # By stream, then by document.
        self._origins: dict[tuple[str, int], Written] = {}  # The first file to hold each page.
        self._behind: dict[str, str] = {}  # The streams whose PDFs could not be written, and why.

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
                    self._behind.setdefault(record.stem, "")
            for stream_id in [*self._behind]:
                await self._try_rewrite(stream_id)

    async def _try_rewrite(self, stream_id: str) -> None:
        try:
            await self._rewrite(stream_id)
        except (PssError, OSError) as error:
            if not self.trouble(stream_id):
                log.error("a correction waits, and the PDFs before it stay: %s", error)
            self._behind[stream_id] = str(getattr(error, "strerror", None) or error)

    def trouble(self, stream_id: str) -> str | None:
        return self._behind.get(stream_id) or None

    def _read(self, record: Path) -> None:
        whole_lines = record.read_bytes().split(b"\n")[:-1]
        try:
            files = [Written.model_validate_json(line) for line in whole_lines]
        except ValidationError:
            raise PssError(f"{record}: damaged, or from a later release of pss") from None
        self._written[record.stem] = {one.document.document: one for one in files}
        for one in reversed(files):
            self._origins |= {(record.stem, page.number): one for page in _reviewed(one)}
        with self.store.database.transaction():
            for one in files:
                if not self.store.knows(one.document.document):
                    doubts, extras = one.document.review_pages, one.document.source.extras
                    held = one.document.with_pages(_reviewed(one), doubts, extras)
                    self.store.enter(held, record.stat().st_mtime)
            for one in files[:1]:
                names = one.document.model_dump(include={"stream", "stream_id"})
                self.store.enter(StreamClosed(**names, pages=0, documents=0, reason="end"), 0)
                for lost in (lost for each in files for lost in each.left_out):
                    if lost.page:
                        self.store.enter(PageSkipped(**names, page=lost.page, reason=lost.what), 0)

    def _in_place(self, written: Written) -> Path | None:
        path = self._folder.path_of(written.file)
        return path if path.is_file() and path.stat().st_size == written.size else None

    def _locate(self, stream_id: str, page: Page) -> PageFile:
        """In the PDF that `pss split` wrote, where the page is upright already."""
        origin = self._origins.get((stream_id, page.number))
        if origin and page.number not in origin.pages:
            if scan := self._scan(stream_id, page):
                return PageFile(scan, page.source[1])
        elif origin:
            withdrawn = self._folder.withdrawn_path(origin.document.document)
            if file := withdrawn if withdrawn.exists() else self._in_place(origin):
                return PageFile(file, origin.pages.index(page.number))
        raise PssError(f"the PDF that held page {page.number} has been moved or changed")

    @asynccontextmanager
    async def files(
        self, document: DocumentCompleted, pages: Sequence[Page]
    ) -> AsyncIterator[list[PageFile]]:
        attached = with_attachments(document)
        yield [
            self._locate(document.stream_id, page)._replace(with_attachments=attached(page))
            for page in pages
        ]

    async def _left_out_place(self, stream_id: str, page: int) -> Found | None:
        """The record has the place of each blank page that was dropped, but of no separator."""
        documents = [one.document for one in self._written.get(stream_id, {}).values()]
        places = {one.number: one.source for document in documents for one in document.pages}
        if page in places:
            return documents[0], places[page]
        is_in_file_order = sorted(places) == sorted(places, key=places.__getitem__)
        return await super()._left_out_place(stream_id, page) if is_in_file_order else None

    @asynccontextmanager
    async def _scanned(self, document: DocumentCompleted, offset: int) -> AsyncIterator[Path]:
        written = self._written[document.stream_id].values()
        recorded = next((one.inputs[offset] for one in written if offset in one.inputs), None)
        if not (recorded and (scan := await in_thread(recorded.find, self._folder.path))):
            raise PssError("the scan has been moved or changed")
        yield scan

    async def _record(self, correction: DocumentCorrected) -> None:
        for document in new_documents(correction):
            # A correction that could not be written is refused.
            for page in self._options(document).included(document):
                self._locate(document.stream_id, page)
        with self.store.database.transaction():
            self.store.enter(correction, 0)
        await self._try_rewrite(correction.stream_id)

    async def _rewrite(self, stream_id: str) -> None:
        """Make the folder follow the store. After a crash, it takes up where it stopped."""
        current = {one.document: one for one in self.store.documents(stream_id)}
        written, record = self._written[stream_id], self._folder.hidden / f"{stream_id}.jsonl"
        self._behind.setdefault(stream_id, "")

        def replaced() -> dict[str, str]:
            in_use = {written[name].file for name in current.keys() & written.keys()}
            old = (
                name for name in written if name not in current and self._in_place(written[name])
            )
            return {written[name].file: name for name in old if written[name].file not in in_use}

        # The first may take the name of a PDF that it replaces, so it is written last.
        missing = [name for name in current if name not in written]
        for name in reversed(missing):
            written[name] = await self._write(
                current[name], replaced() if name == missing[0] else {}
            )
            written[name].record_in(self._folder.path)
            self._versions[record] = version_of(record)
        for file, name in replaced().items():
            self._folder.withdraw(file, name)
        del self._behind[stream_id]

    async def _write(self, document: DocumentCompleted, replaced: Mapping[str, str]) -> Written:
        """From the scans if they are still there, since only they have all that a cut took away."""
        options = self._options(document)
        pages = options.included(document)
        async with self.files(document, pages) as files:
            if scans := await in_thread(self._scans, document):
                files = page_files(document, pages, scans.__getitem__)
            else:
                options = replace(options, searchable=False)  # The PDFs have their text already.
            work = write_document, files, pages, document, self._folder, options, replaced
            written, _ = await asyncio.wrap_future(self._pool.submit(*work, time_scale=len(files)))
        return written

    def _options(self, document: DocumentCompleted) -> PdfOptions:
        origin = self._origins.get((document.stream_id, document.pages[0].number))
        return origin.options if origin else PdfOptions()

    def _scans(self, document: DocumentCompleted) -> dict[int, Path] | None:
        """The file for each of its offsets, unless any is gone."""
        pages = {page.source[0]: page for page in document.pages}
        found = {at: self._scan(document.stream_id, page) for at, page in pages.items()}
        scans = {offset: path for offset, path in found.items() if path}
        return scans if len(scans) == len(found) else None

    def _scan(self, stream_id: str, page: Page) -> Path | None:
        recorded = self._origins[stream_id, page.number].inputs.get(page.source[0])
        return recorded.find(self._folder.path) if recorded else None


@asynccontextmanager
async def folder_backend(folder: Path, pool: Pool) -> AsyncIterator[ReviewBackend]:
    if not any((folder / HIDDEN).glob("*.jsonl")):
        raise PssError(f"{folder}: pss split has written no documents here")
    with locked(folder / HIDDEN / "review.lock", f"{folder}: another pss review is at work here"):
        remove_old_copies(folder)
        backend = FolderBackend(folder, pool)
        await backend.catch_up()
        yield backend
