"""All that the default model does to a page before its networks, so that the pool can do it."""

import numpy as np

from pss_inference.arrays import Array
from pss_inference.models.default.description import describe
from pss_inference.models.default.lines import line_arrays
from pss_inference.page_data import Reading
from pss_inference.reading.sheet import shrink

HEIGHT, WIDTH = 224, 160
NETWORK_INPUTS = ("ink", "tokens", "traits")


def prepare(reading: Reading) -> Reading:
    page = describe(reading)
    ink = shrink(reading.arrays["image"], WIDTH, HEIGHT)
    inputs = line_arrays(page) | {"ink": ink, "first_print": _first_print(ink)}
    return reading.model_copy(update={"arrays": page.arrays | inputs})


def _first_print(ink: Array) -> Array:
    """A small picture of a quarter of the page from its first print down, whatever its margin."""
    printed = np.flatnonzero((ink[4:-4, 6:-6] > 40).sum(1) > 2)
    top = min(printed[0] + 4 if len(printed) else 0, HEIGHT - HEIGHT // 4)
    return shrink(ink[top : top + HEIGHT // 4], 20, 14)
