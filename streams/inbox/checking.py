"""Whether a scanner has finished a file. This runs in the pool, on a private copy."""

import hashlib
import zipfile
from dataclasses import dataclass, replace
from pathlib import Path

from PIL.TiffImagePlugin import (
    COMPRESSION,
    PHOTOMETRIC_INTERPRETATION,
    STRIPBYTECOUNTS,
    STRIPOFFSETS,
)

from pss_inference.errors import UnreadableError
from pss_inference.scans.containers import ContainerScan
from pss_inference.scans.formats import format_of
from pss_inference.scans.opening import load_page, recent_scan
from pss_inference.scans.originals import extract_page
from pss_inference.scans.pictures import ImageScan

_TAIL, _STRIP_TAIL = 4096, 256
_UNCOMPRESSED, _WHITE_IS_ZERO = 1, 0
_SCAN_STARTS = (b"II", b"MM", b"\xff\xd8", b"\x89P", b"%P", b"\0\0")


@dataclass(frozen=True)
class Contents:
    """What a file that can be opened holds."""

    pages: int
    is_tiff: bool  # The one format that is whole after each page.
    fault: str | None = None  # Why its end cannot be read, which more writing may mend.
    ends_in_zeros: bool = False  # As it does while a scanner fills a length that it has reserved.
    looks_unfilled: bool = False  # Those zeros are not white paper.


def check(file: Path) -> Contents:
    """Raises if no page of it can be read yet."""
    kind = format_of(file)
    tail = _before(file, file.stat().st_size, _TAIL)
    if kind == "PDF" and b"%%EOF" not in tail:
        raise UnreadableError("the PDF has no trailer")
    if kind == "JPEG" and not any(tail):  # Shares reserve a file's length first.
        raise UnreadableError("the JPEG is not filled to its end")
    scan = recent_scan(file)
    contents = Contents(len(scan), kind == "TIFF")
    if isinstance(scan, ContainerScan):
        return replace(contents, fault="the e-mail is cut short" if scan.is_cut_short else None)
    try:
        load_page(file, len(scan) - 1)
    except UnreadableError as error:
        if len(scan) == 1:
            raise
        return replace(contents, fault=f"page {len(scan)}: {error}")
    if isinstance(scan, ImageScan) and contents.is_tiff:
        tags = getattr(scan.frame(len(scan) - 1), "tag_v2", {})
        if STRIPOFFSETS in tags and STRIPBYTECOUNTS in tags:
            end = tags[STRIPOFFSETS][-1] + tags[STRIPBYTECOUNTS][-1]
            form = tags.get(COMPRESSION, _UNCOMPRESSED), tags.get(PHOTOMETRIC_INTERPRETATION)
            if not any(_before(file, end, _STRIP_TAIL)):
                is_paper = form == (_UNCOMPRESSED, _WHITE_IS_ZERO)
                return replace(contents, ends_in_zeros=True, looks_unfilled=not is_paper)
    return contents


def _before(file: Path, end: int, count: int) -> bytes:
    with file.open("rb") as content:
        return content.read(end - content.seek(max(end - count, 0)))


def may_become_a_scan(file: Path) -> bool:
    with file.open("rb") as content:
        start = content.read(2)
    if len(start) < 2 or start in _SCAN_STARTS:
        return True
    return format_of(file) is not None and not zipfile.is_zipfile(file)  # Such a one has its end.


def begins_with(file: Path, earlier: Path, pages: int) -> bool:
    """Whether the file's first pages are all those of an earlier version."""
    return all(mark(file, index) == mark(earlier, index) for index in range(pages))


def mark(file: Path, index: int) -> str:
    """It tells a page again in a file that has grown.

    A PDF's page goes by its pixels: as a file of its own it would have the dates of the whole.
    """
    try:
        is_pdf = format_of(file) == "PDF"
        page = load_page(file, index).tobytes() if is_pdf else extract_page(file, index)
    except UnreadableError:
        page = b""
    return hashlib.sha256(page).hexdigest()[:16]
