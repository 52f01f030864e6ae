"""A document's date and title, from its first page.

The usual reading covers a page's head and foot. It costs nothing more, but the best line may be
among those that it passed over, so only a sure finding counts. Reading every line finds the rest.
"""

import datetime
from collections.abc import Sequence
from typing import NamedTuple

from pss_inference.filing.dates import date_of
from pss_inference.filing.printed import lines_of, unread_lines
from pss_inference.filing.titles import title_of
from pss_inference.page_data import Features
from pss_inference.scans.formats import ScanData


class Heading(NamedTuple):
    """The date and the title of a document. Either is None if its first page does not give it."""

    date: datetime.date | None = None
    title: str | None = None


def quick_heading(page: Features) -> Heading:
    """From the lines that were read of a page in order to cut the stream."""
    lines = sorted(lines_of(page) + unread_lines(page), key=lambda line: line.top + line.bottom)
    return Heading(date_of(lines, is_whole_page=False), title_of(lines, is_whole_page=False))


def read_heading(pages: Sequence[tuple[ScanData, int]], languages: str) -> Heading:
    """From every line of the first of these pages that is not blank. It is a task for the pool."""
    # Only the pool loads the OCR runtime.
    from pss_inference.filing.whole_page import read_lines
    from pss_inference.scans.opening import decoded_page

    for data, index in pages:
        with decoded_page(data, index) as page:
            lines = read_lines(page, languages)
        if lines is not None:
            return Heading(date_of(lines, is_whole_page=True), title_of(lines, is_whole_page=True))
    return Heading()
