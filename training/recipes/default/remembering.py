"""The memory that each stream of some examples would build up."""

from collections.abc import Iterator

import numpy as np

from pss_inference.arrays import Array, Arrays
from pss_inference.models.default.memory import SURE, as_memory
from training.recipes.default.examples import Examples


def memories(examples: Examples, pages: Arrays, logits: Array) -> Iterator[tuple[Arrays, slice]]:
    """Each stream's whole memory, given the fusion's `logits`, and its rows among the windows."""
    for stream, rows in examples.stream_windows:
        own = np.insert(logits[rows], 0, SURE)
        yield as_memory(pages["signature"][stream], own, pages["roles"][stream]), rows


def page_logits(examples: Examples, logits: Array) -> Array:
    """For each page, the mean of the `logits` of the windows that end in it."""
    ends, count = examples.windows[:, 2], len(examples.pages)
    totals = np.bincount(ends, logits.clip(-SURE, SURE), count)
    return np.asarray(totals / np.bincount(ends, minlength=count).clip(1), np.float32)
