"""A container as one run of pages: those of its members in order, however they are nested."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial

from pss_inference.errors import UnreadableError
from pss_inference.scans.formats import MAX_PAGES, ScanData, as_bytes, decoding
from pss_inference.scans.members import (
    CutShort,
    Entry,
    Member,
    PassedOver,
    PastLimitError,
    check_members,
    quoted,
)
from pss_inference.scans.pdf_pages import PdfScan
from pss_inference.scans.pictures import ImageScan

MAX_NESTING = 4
MAX_UNPACKED = 2**30
_LOGO_PIXELS = 400_000  # An A4 page at 72 dpi has 500,000.
_MOST_NAMED = 10

Scan = PdfScan | ImageScan


@dataclass(frozen=True)
class Listing:
    """A container that has been opened, but whose members have not."""

    entries: Sequence[Entry]
    cover: ScanData | None = None  # A portfolio has pages of its own, which come first.


Opener = Callable[[ScanData], Scan | Listing]


@dataclass(frozen=True, eq=False)
class Part:
    """A member that takes up pages. One that cannot be read takes up one, as a file does."""

    name: str
    first: int
    pages: int
    content: Callable[[], Scan] | str  # What opens it, or why nothing does.


class ContainerScan:
    """A ZIP file, e-mail or portfolio. Only its latest members are held unpacked."""

    def __init__(self, listing: Listing, opener: Opener) -> None:
        self.parts: list[Part] = []
        self.is_cut_short = False
        self._opener, self._members, self._unpacked = opener, 0, 0
        self._passed_over: defaultdict[int, list[str]] = defaultdict(list)
        self._add_container(listing, ())
        if not any(callable(part.content) for part in self.parts):
            held = [*(str(part.content) for part in self.parts), *self.passed_over.values()]
            raise UnreadableError(
                f"it holds no scan that can be read: {listed(held) or 'it is empty'}"
            )
        # Pages are read in one member while documents are still being written from earlier ones.
        self.open = lru_cache(maxsize=4)(_open_part)

    def __len__(self) -> int:
        return self.parts[-1].first + self.parts[-1].pages if self.parts else 0

    @property
    def passed_over(self) -> dict[int, str]:
        """What takes up no page, by the index of the page after it, or else of the last."""
        found: defaultdict[int, list[str]] = defaultdict(list)
        for index, things in self._passed_over.items():
            found[min(index, len(self) - 1)] += things
        return {index: listed(things) for index, things in found.items()}

    def part_at(self, index: int) -> Part:
        return self.parts[bisect_right(self.parts, index, key=lambda part: part.first) - 1]

    def _add_container(self, listing: Listing, path: tuple[str, ...]) -> None:
        if len(path) >= MAX_NESTING:
            raise PastLimitError(f"its containers are nested past the limit of {MAX_NESTING} deep")
        # What it declares is checked before anything is unpacked.
        members = [entry for entry in listing.entries if isinstance(entry, Member)]
        self._count(len(listing.entries), sum(member.size for member in members))
        if listing.cover is not None:
            cover = partial(PdfScan, as_bytes(listing.cover), is_cover=True)
            self._add_part(_name((*path, "cover")), len(cover()), cover)
        for entry in listing.entries:
            if isinstance(entry, PassedOver):
                self._passed_over[len(self)].append(entry.what)
            elif isinstance(entry, CutShort):
                self.is_cut_short |= not path
                self._add_part("", 1, "the e-mail is cut short here")
            else:
                self._add_member(entry, (*path, entry.name))

    def _add_member(self, member: Member, path: tuple[str, ...]) -> None:
        try:
            with decoding():
                data = member.read()
                self._count(0, max(len(data) - member.size, 0))
                scan = self._opener(data)
                if isinstance(scan, Listing):
                    self._add_container(scan, path)
                elif member.is_inline and _is_logo(scan):
                    self._passed_over[len(self)].append(f"the small inline picture {_name(path)}")
                else:
                    self._add_part(_name(path), len(scan), partial(self._reopen, member))
        except PastLimitError:
            raise
        except UnreadableError as error:
            self._add_part(_name(path), 1, f"{_name(path)}: {error}")

    def _reopen(self, member: Member) -> Scan:
        scan = self._opener(member.read())
        if isinstance(scan, Listing):
            raise UnreadableError("the file changed while it was read")
        return scan

    def _add_part(self, name: str, pages: int, content: Callable[[], Scan] | str) -> None:
        self.parts.append(Part(name, len(self), pages, content))
        if len(self) > MAX_PAGES:
            raise PastLimitError(f"its pages are past the limit of {MAX_PAGES:,}")

    def _count(self, members: int, size: int) -> None:
        self._members += members
        self._unpacked += size
        check_members(self._members)
        if self._unpacked > MAX_UNPACKED:
            raise PastLimitError(f"unpacked, it is past the limit of {MAX_UNPACKED >> 20:,} MiB")


def _open_part(part: Part) -> Scan:
    if isinstance(part.content, str):
        raise UnreadableError(part.content)
    return part.content()


def _name(path: Sequence[str]) -> str:
    return quoted("/".join(path))


def _is_logo(scan: Scan) -> bool:
    if isinstance(scan, PdfScan) or scan.format == "TIFF":
        return False
    width, height = scan.frame(0).size
    return width * height < _LOGO_PIXELS


def listed(things: Sequence[str]) -> str:
    """As one phrase of bounded length."""
    more = len(things) - _MOST_NAMED
    return ", ".join(things[:_MOST_NAMED]) + (f" and {more:,} more" if more > 0 else "")
