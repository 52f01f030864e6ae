"""Which of a document's extras its PDF keeps, and which of the others need review.

This follows from the document's pages alone, so a worker can tell it before any PDF is built,
and a correction can tell it again.
"""

from bisect import bisect_left
from collections.abc import Iterable, Sequence

from pydantic import BaseModel, Field

from pss_inference.page_data import Extra

Held = Sequence[int]  # The numbers of a document's pages, in order.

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
    return tuple(one for one in extras if one.kind in _NOTES or _first_held(one, held))


def divided(extras: Sequence[Extra], page: int) -> tuple[list[Extra], list[Extra]]:
    """Those for the pages before that one, and those for the rest."""
    before = [extra for extra in extras if extra.pages[0] < page]
    return before, [extra for extra in extras if extra.pages[1] >= page]


def is_kept(extra: Extra, held: Held) -> bool:
    if extra.needs is None:
        return False
    first, last = extra.needs
    if extra.kind in (*SEALS, "tags"):
        return (held[0], held[-1], len(held)) == (first, last, last + 1 - first)
    return held[0] <= first and last <= held[-1]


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
        return _first_held(extra, held)
    # Attachments that stay with a cut file's first document may belong to another.
    first, last = extra.pages if extra.kind == "attachments" else extra.needs
    if first < held[0]:
        return held[0]
    if last > held[-1]:
        return held[-1] + 1
    if is_kept(extra, held):
        return None
    # The document has pages of other files too, or lacks one in the middle.
    return last + 1 if first == held[0] and last < held[-1] else first


def _first_held(extra: Extra, held: Held) -> int | None:
    at = bisect_left(held, extra.pages[0])
    return held[at] if at < len(held) and held[at] <= extra.pages[1] else None
