"""Documents put end to end in many orders, to give the fusion its examples."""

from collections import defaultdict
from collections.abc import Hashable, Sequence

import numpy as np

from pss_inference.arrays import Array

_NEIGHBOURS = 3
_LONGEST_CHAIN = 1000  # Its time grows with the square of this.


def windows(order: Sequence[Sequence[int]]) -> Array:
    """(pages - 1, 3): the page two before, the one before, and the page.

    The stream's first page stands in for the page before itself.
    """
    pages = [page for document in order for page in document]
    rows = [(pages[max(i - 2, 0)], pages[i - 1], pages[i]) for i in range(1, len(pages))]
    return np.array(rows, int).reshape(-1, 3)


def reshuffled(
    documents: Sequence[Sequence[int]],
    sources: Sequence[Hashable],
    looks: Array,
    rounds: int,
    rng: np.random.Generator,
) -> Array:
    """Windows over `rounds` orders of the documents, each given as its pages' indexes.

    Most orders keep to one source, as a stack does. One in three puts documents that look alike
    (`looks` has a unit vector for each) side by side, and one in six mixes the sources.
    """
    members = defaultdict(list)
    for number, source in enumerate(sources):
        members[source].append(number)
    streams = []
    for turn in range(rounds):
        groups = [list(range(len(documents)))] if turn % 6 == 5 else list(members.values())
        for group in groups:
            order = rng.permutation(group)
            if turn % 3 == 1:
                parts = np.split(order, range(_LONGEST_CHAIN, len(order), _LONGEST_CHAIN))
                order = np.concatenate([part[_chain(looks[part], rng)] for part in parts])
            streams.append(windows([documents[number] for number in order]))
    return np.vstack(streams)


def _chain(looks: Array, rng: np.random.Generator) -> list[int]:
    """A walk that goes from each document to one of the most alike that are left."""
    order, used = [0], np.zeros(len(looks), bool)
    while len(order) < len(looks):
        used[order[-1]] = True
        nearest = np.argsort(np.where(used, np.inf, -(looks @ looks[order[-1]])))
        order.append(int(nearest[rng.integers(min(_NEIGHBOURS, len(looks) - len(order)))]))
    return order
