"""Dates as they are written in a line of text, in many languages, and as OCR delivers them."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from functools import lru_cache
from typing import NamedTuple

from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

from pss_inference.filing.months import MONTHS
from pss_inference.models.default.wording import fold

_LAST_SHORT_YEAR = 40  # A year of two digits up to this is of the present century.

_DAY = r"(?P<day>[0-3]?\d|(?<!\S)[il](?= [a-z]))"  # A lone 1 is often read as a letter.
_SUFFIX = r"(?:st|nd|rd|th|er|e|o|º|:e|[^\w\s]{1,2})?"  # OCR reads a raised "th" as quotes.
_NAME = r"(?P<name>[^\W\d_]{3,13})"
_YEAR = r"(?P<year>19\d\d|20[0-3]\d|2040)"
_ANY_YEAR = r"(?P<year>(?:19|20)?\d\d)"
_OF_MONTH, _OF_YEAR = r"(?:dias )?d(?:el|o|u) m(?:es|ese|ois) d[ei]", r"d(?:el|o) ano(?: de)?"
_OF = rf"(?:(?:{_OF_MONTH}|{_OF_YEAR}|day of|of|de|del) )?"
_YEAR_SIGN, _MONTH_SIGN = fold("(?:年|년)"), fold("(?:月|월)")
# OCR takes 1 and 0 for letters, also beside a digit, as in "2Ist" and "2O21".
_LETTER_FOR_DIGIT = re.compile(r"(?<![a-z])[ilo](?=\d)|(?<=\d)(?:[ilo](?=\d)|[il](?=st|th|\b))")
_ENGLISH = re.compile(
    r"(jan|feb)(r?uary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sept?|oct(ober)?"
    r"|(sept|nov|dec)(ember)?"
)
_DAYS_OF_A_MONTH = re.compile(r"\d+ ?- ?\d+ ?, ?\d+")  # As in "June 10-11, 2015".
# A date is no part of a longer number. A month's name or a year of four digits is clear enough to
# be joined to one, as in "March 4, 2021-1.3" and in the file number "17/04.03.2021".
_START, _END, _LOOSE_END = r"(?<![\d/])(?<!\d[.-])", r"(?![./-]?\d)", r"(?![./]?\d)"
# Where two forms overlap, the earlier one counts.
_FORMS = [
    re.compile(form)
    for form in (
        rf"{_START}{_DAY}{_SUFFIX} ?{_OF}{_NAME}[.,:]? ?{_OF}{_YEAR}{_LOOSE_END}",
        rf"{_START}(?<![^\W\d]){_NAME}[.,/-]? ?(?:the )?{_DAY}{_SUFFIX} ?[,.]? ?{_OF}(?<!\d){_YEAR}"
        rf"{_LOOSE_END}",
        rf"{_START}{_YEAR} ?[./-] ?(?P<month>[01]?\d) ?[./-] ?{_DAY}{_END}",
        rf"{_START}{_YEAR} ?{_YEAR_SIGN} ?(?P<month>[01]?\d) ?{_MONTH_SIGN} ?{_DAY}{_END}",
        rf"{_START}{_DAY} ?(?P<mark>[./-]) ?(?P<month>[0-3]?\d) ?(?:(?P=mark)|[,. ]) ?{_YEAR}"
        rf"{_END}",
        rf"(?<=\d/)(?=\d\d){_DAY}\.(?P<month>[01]\d)\.{_YEAR}{_END}",
        rf"{_START}(?=\d\d){_DAY},(?P<month>[0-3]\d)[./]{_YEAR}{_END}",
        rf"{_START}{_DAY}(?P<mark>[./-]| ?/ )(?P<month>[0-3]?\d)(?P=mark)(?P<year>\d\d)"
        rf"(?!h\b){_END}",
        rf"{_START}{_DAY}{_SUFFIX} {_NAME}[.,]? ['’](?P<year>\d\d)(?P<gap>){_END}",
        rf"{_START}{_DAY}(?P<gap>[ ./-]?){_NAME}(?P=gap){_ANY_YEAR}(?![:,]\d){_END}",
        rf"{_START}{_YEAR}(?:\. ?|[/-]){_NAME}(?:\.? |[/-]){_DAY}{_END}",
        rf"{_START}{_YEAR},? (?:le|il giorno) {_DAY}{_SUFFIX} {_OF}{_NAME}{_END}",
    )
]


class WrittenDate(NamedTuple):
    """A date in a line. `01/02/2020` has both readings, and most dates have only one."""

    start: int
    end: int
    day_first: date | None
    month_first: date | None


@lru_cache(maxsize=1024)
def _month(word: str) -> int:
    """0 if it names none. A long name may have one wrong letter, as a misread accent gives."""
    if word in MONTHS or len(word) < 4:
        return MONTHS.get(word, 0)
    near = process.extract(word, [*MONTHS], scorer=Levenshtein.distance, score_cutoff=1)
    found = {MONTHS[name] for name, _, _ in near if len(name) >= 5 or name in ("june", "july")}
    return found.pop() if len(found) == 1 else 0


def _date(year: int, month: int, day: int) -> date | None:
    if year < 100:
        year += 2000 if year <= _LAST_SHORT_YEAR else 1900
    with suppress(ValueError):
        return date(year, month, day)
    return None


def dates_in(folded: str) -> list[WrittenDate]:
    """The dates in a line of lower case without accents, from left to right."""
    found: list[WrittenDate] = []
    for one in _matches(folded) if re.search(r"\d\d", folded) else ():
        if all(one.end <= other.start or other.end <= one.start for other in found):
            found.append(one)
    return sorted(found, key=lambda one: one.start)


def _matches(folded: str) -> Iterator[WrittenDate]:
    text = _LETTER_FOR_DIGIT.sub(lambda letter: "0" if letter[0] == "o" else "1", folded)
    for match in (match for form in _FORMS for match in form.finditer(text)):
        if _DAYS_OF_A_MONTH.fullmatch(match[0]):
            continue
        year, name = int(match["year"]), match.groupdict().get("name")
        day = int(match["day"]) if match["day"].isdecimal() else 1
        if name and year < 100:  # So "3 parts 20" and "10 set 25" are no dates.
            month = (
                0 if match["gap"] == " " and not _ENGLISH.fullmatch(name) else MONTHS.get(name, 0)
            )
        else:
            month = _month(name) if name else int(match["month"])
        as_written = _date(year, month, day)
        if match.start("year") < match.start("day"):
            readings = as_written, as_written
        elif name:
            is_day_first = match.start("day") < match.start("name")
            readings = (as_written, None) if is_day_first else (None, as_written)
        else:
            readings = as_written, _date(year, day, month)
        if any(readings):
            yield WrittenDate(*match.span(), *readings)
