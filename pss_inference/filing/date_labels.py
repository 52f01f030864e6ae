"""Wording that says what a date is the date of. It is sought in lower case without accents."""

import re

from pss_inference.models.default.wording import KINDS

# These are searched for in the words before a date.
OWN_DATE = re.compile(
    r"\b(invoice|statement|bill\w*|issue|document|letter|meeting|report|pay|today.?s) date"
    r"|date of issue|(rechnungs|beleg|ausstellungs|factuur|faktura)datum"
    r"|date (de (la )?)?(facture|d.emission)|fecha (de (la )?)?(factura|emision)"
    r"|data (della )?fattura|\b[vw]ysta[vw]|\bfait a\b"
    r"|(effective|made|dated|into) (as of|on)( the| this)? $|(made|dated|into) this $"
    r"|\b[de]{1,2} ?emissao|(rechnung|gutschrift)\w* .{0,40}\bvom $"
    r"|\b(erstellt|signed|issued|published)( am| on)?\W*$|\bsigned( by)?:"
)
# Deeds and decrees give their date in a set phrase, in the middle of prose.
SET_PHRASE = re.compile(r"\b(a ?los|aos|del dia|l.an|l.anno) $")
_DATE = "date|dated|datum|dato|data|fecha|kelt|дата"
_FORMAT = r"([mdy]{2}\W\S+)?"  # As in "Date (mm/dd/yyyy)".
DATE_WORD = re.compile(rf"({_DATE})\b")
# "Date" alone is both this and `ANY_DATE`, so it beats "Request date".
DATE_LABEL = re.compile(rf"\b({_DATE})\W*{_FORMAT}$")
ANY_DATE = re.compile(
    rf"(^|[^\w\s]|\d)\s*({_DATE}|issued|sent)\b[^:]{{0,40}}:\W*(as of )?$"
    rf"|(^|[^\w\s]|\d)\s*({_DATE})\W*{_FORMAT}$"
    r"|^[^\d,]{2,25}(,( le| den| am| a| li)?| dn[ei]a?)\W*$|, (le|den) $"
)
MEETING = re.compile(
    rf"\b({KINDS}|meeting|\w*versammlung|\w*sitzung|seance|reunion|assemblee|\w*vergadering"
    r"|\w*forsamling\w*|sesion|seduta)\b"
)
_ANOTHER = (
    r"\b(due|birth|dob|born|expir\w*|valid\w*|until|through|thru|since|period\w*|deadline|before|by"
    r"|deliver\w*|ship\w*|start|end|next|received|rec.?v?d|exp|act of|balance|service|loss"
    r"|(con|de|en) fecha|en date|transaction|appointment|declassified\W.*"
    r"|geb|geburt\w*|geboren|fallig\w*|liefer\w*|leistung\w*|gultig|bis|seit|ab|zum|\w*frist"
    r"|\w*zeitraum|(schreiben|nachricht|antrag|bestellung|auftrag) vom|echeance|naissance|nee"
    r"|livraison|jusqu\w*|avant|depuis|loi|decret|vencimiento|nacimiento|entrega|hasta|desde|ley"
    r"|partir|verval\w*|geboorte\w*|tot|scadenza|nascita|legge|vencimento|splatnost\w*|narozeni"
    r"|plneni|lei|gesetz\w*|zakon\w*|закон\w*"
    r"|approval of.*|beginning|ending)\b"
)
ANOTHER_DATE = re.compile(rf"{_ANOTHER}(\W+[^\W\d]+){{0,2}}\W*$")
# The line above is often no label at all, as "Public Service Commission" is not.
ANOTHER_DATE_BELOW = re.compile(
    rf"{_ANOTHER}((\W+([^\W\d]{{1,3}}|{_DATE})){{0,2}}\W*|(\W+[^\W\d]+){{1,2}} ?:)$"
)
HANDLED_ON = re.compile(
    r"\b(print\w*|gedruckt|imprime|approved|genehmigt|eingang|eingegangen|version"
    r"|effective date)\b"
)
# The day of the week belongs to its date, and would hide a label such as "Date: Monday, ".
WEEKDAY = re.compile(
    r"\b((mon|tues|wednes|thurs|fri|satur|sun)day|mon|tue|wed|thu|fri|sat|sun|mittwoch"
    r"|(mon|diens|donners|frei|sams|sonn)tag|\w{3,6}dag(en)?|(lun|mar|mercre|jeu|vendre|same)di"
    r"|dimanche|lunes|martes|miercoles|jueves|viernes|sabado|domingo)[.,]* ?((the|den|d\.) )?$"
)
# In the foot of a form, these give the day on which the blank form was made.
EDITION = re.compile(r"\b(form\w*|rev|created|stand)\b")

# These tell that a date is one end of a range, such as a billing period.
_DASH, _UNTIL = "[–—-]", "(to|through|bis|au|al|till?( och med)?|tot|t/m|hasta|do)"
# A spaced dash makes a range only after a part of a date, unlike in "Bulletin 12 - 4 May 2021".
_PART = r"\d\W{0,2}[./]\d+\.?|\d-\d\d-\d+|(^|\s)\d\d?(\.| \w{3,}( \d{4})?)|, ?\d{4}|^\d\d?"
ENDS_RANGE = re.compile(rf"(\d ?{_UNTIL} ?|\d{_DASH}|({_PART}) ?{_DASH} ?)$")
_NEXT_DATE = r"\d+[./-]\d\d?[./-]|(\d\d?\S* \w+\.?|\w+\.? \d\d?\w*),? \d{4}"
STARTS_RANGE = re.compile(rf" ?({_DASH}|{_UNTIL}) ?({_NEXT_DATE})")
MONTH_AND_DAY = re.compile(rf"(\w+)\.? \d\d? ?{_DASH} ?$")  # As in "May 4 - May 17, 2021".

# These are searched for in whole lines.
MINUTES = re.compile(r"^(\S+ ){0,3}(minutes|\w*protokoll?|acta|proces.verbal|notulen|referat)\b")
DATE_FIELD = re.compile(rf"\W*({_DATE})\b(\W*$| ?:)")
