"""What can be measured on one page without anything learnt."""

import re
from collections.abc import Sequence

import cv2
import numpy as np

from pss_inference.arrays import Array, unit
from pss_inference.models.default import page_numbers, wording
from pss_inference.models.default.typeface import typeface
from pss_inference.page_data import Features, Reading
from pss_inference.reading.sheet import shrink

# Columns of a box. The first four are shares of the page; SIZE is in pixels.
LEFT, TOP, RIGHT, BOTTOM, GLYPHS, SIZE = range(6)
# Columns of `numbers`.
NUMBER, TOTAL, EVIDENCE, X, Y = range(5)
_KEPT_BOXES = 60  # Of each end of the page.
_HABIT_BINS = np.linspace(0, 1, 201, dtype=np.float32)


def describe(reading: Reading) -> Features:
    """The page groups of `inputs`, each under its name, and what `comparison.compare` needs."""
    image = reading.arrays["image"]
    height, width = 4 * image.shape[0], 4 * image.shape[1]
    boxes = (reading.arrays["boxes"] / [width, height, width, height, 1, 1]).astype(np.float32)
    index, sure = reading.arrays["read"].T
    places = boxes[index]
    wordy = boxes[(boxes[:, GLYPHS] >= 4) & (boxes[:, SIZE] >= 8)]
    if not len(wordy):
        wordy = np.array([[0.5, 0.5, 0.5, 0.5, 1, 16]], np.float32)
    style = _style(wordy)
    numbers = _page_numbers(reading.lines, places, sure, boxes)
    eighth = shrink(image, 212, 275)
    type_ = typeface(reading.arrays["glyphs"], reading.arrays["sizes"])
    measures: dict[str, Sequence[float] | Array] = {
        "page.landscape": [width > height],
        "page.style": style,
        "page.glyph_scatter": type_["scatter"],
        "page.layout": _layout(wordy, style),
        "page.ink": _ink(eighth),
        "page.wording": _text(reading.lines, places, sure, style),
        "page.numbering": _numbering(numbers),
    }
    ends = np.minimum(np.arange(len(wordy)), np.arange(len(wordy))[::-1]) < _KEPT_BOXES
    arrays = {name: np.array(values, np.float32) for name, values in measures.items()} | {
        "style": style,
        "numbers": numbers,
        "places": places,
        "boxes": wordy[ends, :4],
        "habits": _habits(wordy),
        "top": eighth[:56],
        "bottom": eighth[-48:],
        "whole": shrink(eighth, 53, 69),
    }
    return Features(arrays=arrays | type_, lines=reading.lines)


def _style(boxes: Array) -> Array:
    """The body's left and right margins, log type size, log line pitch and log glyph pitch."""
    body = np.repeat(boxes, np.maximum(boxes[:, GLYPHS] // 4, 1).astype(int), axis=0)
    long = boxes[boxes[:, GLYPHS] >= np.median(body[:, GLYPHS]) / 2]
    steps = np.diff(long[:, TOP] + long[:, BOTTOM]) / 2
    steps = steps[steps > 0.005]
    return np.array(
        [
            np.quantile(body[:, LEFT], 0.2),
            np.quantile(body[:, RIGHT], 0.9),
            np.log(np.sort(body[:, SIZE])[len(body) // 4 : len(body) * 3 // 4 + 1].mean()),
            np.log(np.quantile(steps, 0.35) if len(steps) else 0.02),
            np.log(np.median((body[:, RIGHT] - body[:, LEFT]) / body[:, GLYPHS]) + 1e-4),
        ],
        np.float32,
    )


def _habits(boxes: Array) -> Array:
    """(3, 200): where lines begin, where they end, and their type sizes, as unit vectors."""
    columns = boxes[:, LEFT], boxes[:, RIGHT], np.log(boxes[:, SIZE] / 8) / 3
    counts = np.array([np.histogram(column, _HABIT_BINS)[0] for column in columns], np.float32)
    return unit(cv2.blur(np.sqrt(counts), (2, 1))).astype(np.float16)


def _layout(boxes: Array, style: Array) -> list[float]:
    left, top, right, bottom, glyphs, size = boxes.T
    margin, far_margin = style[:2]
    width = (right - left) / max(far_margin - margin, 0.05)
    scale = np.log(size) - style[2]
    centred = (np.abs(left + right - margin - far_margin) < 0.04) & (width < 0.85)
    prose = (width > 0.7) & (glyphs > 30)
    upper, inner = top < 0.35, (top > 0.08) & (bottom < 0.88)
    gaps = np.diff(np.concatenate([[0], np.sort(top), [1]]))
    largest = np.argmax(scale)
    last = np.flatnonzero(inner)[-1] if inner.any() else -1
    first_prose = top[prose].min(initial=1)
    last_prose = bottom[prose & (bottom < 0.9)].max(initial=0)
    return [
        *np.log1p([len(boxes), glyphs.sum(), prose.sum(), (top < first_prose).sum()]),
        *np.log1p([(centred & upper).sum(), ((left > 0.55) & upper).sum()]),
        *np.log1p([((scale > 0.25) & upper).sum(), ((scale < -0.15) & upper).sum()]),
        *np.log1p([((scale < -0.15) & (top > 0.85)).sum(), (inner & (top > last_prose)).sum()]),
        *np.log1p(
            np.histogram(top, [0, 0.06, 0.12, 0.2, 0.35, 0.6, 0.75, 0.88, 1], weights=glyphs)[0]
        ),
        *(scale[largest], top[largest], float(centred[largest]), scale[upper].max(initial=0)),
        *(scale[~upper].max(initial=0), scale[:3].mean(), scale[0], scale[-1], scale.std()),
        *(top[0], bottom[-1], bottom[last], first_prose, last_prose, prose.mean()),
        *(width[0], width[:4].mean(), width[last], width[-1]),
        *(left[0] - margin, left[last] - margin),
        *(float(centred[0]), gaps[1], gaps[-2], gaps.max(), gaps[1:][upper].max(initial=0)),
        [*np.sort(top), 1][gaps.argmax()],
    ]


def _ink(eighth: Array) -> list[float]:
    inner = eighth[5:-5, 8:-8]
    rows = np.flatnonzero((inner > 40).sum(1) > 3) / len(inner)
    solid = inner > 200
    return [
        *np.sqrt(shrink(inner, 2, 6).ravel() / 255),
        *np.sqrt([solid[:50].mean(), solid[50:-40].mean(), solid[-40:].mean()]),
        *(rows.min(initial=1), rows.max(initial=0), rows[rows < 0.88].max(initial=0)),
        np.log1p(((inner > 20).mean(1) > 0.92).sum()),
    ]


def _text(lines: tuple[str, ...], places: Array, sure: Array, style: Array) -> list[float]:
    found = np.array([wording.cues(line) for line in lines]).reshape(-1, len(wording.CUE_NAMES))
    legible = [i for i, line in enumerate(lines) if sure[i] > 40 and re.search(r"\w{3}", line)]
    head = [i for i in legible if places[i, TOP] < 0.45]
    body = [
        i for i in legible if places[i, GLYPHS] > 12 and np.log(places[i, SIZE]) > style[2] - 0.12
    ]
    opening = [lines[i].lstrip("‘'\"“ ") for i in head[:1] + body[:1]]
    first, first_body = [*opening, "", ""][:2]
    last = lines[body[-1]] if body else ""
    head_text = " ".join(lines[i] for i in head)
    return [
        *np.log1p(found[places[:, TOP] < 0.55].sum(0)),
        *np.log1p(found[legible[-6:]].sum(0)),
        *np.minimum(found[head[:2]].sum(0), 1),
        sure.mean() / 100 if len(sure) else 0,
        *(first[:1].islower(), first.isupper(), first_body[:1].islower()),
        *(first.endswith("."), first_body.endswith("."), first_body.isupper()),
        *(last[-1:] in (".", "!", "?"), last[-1:] in (",", "-", ";", ":"), last[-1:].islower()),
        sum(lines[i][0].islower() for i in head[:6]) / 6,
        sum(lines[i].isupper() for i in head[:6]) / 6,
        sum(map(str.isdigit, head_text)) / (len(head_text) + 1),
        np.log1p(head_text.count(":")),
    ]


def _page_numbers(lines: tuple[str, ...], places: Array, sure: Array, boxes: Array) -> Array:
    """(candidates, 5), the likeliest first."""
    rows = []
    print_ = boxes[boxes[:, GLYPHS] >= 4]
    for line, place, confidence in zip(lines, places, sure, strict=True):
        x, y = (place[LEFT] + place[RIGHT]) / 2, (place[TOP] + place[BOTTOM]) / 2
        if page_numbers.is_label(line):
            after = (places[:, TOP] < y) & (places[:, BOTTOM] > y) & (places[:, LEFT] > x)
            line = " ".join([line, *(lines[i] for i in np.argsort(places[:, LEFT]) if after[i])])
        if not (found := page_numbers.parse(line)):
            continue
        beyond = min((print_[:, BOTTOM] < place[TOP]).sum(), (print_[:, TOP] > place[BOTTOM]).sum())
        beside = (print_[:, TOP] < y) & (print_[:, BOTTOM] > y)
        # A bare number counts only at the edge of the print, and not as the label of a note.
        labels = beside & (np.abs(print_[:, LEFT] - place[RIGHT] - 0.03) < 0.03)
        bare = found.evidence <= page_numbers.ALONE
        if bare and (beyond > 4 or confidence < 30 or found.number > 60 or labels.any()):
            continue
        rows.append([*found, x, y, beyond])
    rows.sort(key=lambda row: (-row[EVIDENCE], row[-1]))
    return np.array(rows, np.float32).reshape(-1, 6)[:4, :5]


def _numbering(numbers: Array) -> list[float]:
    number, total, evidence = numbers[0, :3] if len(numbers) else (0, 0, 0)
    sure = evidence >= page_numbers.FRACTION
    kinds = sure, evidence == page_numbers.ALONE, evidence == page_numbers.AT_AN_END
    return [
        *(kind and value for kind in kinds for value in (number == 1, number == 2, number > 2)),
        0 < number == total,
        number < total,
    ]
