"""The default model from nothing but ImageNet's weights."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import timm
import torch
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold

from pss_inference.arrays import Array
from pss_inference.errors import PssError
from pss_inference.models.default import wording
from pss_inference.models.default.backbone import Backbone
from pss_inference.models.default.fusion import Fusion, fusion_input, member
from pss_inference.models.default.inputs import INPUTS
from pss_inference.models.manifest import StoredModel
from pss_inference.models.tensors import load_weights, weights_of
from pss_inference.models.topics import Topics
from pss_inference.page_data import Features, Reading
from pss_inference.progress import track
from pss_inference.reading.settings import Reader
from training import synthetic
from training.documents import read_documents
from training.recipes.default.descent import Dropout, descend
from training.recipes.default.examples import SYNTHETIC, Examples, LabelledDocument, make_examples
from training.recipes.default.heads import HeadTrainer, common
from training.recipes.topics import fit_topics

TOPICS, MEMBERS, ROUNDS, FOLDS = 16, 8, 9, 4
MOST_SYNTHETIC = 500  # Documents.
REVIEW_SHARE = 0.1


def imagenet_backbone() -> Backbone:
    source = timm.create_model("convnext_atto.d2_in1k", pretrained=True)
    backbone = Backbone()
    backbone.load_state_dict(
        {
            name: tensor.flatten(1) if ".mlp." in name and tensor.ndim == 4 else tensor
            for name, tensor in source.state_dict().items()
            if not name.startswith("head.")
        }
    )
    load_weights(backbone, weights_of(backbone, "stored"), "stored")  # Rounded as it will ship.
    return backbone


def gather(
    files: Sequence[Path], backbone: Backbone, reader: Reader, cache: Path | None, seed: int
) -> Examples:
    """The files' documents, each again through a poor scanner, and synthetic mail in proportion."""

    @torch.inference_mode()
    def measured(reading: Reading) -> Features:
        arrays = dict(reading.arrays)
        ink = torch.tensor(arrays.pop("ink"), device=next(backbone.parameters()).device)
        bands = backbone(ink[None])[0].cpu().numpy()
        return Features(arrays=arrays | {"bands": bands}, lines=reading.lines)

    def read(paths: Sequence[Path], source: str = "", rescan: int = 0) -> list[LabelledDocument]:
        return [
            LabelledDocument(
                one.path, source or str(one.source), [*map(measured, one.readings)], rescan > 0
            )
            for one in read_documents(paths, reader, cache, rescan)
        ]

    documents = read(files) + read(files, rescan=seed + 1)
    count = min(MOST_SYNTHETIC, len(files) * 2 // 5)
    with tempfile.TemporaryDirectory() as folder:
        mail = track(synthetic.generate(count, seed + 1, hard=True), "Synthetic mail", count)
        if made := synthetic.write_documents(mail, Path(folder)):
            documents += read(made, SYNTHETIC)
    return make_examples(documents, ROUNDS, seed)


def train(examples: Examples, backbone: Backbone, seed: int) -> StoredModel:
    """The fusion must meet the heads' mistakes, so it learns from heads that never saw the page:
    for half of its examples not that document, and for the other half not its source either.
    """
    if examples.starts[examples.real[examples.windows[:, 2]]].all():
        raise PssError("training from scratch needs some documents of several pages")
    torch.manual_seed(seed)
    device = next(backbone.parameters()).device
    words = [wording.words(page.lines) for page in examples.pages]
    weights = fit_topics(words, common(examples, lambda p: wording.words(p.lines)), TOPICS, seed)
    topics, trainer = Topics(weights), HeadTrainer(examples, device)
    heads = trainer.fit(np.ones(len(words), bool))
    pages = trainer.apply(heads) | examples.measures
    pages["topics"] = np.array([topics.infer(page) for page in words])

    partitions = _partitions(examples, seed)
    on_synthetic = trainer.apply(trainer.fit(examples.real))["roles"]
    inputs = []
    for folds in partitions:
        roles = on_synthetic.copy()
        for fold in track(range(folds.max() + 1), "Training the heads"):
            roles[folds == fold] = trainer.apply(trainer.fit(folds != fold))["roles"][folds == fold]
        with_roles = pages | {"roles": roles}
        inputs.append(
            fusion_input(INPUTS["fusion"], with_roles, examples.windows, examples.compared)
        )
    turn = np.random.default_rng(seed).integers(len(inputs), size=(len(examples.windows), 1))
    mixed = torch.tensor(np.choose(turn, inputs), device=device)

    fusion = Fusion(mixed.shape[1], MEMBERS).to(device)
    fusion.ramps.fit(mixed[:: len(mixed) // 10_000 + 1])
    ramps = fusion.ramps(mixed)
    review_below = _calibrate(fusion, ramps, examples, list(zip(partitions, inputs, strict=True)))
    for network in track(fusion.members, "Training the fusion"):
        _fit_member(network, ramps, examples, np.ones(len(ramps), bool))

    networks = {"backbone": backbone, "look": heads.look, "text": heads.text, "fusion": fusion}
    for name, network in networks.items():
        weights |= weights_of(network, name)
    return StoredModel.of("default", weights | {"tokens": trainer.vocabulary}, review_below)


def _partitions(examples: Examples, seed: int) -> list[Array]:
    """Each page's fold, by document and, given sources enough, by source. Synthetic ones get -1."""
    real, partitions = np.flatnonzero(examples.real), []
    for groups, splitter in (
        (examples.files[real], GroupKFold(FOLDS, shuffle=True, random_state=seed)),
        (examples.sources[real], GroupKFold(FOLDS)),
    ):
        if len(set(groups)) >= FOLDS:
            partitions.append(np.full(len(examples.pages), -1))
            for fold, (_, held) in enumerate(splitter.split(real, groups=groups)):
                partitions[-1][real[held]] = fold
    return partitions


def _fit_member(
    network: torch.nn.Module, ramps: torch.Tensor, examples: Examples, kept: Array
) -> None:
    """Training is short and noisy, or it learns the few continuation pages by heart."""
    dropout = Dropout(0.55, ramps.shape[1], ramps.device)
    descend(
        network.parameters(),
        lambda batch: network(dropout(ramps[batch])),
        examples.starts,
        examples.weights(examples.windows[:, 2]) * kept,
        steps=800,
        batch_size=256,
        rate=0.004,
        decay=0.5,
        smoothing=0.01,
    )


def _calibrate(
    fusion: Fusion, ramps: torch.Tensor, examples: Examples, regimes: list[tuple[Array, Array]]
) -> float:
    """Platt scaling, on the windows of folds that the fusion did not see either.

    Gives the confidence under which REVIEW_SHARE of those windows fall.
    """
    held_logits, held_windows = [], []
    for folds, inputs in regimes:
        for fold in track(range(folds.max() + 1), "Calibrating"):
            trial = member(ramps.shape[1]).to(ramps.device)
            inside = folds[examples.windows] == fold
            _fit_member(trial, ramps, examples, ~inside[:, 1:].any(1))
            with torch.no_grad():
                held = torch.tensor(inputs[inside[:, 2]], device=ramps.device)
                held_logits.append(trial(fusion.ramps(held)).cpu().numpy())
            held_windows.append(np.flatnonzero(inside[:, 2]))
    logits, rows = np.concatenate(held_logits), np.concatenate(held_windows)
    weights = examples.weights(examples.windows[rows, 2])
    platt = LogisticRegression().fit(logits[:, None], examples.starts[rows], weights)
    slope, intercept = platt.coef_.item(), platt.intercept_.item()
    fusion.calibration = fusion.calibration.new_tensor([slope, intercept])
    confidence = expit(np.abs(slope * logits + intercept))
    return round(float(np.quantile(confidence, REVIEW_SHARE)), 3)
