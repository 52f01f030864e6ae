"""PDFs from the spool, built on every core ahead of their turn to be delivered."""

from concurrent.futures import Future, wait
from functools import partial
from pathlib import Path

from pss_inference.assembly import Page, PdfOptions, write_pdf
from pss_inference.events import DocumentCompleted
from pss_inference.pool import Pool
from streams.fetching import ExpiredError
from streams.spool import Spool


class Bindery:
    def __init__(self, spool: Spool, pool: Pool, options: PdfOptions) -> None:
        self._spool, self._pool, self._options = spool, pool, options
        self._building: dict[str, Future[None]] = {}

    def _plan(self, document: DocumentCompleted) -> tuple[dict[int, Page], Path]:
        pages = self._options.pages(document, partial(self._spool.file, document.document))
        return pages, self._spool.folder(document.document) / "document.pdf"

    def start(self, document: DocumentCompleted) -> None:
        pages, pdf = self._plan(document)
        if document.document not in self._building and not pdf.exists() and not _lost(pages):
            self._building[document.document] = self._pool.submit(
                write_pdf, [*pages.values()], pdf, self._options, time_scale=len(pages)
            )

    def finished(self, document: DocumentCompleted) -> Path:
        pages, pdf = self._plan(document)
        if lost := _lost(pages):
            raise ExpiredError(f"page {lost[0]} has expired from Kafka, so no PDF was made")
        self.start(document)
        if building := self._building.pop(document.document, None):
            building.result()
        return pdf

    def drop(self, document: str) -> None:
        if building := self._building.pop(document, None):
            wait([building])
        self._spool.drop(document)


def _lost(pages: dict[int, Page]) -> list[int]:
    return [number for number, page in pages.items() if not page.file.exists()]
