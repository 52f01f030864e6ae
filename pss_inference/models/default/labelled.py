"""How a page compares with pages of the user's own documents, whose places in them are known."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pss_inference.arrays import Array, Arrays, sigmoid
from pss_inference.models.default.memory_features import SHARP, SOFT, highest, votes, weighted_mean
from pss_inference.models.default.regression import Kernel
from pss_inference.models.default.signature import likeness, likeness_table

_PAGES_AT_ONCE = 32  # This bounds the memory that comparing takes.
_KERNELS = Kernel(sharpness=2, ridge=0.5), Kernel(sharpness=5, ridge=0.3)


@dataclass(frozen=True)
class LabelledPages:
    """Whole documents, end to end."""

    signatures: Array
    starts: Array  # Whether each page is its document's first.
    logits: Array  # What a fusion that had not learnt from the page made of it.

    def arrays(self) -> Arrays:
        return {"signatures": self.signatures, "starts": self.starts, "logits": self.logits}

    @property
    def mistakes(self) -> Array:
        """Up to 1 for a cut that the fusion missed, and down to -1 for a false one."""
        return np.asarray(self.starts - sigmoid(self.logits))

    @cached_property
    def coefficients(self) -> list[Array]:
        """For each kernel, (VIEWS, pages, 3): those of the logit, the mistake and the truth."""
        table = likeness_table(self.signatures)
        values = np.column_stack([self.logits, self.mistakes, self.starts - self.starts.mean()])
        return [kernel.solve(kernel.of(table), values.astype(np.float32)) for kernel in _KERNELS]


def labelled_features(
    labelled: LabelledPages, memory: Arrays, pages: Array, logits: Array
) -> Arrays:
    """For `pages`, which are rows of `memory` from 1, and their `logits` so far."""
    neighbours, mistakes = [], []
    for part in np.split(pages, range(_PAGES_AT_ONCE, len(pages), _PAGES_AT_ONCE)):
        page, before = memory["signature"][part], memory["signature"][part - 1]
        like, like_before = (likeness(one[:, None], labelled.signatures) for one in (page, before))
        neighbours.append(
            np.hstack([_neighbours(labelled, like, like_before), likeness(page, before)])
        )
        mistakes.append(_mistakes(labelled, like, memory["logit"][part]))
    return {
        "labelled.logit": logits,
        "labelled.neighbours": np.concatenate(neighbours),
        "labelled.mistakes": np.concatenate(mistakes),
    }


def _neighbours(labelled: LabelledPages, like: Array, like_before: Array) -> Array:
    """Whether the page is like first pages, and the page before like last ones."""
    first = np.broadcast_to(labelled.starts[:, None], (*like.shape[:2], 1))
    last, every = np.roll(first, -1, axis=1), np.ones_like(first)
    values = [np.log(first.sum(1, keepdims=True)), weighted_mean(first, every)]
    for alike, kind in ((like, first), (like_before, last)):
        inside, outside = highest(alike, kind), highest(alike, ~kind)
        values += [inside, outside, inside - outside, weighted_mean(alike, kind)]
        values += [weighted_mean(kind, votes(alike, every, fading)) for fading in (SHARP, SOFT)]
    # Two such pages in a row within a labelled document are the best sign that there is no cut.
    in_a_row = highest(np.minimum(like, np.roll(like_before, 1, axis=1)), ~first)
    values += [in_a_row, in_a_row - highest(like, first)]
    return np.concatenate(values, -1, dtype=np.float32)[:, 0]


def _mistakes(labelled: LabelledPages, like: Array, logit: Array) -> Array:
    """How the fusion, which gave these pages `logit`, erred on labelled pages like them."""
    mistakes, values = labelled.mistakes, [logit]
    values += [np.full_like(logit, one.mean()) for one in (mistakes, np.abs(mistakes))]
    for kind, usual in ((labelled.starts, 3), (~labelled.starts, -3)):
        values.append(logit - (labelled.logits[kind].mean() if kind.any() else usual))
    for kernel, coefficients in zip(_KERNELS, labelled.coefficients, strict=True):
        their_logit, mistake, truth = np.moveaxis(kernel.of(like) @ coefficients, -1, 0)
        values += [*(logit - their_logit), *mistake, *truth]
    return np.column_stack(values).astype(np.float32)
