"""Printed page numbers, as OCR delivers them."""

import re
from typing import NamedTuple

from pss_inference.models.default.wording import fold

_PAGE = (
    r"(?:pa[gq]e|pagina|pag|pg|seite|blatt|blad|bladzijde|blz|hoja|folio|sheet|feuillet|folha"
    r"|strana|stranka|stranica|strona|side(?=\W{0,2}\d)|sida|sivu|oldal|sayfa|halaman)"
)
_OF = r"(?:of|0f|ot|von|sur|de|van|di|din|af|av|od|ze?|v\.|/)"
_NUMBER = r"(\d{1,3}|[il|!\]t{](?![a-np-z]))"  # A lone 1 is often read as a letter.
_SPELT = {"one": 1, "two": 2, "three": 3, "four": 4, "five": 5, "six": 6, "seven": 7, "eight": 8}

_LABELLED = re.compile(
    rf"(?<![a-z]){_PAGE}\W{{0,3}}?(?:n[or]\W{{0,2}})?(?:{_NUMBER}|({'|'.join(_SPELT)})\b)"
    rf"(?: ?{_OF} ?{_NUMBER})?(?!\d)"
)
_LOST_ONE = re.compile(rf"(?<![a-z]){_PAGE}\W{{1,3}}{_OF} ?(\d{{1,2}})\b")
_REFERENCE = re.compile(rf"\b(?:see|on|to|at|from|auf|siehe|voir|la|zie|op) {_PAGE}")
_FRACTION = re.compile(
    rf"(?:^|[\s(\[#]|\bp\.)(\d{{1,2}}|^[il|]) ?{_OF} ?(\d{{1,2}})\W{{0,2}}?(?:{_PAGE})?$"
)
_ALONE = re.compile(rf"^[^\w$€£§]{{0,3}}(?:[ps]\. ?)?{_NUMBER}[^\w%]{{0,3}}{_PAGE}?$")
_AT_AN_END = re.compile(r"^(\d{1,2}) [|-]? ?[a-z]|[a-z|.-] (\d{1,2})$")


class PageNumber(NamedTuple):
    """A page number that was found in a line, and how sure a sign of one it is."""

    number: int
    total: int  # 0 if it is not printed.
    evidence: int  # One of the four below.


LABELLED, FRACTION, ALONE, AT_AN_END = 4, 3, 2, 1


def _value(text: str | None) -> int:
    return 0 if not text else int(text) if text.isdecimal() else _SPELT.get(text, 1)


def is_label(line: str) -> bool:
    """Whether the line is just the word for "page", whose number then stands apart."""
    return bool(re.fullmatch(rf"\W*{_PAGE}(?: n[or])?\W*", fold(line)))


def parse(line: str) -> PageNumber | None:
    """ "Seite 2 von 3", "2/3", "- 2 -" and "Annual report 2" all give 2, less and less surely."""
    text = fold(line).strip()
    found = None
    if (match := _LABELLED.search(text)) and not _REFERENCE.search(text):
        found = PageNumber(_value(match[1] or match[2]), _value(match[3]), LABELLED)
    elif match := _LOST_ONE.search(text):  # No other digit is thin enough to be overlooked.
        found = PageNumber(1, _value(match[1]), LABELLED)
    elif match := _FRACTION.search(text):
        if _value(match[1]) <= _value(match[2]):
            found = PageNumber(_value(match[1]), _value(match[2]), FRACTION)
    elif match := _ALONE.match(text):
        found = PageNumber(_value(match[1]), 0, ALONE if match[1].isdecimal() else AT_AN_END)
    elif match := _AT_AN_END.search(text):
        found = PageNumber(_value(match[1] or match[2]), 0, AT_AN_END)
    if found and found.total < found.number:
        found = found._replace(total=0)
    return found if found and found.number else None
