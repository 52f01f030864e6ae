"""A file as records for Kafka. `pss publish` and `pss watch` both make them here, in a pool.

A PDF or a container goes whole, since its signature, bookmarks and attachments belong to no one
page. A TIFF has nothing of that kind, and goes a page at a time, as does whatever is too large.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from pss_inference.errors import UnreadableError
from pss_inference.page_data import Extra
from pss_inference.scans.containers import ContainerScan, Scan
from pss_inference.scans.contents import extras_of, passed_over
from pss_inference.scans.formats import MAX_PAGES, as_bytes, decoding, size_of
from pss_inference.scans.opening import page_in, recent_scan
from pss_inference.scans.originals import extract_page
from pss_inference.scans.pdf_pages import PdfScan
from pss_inference.scans.picture_copies import repacked
from streams.kafka.records import MAX_RECORD

_WINDOW = 8  # Records sent before their confirmations are awaited.
_TOO_LARGE = f"past the limit of {MAX_RECORD >> 20} MiB"


@dataclass(frozen=True)
class Outgoing:
    """A record to send. An empty one stands for a page that cannot be sent."""

    value: bytes = b""
    pages: int = 1
    faults: tuple[tuple[int, str], ...] = ()  # Each page that cannot be read, from 0, and why.
    left_out: tuple[Extra, ...] = ()  # What came with it, and is not in its value.

    @classmethod
    def failed(cls, reason: str) -> "Outgoing":
        return cls(faults=((0, reason),))


def next_records(file: Path, first: int, stop: int = MAX_PAGES) -> list[Outgoing]:
    """A few records, from the page `first` on. There are none from `stop` or the end on."""
    return [*islice(_records(file, first, stop), _WINDOW)]


def _records(file: Path, index: int, stop: int) -> Iterator[Outgoing]:
    scan, size = recent_scan(file), 0
    notes = {}
    if isinstance(scan, ContainerScan):
        if index == 0 and len(scan) <= stop and size_of(file) <= MAX_RECORD:
            faults = ((p.first, p.content) for p in scan.parts if isinstance(p.content, str))
            yield Outgoing(file.read_bytes(), len(scan), tuple(faults))
            return
        notes = {extra.pages[0]: extra for extra in passed_over(scan)}
    while index < min(len(scan), stop) and size < MAX_RECORD:
        record = _record(file, index, stop)
        own = (notes[n].shifted(-index) for n in range(index, index + record.pages) if n in notes)
        yield replace(record, left_out=(*own, *record.left_out))
        index, size = index + record.pages, size + len(record.value)


def _record(file: Path, index: int, stop: int) -> Outgoing:
    """The PDF that begins at that page, or else the page alone."""
    try:
        with decoding():
            scan, within = page_in(file, index)
            is_whole_pdf = isinstance(scan, PdfScan) and not (within or scan.is_cover)
            if is_whole_pdf and index + len(scan) <= stop and size_of(scan.data) <= MAX_RECORD:
                return Outgoing(as_bytes(scan.data), len(scan))
            page = extract_page(file, index)
            if len(page) > MAX_RECORD and not isinstance(scan, PdfScan):
                page = repacked(scan.frame(within), tightly=True)
            if len(page) > MAX_RECORD:
                return Outgoing.failed(f"{_TOO_LARGE} for a page")
            return Outgoing(page, left_out=_lost_with_the_file(scan, within))
    except UnreadableError as error:
        return Outgoing.failed(str(error))


def _lost_with_the_file(scan: Scan, index: int) -> tuple[Extra, ...]:
    """What a page that is sent alone cannot take along."""
    of = f" of a PDF that went a page at a time (it grew, or is {_TOO_LARGE})"
    lost = (extra.shifted(-index) for extra in extras_of(scan, of, index))
    return tuple(extra.model_copy(update={"needs": None}) for extra in lost)
