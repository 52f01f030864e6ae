"""Dates that run on in another line, or that are spelt out, made ready for `dates_in`."""

import re

from pss_inference.filing.printed import Line, line_below, line_beside
from pss_inference.filing.written_dates import dates_in
from pss_inference.models.default.wording import fold

# The words of a year tell the language.
_YEARS = {"dos mil": "es", "deux mil": "fr", "duemila": "it", "dois mil": "pt", "thousand": "en"}
_PROSE = 6  # Words.


def with_whole_dates(lines: list[Line]) -> list[Line]:
    """Each line, in which a date that begins there is whole and in digits."""
    return [line._replace(text=_completed(line, lines)) for line in lines]


def _completed(line: Line, lines: list[Line]) -> str:
    text = _in_digits(line.text, line.text)
    for rest in filter(None, (line_beside(line, lines), line_below(line, lines))):
        both = f"{line.text} {rest.text}"
        joined, end = _in_digits(both, both), len(fold(_in_digits(line.text, both)))
        for date in dates_in(fold(joined)):
            # "Issue 3" above "May 2021" is no date.
            has_word = re.search(r"[^\W\d]", fold(joined)[date.start : end])
            is_new = date.start < end and date not in dates_in(fold(text))
            if is_new and (has_word or len(text.split()) >= _PROSE):
                return joined
    return text


def _in_digits(text: str, context: str) -> str:
    language = next((_YEARS[words] for words in _YEARS if words in fold(context)), None)
    if not language:
        return text
    # Few pages need this library, so it is not loaded with the program.
    from text_to_num import alpha2digit  # type: ignore[import-untyped]

    # Two Spanish numbers are known only with their accents, which OCR loses or misreads.
    text = re.sub(r"veintid.s", "veintidós", fold(text)).replace("veintitres", "veintitrés")
    return str(alpha2digit(text, language, 0)).replace("º", "")
