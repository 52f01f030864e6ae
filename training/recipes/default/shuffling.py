"""Documents put end to end in many orders, to make streams to learn from."""

import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from pss_inference.arrays import Array, unit

_NEIGHBOURS = 3
_LONGEST = 150  # Documents in a stream. Each stream has one known first page to learn from.


def windows(stream: Array) -> Array:
    """(pages - 1, 3): the page two before, the one before, and the page.

    The stream's first page stands in for the page before itself.
    """
    return np.column_stack([np.append(stream[0], stream)[:-2], stream[:-1], stream[1:]])


def orders(stacks: Sequence[str], looks: Array, rounds: int, seed: int) -> Iterator[Array]:
    """Streams, as indexes of documents, in which each document comes `rounds` times.

    Most keep to one stack. The first order is the one given, one in three puts documents of like
    `looks` side by side, and one in five mixes the stacks.
    """
    members = defaultdict(list)
    for number, stack in enumerate(stacks):
        members[stack].append(number)
    for turn in range(rounds):
        groups = {"": [*range(len(stacks))]} if turn % 5 == 4 else members
        for name, group in groups.items():
            # A stack's orders do not depend on the other stacks, so its pairs can be cached.
            rng = np.random.default_rng([seed, turn, zlib.crc32(ascii(name).encode())])
            order = rng.permutation(group) if turn else np.array(group)
            for part in np.array_split(order, len(order) // _LONGEST + 1):
                yield part[_chain(looks[part], rng)] if turn % 3 == 2 else part


def _chain(looks: Array, rng: np.random.Generator) -> list[int]:
    """A walk that goes from each document to one of the most alike that are left."""
    looks = unit(looks - looks.mean(0))
    order, used = [0], np.zeros(len(looks), bool)
    while len(order) < len(looks):
        used[order[-1]] = True
        nearest = np.argsort(np.where(used, np.inf, -(looks @ looks[order[-1]])))
        order.append(int(nearest[rng.integers(min(_NEIGHBOURS, len(looks) - len(order)))]))
    return order
