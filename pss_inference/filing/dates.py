"""Which of the dates on a first page is the document's own."""

import re
from collections import defaultdict
from datetime import date

from pss_inference.filing.dates_in_prose import with_whole_dates
from pss_inference.filing.printed import UNREAD, Line, line_before
from pss_inference.filing.written_dates import WrittenDate, dates_in
from pss_inference.models.default.wording import KINDS

_LIKELY, _SURE = 0.5, 1.5  # Scores.
_LABEL_LENGTH = 80

# These are searched for in the words before a date.
_OWN_DATE = re.compile(
    r"\b(invoice|statement|bill\w*|issue|document|letter|meeting|report) date|date of issue"
    r"|(rechnungs|beleg|ausstellungs|factuur|faktura)datum|date (de (la )?)?(facture|d.emission)"
    r"|fecha (de (la )?)?(factura|emision)|data (della )?fattura|\b[vw]ysta[vw]|\bfait a\b"
    r"|(effective|made|dated|into) (as of|on|this)( the| this)? $"
    r"|data d[ae] emissao|(rechnung|gutschrift)\w* .{0,40}\bvom $|\b(erstellt|signed)( am| on)?\W*$"
)
# Deeds and decrees give their date in a set phrase, in the middle of prose.
_SET_PHRASE = re.compile(r"\b(a los|aos|del dia|l.an|l.anno) $")
# "Date" alone is both this and `_ANY_DATE`, so it beats "Request date".
_DATE_LABEL = re.compile(r"\b(date|dated|datum|dato|data|fecha)\W*([mdy]{2}\W\S+)?$")
_MINUTES = re.compile(r"^(\S+ ){0,3}(minutes|\w*protokoll?|acta|proces.verbal|notulen|referat)\b")
_ANY_DATE = re.compile(
    r"(^|[^\w\s]|\d)\s*(date|dated|issued|sent|datum|dato|data|fecha|kelt|дата)\b[^:]{0,40}:\W*$"
    r"|(^|[^\w\s]|\d)\s*(date|dated|datum|dato|data|fecha)\W*([mdy]{2}\W\S+)?$"
    r"|^[^\d,]{2,25}(?<!day)(,( le| den| am| a| li)?| dn[ei]a?)\W*$"
)
_MEETING = re.compile(rf"\b({KINDS}|meeting|\w*versammlung|\w*sitzung|seance|reunion|assemblee)\b")
_ANOTHER_DATE = re.compile(
    r"\b(due|birth|dob|born|expir\w*|valid\w*|until|through|thru|since|period|deadline|before|by"
    r"|deliver\w*|ship\w*|start|end|next|received|exp|act of|balance|service|loss"
    r"|(con|de|en) fecha|transaction|appointment|declassified\W.*"
    r"|geb|geburt\w*|geboren|fallig\w*|liefer\w*|leistung\w*|gultig|bis|seit|ab|zum|\w*frist"
    r"|\w*zeitraum|(schreiben|nachricht|antrag|bestellung|auftrag) vom|echeance|naissance|nee"
    r"|livraison|jusqu\w*|avant|depuis|loi|decret|vencimiento|nacimiento|entrega|hasta|desde|ley"
    r"|partir|verval\w*|geboorte\w*|tot|scadenza|nascita|legge|vencimento|splatnost\w*|narozeni"
    r"|plneni)\b(\W+[^\W\d]+){0,2}\W*$"
)
_HANDLED_ON = re.compile(
    r"\b(print\w*|gedruckt|imprime|approved|genehmigt|eingang|eingegangen|version)\b"
)
_UNTIL = r"(-|–|to|through|bis|au|al)"
_ENGLISH = re.compile(r"\b(the|and|for|with|your|this|from|invoice|number|name|amount|street)\b")
_OTHER_LANGUAGE = re.compile(
    r"\b(de|del|des|du|di|da|la|le|el|en|et|der|die|und|van|het|och|og|na|se|datum|fecha)\b"
)
_AMERICAN = re.compile(
    r"\$|\b[A-Z]{2}\.?,? +\d{5}\b|\(\d{3}\) ?\d{3}-\d{4}|\b\d{3}[.-]\d{3}[.-]\d{4}\b"
    r"|\b(USA|U\.S\.|United States|Inc|LLC|Township|County|[ECMP][SD]T)\b|(?i:mm/dd)"
)
_NOT_AMERICAN = re.compile(
    r"[£€₹]|\b[A-Z]{1,2}\d\w? \d[A-Z]{2}\b|\b(Ltd|Pty|VAT|GST|ABN|GmbH|EUR|GBP)\b|\+[2-9]\d \d"
)


def date_of(lines: list[Line], is_whole_page: bool) -> date | None:
    """None if no date is likely, or if the page does not tell its day from its month."""
    lines = with_whole_dates(lines) if is_whole_page else lines
    found = [(line, one) for line in lines for one in dates_in(line.folded)]
    scores: dict[date | None, list[float]] = defaultdict(list)
    order = _day_first(lines, [one for _, one in found]) if found else 0
    for line, one in found:
        is_dotted = "." in line.folded[one.start : one.end]
        score = _score(line, one, lines) - 2.5 * _is_in_column(line, found)
        score += 1.2 * (one is found[0][1] and _opens_minutes(line, lines))
        scores[_reading(one, order + 2.5 * is_dotted)].append(score)
    # A date that the page repeats gains a little.
    totals = {day: max(own) + 0.3 * (len(own) > 1) for day, own in scores.items()}
    best = max(totals, key=totals.__getitem__, default=None)
    if is_whole_page and len(found) == 1 and _ends_its_line(*found[0]):
        totals[best] += 1.5
    least = _LIKELY if is_whole_page else _SURE
    return best if totals and totals[best] >= least else None


def _opens_minutes(line: Line, lines: list[Line]) -> bool:
    """Minutes may give their day only in their first sentence."""
    above = (one for one in lines if one.top < line.top < one.top + 0.15)
    return line.top < 0.3 and any(_MINUTES.search(one.folded) for one in above)


def _is_in_column(line: Line, found: list[tuple[Line, WrittenDate]]) -> bool:
    """Whether it is one of the dates down a table, which are those of its entries."""
    starts = {other for other, one in found if one.start < 2 and abs(other.left - line.left) < 0.02}
    return line.top > 0.35 and line in starts and sum(one.top > 0.35 for one in starts) > 1


def _ends_its_line(line: Line, written: WrittenDate) -> bool:
    return not line.folded[written.end :].strip()


def _reading(written: WrittenDate, day_first: float) -> date | None:
    readings = {written.day_first, written.month_first} - {None}
    if len(readings) == 1:
        return readings.pop()
    return written.day_first if day_first > 0 else written.month_first if day_first < 0 else None


def _day_first(lines: list[Line], dates: list[WrittenDate]) -> float:
    """Above 0 if the page writes the day before the month, and below 0 if it is American."""
    shown = sum(bool(one.day_first) - bool(one.month_first) for one in dates)
    text = "\n".join(line.text for line in lines)
    folded = "\n".join(line.folded for line in lines)
    is_english = len(_ENGLISH.findall(folded)) >= len(_OTHER_LANGUAGE.findall(folded))
    signs = bool(_NOT_AMERICAN.search(text)) * 1.5 - bool(_AMERICAN.search(text))
    return 3 * max(min(shown, 1), -1) + (signs if is_english else 2)


def _score(line: Line, written: WrittenDate, lines: list[Line]) -> float:
    """A document's own date is labelled as such, stands apart from prose, and comes early."""
    before, after = line.folded[: written.start], line.folded[written.end :]
    label, is_label_unread = before, False
    if not re.search(r"\w\w", before) and (neighbour := line_before(line, lines)):
        is_label_unread = neighbour.text == UNREAD and neighbour.right <= line.left
        label = neighbour.folded if len(neighbour.text) < 30 else ""
    label = label[-_LABEL_LENGTH:]
    others = len(re.findall(r"[^\W\d]{2,}", f"{before} {after}")) + 6 * (UNREAD in line.text)
    is_field = ":" in label[-3:] and _ANY_DATE.search(label)
    is_range = re.search(rf"\d ?{_UNTIL} ?$", before) or re.match(
        rf" ?{_UNTIL} ?(\d\d?[./]\d\d?[./]|\w+ \w+,? \d{{4}})", after
    )
    return (
        2.5
        - 3 * min(line.top, 0.6)
        - 0.19 * min(others, 6 if is_field else 12)
        + 0.4 * (not others)
        + 1.7 * bool(_OWN_DATE.search(label))
        + 1.3 * bool(_ANY_DATE.search(label))
        + 0.2 * bool(_DATE_LABEL.search(label))
        + 2.5 * bool(_SET_PHRASE.search(before))
        - 0.5 * bool(re.search(r"[^\W\d]{4}\.$", after))
        + 0.6 * bool(_MEETING.search(before) and line.top < 0.3)
        - 4 * bool(_ANOTHER_DATE.search(label))
        - 0.7 * bool(_HANDLED_ON.search(label))
        - 2 * bool(is_range)
        - 2 * is_label_unread
        + min(max(line.scale - 1, -0.4), 0.4)
    )
