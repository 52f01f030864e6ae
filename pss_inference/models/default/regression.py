"""Kernel ridge regression over pages, apart for each view of their likeness.

Unlike a vote of the nearest pages, it does not count ten copies of one page ten times.
"""

from typing import NamedTuple

import numpy as np

from pss_inference.arrays import Array


class Kernel(NamedTuple):
    """How fast a page's say fades as its likeness falls, and how much its value is doubted."""

    sharpness: float
    ridge: float

    def of(self, likeness: Array) -> Array:
        """The views move from the last axis to the first."""
        return np.asarray(np.exp(self.sharpness * (np.moveaxis(likeness, -1, 0) - 1)))

    def solve(self, table: Array, values: Array) -> Array:
        """`table` is `of` the likenesses among some pages, and `values` has a row for each."""
        return np.linalg.solve(table + self.ridge * np.eye(table.shape[-1], dtype="f"), values)
