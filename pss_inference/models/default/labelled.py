"""How a page compares with pages of the user's own documents, whose places in them are known."""

from typing import NamedTuple

import numpy as np

from pss_inference.arrays import Array, Arrays
from pss_inference.models.default.memory_features import SHARP, SOFT, highest, votes, weighted_mean
from pss_inference.models.default.signature import likeness

_PAGES_AT_ONCE = 32  # This bounds the memory that comparing takes.


class LabelledPages(NamedTuple):
    """Whole documents, end to end."""

    signatures: Array
    starts: Array  # Whether each page is its document's first.


def labelled_features(
    labelled: LabelledPages, signatures: Array, pages: Array, logits: Array
) -> Arrays:
    """For `pages`, which are rows of `signatures` from 1, and their `logits` so far."""
    parts = np.split(pages, range(_PAGES_AT_ONCE, len(pages), _PAGES_AT_ONCE))
    found = [_compare(labelled, signatures[part], signatures[part - 1]) for part in parts]
    return {"labelled.logit": logits, "labelled.neighbours": np.concatenate(found)}


def _compare(labelled: LabelledPages, page: Array, before: Array) -> Array:
    like, like_before = (likeness(one[:, None], labelled.signatures) for one in (page, before))
    first = np.broadcast_to(labelled.starts[:, None], (*like.shape[:2], 1))
    last, every = np.roll(first, -1, axis=1), np.ones_like(first)
    values = [np.log(first.sum(1, keepdims=True)), weighted_mean(first, every)]
    for alike, kind in ((like, first), (like_before, last)):
        inside, outside = highest(alike, kind), highest(alike, ~kind)
        values += [inside, outside, inside - outside, weighted_mean(alike, kind)]
        values += [weighted_mean(kind, votes(alike, every, fading)) for fading in (SHARP, SOFT)]
    # Two such pages in a row within a labelled document are the best sign that there is no cut.
    in_a_row = highest(np.minimum(like, np.roll(like_before, 1, axis=1)), ~first)
    values += [in_a_row, in_a_row - highest(like, first), likeness(page, before)[:, None]]
    return np.concatenate(values, -1, dtype=np.float32)[:, 0]
