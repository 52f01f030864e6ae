"""Which of a document's extras its PDF keeps, and which of the others need review.

This follows from the document's pages alone, so a worker can tell it before any PDF is built,
and a correction can tell it again.
"""

from bisect import bisect_left
from collections.abc import Iterable, Sequence

from pydantic import BaseModel, Field

from pss_inference.page_data import Extra

Held = Sequence[int]  # The numbers of a document's pages, in its order, which need not rise.

SEALS = ("signature", "xfa")  # A file that has one comes out unchanged, or else loses it.
_NOTES = ("member", "page")  # These lay beside the pages, and were never meant for a PDF.
_MOST_NOTED_PAGES = 1000  # Each has an event too. The bound is for a stream of nothing else.


class LeftOut(BaseModel, frozen=True):
    """Something that was scanned or sent, and is not in the document's PDF."""

    what: str
    page: int | None = Field(default=None, description="Its number, if it is a page")

    def __str__(self) -> str:
        return self.what if self.page is None else f"page {self.page} ({self.what})"


def phrase(things: Iterable[LeftOut]) -> str:
    """For a result line, which a decoder's message must not break."""
    return " ".join(f"left out {', '.join(map(str, things))}".split())


def with_extras(known: tuple[Extra, ...], new: Iterable[Extra]) -> tuple[Extra, ...]:
    """Each page of a file repeats the file's extras, which are kept once."""
    has_room = len(known) < _MOST_NOTED_PAGES
    return known + tuple(
        one for one in new if one not in known and (has_room or one.kind != "page")
    )


def is_between_files(extras: Iterable[Extra], page: int) -> bool:
    """Whether a file that a join would unseal begins at that page, or ends just before it."""
    return any(one.kind in SEALS and page in (one.pages[0], one.pages[1] + 1) for one in extras)


def concerning(extras: Iterable[Extra], held: Held) -> tuple[Extra, ...]:
    """Without those of files that the document has no page of."""
    rising = sorted(held)
    return tuple(one for one in extras if one.kind in _NOTES or _first_held(one, rising))


def of_files(extras: Iterable[Extra]) -> list[Extra]:
    """Those that go wherever a page of their file goes."""
    return [one for one in extras if one.kind not in _NOTES]


def divided(extras: Sequence[Extra], page: int) -> tuple[list[Extra], list[Extra]]:
    """For the two parts of a document that is cut before that page. Each note goes to one."""
    before = [one for one in extras if one.kind not in _NOTES or one.pages[0] < page]
    return before, [one for one in extras if one.kind not in _NOTES or one.pages[1] >= page]


def is_kept(extra: Extra, held: Held) -> bool:
    if extra.needs is None:
        return False
    first, last = extra.needs
    if extra.kind in (*SEALS, "tags"):
        return len(held) == last + 1 - first and [*held] == [*range(first, last + 1)]
    if extra.kind == "link":
        return first in held and last in held
    return min(held) <= first and last <= max(held)


def left_out(extras: Iterable[Extra], held: Held = ()) -> tuple[LeftOut, ...]:
    lost = (
        LeftOut(what=extra.what, page=extra.pages[0] if extra.kind == "page" else None)
        for extra in concerning(extras, held)
        if not is_kept(extra, held)
    )
    return tuple(dict.fromkeys(lost))


def doubts(extras: Iterable[Extra], held: Held) -> dict[Extra, int]:
    """For each extra that needs review, the page at which a clerk could put it right."""
    return {one: page for one in concerning(extras, held) if (page := _doubt(one, held))}


def _doubt(extra: Extra, held: Held) -> int | None:
    if extra.kind in (*_NOTES, "tags"):
        return None
    if extra.needs is None:
        return _first_held(extra, sorted(held))
    # Attachments that stay with a cut file's first document may belong to another.
    first, last = extra.pages if extra.kind == "attachments" else extra.needs
    lowest, highest = min(held), max(held)
    if first < lowest:
        return lowest
    if last > highest:
        return highest + 1
    if is_kept(extra, held):
        return None
    # The document has pages of other files too, lacks one in the middle, or has another order.
    return last + 1 if first == lowest and last < highest else first


def _first_held(extra: Extra, rising: Held) -> int | None:
    at = bisect_left(rising, extra.pages[0])
    return rising[at] if at < len(rising) and rising[at] <= extra.pages[1] else None
