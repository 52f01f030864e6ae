"""What a file holds: how many pages, and what besides them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from pss_inference.errors import UnreadableError
from pss_inference.page_data import Extra
from pss_inference.scans.containers import ContainerScan, Scan, listed
from pss_inference.scans.formats import ScanData, decoding
from pss_inference.scans.members import quoted
from pss_inference.scans.opening import recent_scan
from pss_inference.scans.pdf_pages import PdfScan


@dataclass(frozen=True)
class Contents:
    """A file's number of pages, and its extras, whose pages count from 0."""

    pages: int
    extras: Sequence[Extra] = ()

    @cached_property
    def _by_page(self) -> dict[int, list[Extra]]:
        found = defaultdict(list)
        for extra in self.extras:
            for index in range(max(extra.pages[0], 0), min(extra.pages[1] + 1, self.pages)):
                found[index].append(extra)
        return found

    def extras_at(self, index: int) -> list[Extra]:
        """Those that concern one page, with their pages counted from that one."""
        return [extra.shifted(-index) for extra in self._by_page.get(index, ())]


def contents_of(data: ScanData) -> Contents:
    with decoding():
        scan = recent_scan(data)
        if not isinstance(scan, ContainerScan):
            return Contents(len(scan), [*extras_of(scan)])
        extras = passed_over(scan)
        for part in scan.parts:
            try:
                with decoding():
                    found = [*extras_of(scan.open(part), f" of {part.name}")]
            except UnreadableError:  # It is reported when its pages are read or written.
                continue
            extras += [extra.shifted(part.first) for extra in found]
        return Contents(len(scan), extras)


def passed_over(scan: ContainerScan) -> list[Extra]:
    return [
        Extra(kind="member", what=what, pages=(index, index))
        for index, what in scan.passed_over.items()
    ]


def extras_of(scan: Scan, of: str = "", only: int | None = None) -> Iterator[Extra]:
    """`of` names the member, for one in a container. With `only`, those of that one page."""
    if not isinstance(scan, PdfScan):
        return
    source, whole = scan.source, (0, len(scan) - 1)
    needs = None if scan.is_cover else whole  # A portfolio never comes out as it is.
    if source.is_signed:
        yield Extra(kind="signature", what=f"the digital signature{of}", pages=whole, needs=needs)
    if source.has_xfa:
        yield Extra(kind="xfa", what=f"the XFA form data{of}", pages=whole, needs=needs)
    if scan.is_cover:
        return
    if source.is_tagged:
        yield Extra(kind="tags", what=f"the accessibility tags{of}", pages=whole, needs=whole)
    if names := [quoted(name) for name, _ in source.attachments]:
        # A single one, such as an e-invoice's XML, is taken to belong to the file's first page.
        # Several may belong to as many documents, and a guess would give one another's.
        noun, needs = ("attachment", (0, 0)) if len(names) == 1 else ("attachments", whole)
        what = f"the {noun} {listed(names)}{of}"
        yield Extra(kind="attachments", what=what, pages=whole, needs=needs)
    for index in source.links if only is None else [only]:
        if targets := source.links.get(index):
            what, span = f"a link to another page{of}", (targets[0], targets[-1])
            yield Extra(kind="link", what=what, pages=(index, index), needs=span)
