"""Documents as a table of pages and of windows over them. Nothing here is learnt from them."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, pairwise
from pathlib import Path

import numpy as np

from pss_inference.arrays import Array, Arrays
from pss_inference.errors import PssError
from pss_inference.models.default.comparison import compare
from pss_inference.models.default.inputs import PAGE_GROUPS, PAIR_GROUPS
from pss_inference.models.registry import FEWEST_DOCUMENTS
from pss_inference.page_data import Features, stacked
from pss_inference.progress import track
from training.recipes.default.shuffling import orders, windows

SYNTHETIC, _POOLED = "(synthetic)", "(small folders)"
_SYNTHETIC_SHARE = 0.2  # Of the weight of all real examples.

PairCache = dict[tuple[int, int], Arrays]  # By the identities of two pages.


@dataclass(frozen=True)
class LabelledDocument:
    """A document's encoded pages, and the source that it counts toward."""

    path: Path
    source: str
    pages: Sequence[Features]
    rescanned: bool = False
    family: str = ""  # The folder that holds its source and others from the same place.


@dataclass(frozen=True)
class Examples:
    """The pages to learn from, and windows of three over many orders of their documents."""

    pages: Sequence[Features]
    sources: Array  # For each page, the name of its source,
    families: Array  # that of its family,
    documents: Array  # the number of its document,
    files: Array  # and that of its file, which a document shares with its rescan.
    streams: Sequence[Array]  # Each is indexes of pages, in order.
    compared: Arrays  # For each window, `compare` of its last two pages.

    @cached_property
    def windows(self) -> Array:
        """(windows, 3): indexes of pages, oldest first, for each stream's pages but its first."""
        return np.vstack([windows(stream) for stream in self.streams])

    @cached_property
    def stream_windows(self) -> list[tuple[Array, slice]]:
        """Each stream, and its rows of `windows`."""
        ends = accumulate(len(stream) - 1 for stream in self.streams)
        return [
            (s, slice(end + 1 - len(s), end)) for s, end in zip(self.streams, ends, strict=True)
        ]

    @cached_property
    def roles(self) -> Array:
        """(pages, 2): whether each is its document's first page, and its last."""
        cuts = np.diff(self.documents, prepend=-1, append=-1) != 0
        return np.column_stack([cuts[:-1], cuts[1:]])

    @property
    def starts(self) -> Array:
        return np.asarray(self.roles[self.windows[:, 2], 0])

    @property
    def real(self) -> Array:
        return np.asarray(self.sources != SYNTHETIC)

    def stack(self, name: str) -> Array:
        return np.stack([page.arrays[name] for page in self.pages])

    @cached_property
    def measures(self) -> Arrays:
        """Each page group, with a row for each page."""
        return stacked(self.pages, (group.name for group in PAGE_GROUPS))

    def weights(self, pages: Array) -> Array:
        """For examples that end in these pages: real ones count alike, whatever their source."""
        real = self.real[pages]
        return np.where(real, 1, _SYNTHETIC_SHARE * real.sum() / max((~real).sum(), 1))


def _small_sources_pooled(documents: Sequence[LabelledDocument]) -> list[LabelledDocument]:
    """With a folder for each case, orders within a source would hold hardly a cut to learn."""
    sizes = Counter(source for source, _ in {(one.source, one.path) for one in documents})
    small = {source for source, size in sizes.items() if size < FEWEST_DOCUMENTS} - {SYNTHETIC}
    return [replace(one, source=_POOLED) if one.source in small else one for one in documents]


def make_examples(
    documents: Iterable[LabelledDocument], rounds: int, seed: int, cache: PairCache | None = None
) -> Examples:
    """Over `rounds` orders of the documents. A `cache` serves calls on the same documents."""
    kept = _small_sources_pooled([document for document in documents if document.pages])
    if len({one.path for one in kept if one.source != SYNTHETIC}) < FEWEST_DOCUMENTS:
        raise PssError(f"training needs at least {FEWEST_DOCUMENTS} documents, one file each")
    pages = [page for document in kept for page in document.pages]
    lengths = [len(document.pages) for document in kept]
    spans = np.split(np.arange(len(pages)), np.cumsum(lengths)[:-1])
    looks = np.sqrt([one.pages[0].arrays["whole"].ravel() for one in kept], dtype=np.float32)
    # One stack comes from one scanner, so rescans are shuffled among themselves.
    stacks = [f"{document.source} {document.rescanned}" for document in kept]
    joined = (np.concatenate([spans[i] for i in o]) for o in orders(stacks, looks, rounds, seed))
    streams = [stream for stream in joined if len(stream) > 1]

    def for_each_page(values: Sequence[object] | Array) -> Array:
        return np.repeat(np.array(values), lengths)

    return Examples(
        pages,
        sources=for_each_page([document.source for document in kept]),
        families=for_each_page([document.family or document.source for document in kept]),
        documents=for_each_page(range(len(kept))),
        files=for_each_page(np.unique([str(one.path) for one in kept], return_inverse=True)[1]),
        streams=streams,
        compared=_compare_pairs(pages, streams, {} if cache is None else cache),
    )


def _compare_pairs(pages: Sequence[Features], streams: Sequence[Array], cache: PairCache) -> Arrays:
    found = []
    pairs = [(pages[a], pages[b]) for stream in streams for a, b in pairwise(stream)]
    for before, page in track(pairs, "Comparing"):
        if (key := (id(before), id(page))) not in cache:
            cache[key] = compare(before, page, PAIR_GROUPS)
        found.append(cache[key])
    return {name: np.array([pair[name] for pair in found]) for name in found[0]}
