"""A simulated clerk reviews stack after stack of a source that the model has never seen.

The clerk decides each doubt rightly and looks at no other cut. What is learnt is therefore the
documents as the clerk left them, with the errors that nobody saw.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby, pairwise
from pathlib import Path

import numpy as np
import typer

from benchmarks.unseen import FOLDS, families_of, train_missing
from pss_cli.printing import print_table
from pss_inference.arrays import Array
from pss_inference.models.manifest import StoredModel, read_model
from pss_inference.models.model import build_model
from pss_inference.models.registry import FEWEST_DOCUMENTS
from pss_inference.page_data import Reading, ReadPage
from pss_inference.pdf.builder import PageFile
from pss_inference.reading.settings import Reader
from pss_inference.scans.folders import find_files
from streams.review.like_cuts import LEAST_LIKENESS, REACH, appearance, most_alike
from training.documents import Document, read_documents
from training.evaluation.decisions import decide_documents
from training.recipes.default.adapting import adapt

STACKS, DOCUMENTS = 3, 10  # The latter is the size of each stack.
NEVER = 2.0  # No two pages are this alike.
THRESHOLDS = NEVER, 0.9, 0.8, 0.7, 0.6, 0.5
Totals = defaultdict[object, Counter[str]]
_appearance = lru_cache(4 * REACH)(appearance)


class Stack:
    """Documents end to end, as a model has cut them."""

    def __init__(self, stored: StoredModel, documents: Sequence[Document]) -> None:
        self.decisions = decide_documents(build_model(stored), "stack", documents)
        self.doubtful = self.decisions.doubtful(stored.manifest.review_below)
        self.pages: list[ReadPage] = [page for one in documents for page in one.pages]

    def _appearances(self, pages: Sequence[int]) -> dict[int, Array]:
        """Blank pages have none."""
        return {
            number: _appearance(PageFile(*self.decisions.pages[number], page.turn))
            for number in pages
            if isinstance(page := self.pages[number], Reading)
        }

    def review(self, least_likeness: float) -> "Review":
        truth, cuts, asked = self.decisions.truth, self.decisions.cuts.copy(), self.doubtful.copy()
        waiting = np.flatnonzero(asked).tolist()
        while waiting:
            page = waiting.pop(0)
            if cuts[page] != truth[page] and (own := self._appearances([page])):
                near = range(max(page - REACH, 1), min(page + REACH + 1, len(cuts)))
                same = [other for other in near if cuts[other] == cuts[page] and not asked[other]]
                raised = most_alike(own[page], self._appearances(same), least_likeness)
                asked[raised] = True
                waiting += raised
            cuts[page] = truth[page]
        return Review(self, cuts, int(asked.sum()))


@dataclass(frozen=True)
class Review:
    """A stack's cuts as the clerk left them, and how many decisions that took."""

    stack: Stack
    cuts: Array
    decisions: int

    def counts(self) -> dict[str, int]:
        decided = self.stack.decisions
        return {
            "pages": len(self.cuts),
            "decisions": self.decisions,
            "errors": len(decided.mistakes),
            "left": int((self.cuts != decided.truth).sum()),
        }

    def documents(self, folder: Path) -> list[Document]:
        spans = pairwise([*np.flatnonzero(self.cuts), len(self.cuts)])
        return [Document(folder / str(a), self.stack.pages[a:b]) for a, b in spans]


def try_thresholds(base: StoredModel, documents: Sequence[Document], totals: Totals) -> None:
    stack = Stack(base, documents)
    for threshold in THRESHOLDS:
        totals[threshold].update(stack.review(threshold).counts())


def learn_by_stacks(base: StoredModel, documents: Sequence[Document], totals: Totals) -> None:
    """The clerk presses Learn after each stack, which works by the review page's rules."""
    model = base
    unlearnt: list[Document] = []
    for number in range(STACKS):
        own = documents[number * DOCUMENTS :][:DOCUMENTS]
        plain = Stack(base, own)
        review = (plain if model is base else Stack(model, own)).review(LEAST_LIKENESS)
        totals[number, "no"].update(plain.review(LEAST_LIKENESS).counts())
        totals[number, "yes"].update(review.counts())
        if review.decisions:
            unlearnt += review.documents(Path(str(number)))
        enough = sum(bool(one.readings) for one in unlearnt) >= FEWEST_DOCUMENTS
        if enough and review.decisions and number + 1 < STACKS:
            model, trial = adapt(model, unlearnt, 0, "auto")
            unlearnt = [] if trial.helps else unlearnt


def _threshold_rows(totals: Totals) -> Iterator[list[str]]:
    yield ["Least likeness", "Unmarked errors", "Found", "Extra pages marked", "Of all pages"]
    plain = totals[NEVER]
    for threshold in THRESHOLDS[1:]:
        found = plain["left"] - totals[threshold]["left"]
        extra = totals[threshold]["decisions"] - plain["decisions"]
        share, cost = f"{found} ({found / max(plain['left'], 1):.0%})", extra / plain["pages"]
        yield [str(threshold), str(plain["left"]), share, str(extra), f"{cost:.1%}"]


def _stack_rows(totals: Totals) -> Iterator[list[str]]:
    yield ["Stack", "Learning", "Pages", "Decisions per 100", "Errors", "Errors left"]
    for number in range(STACKS):
        for learning in ("no", "yes"):
            if counts := totals[number, learning]:
                rate = f"{100 * counts['decisions'] / counts['pages']:.1f}"
                figures = counts["pages"], rate, counts["errors"], counts["left"]
                yield [str(number + 1), learning, *map(str, figures)]


def print_totals(totals: Totals) -> None:
    print_table([*_threshold_rows(totals)])
    print_table([*_stack_rows(totals)])


def main(corpora: list[Path], models: Path, cache: Path | None = None) -> None:
    """CORPORA and MODELS are those of `benchmarks.unseen`. The first corpus is reviewed."""
    train_missing(corpora, models, cache)
    totals: Totals = defaultdict(Counter)
    for fold in range(FOLDS):
        base = read_model(models / str(fold))
        read = read_documents(find_files(families_of(corpora[0], fold)), Reader(), cache)
        for _, group in groupby(read, key=lambda document: document.source):
            documents = list(group)
            try_thresholds(base, documents, totals)
            if len(documents) >= STACKS * DOCUMENTS:
                learn_by_stacks(base, documents, totals)
    print_totals(totals)


if __name__ == "__main__":
    typer.run(main)
