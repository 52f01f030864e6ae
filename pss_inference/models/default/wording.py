"""Wording that opens, closes or continues a document, in five languages."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

_MONTHS = (
    "jan|feb|fev|mar|maa|apr|avr|abr|may|mai|mei|jun|jui|jul|aug|aou|ago|sep|oct|okt|nov|dec|dez"
    "|dic|ene"
)
KINDS = (
    r"invoice|statement|memo|memorandum|agreement|contract|notice|order"
    r"|application|report|release|minutes|agenda|certificate|receipt|form|correspondence|sheet"
    r"|newsletter|policy|paper|response|feedback|comments|invitation|rechnung|\w*vertrag|\w*antrag"
    r"|\w*protokoll|einladung|\w*satzung|\w+ordnung|\w+erklarung|stellungnahme|\w*bericht"
    r"|facture|releve|contrat|demande|arrete|compte.rendu|proces.verbal|avis|communique|factura"
    r"|contrato|solicitud|ordenanza|resolucion|acta|informe|factuur|overeenkomst|\w*formulier"
    r"|verslag"
)
_CUES = {
    "salutation": r"^\W*(dear|gentlemen|sehr geehrte|liebe[rs]? |hallo|guten tag|madame|monsieur"
    r"|cher|chere|estimad|muy senor|querid|geachte|beste |to whom|\w?e[ae]\w? (mr|dr|ms|sir))",
    "memo": r"^\W*(to|from|date|subject|subj|re|attn|attention|an|von|datum|betreff|betr|objet"
    r"|asunto|fecha|para|de|aan|van|betreft|onderwerp|ref)\s*\.?\s*([:;]|$)",
    "title": rf"^\W*(\S+ ){{0,4}}({KINDS})\b( \S+){{0,5}}$",
    "attachment": r"^\W*(\S+ )?(annex|appendix|attachment|schedule|enclosure|addendum|anlage"
    r"|anhang|annexe|anexo|bijlage)\b",
    "terms": r"terms (and|&) conditions|general (terms|conditions)|geschaftsbedingungen"
    r"|conditions generales|condiciones generales|algemene voorwaarden|instructions|datenschutz",
    "date": rf"\b\d\d?(st|nd|rd|th|er|\.| de)? ({_MONTHS})\w*\.?,? (de )?\d{{4}}"
    rf"|\b({_MONTHS})\w*\.? \d\d?\w?\w?[,.]? ?\d{{4}}|\b\d\d?[./-]\d\d?[./-]\d{{2,4}}\b",
    "address": r"\b(\d{4,5}|\d{4} ?[a-z]{2}) [a-z]{3,}$|, ?[a-z. ]{2,15} \d{5}(-\d{4})?$"
    r"|\b(street|avenue|road|box|suite|rue|calle|postbus|postfach)\b|(str\.|strasse|straat|weg) \d",
    "contact": r"\b(tel|fax|phone|telefon|telephone|e-?mail)\b|www\.|\w@\w",
    "addressee": r"^\W*(mr|mrs|ms|dr|miss|herrn?|frau|mme|sr|sra|dhr|mevr)\b|^(bill|ship|sold) to",
    "closing": r"sincerely|truly|regards|faithfully|cordially|respectfully|best wishes|freundliche"
    r"|\bgru(ss|b|f|s)\w?en?\b|salutations|cordialement|atentamente|saludo|hoogachtend|groet",
    "copies": r"^\W*(b?[ce]c|enc|encl|enclosures?|attachments?|anlagen?|p\.?s)\b\s*([:.;]|$)",
    "signature": r"signature|unterschrift|\bfirma|handtekening|/s/|^(by|name|title)\s*:|witness"
    r"|\b(president|director|secretary|vorsitzende\w?|maire|secretaire|gez|fait a)\b",
    "total": r"\b(total|totals|amount due|balance due|gesamt\w*|summe|\w+betrag|totaal|a payer)\b",
    "continued": r"continued|cont['’]?d|\(cont|fortsetzung|\(suite|continuacion|vervolg|ubertrag"
    r"|(carried|brought) forward|suma y sigue|a reporter",
    "overleaf": r"next page|reverse|overleaf|turn over|\(over\)|bitte wenden|ruckseite|folgeseite"
    r"|verso|al dorso|z\.o\.z|ommezijde|see page",
    "first_item": r"^\W*(§|art\w*\.?|section|part|top|chapter)? ?(1|i|a)[.):°]? +[a-z]"
    r"|^\W*(1\.? )?(introduction|summary|background|einleitung|preamble|whereas)",
    "later_item": r"^\W*(§|art\w*\.?|section|part|top|chapter) ?([2-9]|\d\d|i[ivx]|v)"
    r"|^\(?([2-9]|\d\d|[b-h]|ii+|iv|vi*)(\.\d+)*[.)] |^\d\.\d+ [a-z]",
    "bullet": r"^[e¢*«»+•©@=>-] ",
}
_PATTERNS = [re.compile(pattern) for pattern in _CUES.values()]
CUE_NAMES = tuple(_CUES)


@lru_cache(maxsize=512)  # Each line is asked about several times.
def fold(text: str) -> str:
    """Lower case without accents, which OCR gets wrong."""
    if text.isascii():
        return text.lower()
    letters = unicodedata.normalize("NFD", text.casefold())
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


@lru_cache(maxsize=128)
def cues(line: str) -> tuple[bool, ...]:
    folded = fold(line)
    return tuple(bool(pattern.search(folded)) for pattern in _PATTERNS)


def words(lines: Sequence[str]) -> list[str]:
    return re.findall(r"[a-z]{3,}", fold(" ".join(lines)))
