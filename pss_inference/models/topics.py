"""A hashed vocabulary, and a page's LDA topics over it."""

import zlib
from collections.abc import Iterable
from math import lgamma

import numpy as np

from pss_inference.arrays import Array, Arrays, look_up

_ITERATIONS = 30


def hashes(words: Iterable[str]) -> Array:
    return np.fromiter(map(zlib.crc32, map(str.encode, words)), np.int64)


def known(vocabulary: Array, words: Iterable[str]) -> Array:
    """The index of each word that is in `vocabulary`, a sorted array of hashes."""
    places = look_up(vocabulary, hashes(words))
    return np.asarray(places[places >= 0])


class Topics:
    """An LDA model. It infers as gensim does, but from a fixed start where gensim's is random."""

    def __init__(self, weights: Arrays) -> None:
        self.vocabulary = weights["topics.vocabulary"]
        self._words = np.exp(weights["topics.log_words"].astype(np.float64))  # (topics, words)
        self.count = len(self._words)

    def infer(self, words: Iterable[str]) -> Array:
        indexes, counts = np.unique(known(self.vocabulary, words), return_counts=True)
        present, gamma = self._words[:, indexes], np.ones(self.count)
        for _ in range(_ITERATIONS):
            theta = np.exp(_digamma(gamma))
            gamma = 1 / self.count + theta * (present @ (counts / (theta @ present + 1e-100)))
        return np.asarray(gamma / gamma.sum(), np.float32)


def _digamma(values: Array) -> list[float]:
    """The slope of `lgamma`, good to eight places. SciPy has it, but is slow to load."""
    return [(lgamma(1.00001 * x) - lgamma(0.99999 * x)) / (0.00002 * x) for x in values.tolist()]


def distances(a: Array, b: Array) -> Array:
    """(..., 2): the Hellinger and cosine distance between pages' topics."""
    hellinger = np.sqrt(np.square(np.sqrt(a) - np.sqrt(b)).sum(-1) / 2)
    cosine = (a * b).sum(-1) / np.linalg.norm(a, axis=-1) / np.linalg.norm(b, axis=-1)
    return np.stack([hellinger, 1 - cosine], -1)
