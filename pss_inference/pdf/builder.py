"""A document's pages as one upright PDF. `pss split`, `deliver` and `review` all build it here."""

import tempfile
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import pikepdf

from pss_inference.pdf.text_layer import add_text
from pss_inference.reading.settings import LANGUAGES
from pss_inference.scans.opening import decoding
from pss_inference.scans.originals import add_pages
from pss_inference.segmentation.documents import Page
from pss_inference.storage.files import replacing

_PAGES_IN_MEMORY = 100


class PageFile(NamedTuple):
    """The file that holds a page, the page's index in it, and its clockwise rotation in degrees."""

    file: Path
    page_index: int
    rotation: int = 0


@dataclass(frozen=True)
class PdfOptions:
    """What goes into a document's PDF."""

    searchable: bool = False
    drop_blank: bool = False
    languages: str = LANGUAGES

    def included(self, pages: Sequence[Page]) -> list[Page]:
        """Those of a document's pages to write. A document of blank pages keeps them all."""
        return [page for page in pages if not (self.drop_blank and page.blank)] or [*pages]


def page_files(pages: Sequence[Page], file_at: Callable[[int], Path]) -> list[PageFile]:
    """`file_at` gives the file that holds the record with an offset."""
    return [PageFile(file_at(page.source[0]), page.source[1], page.rotation) for page in pages]


def write_pdf(pages: Sequence[PageFile], path: Path, options: PdfOptions) -> list[str]:
    """The same pages always give the same bytes. Returns a message for each shortcoming."""
    with replacing(path) as partial, ExitStack() as opened:
        if len(pages) <= _PAGES_IN_MEMORY:
            return _write_part(pages, partial, options)
        folder = Path(opened.enter_context(tempfile.TemporaryDirectory()))
        shortcomings, pdf = [], opened.enter_context(pikepdf.new())
        for first in range(0, len(pages), _PAGES_IN_MEMORY):
            part = folder / str(first)
            shortcomings += _write_part(pages[first : first + _PAGES_IN_MEMORY], part, options)
            pdf.add_pages_from(opened.enter_context(pikepdf.open(part)))
        pdf.save(partial, deterministic_id=True)
        return shortcomings


def _write_part(pages: Sequence[PageFile], path: Path, options: PdfOptions) -> list[str]:
    with ExitStack() as sources, pikepdf.new() as pdf:
        with decoding():
            add_pages(pdf, [(page.file, page.page_index) for page in pages], sources)
        for copy, page in zip(pdf.pages, pages, strict=True):
            if page.rotation:
                copy.rotate(page.rotation, relative=True)
        shortcomings = add_text(pdf, options.languages, sources) if options.searchable else []
        with path.open("wb") as file:  # A full disk is not a fault of the pages.
            pdf.save(file, deterministic_id=True)
        return shortcomings
