"""Whether a scanner has finished a file. This runs in the pool, on a private copy."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path

from pss_inference.errors import UnreadableError
from pss_inference.scans.opening import ImageScan, load_page, recent_scan
from streams.kafka.publisher import page_record

_TAIL = 4096
_SCAN_STARTS = (b"II", b"MM", b"\xff\xd8", b"\x89P", b"%P", b"\0\0")


@dataclass(frozen=True)
class Contents:
    """What a whole file holds."""

    pages: int
    is_tiff: bool  # The one format that is whole after each page.


def check_whole(file: Path) -> Contents:
    with file.open("rb") as content:
        start = content.read(5)
        content.seek(max(content.seek(0, os.SEEK_END) - _TAIL, 0))
        tail = content.read()
    if start == b"%PDF-" and b"%%EOF" not in tail:
        raise UnreadableError("the PDF has no trailer")
    if start.startswith(b"\xff\xd8") and not any(tail):  # Shares reserve a file's length first.
        raise UnreadableError("the JPEG is not filled to its end")
    scan = recent_scan(file)
    load_page(file, len(scan) - 1)
    return Contents(len(scan), isinstance(scan, ImageScan) and scan.format == "TIFF")


def may_become_a_scan(file: Path) -> bool:
    with file.open("rb") as content:
        start = content.read(2)
    return len(start) < 2 or start in _SCAN_STARTS


def records(file: Path, indexes: range) -> list[bytes | str]:
    """Each page's record, or why it has none."""
    found: list[bytes | str] = []
    for index in indexes:
        try:
            found.append(page_record(file, index))
        except UnreadableError as error:
            found.append(str(error))
    return found


def digest(record: bytes | str) -> str:
    return hashlib.sha256(record if isinstance(record, bytes) else b"").hexdigest()[:16]
