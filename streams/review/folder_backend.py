"""Review of a folder that `pss split` wrote. Corrections rewrite its PDFs, and delete none."""

import asyncio
import logging
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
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
from pss_inference.segmentation.edits import REMOVED
from pss_inference.segmentation.events import (
    DocumentCompleted,
    DocumentCorrected,
    PageSkipped,
    PageSource,
    StreamClosed,
)
from pss_inference.splitting.inputs import InputFile, remove_old_copies
from pss_inference.splitting.output import Written, write_document
from pss_inference.storage.files import HIDDEN, locked
from streams.review.backend import ReviewBackend
from streams.review.store import ReviewStore
from streams.service.lifecycle import in_thread

log = logging.getLogger(__name__)


def _reviewed(written: Written) -> list[Page]:
    """Dropped blank pages are not shown, unless a signature or the like needs them."""
    needed = any(extra.needs for extra in written.document.source.extras)
    held = set(written.pages)
    return [page for page in written.document.pages if needed or page.number in held]


def _as_reviewed(written: Written) -> DocumentCompleted:
    document = written.document
    held = document.with_pages(_reviewed(written), document.review_pages, document.source.extras)
    return held.model_copy(update={"document_type": document.document_type or written.naming.type})


def _skipped(written: Written) -> Iterator[PageSkipped]:
    """The pages that `pss split` put in no PDF."""
    document = written.document
    yield from written.skipped
    for lost in written.left_out:
        if lost.page and lost.what != REMOVED:
            page = document.page(lost.page)
            yield PageSkipped(
                **document.model_dump(include={"stream", "stream_id"}),
                page=lost.page,
                reason=lost.what,
                source=page and PageSource.at(document.source.partition, page.source),
            )


def _numbers(*documents: DocumentCompleted) -> set[int]:
    return {page.number for document in documents for page in document.pages}


class FolderBackend(ReviewBackend):
    """The documents that `pss split` has recorded in a folder, with their pages in its PDFs."""

    def __init__(self, folder: Path, pool: Pool) -> None:
        super().__init__(ReviewStore(folder / HIDDEN / "review.db", on_local_disk=False), pool)
        self._folder = PdfFolder(folder)
        self._versions: dict[Path, tuple[int, int]] = {}
        self._written: dict[str, dict[str, Written]] = {}  # By stream, then by document.
        self._origins: dict[str, dict[int, Written]] = {}  # The first file to hold each page.
        self._inputs: dict[tuple[str, int], InputFile] = {}  # By stream and offset.
        self._options: dict[str, PdfOptions] = {}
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
        self._written[record.stem], self._origins[record.stem] = {}, {}
        for one in files:
            self._remember(one)
        with self.store.database.transaction():
            for one in files:
                if not self.store.knows(one.document.document):
                    self.store.enter(_as_reviewed(one), record.stat().st_mtime)
            for one in files[:1]:
                self._options[record.stem] = one.options
                names = one.document.model_dump(include={"stream", "stream_id"})
                self.store.enter(StreamClosed(**names, pages=0, documents=0, reason="end"), 0)
            for event in (event for one in files for event in _skipped(one)):
                self.store.enter(event, 0)

    def _remember(self, new: Written) -> None:
        """The latest PDF of each document is kept, in the order in which they were written."""
        stream_id, name = new.document.stream_id, new.document.document
        self._written[stream_id].pop(name, None)
        self._written[stream_id][name] = new
        self._inputs |= {(stream_id, offset): file for offset, file in new.inputs.items()}
        for page in _reviewed(new):
            self._origins[stream_id].setdefault(page.number, new)

    def _in_place(self, written: Written) -> Path | None:
        path = self._folder.path_of(written.file)
        return path if path.is_file() and path.stat().st_size == written.size else None

    def _locate(self, stream_id: str, page: Page) -> PageFile:
        """In the first PDF that held it, where it is turned already, or else in its scan."""
        origin = self._origins.get(stream_id, {}).get(page.number)
        if not (origin and page.number in origin.pages):
            if scan := self._scan(stream_id, page.source[0]):
                return PageFile(scan, page.source[1], page.rotation)
            raise PssError(f"the scan that held page {page.number} has been moved or changed")
        withdrawn = self._folder.withdrawn_path(origin.document.document)
        if file := withdrawn if withdrawn.exists() else self._in_place(origin):
            rest = (page.rotation - origin.document.turned.get(page.number, 0)) % 360
            return PageFile(file, origin.pages.index(page.number), rest)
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

    def _needs_pdf(self, document: DocumentCompleted) -> bool:
        """A clerk's details go into the name and the metadata, though the id stays."""
        if not (written := self._written[document.stream_id].get(document.document)):
            return True
        old = written.document
        return (old.described or document.described) and old.details != document.details

    async def _record(self, correction: DocumentCorrected) -> None:
        for document in filter(self._needs_pdf, correction.documents):
            # A correction that could not be written is refused.
            for page in self._options[document.stream_id].included(document):
                self._locate(document.stream_id, page)
        with self.store.database.transaction():
            self.store.enter(correction, 0)
        await self._try_rewrite(correction.stream_id)

    async def _rewrite(self, stream_id: str) -> None:
        """Make the folder follow the store. After a crash, it takes up where it stopped."""
        current = {one.document: one for one in self.store.documents(stream_id)}
        written = self._written[stream_id]
        self._behind.setdefault(stream_id, "")

        def replaced() -> list[Written]:
            kept = (one for one in current.values() if not self._needs_pdf(one))
            in_use = {written[one.document].file for one in kept}
            latest = {one.file: one for one in written.values()}.values()  # Names are used again.
            return [one for one in latest if one.file not in in_use and self._in_place(one)]

        def gives_pages_away(document: DocumentCompleted) -> bool:
            namesakes = (o.document for o in old if o.document.first_page == document.first_page)
            return not _numbers(*namesakes) <= _numbers(document)

        # A PDF can take the name of an old one once no page of that is still waiting for its PDF.
        old = replaced()
        waiting = sorted(filter(self._needs_pdf, current.values()), key=gives_pages_away)
        while waiting:
            document = waiting.pop(0)
            free = [one for one in replaced() if _numbers(*waiting).isdisjoint(one.pages)]
            new = await self._write(document, {one.file: one.document.document for one in free})
            earlier = written.get(document.document)
            if earlier and earlier in free and earlier.file != new.file:
                self._folder.withdraw(earlier.file, document.document)
            new.record_in(self._folder.path)
            self._remember(new)
        for one in replaced():
            self._folder.withdraw(one.file, one.document.document)
        del self._behind[stream_id]

    async def _write(self, document: DocumentCompleted, replaced: Mapping[str, str]) -> Written:
        """From the scans if they are still there, since only they have all that a cut took away."""
        options = self._options[document.stream_id]
        pages = options.included(document)
        async with self.files(document, pages) as files:
            if scans := await in_thread(self._scans, document):
                files = page_files(document, pages, scans.__getitem__)
            else:
                options = replace(options, searchable=False)  # The PDFs have their text already.
            work = write_document, files, pages, document, self._folder, options, replaced
            written, _ = await asyncio.wrap_future(self._pool.submit(*work, time_scale=len(files)))
        return written

    def _scans(self, document: DocumentCompleted) -> dict[int, Path] | None:
        """The file for each of its offsets, unless any is gone."""
        offsets = {offset for offset, _ in document.source.pages}
        found = {offset: self._scan(document.stream_id, offset) for offset in offsets}
        scans = {offset: path for offset, path in found.items() if path}
        return scans if len(scans) == len(found) else None

    def _scan(self, stream_id: str, offset: int) -> Path | None:
        recorded = self._inputs.get((stream_id, offset))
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
