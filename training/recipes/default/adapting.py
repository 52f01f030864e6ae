"""Adapting a model to a user's documents.

The page encoders stay, the fusion moves a little, and the documents' pages join the model as
labelled signatures.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from pss_inference.arrays import Array
from pss_inference.models.default.graphs import FusionGraph
from pss_inference.models.default.labelled import LabelledPages
from pss_inference.models.default.memory import extended
from pss_inference.models.default.model import DefaultModel
from pss_inference.models.default.windows import join_groups, window_groups
from pss_inference.models.manifest import StoredModel, stored_under
from pss_inference.progress import track
from pss_inference.runtime.devices import Device
from training.documents import Document
from training.recipes.default.examples import Examples, LabelledDocument, make_examples
from training.recipes.default.remembering import memories, page_logits
from training.recipes.default.tuning import tuned

FOLDS = 5
MOST_LABELLED = 1000  # Pages. Each is compared with every page that the model decides.
# An adapted model is surer. At this it still marks fewer pages, and fewer errors go unmarked.
REVIEW_BELOW = 0.93
_PAIRS = 1500  # Roughly how many pairs of documents are compared, if there are that many.


@dataclass(frozen=True)
class Trial:
    """Errors in one pass over the documents, each held back in turn, as a mean over orders."""

    documents: int
    pages: int
    before: float
    after: float

    @property
    def helps(self) -> bool:
        return round(self.after, 1) < round(self.before, 1)

    @property
    def figures(self) -> dict[str, float]:
        errors = {"errors_before": round(self.before, 1), "errors_after": round(self.after, 1)}
        return {"documents": self.documents, "pages": self.pages, **errors}

    def __str__(self) -> str:
        lines = [f"On {self.documents} documents of {self.pages} pages, each held back in turn:"]
        for name, errors in (("before", self.before), ("after", self.after)):
            lines.append(f"  {name:6} {errors:.1f} errors, accuracy {1 - errors / self.pages:.1%}")
        if not self.helps:
            lines.append("Adapting does not help, so the unadapted model is written.")
        return "\n".join(lines)


class Adapter:
    """A trainer of copies of a model's fusion and labelled pages, on one set of examples."""

    def __init__(self, model: DefaultModel, examples: Examples, seed: int) -> None:
        self._model, self._examples, self._seed = model, examples, seed
        self._pages = model.stack(examples.pages)
        self._groups = window_groups(self._pages, examples.windows, examples.compared)
        self._order = np.random.default_rng(seed).permutation(examples.documents[-1] + 1)

    def fit(self, kept: Array) -> FusionGraph:
        """From the pages that are `kept`, which are whole documents."""
        fusion, rows = self._model.fusion, kept[self._examples.windows[:, 1:]].all(1)
        values = join_groups(fusion.groups, self._groups)[rows]
        return tuned(fusion, values, self._examples.starts[rows], self._seed)

    def held_back_logits(self, fusions: Sequence[FusionGraph], folds: Array) -> Array:
        """For each page, from the fusion of its fold."""
        each = [page_logits(self._examples, one(self._groups)) for one in fusions]
        return np.asarray(np.choose(folds, each))

    def labelled(self, kept: Array, logits: Array) -> LabelledPages | None:
        """Those that the model had, and then the new ones. The oldest make room if need be."""
        if not self._model.second_stage:
            return None
        pages = np.flatnonzero(kept)
        pages = pages[np.argsort(self._order[self._examples.documents[pages]], kind="stable")]
        new = LabelledPages(
            self._pages["signature"][pages], self._examples.roles[pages, 0], logits[pages]
        ).arrays()
        if old := self._model.labelled:
            new = extended(old.arrays(), new)
        return LabelledPages(**{name: rows[-MOST_LABELLED:] for name, rows in new.items()})

    def errors(self, fusion: FusionGraph, labelled: LabelledPages | None, scored: Array) -> int:
        """On the pages that are `scored`, over all the orders."""
        examples, first = self._examples, fusion(self._groups)
        scored, logits = scored[examples.windows[:, 2]], first.copy()
        if second := self._model.second_stage:
            for memory, rows in memories(examples, self._pages, first):
                if len(own := np.flatnonzero(scored[rows])):
                    groups = {name: group[rows][own] for name, group in self._groups.items()}
                    logits[rows][own] = second.logits(memory, own + 1, groups, labelled)
        return int(((logits >= 0) != examples.starts)[scored].sum())


def adapt(
    base: StoredModel, documents: Iterable[Document], seed: int, device: Device
) -> tuple[StoredModel, Trial]:
    """Gives `base` itself unless adapting lowers the errors on documents held back."""
    model = DefaultModel(base, device)
    encoded = [
        LabelledDocument(one.path, str(one.source), model.encode(one.readings)) for one in documents
    ]
    examples = make_examples(encoded, int(np.clip(_PAIRS // len(encoded), 3, 12)), seed)
    adapter, count = Adapter(model, examples, seed), int(examples.documents[-1]) + 1
    folds = (np.random.default_rng(seed).permutation(count) % FOLDS)[examples.documents]
    every = np.ones(len(examples.pages), bool)
    before = adapter.errors(model.fusion, model.labelled, every)
    trials = track(range(FOLDS), "Trying on documents held back")
    fusions = [adapter.fit(folds != fold) for fold in trials]
    logits = adapter.held_back_logits(fusions, folds)
    after = sum(
        adapter.errors(fusion, adapter.labelled(folds != fold, logits), folds == fold)
        for fold, fusion in enumerate(fusions)
    )
    orders = len(examples.windows) / len(examples.pages)
    trial = Trial(count, len(examples.pages), before / orders, after / orders)
    if not trial.helps:
        return base, trial
    weights = stored_under("fusion", adapter.fit(every).weights)
    if labelled := adapter.labelled(every, logits):
        weights |= {f"labelled.{name}": rows for name, rows in labelled.arrays().items()}
    return base.with_weights(weights, REVIEW_BELOW, without=("fusion.",)), trial
