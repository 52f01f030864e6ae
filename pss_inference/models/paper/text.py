"""The text features that the paper's SVM and networks share."""

import re
from collections.abc import Sequence

import numpy as np
import snowballstemmer

from pss_inference.arrays import Arrays
from pss_inference.models.topics import Topics, distances, known
from pss_inference.page_data import Features, Reading


def stems(reading: Reading) -> list[str]:
    words = re.findall(r"[\w#]+", re.sub(r"\d", "#", " ".join(reading.lines).lower()))
    stemmed: list[str] = snowballstemmer.stemmer("english").stemWords(words)
    return stemmed


def text_arrays(topics: Topics, words: Sequence[str]) -> Arrays:
    """`distances` are those to the page before, which only `following` can know."""
    return {
        "words": known(topics.vocabulary, words).astype(np.int32),
        "topics": topics.infer(words),
        "distances": np.zeros(2, np.float32),
    }


def following(before: Features, page: Features) -> Features:
    apart = distances(before.arrays["topics"], page.arrays["topics"])
    return Features(arrays=page.arrays | {"distances": apart})
