"""Training the second stage, on the mistakes that the first makes on sources it has not seen."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from pss_inference.arrays import Array, Arrays
from pss_inference.models.default.attention_input import attention_input
from pss_inference.models.default.inputs import INPUTS
from pss_inference.models.default.labelled import LabelledPages, labelled_features
from pss_inference.models.default.memory import recall
from pss_inference.models.default.memory_features import memory_features
from pss_inference.models.default.networks.attention import Attention
from pss_inference.models.default.networks.fusion import MEMBERS, Fusion
from pss_inference.models.default.windows import join_groups
from pss_inference.models.feature_groups import total_size
from pss_inference.progress import track
from training.recipes.default.descent import descend, steps_for
from training.recipes.default.examples import Examples
from training.recipes.default.mlp import fit_member, fit_ramps, logits_of
from training.recipes.default.remembering import memories, page_logits

_MOST_LABELLED = 60  # Documents.
_FOREIGN_SHARE = 0.2  # Of streams, whose labelled pages are from another source altogether.


class SecondStageNetworks(nn.Module):
    """The networks that `SecondStage` runs, under the names of their weights."""

    def __init__(self) -> None:
        super().__init__()
        self.memory = Fusion(total_size(INPUTS["memory"]))
        self.attention = nn.ModuleList(Attention() for _ in range(MEMBERS))
        self.labelled = Fusion(total_size(INPUTS["labelled"]))


def fit_second_stage(
    examples: Examples, pages: Arrays, groups: Arrays, logits: Array, folds: Array, seed: int
) -> tuple[SecondStageNetworks, Array]:
    """Each member leaves out one fold. That gives a held-out logit for each window as well."""
    stage = SecondStageNetworks()
    features, inputs = [], []
    for memory, _ in track(memories(examples, pages, logits), "Recalling", len(examples.streams)):
        past = recall(memory, np.arange(1, len(memory["logit"])))
        features.append(memory_features(past))
        inputs.append(attention_input(past))
    ramps = fit_ramps(stage.memory, join_groups(INPUTS["memory"], groups | _joined(features)))
    seen = [torch.from_numpy(np.concatenate(part)) for part in zip(*inputs, strict=True)]
    del inputs

    weights, held_out = examples.weights(examples.windows[:, 2]), np.zeros(len(logits), np.float32)
    members = zip(stage.memory.members, stage.attention, strict=True)
    for fold, (mlp, attention) in enumerate(track([*members], "Training on the memory")):
        held = folds[examples.windows[:, 2]] == fold
        fit_member(mlp, ramps, examples.starts, weights * ~held, dropout=0.3)
        _fit_attention(attention, seen, examples.starts, weights * ~held)
        held_out[held] = (logits_of(mlp, ramps[held]) + _attend(attention, seen, held)) / 2
    _fit_labelled(stage, examples, pages, logits, held_out, np.random.default_rng(seed))
    return stage, held_out


def _joined(parts: Sequence[Arrays]) -> Arrays:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def _fit_attention(network: nn.Module, seen: list[Tensor], truth: Array, weights: Array) -> None:
    descend(
        network.parameters(),
        lambda batch: network(*(part[batch] for part in seen)),
        truth,
        weights,
        steps=steps_for(weights, 96, passes=4, most=2000),
        batch_size=96,
        rate=0.006,
        decay=0.3,
        smoothing=0.005,
    )


@torch.no_grad()
def _attend(network: nn.Module, seen: list[Tensor], chosen: Array) -> Array:
    batches = torch.split(torch.tensor(np.flatnonzero(chosen)), 512)
    return torch.cat([network(*(part[batch] for part in seen)) for batch in batches]).numpy()


def _fit_labelled(
    stage: SecondStageNetworks,
    examples: Examples,
    pages: Arrays,
    first_logits: Array,
    logits: Array,
    rng: np.random.Generator,
) -> None:
    """Each stream gets a few documents as if a user had labelled them. They are not scored."""
    features, weights = [], examples.weights(examples.windows[:, 2])
    by_page = page_logits(examples, first_logits)
    remembered = memories(examples, pages, first_logits)
    for stream, (memory, rows) in zip(examples.streams, remembered, strict=True):
        foreign = rng.random() < _FOREIGN_SHARE
        donor = examples.streams[int(rng.integers(len(examples.streams)))] if foreign else stream
        offered = np.unique(examples.documents[donor])
        most = min(max(len(offered) // 2, 1), _MOST_LABELLED)
        chosen = rng.choice(offered, round(most ** rng.random() ** 0.5), replace=False)
        known = np.isin(examples.documents, chosen)
        labelled = LabelledPages(
            pages["signature"][known], examples.roles[known, 0], by_page[known]
        )
        scored = np.arange(1, len(stream))
        features.append(labelled_features(labelled, memory, scored, logits[rows]))
        given_away = np.isin(examples.files[stream], examples.files[known])
        weights[rows] *= ~given_away[1:]
    ramps = fit_ramps(stage.labelled, join_groups(INPUTS["labelled"], _joined(features)))
    for member in stage.labelled.members:
        fit_member(member, ramps, examples.starts, weights, dropout=0.2, offsets=logits)
