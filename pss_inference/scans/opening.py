"""Any file that holds scans, read a page at a time. The content decides, not the name."""

from collections import OrderedDict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from PIL import Image

from pss_inference.errors import UnreadableError
from pss_inference.scans.containers import ContainerScan, Listing, Scan
from pss_inference.scans.formats import (
    MAX_PAGES,
    PDF_HEADER,
    ScanData,
    as_bytes,
    decoding,
    format_of,
    refusal,
    start_of,
    version_of,
)
from pss_inference.scans.members import mail_members, portfolio_members, zip_members
from pss_inference.scans.pdf_pages import PdfScan
from pss_inference.scans.pictures import ImageScan

__all__ = [
    "DecodedPage",
    "PdfScan",
    "ScanData",
    "TextLayer",
    "count_pages",
    "decoded_page",
    "load_page",
    "page_in",
    "recent_scan",
]

_KEPT_OPEN = 2
_MOST_STRAY_BYTES = 1024 - len(PDF_HEADER)
_recent: OrderedDict[object, Scan | ContainerScan] = OrderedDict()

# A PDF's own text within left, top, right and bottom, given as shares of the page.
TextLayer = Callable[[float, float, float, float], str]


@dataclass(frozen=True)
class DecodedPage:
    """A page in grey with square pixels, and its own text if it has any."""

    grey: Image.Image
    text_layer: TextLayer | None = None
    has_comments: bool = False  # A PDF's notes and the like, which may show as little or nothing.


def _open_file(data: ScanData) -> Scan | Listing:
    if (kind := format_of(data)) is None:
        raise refusal(data)
    with decoding(kind if kind in ("PDF", "e-mail") else f"{kind} file"):
        if kind in ("ZIP", "e-mail"):
            return Listing([*(zip_members if kind == "ZIP" else mail_members)(data)])
        scan = _open_pdf(data) if kind == "PDF" else ImageScan(data, kind)
        if not 0 < len(scan) <= MAX_PAGES:
            raise UnreadableError(f"a file must hold between 1 and {MAX_PAGES:,} pages")
        if isinstance(scan, PdfScan) and scan.is_portfolio:
            return Listing([*portfolio_members(scan.source)], cover=scan.data)
        return scan


def _open_pdf(data: ScanData) -> PdfScan:
    """Readers find a header only near the start, and count a PDF's offsets from it."""
    stray = start_of(data).index(PDF_HEADER)
    return PdfScan(as_bytes(data)[stray:] if stray > _MOST_STRAY_BYTES else data)


def _open_scan(data: ScanData) -> Scan | ContainerScan:
    with decoding():
        opened = _open_file(data)
        return ContainerScan(opened, _open_file) if isinstance(opened, Listing) else opened


def _identity(data: ScanData) -> object:
    """Hard links of one name count as one file: the spool gives each document such a link."""
    if isinstance(data, bytes):
        return data
    status = data.stat()
    place = (data.name, status.st_dev, status.st_ino) if status.st_nlink > 1 else data
    return place, version_of(data)


def recent_scan(data: ScanData) -> Scan | ContainerScan:
    """The file stays open for its next pages."""
    key = _identity(data)
    if (scan := _recent.pop(key, None)) is None:
        scan = _open_scan(data)
    elif not isinstance(scan, ContainerScan) and isinstance(scan.data, Path):
        scan.data = data  # The link by which it was opened may be gone.
    _recent[key] = scan
    if len(_recent) > _KEPT_OPEN:
        _recent.popitem(last=False)
    return scan


def page_in(data: ScanData, index: int) -> tuple[Scan, int]:
    """The PDF or image file that holds a page, which may be a member, and the index in that."""
    scan = recent_scan(data)
    if not isinstance(scan, ContainerScan):
        return scan, index
    part = scan.part_at(index)
    return scan.open(part), index - part.first


def count_pages(data: ScanData) -> int:
    return len(_open_scan(data))


@contextmanager
def _naming_member(data: ScanData, index: int) -> Iterator[None]:
    try:
        yield
    except UnreadableError as error:
        if isinstance(scan := recent_scan(data), ContainerScan):
            raise UnreadableError(f"{scan.part_at(index).name}: {error}") from error
        raise


@contextmanager
def decoded_page(data: ScanData, index: int) -> Iterator[DecodedPage]:
    """A page, from 0. Errors in the caller's block are its own, and do not blame the file."""
    with ExitStack() as opened:
        with decoding():
            scan, within = page_in(data, index)
        with _naming_member(data, index), decoding("page"):
            if isinstance(scan, PdfScan):
                shown = opened.enter_context(scan.page(within))
                layer = shown.text_within if shown.has_text else None
                page = DecodedPage(scan.grey_to_read(shown, within), layer, shown.has_comments)
            else:
                page = DecodedPage(scan.grey(within))
        yield page


def load_page(data: ScanData, index: int) -> Image.Image:
    with decoded_page(data, index) as page:
        return page.grey
