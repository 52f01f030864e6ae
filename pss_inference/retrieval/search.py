"""FAISS picks candidates by their sketches, and those are then scored exactly."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import faiss
import numpy as np

from pss_inference.arrays import Array
from pss_inference.retrieval.scoring import SKETCH, is_rescan
from pss_inference.retrieval.store import IndexedDocument, IndexStore
from pss_inference.retrieval.summary import Summary

_CANDIDATES = 150
_FEEDBACK, _FEEDBACK_SHARE = 6, 0.6  # The nearest few documents join the query, with this share.
_SAME_PAGE = 0.6  # Pages more alike than this are copies or versions of each other.
_LOOKED_AT = 10  # So many of the best, and of the nearest in wording, are compared page by page.
_VOTERS, _TEMPERATURE = 10, 0.08
# A query must be this share as like a type's nearest document as the nearest few others are, within
# these bounds. Invoices of many senders are far less alike than copies of one form.
_SHARE_OF_PEERS, _PEERS, _LIKENESS_BOUNDS = 0.75, 3, (0.11, 0.33)


@dataclass(frozen=True)
class PageMatch:
    """A page of the query, and the page of a match that is most like it."""

    query_page: int
    page: int
    score: float


@dataclass(frozen=True)
class Match:
    """An indexed document that is like the query."""

    document: str  # A file's path, or the id of a document from the bus.
    score: float
    type: str | None = None
    pages: Sequence[PageMatch] = ()
    rescan: bool = False


@dataclass(frozen=True)
class Answer:
    """The matches for a query, best first, and the type that they suggest."""

    matches: list[Match]
    suggested_type: str | None = None
    confidence: float = 0


class Searcher:
    """The default search, which keeps the index's sketches in memory."""

    def __init__(self, store: IndexStore) -> None:
        self._store, self._sketched, self._latest = store, -1, 0
        faiss.omp_set_num_threads(1)

    def _catch_up(self) -> None:
        if self._sketched != self._store.sketched:
            self._sketched, self._latest = self._store.sketched, 0
            # Filed documents have their own, so that no number of others can crowd them out.
            factory = SKETCH, "IDMap,SQfp16", faiss.METRIC_INNER_PRODUCT
            self._indexes = {typed: faiss.index_factory(*factory) for typed in (False, True)}
        for ids, typed, sketches in self._store.sketches(self._latest):
            for kind, index in self._indexes.items():
                index.add_with_ids(sketches[typed == kind], ids[typed == kind])
            self._latest = int(ids[-1])

    def _nearest(self, sketches: Array, count: int) -> set[int]:
        found = [
            i.search(sketches, min(count, i.ntotal))[1] for i in self._indexes.values() if i.ntotal
        ]
        return {int(number) for numbers in found for number in numbers.ravel()}

    def search(self, query: Summary, top: int, itself: str | None = None) -> Answer:
        with self._store.reading():
            self._catch_up()
            ranked, by_words = self._ranked(query, max(_CANDIDATES, 2 * top), itself)
            shown = {one.id for one, _ in ranked[: max(top, _LOOKED_AT)]} | by_words
            matches = [self._match(query, one, score) for one, score in ranked if one.id in shown]
            kind, confidence = self._suggestion(query, ranked)
        matches.sort(key=lambda match: (-match.score, match.document))
        return Answer(matches[:top], kind, confidence)

    def _suggestion(
        self, query: Summary, ranked: Sequence[tuple[IndexedDocument, float]]
    ) -> tuple[str | None, float]:
        kind, confidence = _vote(ranked) if self._store.has_types() else (None, 0.0)
        own = [one.summary for one, _ in ranked if kind and one.type == kind][:_VOTERS]
        return (kind, confidence) if own and self._is_like(query, own) else (None, 0.0)

    def _is_like(self, query: Summary, filed: list[Summary]) -> bool:
        """By the query alone, since its neighbours make any query look like their type."""
        scores = self._store.weighting.scores([query], np.ones(1), filed)
        among = self._store.weighting.scores([filed[scores.argmax()]], np.ones(1), filed)
        peers = np.sort(np.delete(among, scores.argmax()))[-_PEERS:]
        wanted = _SHARE_OF_PEERS * peers.mean() if len(peers) else 1
        return bool(scores.max() >= np.clip(wanted, *_LIKENESS_BOUNDS))

    def _ranked(
        self, query: Summary, count: int, itself: str | None
    ) -> tuple[list[tuple[IndexedDocument, float]], set[int]]:
        """Also the ids of those nearest in wording, which may hold the query's very pages."""
        weighting = self._store.weighting
        untitled = Summary(query.title[:0], query.body, query.look * 0, ())
        by_words = self._nearest(weighting.sketches([untitled]), _LOOKED_AT)
        found: dict[int, IndexedDocument] = {}
        queries, shares = [query], np.ones(1, np.float32)
        for _ in range(2):
            near = self._nearest((shares @ weighting.sketches(queries))[None], count) | by_words
            new = self._store.numbered([*near - found.keys()])
            found |= {one.id: one for one in new if one.name != itself}
            if not found:
                return [], set()
            scores = weighting.scores(queries, shares, [one.summary for one in found.values()])
            ranked = sorted(zip(found.values(), scores.tolist(), strict=True), key=lambda p: -p[1])
            # In a small index, the nearest few are all there is.
            nearest = ranked[: min(_FEEDBACK, self._store.total // 10)]
            queries = [query, *(one.summary for one, _ in nearest)]
            shares = np.full(len(queries), _FEEDBACK_SHARE / _FEEDBACK, np.float32)
            shares[0] = 1 - shares[1:].sum()
        return ranked, by_words

    def _match(self, query: Summary, found: IndexedDocument, score: float) -> Match:
        other = self._store.with_pages(found)
        alike = self._store.weighting.pages_alike(query, other)
        pages = [
            PageMatch(page.number, other.pages[row.argmax()].number, round(float(row.max()), 3))
            for page, row in zip(query.pages, alike, strict=True)
        ]
        copied = float(((alike.max(1) - _SAME_PAGE) / (1 - _SAME_PAGE)).clip(0).mean())
        rescan = alike.max(1).mean() > 0.4 and is_rescan(query, other)
        return Match(found.name, round(score + copied, 4), found.type, pages, bool(rescan))


def _vote(ranked: Sequence[tuple[IndexedDocument, float]]) -> tuple[str | None, float]:
    """The nearest filed documents vote. One vote always goes to "none of these"."""
    votes: Counter[str] = Counter()
    for one, score in [pair for pair in ranked if pair[0].type][:_VOTERS]:
        votes[one.type or ""] += np.exp((score - 0.15) / _TEMPERATURE)
    if not votes:
        return None, 0.0
    ((kind, most),) = votes.most_common(1)
    return kind, round(float(most / (votes.total() + 1)), 3)
