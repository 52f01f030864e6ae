"""The recipes of Wiedemann and Heyer (2018): the SVM, and the three networks."""

import copy
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np
import torch
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from pss_inference.errors import PssError
from pss_inference.features import Array, Arrays, Features, Reading
from pss_inference.model import StoredModel
from pss_inference.paper import networks
from pss_inference.paper.networks import Classifier, Vgg
from pss_inference.paper.svm import svm_input
from pss_inference.paper.text import following, stems, text_arrays
from pss_inference.progress import track
from pss_inference.tensors import weights_of
from pss_inference.topics import Topics
from training.documents import FEWEST_DOCUMENTS, Document
from training.topics import fit_topics

TOPICS, FEWEST_SIGHTINGS = 50, 3
REVIEW_BELOW = 0.8
_MOST_EPOCHS, _PATIENCE = 30, 4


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


def train_svm(stream: Stream, steps: int = 4) -> StoredModel:
    size = stream.vocabulary_size
    width = (size, size + TOPICS, size + TOPICS + 2, None)[steps - 1]
    pairs = zip(stream.pages, stream.pages[1:], strict=False)
    inputs = sparse.vstack([sparse.csr_matrix(svm_input(*pair, size)[:width]) for pair in pairs])
    starts, held = stream.starts[1:], stream.held_back[1:]

    def fit(rows: Array | slice) -> LinearSVC:
        return LinearSVC(random_state=stream.seed, max_iter=20_000).fit(inputs[rows], starts[rows])

    # A margin is no probability. Scaling it makes one, and moves no decision.
    scale = 1.0
    if all(len(set(starts[rows])) == 2 for rows in (held, ~held)):
        margins = fit(~held).decision_function(inputs[held])[:, None]
        scale = LogisticRegression(fit_intercept=False).fit(margins, starts[held]).coef_.item()
    svm, scale = fit(slice(None)), max(scale, 0.1)
    weights = {"svm.weight": scale * svm.coef_[0], "svm.bias": scale * svm.intercept_}
    return StoredModel.of("svm", stream.topics | weights, REVIEW_BELOW)


@torch.no_grad()
def vgg_outputs(vgg: Vgg, readings: Sequence[Reading]) -> Tensor:
    images = torch.tensor(np.array([reading.arrays["image"] for reading in readings]))
    device = next(vgg.parameters()).device
    return torch.cat([vgg(batch.to(device)) for batch in track(torch.split(images, 8), "VGG-16")])


@dataclass(frozen=True)
class Networks:
    text: Classifier
    image: Classifier
    fusion: Classifier

    def stored(self, stream: Stream, vgg: Vgg) -> StoredModel:
        weights = stream.topics | weights_of(vgg, "vgg")
        for name, network in vars(self).items():
            weights |= weights_of(network, name)
        return StoredModel.of("paper", weights, REVIEW_BELOW)


def train_networks(stream: Stream, seen_by_vgg: Tensor) -> Networks:
    """The text and image networks alone, then the fusion on their frozen features."""
    torch.manual_seed(stream.seed)
    device = seen_by_vgg.device
    words = word_sequences(stream.pages).to(device)
    text = networks.text_cnn(stream.vocabulary_size).to(device)
    _fit(text, torch.optim.RMSprop(text.parameters(), 0.0002, alpha=0.9), words, stream, 32)
    image = Classifier(networks.VGG_OUTPUTS).to(device)
    _fit(image, torch.optim.Adam(image.parameters(), 0.0001), seen_by_vgg, stream, 32)
    fusion = Classifier(networks.fusion_size(TOPICS)).to(device)
    inputs = fusion_inputs(text, image, stream.pages, seen_by_vgg)
    _fit(fusion, torch.optim.Adam(fusion.parameters(), 0.0005), inputs, stream, 16, l2=0.01)
    return Networks(text, image, fusion)


def word_sequences(pages: Sequence[Features]) -> Tensor:
    return torch.stack([networks.sequence(page.arrays["words"]) for page in pages])


@torch.no_grad()
def fusion_inputs(
    text: Classifier, image: Classifier, pages: Sequence[Features], seen_by_vgg: Tensor
) -> Tensor:
    words = word_sequences(pages).to(seen_by_vgg.device)
    texts = torch.cat([text.features(batch) for batch in torch.split(words, 64)]).cpu().numpy()
    images = image.features(seen_by_vgg).cpu().numpy()
    full = [
        Features(arrays=page.arrays | {"text": texts[i], "image": images[i]})
        for i, page in enumerate(pages)
    ]
    rows = [networks.fusion_input(full[max(i - 2, 0) : i], page) for i, page in enumerate(full)]
    return torch.tensor(np.array(rows), device=seen_by_vgg.device)


def _fit(
    network: Classifier,
    optimiser: torch.optim.Optimizer,
    inputs: Tensor,
    stream: Stream,
    batch_size: int,
    l2: float = 0,
) -> None:
    """Keeps the epoch with the lowest loss on the documents held back."""
    starts = torch.tensor(stream.starts, dtype=torch.float32, device=inputs.device)
    held, rest = (torch.tensor(np.flatnonzero(m)) for m in (stream.held_back, ~stream.held_back))
    losses: list[float] = []
    for epoch in range(_MOST_EPOCHS):
        network.train()
        for batch in torch.split(rest[torch.randperm(len(rest))], batch_size):
            loss = binary_cross_entropy_with_logits(network(inputs[batch]), starts[batch])
            optimiser.zero_grad()
            torch.autograd.backward(loss + l2 * network.dense.weight.square().sum())
            optimiser.step()
        network.eval()
        with torch.no_grad():
            logits = torch.cat([network(inputs[batch]) for batch in torch.split(held, 64)])
        losses.append(binary_cross_entropy_with_logits(logits, starts[held]).item())
        if np.argmin(losses) == epoch:
            best = copy.deepcopy(network.state_dict())
        elif epoch - np.argmin(losses) >= _PATIENCE:
            break
    network.load_state_dict(best)
