"""Adapting a model to a user's documents. The page encoders stay; the fusion moves a little."""

import copy
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import torch

from pss_inference.arrays import Array
from pss_inference.models.default.fusion import Fusion
from pss_inference.models.default.model import DefaultModel
from pss_inference.models.manifest import StoredModel
from pss_inference.models.registry import Device
from pss_inference.models.tensors import weights_of
from pss_inference.progress import track
from training.documents import Document
from training.recipes.default.descent import Dropout, descend
from training.recipes.default.examples import Examples, LabelledDocument, make_examples

FOLDS = 5
_PAIRS = 3000  # Roughly how many pairs of documents are compared, if there are that many.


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

    def __str__(self) -> str:
        lines = [f"On {self.documents} documents of {self.pages} pages, each held back in turn:"]
        for name, errors in (("before", self.before), ("after", self.after)):
            lines.append(f"  {name:6} {errors:.1f} errors, accuracy {1 - errors / self.pages:.1%}")
        if not self.helps:
            lines.append("Adapting does not help, so the unadapted model is written.")
        return "\n".join(lines)


class Adapter:
    """A trainer of copies of a model's fusion, on one set of examples."""

    def __init__(self, model: DefaultModel, examples: Examples) -> None:
        self._base, self._starts = model.fusion, examples.starts
        values = model.fusion_input(examples.pages, examples.windows, examples.compared)
        self._ramps = self._base.ramps(torch.tensor(values, device=self._base.calibration.device))

    def fit(self, kept: Array) -> Fusion:
        fusion = copy.deepcopy(self._base)
        dropout = Dropout(0.4, self._ramps.shape[1], self._ramps.device)
        descend(
            fusion.parameters(),
            lambda batch: fusion(dropout(self._ramps[batch])),
            self._starts,
            kept.astype(float),
            steps=150,
            batch_size=128,
            rate=3e-4,
            decay=0,
            smoothing=0.01,
        )
        return fusion

    @torch.no_grad()
    def errors(self, fusion: Fusion, rows: Array) -> int:
        cuts = fusion(self._ramps[rows]).cpu().numpy() >= 0
        return int((cuts != self._starts[rows]).sum())


def adapt(
    base: StoredModel, documents: Iterable[Document], seed: int, device: Device
) -> tuple[StoredModel, Trial]:
    """Gives `base` itself unless adapting lowers the errors on documents held back."""
    torch.manual_seed(seed)
    model = DefaultModel(base, device)
    encoded = [
        LabelledDocument(one.path, str(one.source), model.encode(one.readings)) for one in documents
    ]
    examples = make_examples(encoded, int(np.clip(_PAIRS // len(encoded), 3, 24)), seed)
    adapter, count = Adapter(model, examples), examples.documents[-1] + 1
    folds = (np.random.default_rng(seed).permutation(count) % FOLDS)[examples.documents]
    after = 0
    for fold in track(range(FOLDS), "Trying on documents held back"):
        inside = folds[examples.windows] == fold
        after += adapter.errors(adapter.fit(~inside[:, 1:].any(1)), inside[:, 2])
    every = np.ones(len(examples.windows), bool)
    orders = len(examples.windows) / len(examples.pages)
    before = adapter.errors(model.fusion, every)
    trial = Trial(count, len(examples.pages), before / orders, after / orders)
    if not trial.helps:
        return base, trial
    return base.with_weights(weights_of(adapter.fit(every), "fusion")), trial
