"""Pages that belong to a document but look nothing like the page beside them."""

import cv2
import numpy as np

from training.synthetic import marks
from training.synthetic.sheet import CENTRE, LEFT, RIGHT, Sheet
from training.synthetic.stationery import Stationery
from training.synthetic.wording import Wording


def stamped_back(style: Stationery, words: Wording) -> Sheet:
    sheet, rng = Sheet(style.size), words.rng
    lines = [words.say("stamps"), words.date(rng.randint(1, 6), short=True)]
    marks.stamp(sheet, rng.uniform(300, 1400), rng.uniform(250, 1950), lines, rng)
    return sheet


def cover(style: Stationery, words: Wording, title: str) -> Sheet:
    sheet, rng = Sheet(style.size), words.rng
    align, y = rng.choice((LEFT, CENTRE, CENTRE)), rng.uniform(500, 1000)
    if rng.random() < 0.6:
        marks.logo(sheet, round(style.across(align) - 80 * align), style.top + 60, 160, rng)
    font = style.display.vary(rng.uniform(1.4, 2.8), bold=True)
    y = sheet.block(style.across(align), y, font.wrap(title, style.width), font, align)
    for line in rng.sample([style.company, words.date(), words.say("subject")], rng.randint(1, 3)):
        y = sheet.block(style.across(align), y + rng.uniform(40, 200), [line], style.font, align)
    return sheet


def enclosure(style: Stationery, words: Wording) -> Sheet:
    """A table or a graph, made on another machine than its letter."""
    sheet, rng = Sheet(style.size), words.rng
    font = Stationery(rng, hard=True).font.vary(0.9)
    align, top = rng.choice((LEFT, CENTRE)), style.top + rng.uniform(0, 250)
    heading = [f"{words.say('enclosure')} {rng.choice('1122AB')}", words.say("topics")]
    top = sheet.block(style.across(align), top, heading[rng.random() < 0.4 :], font, align) + 70
    height = rng.uniform(0.3, 1) * (style.bottom - top)
    if rng.random() < 0.6:
        columns, ruled = np.linspace(0.55, 1, rng.randint(2, 4)), rng.random() < 0.4
        for y in np.arange(top, top + height, font.size * rng.uniform(1.3, 2.4)).tolist():
            item = words.say("items")
            sheet.text(style.left, y, item, font.fit(item, style.width * 0.4))
            for column in columns:
                sheet.text(style.across(column), y, words.number(rng.randrange(10**5)), font, RIGHT)
            if ruled:
                sheet.box(style.left, y - 5, style.width, 0)
        return sheet
    sheet.box(style.left, top, style.width, height)
    across = np.linspace(style.left, style.right, rng.randint(6, 60))
    for _ in range(rng.randint(1, 3)):
        curve = np.column_stack([across, [top + height * rng.betavariate(6, 2) for _ in across]])
        cv2.polylines(sheet.ink, [curve.astype(np.int32)], False, (255,), 2, cv2.LINE_AA)
    for tick in range(6):
        sheet.text(style.across(tick / 5), top + height + 15, str(20 * tick), font, CENTRE)
    return sheet
