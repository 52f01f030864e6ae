"""The text features that both recipes of Wiedemann and Heyer (2018) learn from."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np

from pss_inference.arrays import Array, Arrays
from pss_inference.errors import PssError
from pss_inference.models.paper.text import following, stems, text_arrays
from pss_inference.models.registry import FEWEST_DOCUMENTS
from pss_inference.models.topics import Topics
from pss_inference.page_data import Features, Reading
from training.documents import Document
from training.recipes.topics import fit_topics

TOPICS, FEWEST_SIGHTINGS = 50, 3
REVIEW_BELOW = 0.8


@dataclass(frozen=True)
class Stream:
    """The training documents end to end, with the text features that both recipes use."""

    readings: list[Reading]
    pages: list[Features]
    starts: Array
    held_back: Array  # Every sixth document, on which epochs and confidence are chosen.
    topics: Arrays
    seed: int

    @property
    def vocabulary_size(self) -> int:
        return len(self.topics["topics.vocabulary"])


def text_features(topics: Topics, pages: Iterable[Sequence[str]]) -> list[Features]:
    return list(accumulate((Features(arrays=text_arrays(topics, p)) for p in pages), following))


def prepare(documents: Sequence[Document], seed: int) -> Stream:
    readings = [reading for document in documents for reading in document.readings]
    words = [stems(reading) for reading in readings]
    sightings = Counter(word for page in words for word in page)
    common = (word for word, count in sightings.items() if count >= FEWEST_SIGHTINGS)
    weights = fit_topics(words, common, TOPICS, seed)
    pages = text_features(Topics(weights), words)
    starts = np.array([i == 0 for document in documents for i in range(len(document.readings))])
    if starts.all() or starts.sum() < FEWEST_DOCUMENTS:
        raise PssError(f"training needs at least {FEWEST_DOCUMENTS} documents, not all of one page")
    return Stream(readings, pages, starts, np.cumsum(starts) % 6 == seed % 6, weights, seed)
