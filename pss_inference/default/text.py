"""The text CNN. It runs down a page's lines, each given by its words, its look and its place."""

import re
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from pss_inference.default import wording
from pss_inference.default.description import BOTTOM, GLYPHS, LEFT, RIGHT, SIZE, TOP
from pss_inference.features import Array, Features
from pss_inference.topics import known

LINES, TOKENS = 32, 24
TRAITS = len(wording.CUE_NAMES) + 19
EMBEDDING = 64


def tokens(line: str) -> list[str]:
    """The first and last word, the shape of both ends, and the stems of the words."""
    words = re.findall(r"[a-z]+|\d+|[^\w\s]", re.sub(r"\d", "0", wording.fold(line)))
    shape = re.sub(r"(.)\1+", r"\1", re.sub(r"[a-z]", "a", re.sub(r"[A-Z]", "A", line)))
    shape = re.sub(r"\d+", "0", shape)
    stems = [word[:6] for word in words]
    ends = [f"<{' '.join(stems[:1])}", f"<{' '.join(stems[:2])} ", f">{' '.join(stems[-1:])}"]
    return [*ends, f"[{shape[:3]}", f"[{shape[:6]} ", f"]{shape[-2:]}", *dict.fromkeys(stems)]


def text_input(page: Features, vocabulary: Array) -> tuple[Tensor, Tensor]:
    """Token numbers (LINES, TOKENS) and traits (LINES, TRAITS), padded with 0."""
    count = len(page.lines)
    kept = [i for i in range(count) if i < LINES * 2 // 3 or i > count - LINES // 3 - 1]
    numbers, traits = np.zeros((LINES, TOKENS), np.int64), np.zeros((LINES, TRAITS), np.float32)
    for row, index in enumerate(kept):
        found = known(vocabulary, tokens(page.lines[index]))[:TOKENS] + 1
        numbers[row, : len(found)] = found
        traits[row] = _traits(page.lines, page.arrays["places"], page.arrays["style"], index)
    return torch.from_numpy(numbers), torch.from_numpy(traits)


def _traits(lines: Sequence[str], places: Array, style: Array, index: int) -> list[float]:
    line, place = lines[index], places[index]
    left, right, top = place[LEFT] - style[0], style[1] - place[RIGHT], place[TOP]
    gap = top - places[index - 1, BOTTOM] if index else top
    share = 1 / (len(line) + 1)
    return [
        1,  # The line is there.
        *wording.cues(line),
        *(max(0, 1 - abs(top - y) / 0.2) for y in (0, 0.2, 0.4, 0.6, 0.8, 1)),
        *(2 * left, 2 * right, abs(left - right) < 0.04 < left, abs(left) < 0.015),
        *(np.clip(3 * (np.log(place[SIZE]) - style[2]), -2, 3), np.log(place[GLYPHS] / 20) / 2),
        *(np.clip(20 * gap, -0.2, 1.5), index == 0, index == len(lines) - 1),
        *(share * sum(map(test, line)) for test in (str.isupper, str.isdigit)),
        line[:1].islower(),
    ]


class TextCnn(nn.Module):
    def __init__(self, vocabulary_size: int) -> None:
        super().__init__()
        self.words = nn.EmbeddingBag(vocabulary_size + 1, 32, mode="sum", padding_idx=0)
        nn.init.zeros_(self.words.weight)  # So that a word means nothing until it is learnt.
        self.traits = nn.Linear(TRAITS, 32)
        self.filters = nn.Conv1d(32, EMBEDDING, 3, padding=1)
        self.out = nn.Sequential(nn.Dropout(0.3), nn.Linear(EMBEDDING, 2))

    def embed(self, numbers: Tensor, traits: Tensor) -> Tensor:
        """(pages, LINES, TOKENS) and (pages, LINES, TRAITS), to (pages, EMBEDDING)."""
        present = traits[..., :1]
        words = self.words(numbers.flatten(0, 1)).unflatten(0, numbers.shape[:2])
        lines = nn.functional.silu(0.3 * words + self.traits(traits)) * present
        return (torch.relu(self.filters(lines.mT)) * present.mT).amax(2)

    def forward(self, numbers: Tensor, traits: Tensor) -> Tensor:
        """(pages, 2): the logits of "a first page" and "a last page"."""
        logits: Tensor = self.out(self.embed(numbers, traits))
        return logits
