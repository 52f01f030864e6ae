"""A page in 768 bytes, by which it can be compared with many others at once.

There is a part for its text, one for the look of its head and one for its whole look. Each is the
signs of a random rotation of a long vector, so the share of bits in which two pages differ gives
the angle between their vectors (Charikar 2002).
"""

import re
from collections.abc import Iterable

import numpy as np

from pss_inference.arrays import Array, random_projection, unit
from pss_inference.models.default.description import TOP
from pss_inference.models.default.wording import fold
from pss_inference.models.topics import hashes
from pss_inference.page_data import Features, Reading
from pss_inference.reading.sheet import shrink

PARTS, BITS = 3, 2048
VIEWS = PARTS + 1  # Likeness is given for each part, and as their mean.
_HEAD = 0.35  # Of the page's height.
_ROWS_AT_ONCE = 16


def signature(page: Reading | Features, image: Array, measures: Array) -> Array:
    """(PARTS, BITS / 8). `image` and `measures` are standardised as the look head takes them."""
    arrays, lines = page.arrays, page.lines
    head = [line for line, top in zip(lines, arrays["places"][:, TOP], strict=True) if top < _HEAD]
    opening = [line for line in lines if len(line) > 3][:3]
    text = _runs(map(_masked, head), 4, 1024), _runs(map(_masked, opening), 3, 512)
    parts = (
        (*text, _runs(map(fold, lines), 5, 1024)),
        (_thumbnail(arrays["top"], 24, 14), _thumbnail(arrays["first_print"], 20, 14), image[0]),
        (_thumbnail(arrays["whole"], 12, 18), image[1], image[2], measures),
    )
    return np.packbits([_signs(vectors) for vectors in parts], axis=1)


def likeness(a: Array, b: Array) -> Array:
    """(..., VIEWS): the cosines between signatures, which are broadcast against each other."""
    a, b = (np.ascontiguousarray(one).view(np.uint64) for one in (a, b))
    counts = np.bitwise_count(a ^ b).astype(np.float32)
    # A product sums short rows several times as fast as `sum` does.
    differing = counts.reshape(-1, BITS // 64) @ np.ones(BITS // 64, np.float32)
    cosines = np.cos(differing.reshape(counts.shape[:-1]) * np.float32(np.pi / BITS))
    return np.concatenate([cosines, cosines.mean(-1, keepdims=True)], -1)


def likeness_table(signatures: Array) -> Array:
    """(pages, pages, VIEWS). It is worked out in parts, which bounds the memory that it takes."""
    table = np.empty((len(signatures), len(signatures), VIEWS), np.float32)
    for first in range(0, len(signatures), _ROWS_AT_ONCE):
        rows = slice(first, first + _ROWS_AT_ONCE)
        table[rows, first:] = part = likeness(signatures[rows, None], signatures[first:])
        table[first:, rows] = part.swapaxes(0, 1)
    return table


def _masked(line: str) -> str:
    """Two documents of one template differ mostly in their digits."""
    return re.sub(r"\d", "0", fold(line))


def _runs(lines: Iterable[str], length: int, size: int) -> Array:
    """Which runs of characters occur, hashed. Unlike words, they survive OCR in any language."""
    texts = [f" {' '.join(line.split())} " for line in lines]
    runs = {text[i : i + length] for text in texts for i in range(len(text) - length + 1)}
    found = np.zeros(size, np.float32)
    found[hashes(runs) % size] = 1
    return np.asarray(found - found.mean())


def _thumbnail(ink: Array, width: int, height: int) -> Array:
    small = np.sqrt(shrink(ink, width, height).ravel(), dtype=np.float32)
    return np.asarray(small - small.mean())


def _signs(vectors: Iterable[Array]) -> Array:
    """Random signs and a Fourier transform rotate as well as a matrix does, at far less cost."""
    joined = np.concatenate([unit(vector.astype(np.float32)) for vector in vectors])
    flipped = joined * np.sign(random_projection(len(joined), 1)[:, 0])
    spectrum = np.fft.rfft(flipped, 2 * BITS)[1::2]
    return np.concatenate([spectrum.real, spectrum.imag]) > 0
