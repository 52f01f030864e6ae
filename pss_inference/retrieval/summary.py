"""What the index keeps of a document: its title words, all its words, and its look."""

import hashlib
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from pss_inference.arrays import Array, random_projection, unit
from pss_inference.models.default import wording
from pss_inference.models.default.inputs import IMAGE
from pss_inference.models.manifest import StoredModel
from pss_inference.models.topics import hashes
from pss_inference.page_data import Features

SUMMARY_VERSION = 1  # Raise it if summaries can no longer be compared with stored ones.
BUCKETS = 2**18
LOOK = 256
TERM = np.dtype([("bucket", "<u4"), ("weight", "<f2")])
_STEM = 6  # Letters. It serves every language, and drops the end of a word, where OCR errs too.
_TITLE_LINES = 40
_NAMES_A_KIND = wording.CUE_NAMES.index("title")
_BEFORE_A_KIND = re.compile(rf"\b((?:\w+\W+){{0,3}})(?:{wording.KINDS})\b")


@dataclass(frozen=True)
class PageSummary:
    """The text, words and look of one page."""

    number: int  # In the document, from 1.
    text: str
    words: Array  # Of TERM.
    look: Array


@dataclass(frozen=True)
class Summary:
    """The weighted title words, all the words and the look of a document, and its pages."""

    title: Array
    body: Array
    look: Array
    pages: Sequence[PageSummary]


def encoder_id(model: StoredModel) -> str:
    """Names all that a summary's vectors depend on. Training the other networks leaves it alone."""
    digest = hashlib.sha256()
    for name in sorted(model.weights):
        if name.startswith(("backbone.", "look.image.")):
            digest.update(model.weights[name].tobytes())
    return f"{digest.hexdigest()[:12]}-ink{IMAGE.version}-summary{SUMMARY_VERSION}"


def _stems(line: str) -> list[str]:
    return [word[:_STEM] for word in re.findall(r"[^\W\d_]{3,}", wording.fold(line))]


def terms(weights: Mapping[str, float]) -> Array:
    return merged(hashes(weights) % BUCKETS, np.array([*weights.values()], np.float32))


def merged(buckets: Array, weights: Array) -> Array:
    unique, places = np.unique(buckets, return_inverse=True)
    found = np.empty(len(unique), TERM)
    found["bucket"], found["weight"] = unique, np.bincount(places, weights).clip(max=60_000)
    return found


def _title(lines: Sequence[str]) -> dict[str, float]:
    """Words count for more near the top, in a short line, in capitals, and most of all just
    before the name of a kind of document, as "hosting" does in "this hosting agreement".
    """
    weights: dict[str, float] = {}
    worded = [(line, stems) for line in lines if (stems := _stems(line))][:_TITLE_LINES]
    position = 0
    for row, (line, stems) in enumerate(worded):
        weight = (1 + row / 9) ** -2 / max(1, len(stems) / 4)
        weight *= (2 if line.isupper() else 1) * (3 if wording.cues(line)[_NAMES_A_KIND] else 1)
        for stem in stems:
            weights[stem] = weights.get(stem, 0) + weight + 0.3 * (1 + position / 30) ** -2
            position += 1
        for phrase in _BEFORE_A_KIND.findall(wording.fold(line)):
            for distance, stem in enumerate(reversed(_stems(phrase))):
                weights[stem] = weights.get(stem, 0) + 3 * 0.6**distance / (1 + row / 6)
    return weights


def summarise(pages: Mapping[int, Features]) -> Summary:
    """From the pages that have content, read line by line, by their numbers."""
    images = np.array([page.arrays["image"].ravel() for page in pages.values()], np.float32)
    looks = unit(images @ random_projection(images.shape[1], LOOK))
    counts = [
        Counter(stem for line in page.lines for stem in _stems(line)) for page in pages.values()
    ]
    summaries = [
        PageSummary(number, "\n".join(page.lines), terms(dict.fromkeys(count, 1)), look)
        for (number, page), count, look in zip(
            pages.items(), counts, looks.astype("<f2"), strict=True
        )
    ]
    opening = [line for page in [*pages.values()][:2] for line in page.lines]
    total: Counter[str] = Counter()
    for count in counts:
        total.update(count)
    body = terms({stem: count**0.75 for stem, count in total.items()})
    return Summary(terms(_title(opening)), body, unit(looks.mean(0)).astype("<f2"), summaries)
