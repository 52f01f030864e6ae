"""A page's lines as the text CNN takes them: each by its words, its look and its place."""

import re
from collections.abc import Sequence
from math import log

import numpy as np

from pss_inference.arrays import Array, Arrays, look_up
from pss_inference.models.default import wording
from pss_inference.models.default.description import BOTTOM, GLYPHS, LEFT, RIGHT, SIZE, TOP
from pss_inference.models.topics import hashes
from pss_inference.page_data import Features

LINES, TOKENS = 32, 24
TRAITS = len(wording.CUE_NAMES) + 19


def tokens(line: str) -> list[str]:
    """The first and last word, the shape of both ends, and the stems of the words."""
    words = re.findall(r"[a-z]+|\d+|[^\w\s]", re.sub(r"\d", "0", wording.fold(line)))
    shape = re.sub(r"(.)\1+", r"\1", re.sub(r"[a-z]", "a", re.sub(r"[A-Z]", "A", line)))
    shape = re.sub(r"\d+", "0", shape)
    stems = [word[:6] for word in words]
    ends = [f"<{' '.join(stems[:1])}", f"<{' '.join(stems[:2])} ", f">{' '.join(stems[-1:])}"]
    return [*ends, f"[{shape[:3]}", f"[{shape[:6]} ", f"]{shape[-2:]}", *dict.fromkeys(stems)]


def line_arrays(page: Features) -> Arrays:
    """Hashed `tokens` (LINES, TOKENS) and `traits` (LINES, TRAITS), padded with 0."""
    count = len(page.lines)
    kept = [i for i in range(count) if i < LINES * 2 // 3 or i > count - LINES // 3 - 1]
    numbers, traits = np.zeros((LINES, TOKENS), np.int64), np.zeros((LINES, TRAITS), np.float32)
    for row, index in enumerate(kept):
        found = hashes(tokens(page.lines[index])[:TOKENS])
        numbers[row, : len(found)] = found
        traits[row] = _traits(page.lines, page.arrays["places"], page.arrays["style"], index)
    return {"tokens": numbers, "traits": traits}


def token_numbers(tokens: Array, vocabulary: Array) -> Array:
    """Each hash's place in the vocabulary, from 1. Padding and unknown tokens give 0."""
    return np.where(tokens != 0, look_up(vocabulary, tokens) + 1, 0)


def _traits(lines: Sequence[str], places: Array, style: Array, index: int) -> list[float]:
    line, place = lines[index], places[index].tolist()
    left, right, top = place[LEFT] - style[0], style[1] - place[RIGHT], place[TOP]
    gap = top - places[index - 1, BOTTOM] if index else top
    share = 1 / (len(line) + 1)
    return [
        1,  # The line is there.
        *wording.cues(line),
        *(max(0, 1 - abs(top - y) / 0.2) for y in (0, 0.2, 0.4, 0.6, 0.8, 1)),
        *(2 * left, 2 * right, abs(left - right) < 0.04 < left, abs(left) < 0.015),
        *(min(max(3 * (log(place[SIZE]) - style[2]), -2), 3), log(place[GLYPHS] / 20) / 2),
        *(min(max(20 * gap, -0.2), 1.5), index == 0, index == len(lines) - 1),
        *(share * sum(map(test, line)) for test in (str.isupper, str.isdigit)),
        line[:1].islower(),
    ]
