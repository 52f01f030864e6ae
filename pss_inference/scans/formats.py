"""Telling a file's format by its content, and saying why a file cannot be read."""

import io
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, Literal

from PIL import UnidentifiedImageError

from pss_inference.errors import PssError, UnreadableError

MAX_PAGES = 50_000
MAX_PIXELS = 200_000_000  # A0 at 300 dpi is 140 million.

ScanData = Path | bytes
Format = Literal["TIFF", "JPEG", "PNG", "HEIF", "WEBP", "BMP", "GIF", "PDF", "ZIP", "e-mail"]

PDF_HEADER = b"%PDF-"
_START = 2**16  # The format shows within this many bytes, even after a gateway's headers.
_SIGNATURES: dict[Format, bytes] = {
    "TIFF": rb"II[*+]\0|MM\0[*+]|MM\*\0|II\0\*",
    "JPEG": rb"\xff\xd8\xff",
    "PNG": rb"\x89PNG",
    "HEIF": rb"....ftyp(hei[cxms]|hev[cxms]|m[is]f1)",
    "WEBP": rb"RIFF....WEBP",
    "BMP": rb"BM.{13}\0\0\0",
    "GIF": rb"GIF8[79]a",
    "PDF": PDF_HEADER,
    "ZIP": rb"PK\x03\x04|PK\x05\x06",
    # Header lines, one of which only an e-mail has. A mailbox's "From " line may come first.
    "e-mail": rb"(?i)(\xef\xbb\xbf)?(From [^\n]*\n)?(([!-9;-~]+:|[ \t])[^\n]*\n)*?"
    rb"(From|Received|MIME-Version):",
}
_OLE = b"\xd0\xcf\x11\xe0"  # `filetype` knows only some of the formats that begin so.


def as_source(data: ScanData) -> Path | BinaryIO:
    """For a library that opens and closes a path itself."""
    return io.BytesIO(data) if isinstance(data, bytes) else data


def as_file(data: ScanData) -> BinaryIO:
    return io.BytesIO(data) if isinstance(data, bytes) else data.open("rb")


def as_bytes(data: ScanData) -> bytes:
    return data if isinstance(data, bytes) else data.read_bytes()


def size_of(data: ScanData) -> int:
    return len(data) if isinstance(data, bytes) else data.stat().st_size


def version_of(data: ScanData) -> tuple[int, int]:
    """It changes when the file does."""
    if isinstance(data, bytes):
        return len(data), 0
    status = data.stat()
    return status.st_size, status.st_mtime_ns


def start_of(data: ScanData) -> bytes:
    with as_file(data) as file:
        return file.read(_START)


def format_of(data: ScanData) -> Format | None:
    start = start_of(data)
    for name, signature in _SIGNATURES.items():
        if re.match(signature, start, re.DOTALL):
            return name
    # A PDF may follow stray bytes. One inside an archive of another kind is not the whole file.
    return "PDF" if PDF_HEADER in start and not _other_format(start) else None


def is_single_picture(data: ScanData) -> bool:
    """Whether it is a JPEG or a PNG, which needs no decoder to tell."""
    return format_of(data) in ("JPEG", "PNG")


def _other_format(start: bytes) -> str | None:
    import filetype  # It is slow to load, and only a file that is no plain scan needs it.

    if known := filetype.guess(start):
        return f"{known.extension.upper()} ({known.mime})"
    return "Outlook or old Office (OLE)" if start.startswith(_OLE) else None


def _text_format(start: bytes) -> str | None:
    if re.search(rb"[\x00-\x08\x0e-\x1a]", start):
        return None
    if markup := re.search(rb"(?i)<(html|svg)\b", start[:1024]):
        return markup[1].decode().upper()
    return "XML" if b"<?xml" in start[:16] else "plain text"


def refusal(data: ScanData, name: str | None = None) -> UnreadableError:
    """For a file of a format that is not read. The caller may know the format's `name`."""
    if not (start := start_of(data)):
        return UnreadableError("the file is empty")
    name = name or _other_format(start) or _text_format(start) or "unknown"
    return UnreadableError(f"not a TIFF, JPEG, PDF or other scan: its format is {name}")


def check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise UnreadableError(f"{width} x {height} pixels is past the limit of {MAX_PIXELS:,}")


@contextmanager
def decoding(what: str = "file") -> Iterator[None]:
    """Report whatever a decoder raises on bad input as an UnreadableError."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except PssError:
        raise
    except MemoryError:
        raise UnreadableError("decoding it takes too much memory") from None
    except UnidentifiedImageError as error:
        raise UnreadableError(f"the {what} is damaged, or of a kind that is not read") from error
    except Exception as error:
        if "password" in str(error).lower():
            raise UnreadableError(f"the {what} needs a password") from error
        # An address in memory would make an event differ when it is replayed.
        cause = re.sub(r"(stream )?<_io\.[^>]*>:? ?", "", str(error))
        raise UnreadableError(f"the {what} cannot be decoded: {cause}") from error
