"""Which line of a first page says what the document is."""

import re

from pss_inference.filing.printed import UNREAD, Line
from pss_inference.filing.written_dates import dates_in
from pss_inference.models.default.wording import CUE_NAMES, KINDS, cues

LONGEST = 80  # Characters.
_LIKELY, _SURE = 1.0, 2.5  # Scores.
_SUBJECT = re.compile(
    r"(?i)^\W*(subject|subj|re|betreff|betr|objet|asunto|assunto|betreft|onderwerp|oggetto|emne"
    r"|[aä]rende|v[eě]c|dotyczy|t[aá]rgy|predmet)\s*\.?\s*[:;]\s*"
)
_KIND = re.compile(
    rf"\b({KINDS}|bill|quote|quotation|estimate|reminder|resolution|ordinance|request|petition"
    r"|complaint|motion|bulletin|declaration|\w+rechnung|\w*mahnung|\w*bescheid|kundigung|angebot"
    r"|gutschrift|lieferschein|kontoauszug|devis|attestation|convocation|reglement|circular"
    r"|offerte|notulen|fattura|verbale|delibera\w*|determina\w*|fatura|faktura|referat|protokol"
    r"|zapis|smlouva|odluka)\b"
)
_NO_TITLE = [CUE_NAMES.index(cue) for cue in ("salutation", "address", "contact", "addressee")]
_SALUTATION, _FIELD = CUE_NAMES.index("salutation"), CUE_NAMES.index("memo")
_PAGE_NUMBER_OR_STAMP = re.compile(
    r"\b(page|seite|pagina) \d|^\W*(draft|copy|original|confidential|received|entwurf|kopie)\W*$"
)


def title_of(lines: list[Line], is_whole_page: bool) -> str | None:
    """The subject line, or else the line that looks most like a heading.

    None if there is no such line, or if only its two ends were read.
    """
    upper = [line for line in lines if line.top < 0.55]
    best = _subject(upper)
    if not best:
        scores = {line: _score(line, upper) for line in upper if _may_be_title(line)}
        least = _LIKELY if is_whole_page else _SURE
        line = max(scores, key=scores.__getitem__, default=None)
        best = _with_its_rest(line, upper) if line and scores[line] >= least else None
    return _tidied(best) or None if best and UNREAD not in best else None


def _subject(lines: list[Line]) -> str | None:
    for line in lines:
        if label := _SUBJECT.match(line.text):
            middle = (line.top + line.bottom) / 2
            row = [one for one in lines if one.top < middle < one.bottom and one.left > line.left]
            beside = min(row, key=lambda one: one.left).text if row else ""
            if _is_legible(text := line.text[label.end() :] or beside):
                return text
    return None


def _is_legible(text: str) -> bool:
    """OCR turns a logo, or a script that it lacks, into scraps and words of mixed case."""
    words = re.findall(r"[^\W\d_]+", text)
    sound = [word for word in words if word[1:].islower() or word == word.upper()]
    letters = sum(len(word) for word in sound if len(word) >= 2)
    has_word = any(len(word) >= 4 or (len(word) >= 2 and word > "\u0530") for word in sound)
    return has_word and letters >= 0.75 * len(re.sub(r"[\s\d.,:/()#-]", "", text))


def _may_be_title(line: Line) -> bool:
    found = cues(line.text)
    is_other = any(found[cue] for cue in _NO_TITLE) or found[_FIELD]
    is_date = any(one.end - one.start > 0.45 * len(line.text) for one in dates_in(line.folded))
    is_mark = _PAGE_NUMBER_OR_STAMP.search(line.folded)
    return _is_legible(line.text) and not (is_other or is_date or is_mark)


def _score(line: Line, lines: list[Line]) -> float:
    words, text = len(line.text.split()), line.text
    names_kind = bool(_KIND.search(line.folded)) and words <= 12
    below = _next_below(line, lines)
    leads_letter = below and cues(below.text)[_SALUTATION] and words >= 2
    return (
        2 * min(max(line.scale - 1, -0.3), 0.5)
        + 2 * names_kind
        + 2.5 * bool(leads_letter and (names_kind or words >= 5))
        + 0.5 * text.isupper()
        + 0.7 * (abs(line.left + line.right - 1) < 0.06 and line.left > 0.15)
        + 0.6
        - 3 * line.top
        - 0.15 * max(words - 7, 0)
        - 1.5 * (text[0].islower() or text[-1] in ".,;")
        - 1.2 * (":" in text)
        - 1.5 * bool(re.match(r"\W*(\d+|[IVX]+|[A-H])[.)] ", text))
    )


def _next_below(line: Line, lines: list[Line]) -> Line | None:
    under = (one for one in lines if one.left < line.right and one.right > line.left)
    return next((one for one in under if one.top > (line.top + line.bottom) / 2), None)


def _with_its_rest(line: Line, lines: list[Line]) -> str:
    """A heading in large type may run on in the next line."""
    below = _next_below(line, lines)
    runs_on = (
        below
        and line.scale > 1.25
        and abs(below.scale / line.scale - 1) < 0.12
        and below.top - line.bottom < 0.8 * (line.bottom - line.top)
        and _may_be_title(below)
    )
    return f"{line.text} {below.text}" if below and runs_on else line.text


def _tidied(text: str) -> str:
    """One line of printable characters, without the specks that OCR reads at its ends."""
    words = "".join(letter if letter.isprintable() else " " for letter in text).split()
    title = " ".join(words)
    if len(title) > LONGEST:
        title = title[: LONGEST + 1].rsplit(" ", 1)[0][:LONGEST]
    return re.sub(r"^[\W_]+|[\s.,:;|_=~—–-]+$", "", title)
