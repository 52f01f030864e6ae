"""PDFs from the spool, built on every core ahead of their turn to be delivered."""

import logging
from concurrent.futures import Future, wait
from functools import partial
from pathlib import Path

from pss_inference.encoding.pool import Pool
from pss_inference.pdf.builder import PdfOptions, left_out, page_files
from pss_inference.pdf.described import write_described_pdf
from pss_inference.pdf.naming import file_name
from pss_inference.segmentation.events import DocumentCompleted
from pss_inference.segmentation.extras import LeftOut
from streams.kafka.fetcher import ExpiredError
from streams.kafka.spool import PageSpool

log = logging.getLogger(__name__)


class PdfBuilder:
    """The PDFs that the pool is building. Each lands beside its pages in the spool."""

    def __init__(self, spool: PageSpool, pool: Pool, options: PdfOptions) -> None:
        self._spool, self._pool, self._options = spool, pool, options
        self._building: dict[str, Future[tuple[DocumentCompleted, list[str]]]] = {}

    def start(self, document: DocumentCompleted) -> None:
        name, pdf = document.document, self._pdf(document)
        if name not in self._building and not pdf.exists() and not self.lost_pages(document):
            pages = self._options.included(document)
            files = page_files(document, pages, partial(self._spool.file, name))
            self._building[name] = self._pool.submit(
                write_described_pdf, files, pdf, self._options, document, time_scale=len(files)
            )

    def finished(self, document: DocumentCompleted) -> Path:
        """Waits for the PDF."""
        if lost := self.lost_pages(document):
            raise ExpiredError(f"page {lost[0]} has expired from Kafka, so no PDF was made")
        self.start(document)
        if building := self._building.pop(document.document, None):
            for shortcoming in building.result()[1]:
                log.error("%r: %s", file_name(document), shortcoming)
        return self._pdf(document)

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
