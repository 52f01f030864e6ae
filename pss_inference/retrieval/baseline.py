"""The paper's methods over an index. They are fitted to all of it, once for each command."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from pss_inference.arrays import Array
from pss_inference.encoding.pool import Pool
from pss_inference.errors import PssError
from pss_inference.retrieval import paper
from pss_inference.retrieval.search import Answer, Match
from pss_inference.retrieval.store import IndexStore
from pss_inference.retrieval.summary import Summary


@dataclass(frozen=True)
class Method:
    """One of the paper's methods of retrieval, with its settings."""

    modality: Literal["text", "visual", "both"]
    fusion: paper.Fusion
    size: int  # The number of topics, or of visual words.


class BaselineSearcher:
    """A searcher by one of the paper's methods, which it fits to the whole index."""

    def __init__(self, store: IndexStore, method: Method, pool: Callable[[], Pool]) -> None:
        self._method, self._pool = method, pool
        with store.reading():
            self._documents = store.within("")
            summaries = {one.name: store.with_pages(one) for one in self._documents}
        self._numbers = {name: number for number, name in enumerate(summaries)}
        owners = np.repeat(np.arange(len(summaries)), [len(s.pages) for s in summaries.values()])
        self._textual = self._visual = None
        if method.modality != "visual":
            texts = [text for summary in summaries.values() for text in _texts(summary)]
            self._textual = paper.Textual(texts, owners, method.size)
        if method.modality != "text":
            self._visual = paper.Visual(self._sift(summaries), owners, method.size)

    def _sift(self, documents: dict[str, Summary]) -> list[paper.Sift]:
        if gone := [name for name in documents if not Path(name).is_file()]:
            raise PssError(f"{gone[0]}: the visual method needs every document's file")
        sifting = [
            self._pool().submit(paper.dense_sift, Path(name), page.number - 1)
            for name, summary in documents.items()
            for page in summary.pages
        ]
        return [future.result() for future in sifting]

    def search(self, query: Summary, top: int, itself: str) -> Answer:
        own, fusion = self._numbers.get(itself), self._method.fusion
        rows: list[Array] = []
        if self._textual:
            rows.append(self._textual.scores(fusion, self._textual.count(_texts(query)), own))
        if self._visual:
            counts = self._visual.count(self._sift({itself: query}))
            rows.append(self._visual.scores(fusion, counts, own))
        scores = paper.merge(*rows) if len(rows) == 2 else rows[0]
        best = [number for number in np.argsort(-scores, kind="stable") if number != own][:top]
        found = [(self._documents[number], round(float(scores[number]), 4)) for number in best]
        return Answer([Match(document.name, score, document.type) for document, score in found])


def _texts(summary: Summary) -> list[str]:
    return [page.text for page in summary.pages]
