"""The paper's text CNN, image CNN and fusion MLP."""

from collections.abc import Sequence

import numpy as np
import torch
import torchvision
from torch import Tensor, nn

from pss_inference.arrays import Array, Arrays
from pss_inference.models.manifest import StoredModel, weights_under
from pss_inference.models.model import Model
from pss_inference.models.paper.text import following, stems, text_arrays
from pss_inference.models.tensors import choose_device, load_weights
from pss_inference.models.topics import Topics
from pss_inference.page_data import Features, Judgement, Memory, Reading
from pss_inference.runtime.devices import Device

HIDDEN, VGG_OUTPUTS = 256, 4096
_DENSE_LAYERS = {"pre_logits.fc1": "classifier.0", "pre_logits.fc2": "classifier.3"}
SEQUENCE = 150  # Words. The paper gives no length; a longer page keeps its two ends.


class Classifier(nn.Module):
    """A network that ends as all three do: dense 256, ReLU, dropout 0.5 and one logit."""

    def __init__(self, inputs: int, body: nn.Module | None = None) -> None:
        super().__init__()
        self.body = body or nn.Identity()
        self.dense = nn.Linear(inputs, HIDDEN)
        self.out = nn.Sequential(nn.Dropout(0.5), nn.Linear(HIDDEN, 1), nn.Flatten(0))

    def features(self, inputs: Tensor) -> Tensor:
        return torch.relu(self.dense(self.body(inputs)))

    def forward(self, inputs: Tensor) -> Tensor:
        logits: Tensor = self.out(self.features(inputs))
        return logits


class _Convolution(nn.Module):
    def __init__(self, vocabulary_size: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(vocabulary_size + 1, 300)
        nn.init.uniform_(self.embedding.weight, -0.05, 0.05)
        self.filters = nn.Conv1d(300, 350, 3)

    def forward(self, words: Tensor) -> Tensor:
        return torch.relu(self.filters(self.embedding(words).transpose(1, 2))).amax(2)


def text_cnn(vocabulary_size: int) -> Classifier:
    return Classifier(350, _Convolution(vocabulary_size))


def sequence(words: Array) -> Tensor:
    """(SEQUENCE,), with 0 as padding."""
    if len(words) > SEQUENCE:
        words = np.concatenate([words[: SEQUENCE // 2], words[-SEQUENCE // 2 :]])
    return torch.tensor(np.pad(words + 1, (0, SEQUENCE - len(words))))


class Vgg(nn.Module):
    """ImageNet's VGG-16 in float32, without its prediction layer."""

    def __init__(self, weights: Arrays) -> None:
        """The weights have timm's names, as they are published and stored."""
        super().__init__()
        with torch.device("meta"):  # Random weights would take seconds to draw.
            self._layers = torchvision.models.vgg16()
        del self._layers.classifier[-1]
        own = {}
        for name, array in weights.items():
            layer, _, kind = name.rpartition(".")
            name = f"{_DENSE_LAYERS.get(layer, layer)}.{kind}"
            shape = self._layers.get_parameter(name).shape
            own[name] = torch.tensor(array, dtype=torch.float32).reshape(shape)
        self._layers.load_state_dict(own, assign=True)
        self.eval()

    def forward(self, images: Tensor) -> Tensor:
        """(pages, 224, 224) of 0 to 255, to (pages, VGG_OUTPUTS)."""
        transform = torchvision.models.VGG16_Weights.IMAGENET1K_V1.transforms()
        mean, spread = torch.tensor([transform.mean, transform.std], device=images.device)
        colour = (images[..., None] / 255 - mean) / spread
        outputs: Tensor = self._layers(colour.permute(0, 3, 1, 2))
        return outputs


def fusion_size(topics: int) -> int:
    return 3 * (HIDDEN + topics + 2) + HIDDEN


def fusion_input(context: Sequence[Features], page: Features) -> Array:
    """Text, topics and distances of the page and of the two before it, then the page's image."""
    rows = [
        np.concatenate([one.arrays[name] for name in ("text", "topics", "distances")])
        for one in (page, *reversed(context))
    ]
    missing = [np.zeros_like(rows[0])] * (3 - len(rows))
    return np.concatenate([*rows, *missing, page.arrays["image"]])


class PaperModel(Model):
    """A model of the `paper` recipe."""

    def __init__(self, stored: StoredModel, device: Device, batch_size: int | None) -> None:
        super().__init__(stored, device, batch_size)
        self._device = choose_device(device)
        self.on_gpu = self._device.type == "cuda"
        self._topics = Topics(stored.weights)
        self._vgg = Vgg(weights_under("vgg.layers", stored.weights)).to(self._device)
        self._image = Classifier(VGG_OUTPUTS)
        self._text = text_cnn(len(self._topics.vocabulary))
        self._fusion = Classifier(fusion_size(self._topics.count))
        parts = {"image": self._image, "text": self._text, "fusion": self._fusion}
        for name, network in parts.items():
            load_weights(network.to(self._device), stored.weights, name)

    @torch.inference_mode()
    def _encode_batch(self, readings: Sequence[Reading]) -> list[Features]:
        (reading,) = readings
        arrays = text_arrays(self._topics, stems(reading))
        words = sequence(arrays.pop("words"))[None].to(self._device)
        image = torch.tensor(reading.arrays["image"], device=self._device)[None]
        arrays["text"] = self._text.features(words)[0].cpu().numpy()
        arrays["image"] = self._image.features(self._vgg(image))[0].cpu().numpy()
        return [Features(arrays=arrays)]

    @torch.inference_mode()
    def judge(
        self, context: Sequence[Features], page: Features, memory: Memory | None
    ) -> Judgement:
        page = following(context[-1], page)
        values = torch.tensor(fusion_input(context, page), device=self._device)
        return Judgement(float(self._fusion(values[None]).sigmoid()), page)
