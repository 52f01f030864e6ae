"""How alike two documents are."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from pss_inference.arrays import Array, look_up, unit
from pss_inference.retrieval.summary import BUCKETS, LOOK, Summary

SHARES = (0.6, 0.3, 0.1)  # Of the title, the body and the look.
_SIDE = 512
SKETCH = 2 * _SIDE + LOOK
_FEW = 10  # A word that fewer documents hold is more likely a name or a misreading than a kind.


class Weighting:
    """Inverse document frequencies, from how many of `total` documents hold each word."""

    def __init__(self, holders: Array, total: int) -> None:
        counts = holders.astype(np.float32) + 1
        self.rarity = np.log((total + 2) / counts)
        self._worth = self.rarity * counts / (counts + min(_FEW, total / 20))

    def _weighted(self, documents: Sequence[Summary], part: int) -> tuple[Array, Array, Array]:
        """Each term's document, bucket and value, with every document of unit length."""
        each = [one.body if part else one.title for one in documents]
        owners, terms = np.repeat(np.arange(len(each)), [*map(len, each)]), np.concatenate(each)
        values = terms["weight"] * self._worth[terms["bucket"]]
        lengths = np.sqrt(np.bincount(owners, values**2, len(each))) + 1e-9
        return owners, terms["bucket"], values / lengths[owners]

    def scores(self, queries: Sequence[Summary], shares: Array, among: Sequence[Summary]) -> Array:
        """Each candidate's likeness to the queries, which count by their shares."""
        looks = [np.array([one.look for one in side], np.float32) for side in (queries, among)]
        total = SHARES[2] * looks[1] @ (shares @ looks[0])
        for part in (0, 1):
            owners, buckets, values = self._weighted(queries, part)
            wanted = np.bincount(buckets, values * shares[owners], BUCKETS)
            owners, buckets, values = self._weighted(among, part)
            total += SHARES[part] * np.bincount(owners, values * wanted[buckets], len(among))
        return np.asarray(total)

    def sketches(self, documents: Sequence[Summary]) -> Array:
        """(documents, SKETCH), whose dot products come close to `scores`."""
        parts = []
        for part in (0, 1):
            owners, buckets, values = self._weighted(documents, part)
            signed = np.where(buckets & _SIDE, values, -values)
            sums = np.bincount(owners * _SIDE + buckets % _SIDE, signed, len(documents) * _SIDE)
            parts.append(sums.reshape(-1, _SIDE))
        parts.append(np.array([one.look for one in documents], np.float32))
        return np.hstack([p * s**0.5 for p, s in zip(parts, SHARES, strict=True)], dtype=np.float32)

    def pages_alike(self, query: Summary, other: Summary) -> Array:
        """(query's pages, other's pages), from 0 to 1: by their words, or else by their look."""
        buckets = np.unique(np.concatenate([page.words["bucket"] for page in query.pages]))
        words, looks = [], []
        for pages in (query.pages, other.pages):
            rows = np.zeros((len(pages), len(buckets)), np.float32)
            for row, page in zip(rows, pages, strict=True):
                own = page.words["bucket"]
                places = look_up(buckets, own)
                row[places[places >= 0]] = unit(self.rarity[own])[places >= 0]
            words.append(rows)
            looks.append(np.array([page.look for page in pages], np.float32))
        worded = np.array([len(page.words) >= 5 for page in query.pages])[:, None]
        return np.where(worded, words[0] @ words[1].T, (looks[0] @ looks[1].T).clip(0) ** 2)


def _grams(text: str, pattern: str, size: int) -> Counter[str]:
    runs = re.findall(pattern, text.lower())
    return Counter(run[i : i + size] for run in runs for i in range(max(len(run) - size + 1, 1)))


def is_rescan(query: Summary, other: Summary) -> bool:
    """The same pages with the same words. Two uses of one form differ in their numbers.

    Order does not count, since a little skew changes that of a table's cells.
    """
    if len(query.pages) != len(other.pages) or len(query.body) < 10:
        return False
    texts = ["\n".join(page.text for page in one.pages) for one in (query, other)]
    for pattern, size, least in ((r"[^\W\d_]{2,}", 3, 0.8), (r"\d{2,}", 2, 0.88)):
        a, b = (_grams(text, pattern, size) for text in texts)
        if 2 * (a & b).total() + 2 < least * (a.total() + b.total()):
            return False
    return True
