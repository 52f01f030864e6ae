"""Whether a scanner has finished a file. This runs in the pool, on a private copy."""

import hashlib
import os
import zipfile
from dataclasses import dataclass
from pathlib import Path

from pss_inference.errors import UnreadableError
from pss_inference.scans.containers import ContainerScan
from pss_inference.scans.formats import format_of
from pss_inference.scans.opening import load_page, recent_scan
from pss_inference.scans.originals import extract_page

_TAIL = 4096
_SCAN_STARTS = (b"II", b"MM", b"\xff\xd8", b"\x89P", b"%P", b"\0\0")


@dataclass(frozen=True)
class Contents:
    """What a whole file holds."""

    pages: int
    is_tiff: bool  # The one format that is whole after each page.


def check_whole(file: Path) -> Contents:
    kind = format_of(file)
    with file.open("rb") as content:
        content.seek(max(content.seek(0, os.SEEK_END) - _TAIL, 0))
        tail = content.read()
    if kind == "PDF" and b"%%EOF" not in tail:
        raise UnreadableError("the PDF has no trailer")
    if kind == "JPEG" and not any(tail):  # Shares reserve a file's length first.
        raise UnreadableError("the JPEG is not filled to its end")
    scan = recent_scan(file)
    if not isinstance(scan, ContainerScan):
        load_page(file, len(scan) - 1)
    elif scan.is_cut_short:
        raise UnreadableError("the e-mail is cut short")
    return Contents(len(scan), kind == "TIFF")


def may_become_a_scan(file: Path) -> bool:
    with file.open("rb") as content:
        start = content.read(2)
    if len(start) < 2 or start in _SCAN_STARTS:
        return True
    return format_of(file) is not None and not zipfile.is_zipfile(file)  # Such a one has its end.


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
