"""What the model remembers of a stream: its first page, and its latest ones.

For each page there is a `signature`, the fusion's `logit` of a cut, and `roles`, the heads' logits
of "a first page" and "a last page". The first page is the only one that is known to start a
document. Later decisions are not kept, so that one mistake cannot breed more.
"""

from dataclasses import dataclass

import numpy as np

from pss_inference.arrays import Array, Arrays
from pss_inference.models.default.signature import VIEWS, likeness_table

SLOTS = 64
SURE = 6.0  # The logit of a known first page, and the bound of all others.


def as_memory(signatures: Array, logits: Array, roles: Array) -> Arrays:
    """A row for each page. `roles` has both heads' two logits, which are summed."""
    return {
        "signature": signatures,
        "logit": logits.clip(-SURE, SURE).astype(np.float32),
        "roles": (roles[:, :2] + roles[:, 2:]).astype(np.float32),
    }


def extended(memory: Arrays, pages: Arrays) -> Arrays:
    return {name: np.concatenate([memory[name], pages[name]]) for name in memory}


def trimmed(memory: Arrays) -> Arrays:
    """Just what `recall` needs for the next page, so that a stream's state stays bounded."""
    return {name: np.concatenate([rows[:1], rows[1:][-SLOTS:]]) for name, rows in memory.items()}


@dataclass(frozen=True)
class Recall:
    """Pages that are to be decided, each set against the pages remembered before it.

    Arrays are (pages, SLOTS, 1), or (pages, SLOTS, VIEWS) for a likeness. Slot 0 is the page
    before, and the last slot is always the stream's first page. Those named `own_` have one slot.
    """

    present: Array  # False for the slots that a young stream has not filled.
    age: Array
    logit: Array
    roles: Array  # (pages, SLOTS, 2)
    like_page: Array
    like_before: Array  # The likeness to the page before the one that is to be decided.
    like_first: Array  # The likeness to the stream's first page.
    like_own_before: Array  # The likeness to the remembered page's own predecessor.
    befores_alike: Array  # The likeness between that predecessor and the page before.
    like_each_other: Array  # (pages, SLOTS, SLOTS, VIEWS)
    own_logit: Array
    own_roles: Array

    @property
    def open_first(self) -> Array:
        """The slot of the page that the fusion takes for the open document's first."""
        return np.asarray((self.logit > 0).argmax(1)[:, None])


def recall(memory: Arrays, pages: Array) -> Recall:
    """`pages` are rows of `memory`, from 1. Each sees only the rows before it."""
    signatures, logits, roles = memory["signature"], memory["logit"][:, None], memory["roles"]
    earlier = pages[:, None] - np.arange(1, SLOTS)
    slots = np.pad(earlier.clip(0), ((0, 0), (0, 1)))
    their_befores = (slots - 1).clip(0)
    table, page = likeness_table(signatures), pages[:, None]
    pairs = len(table) * slots[:, :, None] + slots[:, None]
    is_later = (slots > 0)[..., None]
    return Recall(
        present=np.pad(earlier > 0, ((0, 0), (0, 1)), constant_values=True)[..., None],
        age=(page - slots).clip(max=SLOTS)[..., None].astype(np.float32),
        logit=logits[slots],
        roles=roles[slots],
        like_page=table[page, slots],
        like_before=table[page - 1, slots],
        like_first=table[0, slots],
        like_own_before=table[slots, their_befores] * is_later,
        befores_alike=table[page - 1, their_befores] * is_later,
        like_each_other=table.reshape(-1, VIEWS).take(pairs, 0),
        own_logit=logits[pages, None],
        own_roles=roles[pages, None],
    )
