"""Pages taken out of their files with no loss: one to a file, or several to a PDF."""

import io
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import groupby, islice
from pathlib import Path
from typing import BinaryIO, NamedTuple

import pikepdf

from pss_inference.scans.containers import Scan
from pss_inference.scans.formats import ScanData, as_bytes, decoding
from pss_inference.scans.opening import page_in
from pss_inference.scans.pdf_bookmarks import DEEPEST
from pss_inference.scans.pdf_metadata import copy_metadata, has_metadata, withdraw_claims
from pss_inference.scans.pdf_pages import PdfScan
from pss_inference.scans.pdf_source import PdfSource
from pss_inference.scans.picture_copies import picture_file, picture_pdf

_FILES_IN_MEMORY = 50


class Original(NamedTuple):
    """A page of a file, from 0, and whether the file's attachments go with it."""

    data: ScanData
    page_index: int
    with_attachments: bool = False


@dataclass(frozen=True)
class Draft:
    """A PDF that is being made, and the version of the format that its pages need."""

    pdf: pikepdf.Pdf
    version: str

    def save(self, file: BinaryIO | Path) -> None:
        """The same content always gives the same bytes."""
        self.pdf.save(
            file, deterministic_id=True, min_version=self.version, fix_metadata_version=False
        )


class _Run(NamedTuple):
    source: PdfSource
    indexes: Sequence[int]
    with_attachments: bool = False


def extract_page(data: ScanData, index: int) -> bytes:
    """The page as a file of its own, which decodes to the same pixels."""
    with decoding("page"):
        scan, within = page_in(data, index)
        if not isinstance(scan, PdfScan):
            return picture_file(scan, within)
        return as_bytes(scan.data) if whole_pdf([(data, index)]) else build_pdf([(data, index)])


def whole_pdf(pages: Sequence[tuple[ScanData, int]]) -> PdfScan | None:
    """The PDF file, if these are all of its pages, in order, and no others."""
    with decoding():
        scan, first = page_in(*pages[0])
    data, start = pages[0]
    if not isinstance(scan, PdfScan) or scan.is_cover or first or len(scan) != len(pages):
        return None
    return scan if [*pages] == [(data, start + index) for index in range(len(scan))] else None


def build_pdf(pages: Sequence[tuple[ScanData, int]]) -> bytes:
    with assembled([Original(*page) for page in pages]) as draft, decoding():
        draft.save(out := io.BytesIO())
        return out.getvalue()


@contextmanager
def assembled(pages: Sequence[Original]) -> Iterator[Draft]:
    """A new PDF of the pages and of what belongs to them. Their files stay open for the block."""
    remaining = _runs(pages)
    runs = [*islice(remaining, _FILES_IN_MEMORY + 1)]
    if len(runs) <= _FILES_IN_MEMORY:
        with _joined(runs) as draft:
            yield draft
        return
    with tempfile.TemporaryDirectory() as folder:
        parts: list[_Run] = []
        while runs:
            with _joined(runs) as draft:
                draft.save(path := Path(folder) / str(len(parts)))
                parts.append(_Run(PdfSource(pikepdf.open(path)), range(len(draft.pdf.pages)), True))
            runs = [*islice(remaining, _FILES_IN_MEMORY)]
        with _joined(parts) as draft:
            yield draft


def _runs(pages: Sequence[Original]) -> Iterator[_Run]:
    """Each picture, and each series of pages from one PDF."""

    def located(page: Original) -> tuple[Scan, int, bool]:
        return *page_in(page.data, page.page_index), page.with_attachments

    with decoding():
        for scan, group in groupby(map(located, pages), key=lambda page: page[0]):
            _, indexes, with_attachments = zip(*group, strict=True)
            if isinstance(scan, PdfScan):
                yield _Run(scan.source, indexes, any(with_attachments))
            else:
                yield from (_Run(PdfSource(picture_pdf(scan, index)), [0]) for index in indexes)


@contextmanager
def _joined(runs: Sequence[_Run]) -> Iterator[Draft]:
    with pikepdf.new() as pdf:
        with decoding():
            bookmarks = []
            for source, indexes, with_attachments in runs:
                bookmarks += source.copy_pages(pdf, indexes)
                if with_attachments:
                    source.copy_attachments(pdf)
            if bookmarks:
                with pdf.open_outline(max_depth=DEEPEST + 1) as outline:
                    outline.root.extend(bookmarks)
            pdf.remove_unreferenced_resources()  # Drawings may share a list in their turn.
            _describe(pdf, [run.source for run in runs])
        yield Draft(pdf, max(run.source.pdf.pdf_version for run in runs))


def _describe(pdf: pikepdf.Pdf, sources: Sequence[PdfSource]) -> None:
    """By the first of its files that has metadata."""
    if first := next((source for source in sources if has_metadata(source.pdf)), None):
        copy_metadata(first.pdf, pdf)
        is_archival = all(one.archive_standard == first.archive_standard for one in sources)
        withdraw_claims(pdf, is_archival, has_attachments="/AF" in pdf.Root)
