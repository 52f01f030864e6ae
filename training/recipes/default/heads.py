"""The two heads that ask of a page alone whether it is a first page, and whether a last one."""

import copy
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression

from pss_inference.arrays import Array
from pss_inference.models.default.inputs import INPUTS
from pss_inference.models.default.lines import token_numbers, tokens
from pss_inference.models.default.networks.look import LookHead
from pss_inference.models.default.networks.text import TextCnn
from pss_inference.models.default.windows import join_groups
from pss_inference.models.manifest import read_model
from pss_inference.models.tensors import load_weights
from pss_inference.models.topics import hashes
from pss_inference.page_data import Features
from training.recipes.default.descent import descend, steps_for
from training.recipes.default.examples import Examples

_FEWEST_SOURCES, _FEWEST_DOCUMENTS = 3, 4


def common(examples: Examples, words_of: Callable[[Features], Iterable[str]]) -> list[str]:
    """Words that several sources use. Others name a sender, and must not be learnt or shipped."""
    sources, documents = defaultdict(set), defaultdict(set)
    for page, source, number in zip(examples.pages, examples.sources, examples.files, strict=True):
        for word in words_of(page):
            sources[word].add(source)
            documents[word].add(number)
    enough = min(_FEWEST_SOURCES, len(set(examples.sources[examples.real])))
    return [
        word
        for word in sources
        if len(sources[word]) >= enough and len(documents[word]) >= _FEWEST_DOCUMENTS
    ]


@dataclass(frozen=True)
class Heads:
    """The two trained heads."""

    look: LookHead
    text: TextCnn


class HeadTrainer:
    """A trainer of the heads, on any part of one set of examples."""

    def __init__(self, examples: Examples, device: torch.device) -> None:
        self._truth, self._device = examples.roles, device
        self._weights = examples.weights(np.arange(len(examples.pages)))
        used = common(examples, lambda page: (t for line in page.lines for t in tokens(line)))
        self.vocabulary = np.unique(hashes(["", *used]))
        inputs = token_numbers(examples.stack("tokens"), self.vocabulary), examples.stack("traits")
        self._numbers, self._traits = (torch.tensor(array, device=device) for array in inputs)
        self._bands = torch.tensor(examples.stack("bands"))
        self._measures = torch.tensor(join_groups(INPUTS["look"], examples.measures))
        # An index's vectors are scaled by this too, so it stays as the shipped model has it.
        self._unfitted = LookHead(self._measures.shape[1])
        load_weights(self._unfitted.image, read_model().weights, "look.image")
        self._unfitted.measures.fit(self._measures)

    @torch.no_grad()
    def scaled(self) -> tuple[Array, Array]:
        """Every page's image and measures, standardised as a look head takes them."""
        head = self._unfitted
        return head.image(self._bands).half().numpy(), head.measures(self._measures).numpy()

    def fit(self, kept: Array) -> Heads:
        return Heads(self._fit_look(kept), self._fit_text(kept))

    @torch.no_grad()
    def roles(self, heads: Heads, pages: Array) -> Array:
        """(pages, 4): each head's logits of "a first page" and "a last page"."""
        by_text = heads.text(self._numbers[pages], self._traits[pages]).cpu()
        return np.hstack([heads.look(self._bands[pages], self._measures[pages]), by_text])

    @torch.no_grad()
    def _fit_look(self, kept: Array) -> LookHead:
        head = copy.deepcopy(self._unfitted)
        inputs = head.inputs(self._bands[kept], self._measures[kept]).numpy()
        head.out.weight.zero_()
        head.out.bias.zero_()
        for role, truth in enumerate(self._truth[kept].T):
            if truth.any() and not truth.all():
                fitted = LogisticRegression(C=0.0004, tol=1e-3).fit(
                    inputs, truth, self._weights[kept]
                )
                head.out.weight[role] = torch.tensor(fitted.coef_[0])
                head.out.bias[role] = float(fitted.intercept_[0])
        return head

    def _fit_text(self, kept: Array) -> TextCnn:
        network = TextCnn(len(self.vocabulary)).to(self._device)

        def logits_of(batch: torch.Tensor) -> torch.Tensor:
            # Words and whole lines are lost at random, as OCR loses them.
            numbers, traits = self._numbers[batch], self._traits[batch]
            words = torch.rand(numbers.shape, device=self._device) > 0.6
            lines = torch.rand(*traits.shape[:2], 1, device=self._device) > 0.1
            logits: torch.Tensor = network(numbers * words, traits * lines)
            return logits

        others = [p for p in network.parameters() if p is not network.words.weight]
        descend(
            # Words are learnt slowly, since they carry over to other paper less well than traits.
            [{"params": others}, {"params": [network.words.weight], "lr": 0.003}],
            logits_of,
            self._truth,
            self._weights * kept,
            steps=steps_for(kept, 48, passes=3, most=700),
            batch_size=48,
            rate=0.008,
            decay=0.1,
            smoothing=0.03,
        )
        return network.eval()
