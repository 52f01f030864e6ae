"""Which of the dates on a first page is the document's own."""

import re
from collections import defaultdict
from datetime import date
from typing import NamedTuple

from pss_inference.filing import date_labels as labels
from pss_inference.filing.date_order import day_first_of, reading_of
from pss_inference.filing.dates_in_prose import with_whole_dates
from pss_inference.filing.months import MONTHS
from pss_inference.filing.printed import (
    UNREAD,
    Line,
    line_above,
    line_before,
    line_below,
    line_beside,
)
from pss_inference.filing.written_dates import WrittenDate, dates_in

_LIKELY, _SURE, _LEAD = 0.5, 1.5, 0.5  # Scores.
_LABEL_LENGTH, _SHORT_LINE = 80, 30  # Characters.
_HEAD, _FOOT = 0.35, 0.85  # Where the one ends and the other begins, as shares of the height.
_PROSE = 8  # Words.
_WORD = re.compile(r"[^\W\d]{2,}")
_FIELD_BREAK = re.compile(r" [|/•·–—-]+ |^ ?[|•·–—-]")
_TIME = re.compile(r"(\W*\d\d?[:.]\d\d\S*( \w{1,3})?)?[\s_|]*")


class _Candidate(NamedTuple):
    line: Line
    written: WrittenDate
    before: str  # The rest of its line, in lower case without accents.
    after: str


class _Label(NamedTuple):
    """The words that lead up to a date."""

    text: str
    is_above: bool = False

    def names_a_date(self) -> bool:
        return bool(labels.OWN_DATE.search(self.text) or labels.DATE_LABEL.search(self.text))

    def names_another_date(self) -> bool:
        wording = labels.ANOTHER_DATE_BELOW if self.is_above else labels.ANOTHER_DATE
        return bool(wording.search(self.text))


def date_of(lines: list[Line], is_whole_page: bool) -> date | None:
    """None if no date is likely, or if the page does not tell its day from its month."""
    lines = with_whole_dates(lines) if is_whole_page else lines
    found = [_candidate(line, one) for line in lines for one in dates_in(line.folded)]
    if not found:
        return None
    order = day_first_of(lines, [one.written for one in found])
    scores: dict[date | None, list[float]] = defaultdict(list)
    for one in found:
        is_dotted = "." in one.line.folded[one.written.start : one.written.end]
        day = reading_of(one.written, order + 2.5 * is_dotted)
        scores[day].append(sum(_signs(one, found, lines, is_whole_page)))
    # A date that the page repeats gains a little.
    totals = {day: max(own) + 0.3 * (len(own) > 1) for day, own in scores.items()}
    best = max(totals, key=totals.__getitem__)
    score = totals.pop(best)
    # A close choice is left to the reading of the whole page.
    least = _LIKELY if is_whole_page else max([_SURE, *(one + _LEAD for one in totals.values())])
    return best if score >= least else None


def _candidate(line: Line, written: WrittenDate) -> _Candidate:
    before = labels.WEEKDAY.sub("", line.folded[: written.start])
    return _Candidate(line, written, before, line.folded[written.end :])


def _signs(
    one: _Candidate, found: list[_Candidate], lines: list[Line], is_whole_page: bool
) -> list[float]:
    """A document's own date is labelled as such, stands apart from prose, and comes early."""
    line, _, before, after = one
    label = _label(one, lines)
    is_own, is_any = labels.OWN_DATE.search(label.text), labels.ANY_DATE.search(label.text)
    is_field = is_any and ":" in label.text[-3:]
    has_own_row = not label.is_above and (is_own or is_any)
    words = _words_around(one, lines)
    is_only = is_whole_page and len({other.written[2:] for other in found}) == 1
    return [
        2.5,
        -3 * min(line.top, 0.6),
        -0.19 * min(words, 6 if is_field else 12),
        0.4 * (not words),
        -0.5 * (words >= _PROSE and not (is_own or is_any or labels.MEETING.search(before))),
        min(max(line.scale - 1, -0.4), 0.4),
        1.7 * bool(is_own),
        1.3 * bool(is_any),
        0.2 * bool(labels.DATE_LABEL.search(label.text)),
        2.5 * bool(labels.SET_PHRASE.search(before)),
        0.6 * bool(labels.MEETING.search(before) and line.top < 0.3),
        1.2 * (one is found[0] and _opens_minutes(line, lines)),
        1.5 * bool(is_only and _TIME.fullmatch(_FIELD_BREAK.split(after)[0])),
        -0.5 * bool(re.search(r"[^\W\d]{4}\.$", after)),
        -4 * label.names_another_date(),
        -0.7 * bool(labels.HANDLED_ON.search(label.text)),
        -2 * bool(_is_in_foot(line, lines) and labels.EDITION.search(before)),
        -4 * _is_in_range(one, lines),
        -2.5 * (not has_own_row and _is_in_table(one, found)),
        -1.5 * (line.top > _HEAD and not label.names_a_date() and _has_unread_date(lines)),
        # Where lines were passed over, a better date or this one's label may be among them.
        -2 * (label.text == UNREAD),
        -1 * (not (is_whole_page or is_own or is_any) and line.top > _HEAD),
    ]


def _label(one: _Candidate, lines: list[Line]) -> _Label:
    """What precedes it in its line, or else the line on its left or above that names a date."""
    line, _, before, _ = one
    beside, above = line_before(line, lines), line_above(line, lines)
    if above and _runs_on(above, line) and not beside and len(_WORD.findall(before)) <= 1:
        both = _Label(f"{above.folded} {before}"[-_LABEL_LENGTH:], is_above=True)
        if both.names_another_date() or labels.OWN_DATE.search(both.text):
            return both
    if re.search(r"\w\w", before):
        return _Label(before[-_LABEL_LENGTH:])
    near, far = list[_Label](), list[_Label]()
    if beside and not re.search(r"\d", beside.text):
        (near if line.left - beside.right < 0.25 else far).append(_Label(beside.folded))
    if above and above.text != UNREAD and not dates_in(above.folded):
        is_near = line.top - above.bottom < 1.5 * (line.bottom - line.top)
        (near if is_near else far).append(_Label(above.folded, is_above=True))
    # A line further off is mostly something else, such as the sender's name.
    far = [label for label in far if labels.DATE_WORD.search(label.text)]
    short = [label for label in near + far if len(label.text) < _SHORT_LINE]
    telling = (label for label in short if label.names_a_date() or label.names_another_date())
    return next(telling, short[0] if short else _Label(""))


def _runs_on(above: Line, line: Line) -> bool:
    """Whether they are neighbours in one paragraph."""
    is_close = line.top - above.bottom < line.bottom - line.top
    return is_close and abs(above.left - line.left) < 0.02 and len(above.text) >= _SHORT_LINE


def _words_around(one: _Candidate, lines: list[Line]) -> float:
    """How much its sentence is like prose. Words beyond a bar or a dash count for half."""
    near = f"{_FIELD_BREAK.split(one.before)[-1]} {_FIELD_BREAK.split(one.after)[0]}"
    words = len(_WORD.findall(f"{one.before} {one.after} {near}")) / 2
    above = line_above(one.line, lines)
    if above and _runs_on(above, one.line) and _is_open_sentence(above):
        words += len(_WORD.findall(above.folded))
    return words + 6 * (UNREAD in one.line.text)


def _is_open_sentence(line: Line) -> bool:
    """Whether it is prose that goes on in the next line. A heading or an address has capitals."""
    words = _WORD.findall(line.text)
    return sum(map(str.islower, words)) >= _PROSE and not line.text.endswith((".", ":"))


def _has_unread_date(lines: list[Line]) -> bool:
    """Whether a field for the date holds none that could be read, as when it is handwritten."""
    for field in (line for line in lines if labels.DATE_FIELD.match(line.folded)):
        below = line_below(field, lines)
        is_close = below and line_above(below, lines) == field
        near = field, line_beside(field, lines), below if is_close else None
        if not any(dates_in(line.folded) for line in near if line):
            return True
    return False


def _is_in_foot(line: Line, lines: list[Line]) -> bool:
    """A short form ends higher up on its page."""
    return line.top > _FOOT or (line.top > _HEAD and line.bottom > lines[-1].top)


def _opens_minutes(line: Line, lines: list[Line]) -> bool:
    """Minutes may give their day only in their first sentence."""
    above = (one for one in lines if one.top < line.top < one.top + 0.15)
    return line.top < 0.3 and any(labels.MINUTES.search(one.folded) for one in above)


def _is_in_range(one: _Candidate, lines: list[Line]) -> bool:
    line, _, before, after = one
    # A form may have the two ends in two boxes of one row.
    if before and (left := line_before(line, lines)):
        before = f"{left.folded} {before}"
    if not after and (right := line_beside(line, lines)):
        after = right.folded
    start = labels.MONTH_AND_DAY.search(before)
    is_end = labels.ENDS_RANGE.search(before) or (start and start[1] in MONTHS)
    return bool(is_end or labels.STARTS_RANGE.match(after))


def _is_in_table(one: _Candidate, found: list[_Candidate]) -> bool:
    """Whether it is among bare dates in a row or a column, which are those of a table's entries."""
    line = one.line
    bare = {other.line for other in found if not _WORD.search(other.before)}
    row = sum(other.line == line for other in found)
    column = sum(other.top > _HEAD and abs(other.left - line.left) < 0.02 for other in bare)
    return line in bare and line.top > _HEAD and max(row, column) > 1
