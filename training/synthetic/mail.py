"""Deals a stack of documents: who sends what, and how long it is."""

import random
from collections.abc import Iterator
from dataclasses import dataclass

from PIL import Image

from training.synthetic import extras, marks
from training.synthetic.flow import Flow
from training.synthetic.kinds import KINDS, small_print
from training.synthetic.scanner import degrade
from training.synthetic.sheet import Sheet
from training.synthetic.stationery import Stationery
from training.synthetic.wording import Wording

_SHARES = {
    "letter": 7, "invoice": 5, "statement": 2, "form": 2, "memo": 1.5, "minutes": 1.5, "contract": 2
}  # fmt: skip
# How often a document has 1, 2, 3... pages.
_TIDY_LENGTHS, _HARD_LENGTHS = (42, 35, 16, 7), (42, 26, 14, 9, 5, 4)


@dataclass(frozen=True)
class Document:
    """A piece of synthetic mail, as scanned pages."""

    kind: str
    language: str
    pages: list[Image.Image]


def generate(count: int, seed: int = 0, *, hard: bool = False) -> Iterator[Document]:
    """Yield `count` documents in stack order, the same ones for a seed and a Faker version.

    Plain mail is tidy, with a new sender each time. With `hard`, half of the documents repeat the
    sender and template before them, letterheads may recur on every page, there are covers, backs
    and enclosures, and scans are rougher.
    """
    rng = random.Random(seed)
    style, kind = None, ""
    for _ in range(count):
        repeat = hard and rng.random() < 0.5
        if style is None or not repeat:
            style = Stationery(rng, hard=hard)
            kind = rng.choices(list(_SHARES), list(_SHARES.values()))[0]
        sheets = _compose(kind, style, rng, hard=hard)
        pages = [degrade(sheet.image(), rng, tidy=not hard) for sheet in sheets]
        yield Document(kind, style.language, pages)


def _compose(kind: str, style: Stationery, rng: random.Random, *, hard: bool) -> list[Sheet]:
    lengths = _HARD_LENGTHS if hard else _TIDY_LENGTHS
    pages = rng.choices(range(1, len(lengths) + 1), lengths)[0]
    has_back = hard and pages > 1 and kind not in ("memo", "minutes") and rng.random() < 0.15
    pages -= has_back
    if pages == 1:
        length = rng.uniform(0.45, 0.75)
    elif hard and rng.random() < 0.2:
        length = pages - 1.12  # The body fills its last page and pushes the closing over.
    else:
        length = pages - rng.uniform(0.28, 0.8)
    while True:
        words = Wording(style.language, style.locale, rng)
        flow = Flow(style, words, length)
        KINDS[kind](flow, words)
        # How far the closing runs past the body is known only once it is set.
        if len(flow.sheets) <= pages or length < 0:
            break
        length -= 0.15

    sheets = flow.sheets
    for number, sheet in enumerate(sheets, 1):
        style.foot(sheet, number, len(sheets))
    if hard and rng.random() < 0.15:
        lines = [words.say("stamps"), words.date(rng.randint(1, 6), short=True)]
        marks.stamp(sheets[0], rng.uniform(750, 1400), rng.uniform(200, 750), lines, rng)
    if has_back:
        sheets.insert(rng.choice((1, len(sheets))), small_print(style, words))
    elif hard and rng.random() < 0.05:
        sheets.append(extras.stamped_back(style, words))
    elif hard and kind in ("letter", "memo") and rng.random() < 0.15:
        sheets += [extras.enclosure(style, words) for _ in range(rng.choice((1, 1, 2)))]
    elif hard and kind in ("contract", "minutes") and rng.random() < 0.2:
        sheets.insert(0, extras.cover(style, words, words.say(kind)))
    return sheets
