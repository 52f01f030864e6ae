"""Whether `03/04/2021` is in March or in April, by the rest of its page."""

import re
from datetime import date

from pss_inference.filing.printed import Line
from pss_inference.filing.written_dates import WrittenDate

_ENGLISH = re.compile(r"\b(the|and|for|with|your|this|from|invoice|number|name|amount|street)\b")
_OTHER_LANGUAGE = re.compile(
    r"\b(de|del|des|du|di|da|la|le|el|en|et|der|die|und|van|het|och|og|na|se|datum|fecha"
    r"|dei|della|por|para|les|pour|das|fur|voor|een)\b"
)
_AMERICAN = re.compile(
    r"\$|\b[A-Z]{2}\.?,? +\d{5}\b|\(\d{3}\) ?\d{3}-\d{4}|\b\d{3}[.-]\d{3}[.-]\d{4}\b"
    r"|\b(USA|U\.S\.|United States|Inc|LLC|Township|County|[ECMP][SD]T)\b|(?i:mm/dd)"
)
_NOT_AMERICAN = re.compile(
    r"[£€₹]|\b[A-Z]{1,2}\d\w? \d[A-Z]{2}\b|\b(Ltd|Pty|VAT|GST|ABN|GmbH|EUR|GBP)\b|\+[2-9]\d \d"
)


def day_first_of(lines: list[Line], dates: list[WrittenDate]) -> float:
    """Above 0 if the page writes the day before the month, and below 0 if it is American."""
    shown = sum(bool(one.day_first) - bool(one.month_first) for one in dates)
    text = "\n".join(line.text for line in lines)
    folded = "\n".join(line.folded for line in lines)
    is_english = len(_ENGLISH.findall(folded)) >= len(_OTHER_LANGUAGE.findall(folded))
    signs = bool(_NOT_AMERICAN.search(text)) * 1.5 - bool(_AMERICAN.search(text))
    return 3 * max(min(shown, 1), -1) + (signs if is_english else 2)


def reading_of(written: WrittenDate, day_first: float) -> date | None:
    """None if it has two readings and nothing tells them apart."""
    readings = {written.day_first, written.month_first} - {None}
    if len(readings) == 1:
        return readings.pop()
    return written.day_first if day_first > 0 else written.month_first if day_first < 0 else None
