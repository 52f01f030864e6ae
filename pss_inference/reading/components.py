"""The connected components of a page's ink, found from its runs: the unbroken stretches in a row.

A page has a hundred times fewer runs than pixels. Joining them in whole arrays takes half the time
that OpenCV needs to trace or to label the pixels.
"""

from typing import NamedTuple

import numpy as np

from pss_inference.arrays import Array


class Components(NamedTuple):
    """In the order of their first pixels. Pixels that touch at a corner are connected."""

    boxes: Array  # (components, 4): left, top, width, height.
    areas: Array  # Within a line through the centres of the edge's pixels, so 0 for a hairline.
    holes: Array


def find_components(bits: Array) -> Components:
    """`bits` is the ink as `np.packbits` packs its rows."""
    rows = np.pad(bits, ((0, 0), (0, 1)))  # So that no run carries on into the next row.
    width = 8 * rows.shape[1]
    starts, ends = _runs(rows.ravel())
    upper, lower = _touching(starts, ends, width)
    labels = _labels(len(starts), upper, lower)
    runs = np.bincount(labels)

    y = starts // width
    left, top = np.full((2, len(runs)), max(width, len(rows)), np.int32)
    right, bottom = np.zeros((2, len(runs)), np.int32)
    np.minimum.at(left, labels, starts - y * width)
    np.minimum.at(top, labels, y)
    np.maximum.at(right, labels, ends - y * width)
    np.maximum.at(bottom, labels, y + 1)

    # Between two runs lie whole squares of four pixels, and half of one at an end that is uneven.
    early, late = starts[upper] + width - starts[lower], ends[upper] + width - ends[lower]
    shared = (ends - starts)[lower] - np.maximum(early, 0) + np.minimum(late, 0)
    halves = (2 * shared - (early == 0) - (late == 0)) * (shared > 0)
    joined = labels[lower]
    return Components(
        boxes=np.column_stack([left, top, right - left, bottom - top]),
        areas=np.bincount(joined, halves, len(runs)) / 2,
        holes=np.bincount(joined, minlength=len(runs)) - runs + 1,  # By Euler's formula.
    )


def _runs(bits: Array) -> Array:
    """(2, runs): the first bit of each run, and the bit after its last."""
    changes = bits ^ (bits // 2 + np.roll(bits, 1) * 128)  # Each bit against the one before it.
    changing = np.flatnonzero(changes != 0)
    edges = np.flatnonzero(np.unpackbits(changes[changing]).view(bool))
    places = 8 * changing[edges >> 3] + (edges & 7)
    return np.ascontiguousarray(places.reshape(-1, 2).T, np.int32)


def _touching(starts: Array, ends: Array, width: int) -> tuple[Array, Array]:
    """Each pair of runs that touch, as the index of the upper one and that of the lower."""
    first = _count_below(ends, starts - width)
    last = _count_below(starts, ends - width + 1)
    counts = last - first
    lower = np.repeat(np.arange(len(starts)), counts)
    return np.arange(len(lower)) + (last - np.cumsum(counts))[lower], lower


def _count_below(values: Array, limits: Array) -> Array:
    """What `np.searchsorted` gives. Both are sorted, and merging them takes half its time."""
    merged = np.argsort(np.concatenate([limits, values]), kind="stable")
    return np.flatnonzero(merged < len(limits)) - np.arange(len(limits))


def _labels(count: int, one: Array, other: Array) -> Array:
    """A number for each of `count` things, the same for all that the pairs link together."""
    own, roots = np.arange(count), np.arange(count)
    if not len(one):
        return own
    np.minimum.at(roots, np.maximum(one, other), np.minimum(one, other))
    while not np.array_equal(roots, further := roots.take(roots)):
        roots = further
    numbers = np.cumsum(roots == own) - 1
    labels = numbers[roots]
    # Each has followed one link only, so groups may still be linked, as the arms of a U are.
    one, other = labels[one], labels[other]
    apart = np.flatnonzero(one != other)
    return np.asarray(_labels(numbers[-1] + 1, one[apart], other[apart])[labels])
