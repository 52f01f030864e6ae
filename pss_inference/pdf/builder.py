"""A document's pages as one upright PDF. `pss split`, `deliver` and `review` all build it here."""

from __future__ import annotations

import datetime
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import pikepdf

from pss_inference.page_data import Extra
from pss_inference.reading.settings import LANGUAGES
from pss_inference.scans.formats import as_bytes, as_source, decoding
from pss_inference.scans.originals import Draft, Original, assembled, whole_pdf
from pss_inference.scans.pdf_metadata import set_heading, withdraw_claims
from pss_inference.scans.pdf_objects import remove
from pss_inference.scans.pdf_pages import PdfScan
from pss_inference.segmentation.extras import SEALS, LeftOut, is_kept
from pss_inference.storage.files import replacing

if TYPE_CHECKING:  # Events are slow to load, and a process that only writes PDFs needs none.
    from pss_inference.segmentation.documents import Page
    from pss_inference.segmentation.events import DocumentCompleted

DateAndTitle = tuple[datetime.date | None, str | None]

_UNCHANGED = "it is signed or an XFA form, so it is neither turned nor made searchable"


class PageFile(NamedTuple):
    """The file that holds a page, the page's index in it, and its clockwise rotation in degrees."""

    file: Path
    page_index: int
    rotation: int = 0
    with_attachments: bool = False  # Those of its file belong to this document.


@dataclass(frozen=True)
class PdfOptions:
    """What goes into a document's PDF."""

    searchable: bool = False
    drop_blank: bool = False
    languages: str = LANGUAGES

    def included(self, document: DocumentCompleted) -> list[Page]:
        """The pages to write. A blank one stays if it is all there is, or if an extra needs it."""
        pages = document.pages
        if not self.drop_blank or _kept(document, *SEALS):
            return [*pages]
        kept = {page.number for page in pages if not page.blank}
        for extra in _kept(document, "attachments"):
            if kept.isdisjoint(range(extra.pages[0], extra.pages[1] + 1)):
                kept.add(extra.pages[0])
        return [page for page in pages if page.number in kept] or [*pages]


def left_out(document: DocumentCompleted, included: Sequence[int]) -> list[LeftOut]:
    """All that a PDF of the `included` pages lacks: pages in order, and then the rest."""
    dropped = [LeftOut(what="blank", page=page) for page in {*document.blank} - {*included}]
    return sorted([*document.left_out, *dropped], key=lambda one: (not one.page, one.page))


def _kept(document: DocumentCompleted, *kinds: str) -> list[Extra]:
    held = [page.number for page in document.pages]
    return [one for one in document.source.extras if one.kind in kinds and is_kept(one, held)]


def page_files(
    document: DocumentCompleted, pages: Sequence[Page], file_at: Callable[[int], Path]
) -> list[PageFile]:
    """For some of the document's pages. `file_at` gives the file of the record with an offset."""
    attached = with_attachments(document)
    return [
        PageFile(file_at(page.source[0]), page.source[1], page.rotation, attached(page))
        for page in pages
    ]


def with_attachments(document: DocumentCompleted) -> Callable[[Page], bool]:
    """Tells the pages whose file's attachments the document keeps."""
    spans = [extra.pages for extra in _kept(document, "attachments")]
    return lambda page: any(first <= page.number <= last for first, last in spans)


def write_pdf(
    pages: Sequence[PageFile], path: Path, options: PdfOptions, heading: DateAndTitle = (None, None)
) -> list[str]:
    """The same pages always give the same bytes. Returns a message for each shortcoming.

    A whole PDF that needs no change comes out byte for byte, and so does one that a change would
    cost its signature. A whole PDF keeps its own metadata; any other gets the `heading`.
    """
    whole = whole_pdf([(page.file, page.page_index) for page in pages])
    is_turned = any(page.rotation for page in pages)
    may_change = is_turned or options.searchable
    shortcomings: list[str] = []
    with replacing(path) as partial, ExitStack() as opened:
        if whole and (not may_change or _is_sealed(whole)):
            partial.write_bytes(as_bytes(whole.data))
            return [_UNCHANGED] if may_change else []
        originals = [Original(page.file, page.page_index, page.with_attachments) for page in pages]
        draft = opened.enter_context(_reopened(whole) if whole else assembled(originals))
        for copy, page in zip(draft.pdf.pages, pages, strict=True):
            if page.rotation:
                copy.rotate(page.rotation, relative=True)
        has_new_text = False
        if options.searchable:
            # Only the processes that build such PDFs load the OCR runtime.
            from pss_inference.pdf.text_layer import add_text

            has_new_text, shortcomings = add_text(draft, options.languages, opened)
        if has_new_text:
            withdraw_claims(draft.pdf, is_archival=True, has_attachments=True)
        if any(heading) and not whole:
            set_heading(draft.pdf, *heading)
        if whole and not (is_turned or has_new_text):
            partial.write_bytes(as_bytes(whole.data))
        else:
            with partial.open("wb") as file:  # A full disk is not a fault of the pages.
                draft.save(file)
    return shortcomings


def _is_sealed(scan: PdfScan) -> bool:
    with decoding():
        return scan.source.is_signed or scan.source.has_xfa


@contextmanager
def _reopened(scan: PdfScan) -> Iterator[Draft]:
    """A whole file is changed where it needs to be, and so keeps all else."""
    with decoding():
        pdf = pikepdf.open(as_source(scan.data))
    with pdf:
        remove(pdf.trailer, "/ID")
        yield Draft(pdf, pdf.pdf_version)
