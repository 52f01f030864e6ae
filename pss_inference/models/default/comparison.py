"""How alike two pages are, and whether the second carries on from the first."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence

import cv2
import numpy as np
from rapidfuzz import fuzz, process

from pss_inference.arrays import Array, Arrays
from pss_inference.models.default import page_numbers, wording
from pss_inference.models.default.description import BOTTOM, EVIDENCE, NUMBER, TOP, TOTAL, X, Y
from pss_inference.models.default.typeface import same_type
from pss_inference.models.feature_groups import FeatureGroup
from pss_inference.page_data import Features


def compare(before: Features, page: Features, groups: Iterable[FeatureGroup]) -> Arrays:
    """The pair groups among `groups`. A page that an earlier release stored can serve no others."""
    a, b = before.arrays, page.arrays
    comparisons: dict[str, Callable[[], list[float]]] = {
        "pair.style": lambda: _likeness(a, b),
        "pair.typeface": lambda: same_type(a, b),
        "pair.pictures": lambda: _pictures(a, b),
        "pair.line_places": lambda: _boxes(a["boxes"], b["boxes"]),
        "pair.running_lines": lambda: _running_lines(before, page),
        "pair.vocabulary": lambda: _vocabulary(before.lines, page.lines),
        "pair.numbering": lambda: _numbering(a["numbers"], b["numbers"]),
    }
    wanted = (group.name for group in groups if group.name in comparisons)
    return {name: np.array(comparisons[name](), np.float32) for name in wanted}


def _dots(a: Array, b: Array) -> Array:
    products: Array = (a.astype(np.float32) * b).sum(-1)
    return products


def _likeness(a: Arrays, b: Arrays) -> list[float]:
    return [
        *_dots(a["typeface"], b["typeface"]),
        *_dots(a["habits"], b["habits"]),
        *np.log(np.abs(a["style"] - b["style"]) + np.array([0.002, 0.002, 0.01, 0.01, 0.01])),
        *np.abs(a["page.landscape"] - b["page.landscape"]),
    ]


def _correlation(a: Array, b: Array, slack: int) -> float:
    """At the best shift of up to `slack` pixels; 0 if either is empty."""
    template = b[slack:-slack, slack:-slack]
    if min(cv2.meanStdDev(one)[1].item() for one in (template, a)) < 1:
        return 0.0
    return float(cv2.matchTemplate(a, template, cv2.TM_CCOEFF_NORMED).max())


def _outermost(a: Array, b: Array) -> list[float]:
    """Whether each strip's outermost band of print recurs in the other, at any height."""
    scores = []
    for one, other in ((a, b), (b, a)):
        rows = np.flatnonzero((one[3:, 8:-8] > 40).sum(1) > 1) + 3
        band = one[rows[0] - 2 : rows[0] + 6] if len(rows) else one[:0]
        if len(band) < 6:
            scores.append(0.0)
            continue
        near = other[max(rows[0] - 8, 0) : rows[0] + 12]
        scores.append(float(cv2.matchTemplate(near, band[:, 4:-4], cv2.TM_CCOEFF_NORMED).max()))
    return scores


def _pictures(a: Arrays, b: Arrays) -> list[float]:
    top, bottom = (a["top"], b["top"]), (a["bottom"][::-1].copy(), b["bottom"][::-1].copy())
    whole = a["whole"], b["whole"]
    return [
        *(_correlation(x[:rows], y[:rows], 3) for x, y in (top, bottom) for rows in (24, 56)),
        *_outermost(*top),
        *_outermost(*bottom),
        *(_correlation(whole[0][part], whole[1][part], 1) for part in _PARTS),
        abs(np.log((whole[0].mean() + 1) / (whole[1].mean() + 1))),
    ]


_PARTS = np.s_[:], np.s_[12:28], np.s_[28:58], np.s_[:, :8], np.s_[:, -8:]


def _boxes(a: Array, b: Array) -> list[float]:
    """The share of lines that stand in the same place on both pages, by zone."""
    same = (np.abs(a.T[:, :, None] - b.T.copy()[:, None]) < 0.008).all(0)
    shares = []
    for boxes, matched in ((a, same.any(1)), (b, same.any(0))):
        zones = np.digitize(boxes[:, TOP], [0.12, 0.3, 0.86])
        shares += [matched[zones == z].sum() / ((zones == z).sum() + 1) for z in range(4)]
    ends = np.abs([a[0, TOP] - b[0, TOP], a[-1, BOTTOM] - b[-1, BOTTOM]])
    return [*shares, *np.log(ends + 0.002), same[0].any(), same[-1].any()]


def _running_lines(before: Features, page: Features) -> list[float]:
    """Lines that recur but for their digits, and what became of those digits.

    One template used twice repeats its labels with other numbers; a running head repeats both.
    """
    a, b = ([wording.fold(line) for line in features.lines] for features in (before, page))
    masked_a, masked_b = ([re.sub(r"\d+", "0", line) for line in lines] for lines in (a, b))
    totals = np.zeros((2, 7))  # Head and foot.
    if a and b:
        scores = process.cdist(masked_b, masked_a, scorer=fuzz.ratio)
        apart = np.abs(page.arrays["places"][:, None, :2] - before.arrays["places"][:, :2]).sum(2)
        for i, j in enumerate(np.argmax(scores - 40 * apart, axis=1)):
            if len(b[i]) < 4:
                continue
            total = totals[int(page.arrays["places"][i, TOP] > 0.5)]
            total[0] += len(b[i])
            if scores[i, j] < 80:
                continue
            total[1 if apart[i, j] < 0.03 else 2] += len(b[i])
            old, new = re.findall(r"\d+", a[j]), re.findall(r"\d+", b[i])
            if apart[i, j] < 0.05 and len(old) == len(new):
                for x, y in zip(old, new, strict=True):
                    counts_on = len(y) <= 2 and int(y) == int(x) + 1
                    total[3 if counts_on else 4 if x == y else 5 + (len(y) > 2)] += 1
    shares = totals[:, 1:3] / (totals[:, :1] + 10)
    quoted = [0.0, 0.0]  # A continuation's head often quotes the title or the addressee.
    earlier = " ".join(masked_a)
    for line in [line for line in masked_b if len(line) >= 8][:3]:
        quoted.append(fuzz.partial_ratio(line, earlier) / 100)
    return [*shares.ravel(), *np.log1p(totals[:, 1:]).ravel(), max(quoted), np.sum(quoted) / 3]


def _cosine(a: Counter[str], b: Counter[str]) -> float:
    return len(a.keys() & b.keys()) / (math.sqrt(len(a) * len(b)) + 1)


def _vocabulary(a: Sequence[str], b: Sequence[str]) -> list[float]:
    def bags(lines: Sequence[str]) -> list[Counter[str]]:
        text, words = " ".join(lines), wording.words(lines)
        return [
            Counter(word[i : i + 3] for word in words for i in range(len(word) - 2)),
            Counter(word for word in words if len(word) < 5),
            Counter(word[:7] for word in words if len(word) > 5),
            Counter(re.findall(r"\b[A-Z][A-Za-z]{2,}", text)),
            Counter(re.findall(r"\d[\d./-]{3,}\d", text)),
        ]

    pairs = list(zip(bags(a), bags(b), strict=True))
    return [
        *(_cosine(*pair) for pair in pairs),
        *(np.log1p(len(x.keys() & y.keys())) for x, y in pairs[2:]),
        np.log1p(min(len(pairs[-1][0] - pairs[-1][1]), len(pairs[-1][1] - pairs[-1][0]))),
    ]


def _numbering(a: Array, b: Array) -> list[float]:
    rise = b[None, :, NUMBER] - a[:, None, NUMBER]
    near = np.abs(a[:, None, Y] - b[None, :, Y]) < 0.02
    aligned = near & (np.abs(a[:, None, X] - b[None, :, X]) < 0.04)
    evidence = np.minimum(a[:, None, EVIDENCE], b[None, :, EVIDENCE])
    sure = evidence >= page_numbers.FRACTION
    totals = (a[:, None, TOTAL] > 0) & (b[None, :, TOTAL] > 0)
    same_total = a[:, None, TOTAL] == b[None, :, TOTAL]
    return [
        test.any()
        for test in (
            (rise == 1) & sure,
            (rise == 1) & near,
            (rise == 1) & aligned & (evidence >= page_numbers.ALONE),
            (rise == 2) & near,
            (rise < 0) & (sure | aligned),
            (rise == 0) & (sure | aligned),
            totals & same_total,
            totals & ~same_total,
        )
    ]
