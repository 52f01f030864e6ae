"""Which line of a first page says what the document is."""

import re

from pss_inference.filing.printed import UNREAD, Line, line_below, line_beside
from pss_inference.filing.written_dates import dates_in
from pss_inference.models.default.wording import CUE_NAMES, KINDS, cues

LONGEST = 80  # Characters.
_LIKELY, _SURE = 0.8, 2.5  # Scores.
_LEGIBLE = 0.4  # The confidence of OCR in a line that may become a title.
_SUBJECT = re.compile(
    r"(?i)^\W*(subject|subj|re|betreff|betr|objet|asunto|assunto|betreft|onderwerp|oggetto|emne"
    r"|[aä]rende|v[eě]c|dotyczy|t[aá]rgy|predmet)\s*\.?\s*[:;]\s*"
)
_KIND = re.compile(
    rf"\b({KINDS}|bill|quote|quotation|estimate|reminder|resolution|ordinance|request|petition"
    r"|complaint|motion|bulletin|declaration|\w*mahnung|\w*bescheid|kundigung|angebot"
    r"|gutschrift|lieferschein|kontoauszug|devis|attestation|convocation|reglement|circular"
    r"|offerte|notulen|fattura|verbale|delibera(zione|tion)?|determina\w*|fatura|faktura|referat|protokol"
    r"|zapis|smlouva|odluk[au]|meeting|manual|act|affidavit|syllabus|statuten|statuts|\w*bestatigung"
    r"|\w+rechnung)\b"
)
# A kind's name in these is part of a sentence or of a form.
_NO_HEADING = re.compile(r"^\W*(please|this|bitte|call to order|attach)\b|^\(")
_ORGANISATION = re.compile(
    r"\b(institut\w*|universi\w+|department|office|minist\w+|school|council|city|county|township"
    r"|comune|mairie|gemeinde|stadt|\w*amt|company|inc|ltd|llc|gmbh|association)\b"
)
_LINK = r"(of|for|to|on|in|and|the|de|del|des|du|di|da|la|et|pour|para|der|und|fur|zur|zum|van)"
_NO_TITLE = [CUE_NAMES.index(cue) for cue in ("salutation", "address", "contact", "addressee")]
_SALUTATION, _FIELD = CUE_NAMES.index("salutation"), CUE_NAMES.index("memo")
_PAGE_NUMBER_OR_STAMP = re.compile(
    r"\b(page|seite|pagina) \d|^\W*(draft|copy|original|confidential|received|entwurf|kopie)\W*$"
)


def title_of(lines: list[Line], is_whole_page: bool) -> str | None:
    """The subject line, or else the line that looks most like a heading.

    None if there is no such line, or if only its two ends were read.
    """
    upper = [line for line in lines if line.top < 0.55 and line.sure >= _LEGIBLE]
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
            beside = line_beside(line, lines)
            if _is_legible(text := line.text[label.end() :] or (beside.text if beside else "")):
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
    below = line_below(line, lines)
    is_prose = below and below.text[:1].islower() and words >= 8 and line.scale < 1.15
    is_sentence = is_prose or words > 12 or _NO_HEADING.search(line.folded)
    names_kind = bool(_KIND.search(line.folded)) and not is_sentence
    leads_letter = below and cues(below.text)[_SALUTATION] and words >= 2
    return (
        2 * min(max(line.scale - 1, -0.3), 0.7)
        + 2 * names_kind
        + 2.5 * bool(leads_letter and (names_kind or words >= 5))
        + 0.5 * text.isupper()
        + 0.7 * (abs(line.left + line.right - 1) < 0.06 and line.left > 0.15)
        + 0.6
        - 3 * line.top
        - 0.15 * max(words - 7, 0) * (line.scale < 1.25)
        - 1.5 * bool(_ORGANISATION.search(line.folded) and not names_kind)
        - 1.5 * (text[0].islower() or text[-1] in ".,;")
        - 1.2 * (":" in text)
        - 1.5 * bool(re.match(r"\W*(\d+|[IVX]+|[A-H])[.)] ", text))
    )


def _with_its_rest(line: Line, lines: list[Line]) -> str:
    """A heading may begin in the line above, and run on in the next two."""
    above = (one for one in lines if line_below(one, lines) == line and _is_one_phrase(one, line))
    parts = [*[one for one in above if _are_alike(one, line)][-1:], line]
    while len(parts) < 3 and (below := line_below(parts[-1], lines)):
        is_rest = line.scale > 1.25 or _is_one_phrase(parts[-1], below)
        if not (is_rest and _are_alike(parts[-1], below)):
            break
        parts.append(below)
    return " ".join(part.text for part in parts)


def _is_one_phrase(line: Line, below: Line) -> bool:
    is_linked = re.search(rf"\b{_LINK}$", line.folded) or re.match(rf"{_LINK} ", below.folded)
    return bool(is_linked) or below.text[:1].islower()


def _are_alike(line: Line, below: Line) -> bool:
    return (
        abs(below.scale / line.scale - 1) < 0.17
        and below.top - line.bottom < 0.8 * (line.bottom - line.top)
        and _may_be_title(line)
        and _may_be_title(below)
    )


def _tidied(text: str) -> str:
    """One line of printable characters, without the specks that OCR reads at its ends."""
    words = "".join(letter if letter.isprintable() else " " for letter in text).split()
    title = " ".join(words)
    if len(title) > LONGEST:
        title = title[: LONGEST + 1].rsplit(" ", 1)[0][:LONGEST]
    return re.sub(r"^[\W_]+|[\s.,:;|_=~—–-]+$", "", title)
