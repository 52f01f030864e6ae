"""Rusiñol et al. (2012): pages as bags of visual or written words, and three ways to fuse them."""

import re
from collections.abc import Sequence
from typing import Literal

import cv2
import numpy as np
import snowballstemmer

from pss_inference.features import Array
from pss_inference.reading.sheet import shrink, to_sheet
from pss_inference.scans import ScanData, load_page

Fusion = Literal["early", "combmax", "borda"]
_PATCH, _STEP = 40, 20  # Pixels at 200 dpi.
_WEAKEST = 12  # Mean gradient in a patch, of 255.
_CODEBOOK_SAMPLE = 100_000
_LEVELS = ((1, 0.25), (2, 0.25), (4, 0.5))  # Cells to a side, and Lazebnik's weight.


def dense_sift(data: ScanData, index: int) -> tuple[Array, Array]:
    """A page's descriptors (patches, 128), and their centres (patches, 2) as shares of the page."""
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
        self.counts, self.owners = counts, owners

    def describe(self, counts: Array) -> Array:
        return counts

    def _unit(self, counts: Array) -> Array:
        vectors = self.describe(counts)
        return np.asarray(vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-9))

    def scores(self, fusion: Fusion, queries: Sequence[int]) -> Array:
        """(queries, documents): higher is closer. A query's own pages take no part."""
        from scipy.sparse import csr_array

        pages = np.arange(len(self.owners))
        members = csr_array((np.ones(len(pages), np.float32), (self.owners, pages)))
        if fusion == "early":
            documents = self._unit(members @ self.counts)
            return np.asarray(documents[queries] @ documents.T)
        vectors, rows = self._unit(self.counts), []
        starts = np.flatnonzero(np.diff(self.owners, prepend=-1))
        for query in queries:
            alike = vectors[self.owners == query] @ vectors.T
            alike[:, self.owners == query] = -np.inf
            if fusion == "combmax":
                rows.append(np.maximum.reduceat(alike.max(0), starts))
            else:
                rows.append(np.add.reduceat(votes(alike).sum(0), starts))
        return np.array(rows)


def votes(scores: Array) -> Array:
    """Borda's count: of n candidates the best gets n votes, the next n - 1, and so on."""
    return np.argsort(np.argsort(scores, axis=-1, kind="stable"), axis=-1) + 1.0


def merge(one: Array, other: Array) -> Array:
    """Both modalities' rankings of the documents, merged by Borda count."""
    return np.asarray(votes(one) + votes(other))


def visual(pages: Sequence[tuple[Array, Array]], owners: Array, words: int) -> Bags:
    """From `dense_sift` of each page."""
    import faiss

    every = max(sum(len(found) for found, _ in pages) // _CODEBOOK_SAMPLE, 1)
    sample = np.vstack([found[::every] for found, _ in pages] + [np.zeros((words, 128), np.uint8)])
    codebook = faiss.Kmeans(128, words, niter=10, seed=0, min_points_per_centroid=1)
    codebook.train(sample.astype(np.float32))
    rows = []
    for found, centres in pages:
        nearest = codebook.assign(found.astype(np.float32))[1]
        pyramid = []
        for side, weight in _LEVELS:
            cell = (centres * side).astype(int) @ [1, side]
            pyramid.append(weight * np.bincount(cell * words + nearest, minlength=side**2 * words))
        rows.append(np.concatenate(pyramid))
    return Bags(np.array(rows, np.float32), owners)


class Textual(Bags):
    """Stems less stop words, weighted by tf-idf and reduced by LSA."""

    def __init__(self, pages: Sequence[str], owners: Array, topics: int) -> None:
        from sklearn.decomposition import TruncatedSVD
        from sklearn.feature_extraction import text

        stemmer = snowballstemmer.stemmer("porter")
        words = [re.findall(r"[^\W\d_]{2,}", page.lower()) for page in pages]
        kept = {word for page in words for word in page} - text.ENGLISH_STOP_WORDS
        stems = {word: stemmer.stemWord(word) for word in kept}
        # Two words that no page holds keep the matrix whole when there is no text at all.
        counter = text.CountVectorizer(
            analyzer=list, vocabulary=sorted({*stems.values(), "0", "1"})
        )
        counts = counter.transform([[stems[w] for w in page if w in stems] for page in words])
        super().__init__(counts, owners)
        self._weighting = text.TfidfTransformer().fit(counts)
        self._lsa = TruncatedSVD(min(topics, *counts.shape), random_state=0)
        self._lsa.fit(self._weighting.transform(counts))

    def describe(self, counts: Array) -> Array:
        return np.asarray(self._lsa.transform(self._weighting.transform(counts)))
