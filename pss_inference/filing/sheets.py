"""Sheets that are missing or out of order, as a document's printed page numbers show them."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from pss_inference.filing.printed import Line, lines_of
from pss_inference.models.default.page_numbers import ALONE, FRACTION
from pss_inference.page_data import Features

FIRST_MISSING, MISSING, LAST_MISSING = "first sheet missing", "sheet missing", "last sheet missing"
OUT_OF_ORDER = "sheets out of order"
MOST_NUMBERS = 1000  # Of one document, so that a stream's state stays bounded.
_SAME_HEIGHT = 0.03  # As a share of the page.
_LONGEST_GAP = 2  # One sheet. A longer gap counts only where two pages agree on their total.


class PrintedNumber(NamedTuple):
    """What may be the number that is printed on a page."""

    page: int  # In the stream.
    number: int
    total: int  # 0 if it is not printed.
    evidence: int  # As in `PageNumber`.
    y: float
    text_runs_on: bool = False  # The page is full, and ends in the middle of a sentence.

    @property
    def is_labelled(self) -> bool:
        """Whether it is more than a bare number, as "Page 2" and "2/3" are."""
        return self.evidence >= FRACTION


def printed_numbers(features: Features, page: int) -> tuple[PrintedNumber, ...]:
    """The likeliest two. The paper's recipes read none."""
    rows = features.arrays["numbers"][:2].tolist() if "numbers" in features.arrays else []
    runs_on = bool(rows) and _text_runs_on(lines_of(features))
    return tuple(
        PrintedNumber(page, int(number), int(total), int(evidence), round(y, 3), runs_on)
        for number, total, evidence, _, y in rows
    )


def _text_runs_on(lines: list[Line]) -> bool:
    """Whether a full line of the body stands at the page's foot, and ends without a full stop."""
    wide = [line for line in lines if line.right - line.left > 0.25]
    if not wide:
        return False
    last = wide[-1]
    is_full = last.right - last.left > 0.55 and last.right > max(one.right for one in wide) - 0.08
    is_body = last.scale > 0.95 and last.bottom > 0.8
    return is_full and is_body and bool(re.search(r" [^\W\d]+[,-]?$", last.text))


def sheet_faults(
    numbers: Sequence[PrintedNumber], pages: Sequence[int], blank: Sequence[int]
) -> dict[int, str]:
    """For each fault, the page after the gap or the last page, and what is wrong there."""
    # Where blank pages are many, they are the backs of sheets, and the numbers pass over them.
    if 3 * len(blank) >= len(pages):
        pages = sorted({*pages} - {*blank})
    numbers = [one for one in numbers if one.evidence >= ALONE or _is_counted(one, numbers, pages)]
    series = _without_misreadings(_series(numbers, pages), pages)
    if not (_is_numbering(series, pages) or _is_lone_number(numbers, pages)):
        return {}
    faults = {}
    start = PrintedNumber(page=0, number=0, total=0, evidence=0, y=0)
    for before, one in pairwise([start, *series]):
        gap = _gap(before, one, pages)
        skipped = [other for other in series if before.number < other.number < one.number]
        is_credible = gap <= _LONGEST_GAP or 0 < one.total == before.total
        # The pages that it passes over may have come too early, and were marked there.
        if gap > 0 and is_credible and all(other.page > one.page for other in skipped):
            missing = FIRST_MISSING if one.page == pages[0] else MISSING
            faults[one.page] = OUT_OF_ORDER if skipped else missing
        elif _starts_again_late(before, one, series, pages):
            faults[one.page] = FIRST_MISSING
    if _ends_early(series, pages):
        faults.setdefault(pages[-1], LAST_MISSING)
    return faults


def _is_counted(one: PrintedNumber, numbers: Sequence[PrintedNumber], pages: Sequence[int]) -> bool:
    """A number at the end of a running title counts if two pages nearby continue it."""
    near = (other for other in numbers if 0 < abs(other.page - one.page) < 4)
    level = (other for other in near if abs(other.y - one.y) < _SAME_HEIGHT / 3)
    others = {other.number for other in level if abs(_gap(one, other, pages)) <= 1}
    return len(others - {one.number}) >= 2


def _is_lone_number(numbers: Sequence[PrintedNumber], pages: Sequence[int]) -> bool:
    """All that remains of a document of two pages may be one page with a bare 2."""
    return len(pages) == 1 and [one.number for one in numbers] == [2]


def _is_numbering(series: list[PrintedNumber], pages: Sequence[int]) -> bool:
    """Dates and references look like page numbers too, but lie far from the page's position."""
    near = {one for one in series if abs(_offset(one, pages)) <= _LONGEST_GAP}
    if any(one.is_labelled for one in near) or len({one.number for one in near}) > 1:
        return True
    return any(0 < a.total == b.total and a.number != b.number for a, b in pairwise(series))


def _starts_again_late(
    before: PrintedNumber, one: PrintedNumber, series: list[PrintedNumber], pages: Sequence[int]
) -> bool:
    """A document without its first sheet tends to be joined to the one before.

    The numbers then repeat, as in "1 2 3 2 3", or a 2 follows several pages that have none.
    """
    if before.number < one.number == 2 and _gap(before, one, pages) < 0:
        return True
    is_repeat = any(other.number == one.number for other in series if other.page < one.page)
    has_ended = 0 < before.number == before.total != one.total
    is_new = has_ended or (is_repeat and one.number <= before.number)
    between = bisect_right(pages, one.page) - bisect_right(pages, before.page) - 1
    return is_new and between < one.number - 1 <= _LONGEST_GAP


def _ends_early(series: list[PrintedNumber], pages: Sequence[int]) -> bool:
    last = series[-1]
    own = {one.number for one in series if one.total == last.total}
    lacking = last.total - max(own) - (len(pages) - bisect_right(pages, last.page))
    is_total_sure = len(own) > 1 or (lacking <= _LONGEST_GAP and len(series) == 1)
    breaks_off = last.text_runs_on and last.page == pages[-1] and not last.total
    return breaks_off or (lacking > 0 and is_total_sure)


def _series(numbers: Sequence[PrintedNumber], pages: Sequence[int]) -> list[PrintedNumber]:
    """One number for each page at most: a labelled one, or a bare one at the usual height."""

    def level_with(one: PrintedNumber) -> list[PrintedNumber]:
        return [other for other in numbers if abs(other.y - one.y) < _SAME_HEIGHT]

    def support(one: PrintedNumber) -> int:
        return len({other.number for other in level_with(one)}) + 2 * one.is_labelled

    usual = level_with(max(numbers[:20], key=support)) if numbers else []
    if any(one.total for one in usual):  # OCR may find just the 2 of "1/2".
        usual = [one for one in usual if not _offset(one, pages)]
    candidates = [*usual, *(one for one in numbers if one.is_labelled)]
    # The last for each page wins.
    candidates.sort(key=lambda one: (bool(one.total), not _offset(one, pages), one.is_labelled))
    return sorted({one.page: one for one in candidates}.values())


def _offset(one: PrintedNumber, pages: Sequence[int]) -> int:
    """How far its number is past its position in the document."""
    return one.number - bisect_right(pages, one.page)


def _without_misreadings(series: list[PrintedNumber], pages: Sequence[int]) -> list[PrintedNumber]:
    """A number that does not fit between two that agree with each other was misread."""
    triples = zip(series, series[1:], series[2:], strict=False)
    misread = {b for a, b, c in triples if _gap(a, b, pages) and not _gap(a, c, pages)}
    return [one for one in series if one not in misread]


def _gap(before: PrintedNumber, after: PrintedNumber, pages: Sequence[int]) -> int:
    """How many more pages their numbers put between the two than there are."""
    return _offset(after, pages) - _offset(before, pages)
