"""The three networks of Wiedemann and Heyer (2018)."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from pss_inference.arrays import Arrays
from pss_inference.models.manifest import StoredModel, stored_under
from pss_inference.models.paper import networks
from pss_inference.models.paper.networks import Classifier, Vgg
from pss_inference.models.tensors import choose_device, weights_of
from pss_inference.page_data import Features, Reading
from pss_inference.progress import track
from pss_inference.reading.settings import Reader
from training.documents import read_documents
from training.recipes.imagenet import imagenet_weights
from training.recipes.job import Job, Trained
from training.recipes.text_stream import REVIEW_BELOW, TOPICS, Stream, prepare

VGG = "vgg16.tv_in1k"  # The weights that torchvision has for it.
_MOST_EPOCHS, _PATIENCE = 30, 4


def train(job: Job, files: Sequence[Path], reader: Reader) -> Trained:
    imagenet = imagenet_weights(VGG)
    vgg = Vgg(imagenet).to(choose_device(job.device))
    stream = prepare(list(read_documents(files, reader, job.cache)), job.seed)
    return Trained(
        train_networks(stream, vgg_outputs(vgg, stream.readings)).stored(stream, imagenet)
    )


@torch.no_grad()
def vgg_outputs(vgg: Vgg, readings: Sequence[Reading]) -> Tensor:
    images = torch.tensor(np.array([reading.arrays["image"] for reading in readings]))
    device = next(vgg.parameters()).device
    return torch.cat([vgg(batch.to(device)) for batch in track(torch.split(images, 8), "VGG-16")])


@dataclass(frozen=True)
class Networks:
    """The paper's three networks, trained."""

    text: Classifier
    image: Classifier
    fusion: Classifier

    def stored(self, stream: Stream, vgg: Arrays) -> StoredModel:
        weights = stream.topics | stored_under("vgg.layers", vgg)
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
