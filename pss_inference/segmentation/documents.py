"""A document is an ordered list of pages, each with its source and its rotation."""

import datetime
from typing import NamedTuple

from pydantic import BaseModel

from pss_inference.filing.sheets import PrintedNumber
from pss_inference.segmentation.reasons import added

# A document is ended at this length, so that a stream's state stays bounded.
MAX_DOCUMENT = 20_000
MAX_REVIEW_PAGES = 100

# Where a page lies: the offset of its record (the number of its file, for `pss split`), and its
# index in that, both from 0.
Place = tuple[int, int]


class Page(NamedTuple):
    """A page of a document."""

    number: int  # In the stream, from 1.
    source: Place
    rotation: int = 0  # The clockwise degrees that put it upright.
    blank: bool = False


class OpenDocument(BaseModel):
    """The document that a stream is adding pages to.

    Its range can begin or end with a rejected page, which is not among its `pages`.
    """

    id: str | None = None  # It has none until a page with content makes it a document.
    first_page: int
    last_page: int
    first: Place
    last: Place
    pages: tuple[Page, ...] = ()
    review_pages: tuple[int, ...] = ()
    review_reasons: dict[int, tuple[str, ...]] = {}
    date: datetime.date | None = None
    title: str | None = None
    numbers: tuple[PrintedNumber, ...] = ()
    ends_unread: bool = False  # The model could not look at the last page of its range.

    def mark_for_review(self, page: int, reason: str) -> None:
        if page not in self.review_pages and len(self.review_pages) < MAX_REVIEW_PAGES:
            self.review_pages += (page,)
        if page in self.review_pages:
            self.review_reasons = added(self.review_reasons, page, reason)
