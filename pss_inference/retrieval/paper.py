"""Rusiñol et al. (2012): pages as bags of visual or written words, and three ways to fuse them."""

import re
from collections.abc import Sequence
from functools import cache
from itertools import pairwise
from typing import Literal

import cv2
import faiss
import numpy as np
import snowballstemmer

from pss_inference.arrays import Array, unit
from pss_inference.reading.sheet import shrink, to_sheet
from pss_inference.scans.opening import ScanData, load_page

Fusion = Literal["early", "combmax", "borda"]
# A page's descriptors (patches, 128), and their centres (patches, 2) as shares of the page.
Sift = tuple[Array, Array]
_PATCH, _STEP = 40, 20  # Pixels at 200 dpi.
_WEAKEST = 12  # Mean gradient in a patch, of 255.
_CODEBOOK_SAMPLE = 100_000
_LEVELS = ((1, 0.25), (2, 0.25), (4, 0.5))  # Cells to a side, and Lazebnik's weight.


def dense_sift(data: ScanData, index: int) -> Sift:
    ink = to_sheet(load_page(data, index))
    half = shrink(ink, ink.shape[1] // 2, ink.shape[0] // 2)  # A SIFT cell averages this much.
    patch, step = _PATCH // 2, _STEP // 2
    edges = cv2.blur(cv2.morphologyEx(half, cv2.MORPH_GRADIENT, np.ones((3, 3))), (patch, patch))
    rows, columns = np.nonzero(edges[step:-step:step, step:-step:step] > _WEAKEST)
    centres = (np.column_stack([columns, rows]) + 1.0) * step
    if not len(centres):
        return np.zeros((0, 128), np.uint8), centres
    # OpenCV's patch is six times a key point's size.
    points = [cv2.KeyPoint(x, y, patch / 6, 0) for x, y in centres]
    descriptors = cv2.SIFT.create(nOctaveLayers=1).compute(half, points)[1]
    return descriptors.astype(np.uint8), centres / half.shape[::-1]


class Bags:
    """Word counts, a row for each page, with the number of each page's document in `owners`."""

    def __init__(self, counts: Array, owners: Array) -> None:
        from scipy.sparse import csr_array

        self._counts, self._owners = counts, owners
        self._starts = np.flatnonzero(np.diff(owners, prepend=-1))
        members = csr_array((np.ones(len(owners), np.float32), (owners, np.arange(len(owners)))))
        self._pages = unit(self.describe(counts))
        self._documents = unit(self.describe(members @ counts))

    def describe(self, counts: Array) -> Array:
        return counts

    def scores(self, fusion: Fusion, query: Array, own: int | None = None) -> Array:
        """Each document's, from the counts of the query's pages. Its `own` pages take no part."""
        if fusion == "early":
            whole = np.asarray(query.sum(0)).reshape(1, -1)
            return np.asarray(self._documents @ unit(self.describe(whole))[0])
        alike = unit(self.describe(query)) @ self._pages.T
        alike[:, self._owners == own] = -np.inf
        if fusion == "combmax":
            return np.asarray(np.maximum.reduceat(alike.max(0), self._starts))
        return np.asarray(np.add.reduceat(votes(alike).sum(0), self._starts))

    def all_scores(self, fusion: Fusion) -> Array:
        """(documents, documents), with each in turn as the query."""
        queries = enumerate(pairwise([*self._starts, len(self._owners)]))
        return np.array([self.scores(fusion, self._counts[a:b], own) for own, (a, b) in queries])


def votes(scores: Array) -> Array:
    """Borda's count: of n candidates the best gets n votes, the next n - 1, and so on."""
    return np.argsort(np.argsort(scores, axis=-1, kind="stable"), axis=-1) + 1.0


def merge(one: Array, other: Array) -> Array:
    """Both modalities' rankings of the documents, merged by Borda count."""
    return np.asarray(votes(one) + votes(other))


class Visual(Bags):
    """Visual words in a spatial pyramid, from `dense_sift` of each page."""

    def __init__(self, pages: Sequence[Sift], owners: Array, words: int) -> None:
        every = max(sum(len(found) for found, _ in pages) // _CODEBOOK_SAMPLE, 1)
        sample = [*(found[::every] for found, _ in pages), np.zeros((words, 128), np.uint8)]
        self._codebook = faiss.Kmeans(128, words, niter=10, seed=0, min_points_per_centroid=1)
        self._codebook.train(np.vstack(sample, dtype=np.float32))
        super().__init__(self.count(pages), owners)

    def count(self, pages: Sequence[Sift]) -> Array:
        rows, words = [], self._codebook.k
        for found, centres in pages:
            nearest = self._codebook.assign(found.astype(np.float32))[1]
            pyramid = []
            for side, weight in _LEVELS:
                bins = ((centres * side).astype(int) @ [1, side]) * words + nearest
                pyramid.append(weight * np.bincount(bins, minlength=side**2 * words))
            rows.append(np.concatenate(pyramid))
        return np.array(rows, np.float32)


class Textual(Bags):
    """Stems less stop words, weighted by tf-idf and reduced by LSA."""

    def __init__(self, pages: Sequence[str], owners: Array, topics: int) -> None:
        from sklearn.decomposition import TruncatedSVD
        from sklearn.feature_extraction import text

        stem = cache(snowballstemmer.stemmer("porter").stemWord)

        def stems(page: str) -> list[str]:
            words = re.findall(r"[^\W\d_]{2,}", page.lower())
            return [stem(word) for word in words if word not in text.ENGLISH_STOP_WORDS]

        # Two words that no page holds keep the matrix whole when there is no text at all.
        vocabulary = sorted({"0", "1"}.union(*map(stems, pages)))
        self.count = text.CountVectorizer(analyzer=stems, vocabulary=vocabulary).transform
        counts = self.count(pages)
        self._weighting = text.TfidfTransformer().fit(counts)
        self._lsa = TruncatedSVD(min(topics, *counts.shape), random_state=0)
        self._lsa.fit(self._weighting.transform(counts))
        super().__init__(counts, owners)

    def describe(self, counts: Array) -> Array:
        return np.asarray(self._lsa.transform(self._weighting.transform(counts)))
