"""PDFs from the spool, built on every core ahead of their turn to be delivered."""

import logging
from collections.abc import Sequence
from concurrent.futures import Future, wait
from functools import partial
from pathlib import Path

from pss_inference.encoding.pool import Pool
from pss_inference.filing.heading import Heading
from pss_inference.pdf.builder import PageFile, PdfOptions, left_out, page_files, write_pdf
from pss_inference.pdf.described import with_heading
from pss_inference.pdf.naming import file_name
from pss_inference.segmentation.corrections import is_from_correction
from pss_inference.segmentation.events import DocumentCompleted
from pss_inference.segmentation.extras import LeftOut
from streams.delivery.metadata import Metadata, MetadataRecord
from streams.kafka.fetcher import ExpiredError
from streams.kafka.spool import PageSpool

log = logging.getLogger(__name__)


def _read_and_write(
    files: Sequence[PageFile],
    pdf: Path,
    options: PdfOptions,
    document: DocumentCompleted,
    record: MetadataRecord,
    needs_heading: bool,
) -> tuple[Metadata, list[str]]:
    """A task for the pool. A PDF that exists stays as it is, since a target may have it."""
    found = record.found or Metadata()
    if not record.found and needs_heading and {"date", "title"} & {*record.lacking}:
        as_it_came = document.model_copy(update=dict.fromkeys(record.lacking))
        read = with_heading(files, as_it_came, options.languages)
        found = Metadata(date=read.date, title=read.title)
    current = record.with_findings(found).current()
    heading = Heading(current.date, current.title)
    return found, [] if pdf.exists() else write_pdf(files, pdf, options, heading)


class PdfBuilder:
    """The PDFs that the pool is building. Each lands beside its pages in the spool."""

    def __init__(
        self, spool: PageSpool, pool: Pool, options: PdfOptions, needs_heading: bool
    ) -> None:
        self._spool, self._pool, self._options = spool, pool, options
        self._needs_heading = needs_heading
        self._building: dict[str, Future[tuple[Metadata, list[str]]]] = {}

    def files(self, document: DocumentCompleted) -> list[PageFile]:
        file = partial(self._spool.file, document.document)
        return page_files(document, self._options.included(document), file)

    def start(self, document: DocumentCompleted, record: MetadataRecord) -> None:
        name, pdf = document.document, self._pdf(document)
        is_done = record.found and pdf.exists()
        if not (name in self._building or is_done or self.lost_pages(document)):
            files, reads = self.files(document), self._needs_heading or is_from_correction(document)
            work = files, pdf, self._options, document, record, reads
            self._building[name] = self._pool.submit(
                _read_and_write, *work, time_scale=len(files) + 1
            )

    def finished(
        self, document: DocumentCompleted, record: MetadataRecord
    ) -> tuple[Path, Metadata]:
        """Waits for the PDF, and for what was read on its first page."""
        if lost := self.lost_pages(document):
            raise ExpiredError(f"page {lost[0]} has expired from Kafka, so no PDF was made")
        self.start(document, record)
        found = record.found or Metadata()
        if building := self._building.pop(document.document, None):
            found, shortcomings = building.result()
            for shortcoming in shortcomings:
                log.error("%r: %s", file_name(document), shortcoming)
        return self._pdf(document), found

    def left_out(self, document: DocumentCompleted) -> list[LeftOut]:
        return left_out(document, [page.number for page in self._options.included(document)])

    def drop(self, document: str) -> None:
        if building := self._building.pop(document, None):
            wait([building])
        self._spool.drop(document)

    def _pdf(self, document: DocumentCompleted) -> Path:
        return self._spool.folder(document.document) / "document.pdf"

    def lost_pages(self, document: DocumentCompleted) -> list[int]:
        file = partial(self._spool.file, document.document)
        return [page.number for page in document.pages if not file(page.source[0]).exists()]
