"""Documents as a table of pages and of windows over them. Nothing here is learnt from them."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from typing import Self

import numpy as np

from pss_inference.arrays import Array, Arrays, unit
from pss_inference.errors import PssError
from pss_inference.models.default.comparison import compare
from pss_inference.models.default.inputs import PAGE_GROUPS, PAIR_GROUPS
from pss_inference.page_data import Features, stacked
from pss_inference.progress import track
from training.documents import FEWEST_DOCUMENTS
from training.recipes.default.shuffling import reshuffled, windows

SYNTHETIC, _POOLED = "(synthetic)", "(small folders)"
_SYNTHETIC_SHARE = 0.2  # Of the weight of all real examples.


@dataclass(frozen=True)
class LabelledDocument:
    """A document's encoded pages, and the source that it counts toward."""

    path: Path
    source: str
    pages: Sequence[Features]
    rescanned: bool = False


@dataclass(frozen=True)
class Examples:
    """The pages to learn from, and windows of three over many orders of their documents."""

    pages: Sequence[Features]
    sources: Array  # For each page, the name of its source,
    documents: Array  # the number of its document,
    files: Array  # and that of its file, which a document shares with its rescan.
    windows: Array  # (windows, 3): indexes of pages, oldest first.
    compared: Arrays  # For each window, `compare` of its last two pages.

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

    def without(self, source: str) -> Self:
        kept = self.sources != source
        whole = kept[self.windows].all(1)
        return replace(
            self,
            pages=[page for page, keep in zip(self.pages, kept, strict=True) if keep],
            sources=self.sources[kept],
            documents=self.documents[kept],
            files=self.files[kept],
            windows=(np.cumsum(kept) - 1)[self.windows[whole]],
            compared={name: rows[whole] for name, rows in self.compared.items()},
        )


def _small_sources_pooled(documents: Sequence[LabelledDocument]) -> list[LabelledDocument]:
    """With a folder for each case, orders within a source would hold hardly a cut to learn."""
    sizes = Counter(source for source, _ in {(one.source, one.path) for one in documents})
    small = {source for source, size in sizes.items() if size < FEWEST_DOCUMENTS} - {SYNTHETIC}
    return [replace(one, source=_POOLED) if one.source in small else one for one in documents]


def make_examples(documents: Iterable[LabelledDocument], rounds: int, seed: int) -> Examples:
    """Over `rounds` orders of the documents."""
    kept = _small_sources_pooled([document for document in documents if document.pages])
    pages = [page for document in kept for page in document.pages]
    lengths = [len(document.pages) for document in kept]
    spans = [range(end - n, end) for end, n in zip(accumulate(lengths), lengths, strict=True)]
    real = np.array([document.source != SYNTHETIC for document in kept], bool)
    if len({one.path for one in kept if one.source != SYNTHETIC}) < FEWEST_DOCUMENTS:
        raise PssError(f"training needs at least {FEWEST_DOCUMENTS} documents, one file each")
    looks = np.sqrt([pages[span[0]].arrays["whole"].ravel() for span in spans], dtype=np.float32)
    looks = unit(looks - looks.mean(0))

    rng, chosen = np.random.default_rng(seed), np.flatnonzero(real)
    # One stack comes from one scanner, so rescans are shuffled among themselves.
    stacks = [(kept[i].source, kept[i].rescanned) for i in chosen]
    rows = [reshuffled([spans[i] for i in chosen], stacks, looks[real], rounds, rng)]
    # Synthetic mail is dealt with same-template neighbours, which a shuffle would part.
    dealt = [spans[i] for i in np.flatnonzero(~real)]
    rows += [windows(dealt)] * 3
    rows += [windows([dealt[i] for i in rng.permutation(len(dealt))]) for _ in range(3)]
    every = np.vstack(rows)
    pairs, pair_of = np.unique(every[:, 1:], axis=0, return_inverse=True)
    found = [compare(pages[a], pages[b], PAIR_GROUPS) for a, b in track(pairs, "Comparing")]
    compared = {name: np.array([pair[name] for pair in found])[pair_of] for name in found[0]}
    sources = np.repeat([document.source for document in kept], lengths)
    files = np.unique([str(document.path) for document in kept], return_inverse=True)[1]
    numbers, files = np.repeat([np.arange(len(kept)), files], lengths, axis=1)
    return Examples(pages, sources, numbers, files, every, compared)
