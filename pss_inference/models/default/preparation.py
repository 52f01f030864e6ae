"""All that the default model does to a page before its networks, so that the pool can do it."""

from pss_inference.models.default.description import describe
from pss_inference.models.default.lines import line_arrays
from pss_inference.page_data import Reading
from pss_inference.reading.sheet import shrink

HEIGHT, WIDTH = 224, 160
NETWORK_INPUTS = ("ink", "tokens", "traits")


def prepare(reading: Reading) -> Reading:
    page = describe(reading)
    inputs = line_arrays(page) | {"ink": shrink(reading.arrays["image"], WIDTH, HEIGHT)}
    return reading.model_copy(update={"arrays": page.arrays | inputs})
