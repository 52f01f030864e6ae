"""Finding the cuts that look like one which a clerk has corrected, and so may be wrong too.

Pages are compared by small pictures alone, which takes neither OCR nor a model.
"""

from collections.abc import Mapping

import numpy as np

from pss_inference.arrays import Array, unit
from pss_inference.pdf.builder import PageFile
from pss_inference.reading.sheet import quarter, shrink, to_sheet, turn
from pss_inference.scans.opening import load_page

# `benchmarks.learning` shows what other values would find, and at what cost.
LEAST_LIKENESS = 0.7
MOST_DOUBTS = 3  # For one correction. Each of them that is corrected in turn raises its own.
REACH = 250  # Pages on either side of the correction, which bounds the time and the memory.

_WIDTH, _HEIGHT = 160, 224
_HEAD = _HEIGHT // 4


def appearance(page: PageFile) -> Array:
    """Thumbnails of its head, of its first print and of all of it, as a vector of length 1 or 0."""
    ink = to_sheet(load_page(page.file, page.page_index))
    ink = shrink(turn(quarter(ink), page.rotation // 90), _WIDTH, _HEIGHT)
    inside = ink[4:-4, 6:-6]  # Clear of the scanner's black edges.
    top = min(4 + int(((inside > 40).sum(1) > 2).argmax()), _HEIGHT - _HEAD)
    parts = shrink(ink[:_HEAD], 24, 14), shrink(ink[top:][:_HEAD], 20, 14), shrink(ink, 12, 18)
    roots = (np.sqrt(part.ravel(), dtype=np.float32) for part in parts)
    return unit(np.concatenate([unit(root - root.mean()) for root in roots]))


def most_alike(
    corrected: Array, others: Mapping[int, Array], least: float = LEAST_LIKENESS
) -> list[int]:
    """The numbers of the pages to doubt, the most alike first."""
    likeness = {page: float(other @ corrected) for page, other in others.items()}
    alike = [page for page in likeness if likeness[page] >= least]
    return sorted(alike, key=lambda page: -likeness[page])[:MOST_DOUBTS]
