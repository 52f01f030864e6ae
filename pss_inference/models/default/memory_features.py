"""How a page stands among the earlier pages of its stream.

The same letterhead can mean the same document or the same template. What tells them apart is how
the page compares with those that did start documents here, and with those that did not.
"""

import numpy as np

from pss_inference.arrays import Array, Arrays, sigmoid
from pss_inference.models.default.memory import SURE, Recall
from pss_inference.models.default.regression import Kernel

SHARP, SOFT = 0.03, 0.1  # How fast a neighbour's vote fades with its likeness.
_KERNEL = Kernel(sharpness=2, ridge=0.3)


def memory_features(past: Recall) -> Arrays:
    groups = {
        "memory.scores": _scores(past),
        "memory.first_page": _first_page(past),
        "memory.neighbours": _neighbours(past),
        "memory.sequence": _sequence(past),
        "memory.contrast": _contrast(past),
        "memory.regression": _regression(past),
    }
    return {name: np.concatenate(values, -1)[:, 0] for name, values in groups.items()}


def weighted_mean(values: Array, weights: Array) -> Array:
    """Over axis 1, which is kept. With no weight at all it is 0."""
    total = weights.sum(1, keepdims=True, dtype=np.float32) + 1e-6
    return np.asarray((values * weights).sum(1, keepdims=True, dtype=np.float32) / total)


def highest(likeness: Array, among: Array) -> Array:
    """Over axis 1, which is kept. With nothing to choose from it is that of unrelated pages."""
    return np.asarray(np.where(among, likeness, -1).max(1, keepdims=True).clip(-0.2))


def votes(likeness: Array, among: Array, fading: float) -> Array:
    return np.asarray(np.exp((likeness - highest(likeness, among)).clip(max=0) / fading) * among)


def _of_open_first(values: Array, past: Recall) -> Array:
    return np.take_along_axis(values, past.open_first, 1)


def _later(past: Recall) -> Array:
    """The slots that are filled, less the stream's first page."""
    return np.concatenate([past.present[:, :-1], ~past.present[:, -1:]], 1)


def _scores(past: Recall) -> list[Array]:
    """The page's logits, against those that are usual in this stream."""
    present, logit, starts = past.present, past.logit, sigmoid(past.logit)
    first, last = past.roles[..., :1], past.roles[..., 1:]
    own_first = past.own_roles[..., :1]
    shares = starts, np.abs(logit) < 2, logit > 4, logit > past.own_logit, first > own_first
    return [
        *(past.own_logit, logit[:, :1], logit[:, 1:2], _of_open_first(logit, past)),
        np.log(_of_open_first(past.age, past)),
        np.log(present.sum(1, keepdims=True)),
        *(weighted_mean(share, present) for share in (*shares, last > last[:, :1])),
        past.own_logit - weighted_mean(logit, _later(past)),
        own_first - first[:, -1:],
        own_first - _of_open_first(first, past),
        *(own_first - weighted_mean(first, present * kind) for kind in (starts, 1 - starts)),
    ]


def _first_page(past: Recall) -> list[Array]:
    """Whether the stream's first page recurs, and whether this page is one of its recurrences."""
    like, present = past.like_page, past.present
    own, before = like[:, -1:], past.like_first[:, :1]
    recurs = highest(past.like_first, _later(past))
    return [
        *(own, own - highest(like, present), own - weighted_mean(like, present), own - before),
        *(recurs, own - recurs, before - recurs, _of_open_first(past.like_first, past)),
        weighted_mean(_later(past) & (past.like_first > recurs - 0.1), present),
        *(weighted_mean(past.like_first, votes(like, present, f)) - own for f in (SHARP, SOFT)),
    ]


def _neighbours(past: Recall) -> list[Array]:
    """What the pages that are most like this one were taken for."""
    like, present, starts = past.like_page, past.present, sigmoid(past.logit)
    nearest, open_first = highest(like, present), _of_open_first(like, past)
    first, later = highest(like - (1 - starts), present), highest(like - starts, present)
    sure_first = highest(like - sigmoid(SURE - 2 - past.logit), present)
    in_open = past.age <= _of_open_first(past.age, past)
    nearest_slot = np.where(present, like, -1).argmax(1)[:, None]
    return [
        *(nearest, weighted_mean(like, present), first, later, first - later),
        *(sure_first, sure_first - nearest),
        *(like[:, :1], like[:, :1] - nearest, open_first, open_first - like[:, :1]),
        highest(like, present & in_open) - highest(like, present & ~in_open),
        np.log(np.take_along_axis(past.age, nearest_slot, 1)),
        *(
            weighted_mean(values, votes(like, present, fading))
            for values in (starts, past.logit)
            for fading in (SHARP, SOFT)
        ),
    ]


def _sequence(past: Recall) -> list[Array]:
    """Whether such a page has followed such a page before, as the pages of one form do."""
    like, later, starts = past.like_page, _later(past), sigmoid(past.logit)
    both = highest(np.minimum(like, past.befores_alike), later)
    followers = votes(past.befores_alike, later, 0.05)  # They came after a page like the last.
    older = past.present & (past.age > 1)
    in_open = past.age <= _of_open_first(past.age, past)
    return [
        *(both, both - highest(like, past.present)),
        weighted_mean(past.befores_alike, votes(like, past.present, SOFT)),
        weighted_mean(starts - 0.5, followers),
        weighted_mean(past.like_first, followers) - highest(past.like_first, later),
        *(highest(past.like_before, among) for among in (older, older & in_open)),
        *(
            weighted_mean(like[:, :1] - past.like_own_before, later * kind)
            for kind in (starts, 1 - starts)
        ),
    ]


def _contrast(past: Recall) -> list[Array]:
    """Likenesses after the stream's mean page is taken away, and with it a shared letterhead."""
    present, starts = past.present, sigmoid(past.logit) * past.present
    usual = weighted_mean(past.like_each_other, present[..., None])[:, 0]  # Of each slot to all.
    own_usual, overall = weighted_mean(past.like_page, present), weighted_mean(usual, present)
    spread, own_spread = (1.05 - 2 * one + overall for one in (usual, own_usual))
    like = (past.like_page - own_usual - usual + overall) / np.sqrt(spread * own_spread)
    first = (past.like_first - usual[:, -1:] - usual + overall) / np.sqrt(spread * spread[:, -1:])
    return [
        *(like[:, -1:], like[:, :1], first[:, :1], highest(like, present), own_spread),
        *(weighted_mean(values, starts) for values in (like, like * first)),
        weighted_mean(first, starts * _later(past)),
    ]


def _regression(past: Recall) -> list[Array]:
    """The page as a mix of the remembered ones: their logit, the fit, and two of the shares."""
    present = past.present[..., 0]
    table = _KERNEL.of(past.like_each_other) * (present[:, :, None] & present[:, None])
    near = _KERNEL.of(past.like_page) * present
    shares = _KERNEL.solve(table, near[..., None])[..., 0]
    shares, near = np.moveaxis(shares, 0, -1), np.moveaxis(near, 0, -1)
    unusual = past.logit - weighted_mean(past.logit, past.present)
    return [
        *((shares * values).sum(1, keepdims=True) for values in (unusual, near)),
        *(shares[:, -1:], shares[:, :1]),
    ]
