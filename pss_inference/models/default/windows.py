"""What the fusion takes for a window: a page and the two before it."""

from collections.abc import Sequence

import numpy as np

from pss_inference.arrays import Array, Arrays, unit
from pss_inference.models.default.inputs import PAGE_GROUPS, of_page_before
from pss_inference.models.feature_groups import FeatureGroup
from pss_inference.models.topics import distances


def join_groups(groups: Sequence[FeatureGroup], values: Arrays) -> Array:
    """(rows, all their sizes): the groups side by side, in the order that a model lists."""
    return np.hstack([values[one.name].reshape(-1, one.size) for one in groups], dtype=np.float32)


def window_groups(pages: Arrays, windows: Array, compared: Arrays) -> Arrays:
    """Feature groups, with a row for each window: three indexes into `pages`, oldest first.

    `roles` are the two heads' logits of "a first page" and "a last page"; `compared` has
    `comparison.compare` of each window's last two pages.
    """
    earlier, before, page = windows.T
    image, topics = unit(pages["image"].astype(np.float32)), pages["topics"]
    values = compared | {
        "window.roles": np.hstack([pages["roles"][index] for index in (page, before, earlier)]),
        "window.topic_distances": np.hstack(
            [distances(topics[page], topics[index]) for index in (before, earlier)]
        ),
        "window.image_likeness": np.array(
            [np.einsum("bc,bc->b", image[a], image[b]) for a, b in windows[:, 1:]]
        ),
    }
    for name in pages.keys() & {group.name for group in PAGE_GROUPS}:
        values |= {name: pages[name][page], of_page_before(name): pages[name][before]}
    return values
