"""The default model from nothing but ImageNet's weights."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from sklearn.model_selection import GroupKFold

from pss_inference.arrays import Array, Arrays, sigmoid
from pss_inference.errors import PssError
from pss_inference.models.default import wording
from pss_inference.models.default.networks.backbone import Backbone
from pss_inference.models.default.networks.fusion import MEMBERS
from pss_inference.models.default.signature import signature
from pss_inference.models.default.windows import window_groups
from pss_inference.models.manifest import StoredModel, stored_under
from pss_inference.models.tensors import load_weights, weights_of
from pss_inference.models.topics import Topics
from pss_inference.page_data import Features, Reading
from pss_inference.progress import track
from pss_inference.reading.settings import Reader
from pss_inference.scans.folders import find_files
from training import synthetic
from training.documents import read_documents
from training.recipes.default.examples import (
    SYNTHETIC,
    Examples,
    LabelledDocument,
    PairCache,
    make_examples,
)
from training.recipes.default.first_stage import fit_first_stage
from training.recipes.default.heads import HeadTrainer, common
from training.recipes.default.second_stage import fit_second_stage
from training.recipes.imagenet import imagenet_weights
from training.recipes.topics import fit_topics

TOPICS, ROUNDS = 16, 5
FOLDS = MEMBERS  # Each member of the second stage leaves out one fold.
MOST_SYNTHETIC = 500  # Documents.
MOST_RESCANS = 1500  # Documents.
MOST_TOPIC_PAGES = 4000
# Of pages, by single members. The whole model is surer, and marks under 15% on new paper.
REVIEW_SHARE = 0.16


def imagenet_backbone() -> Backbone:
    # The published weights keep the dense layers as convolutions of one pixel.
    weights = {
        name: one.squeeze() if ".mlp." in name else one
        for name, one in imagenet_weights("convnext_atto.d2_in1k").items()
    }
    backbone = Backbone()
    load_weights(backbone, stored_under("stored", weights), "stored")  # Rounded as it will ship.
    return backbone


def gather(
    folders: Sequence[Path], backbone: Backbone, reader: Reader, cache: Path | None, seed: int
) -> list[LabelledDocument]:
    """The folders' documents, some again through a poor scanner, and synthetic mail."""
    families = {
        file: str(folder.joinpath(*file.parent.relative_to(folder).parts[:1]))
        for folder in filter(Path.is_dir, folders)
        for file in find_files([folder])
    }

    @torch.inference_mode()
    def measured(reading: Reading) -> Features:
        arrays = dict(reading.arrays)
        ink = torch.tensor(arrays.pop("ink"), device=next(backbone.parameters()).device)
        bands = backbone(ink[None])[0].cpu().numpy()
        return Features(arrays=arrays | {"bands": bands}, lines=reading.lines)

    def read(paths: Sequence[Path], source: str = "", rescan: int = 0) -> list[LabelledDocument]:
        return [
            LabelledDocument(
                one.path,
                source or str(one.source),
                [*map(measured, one.readings)],
                rescanned=rescan > 0,
                family=families.get(one.path, ""),
            )
            for one in read_documents(paths, reader, cache, rescan)
        ]

    files = find_files(folders)
    documents = read(files) + read(files[:: len(files) // MOST_RESCANS + 1], rescan=seed + 1)
    count = min(MOST_SYNTHETIC, len(files) * 2 // 5)
    with tempfile.TemporaryDirectory() as folder:
        mail = track(synthetic.generate(count, seed + 1, hard=True), "Synthetic mail", count)
        if made := synthetic.write_documents(mail, Path(folder)):
            documents += read(made, SYNTHETIC)
    return documents


def train(
    documents: Sequence[LabelledDocument],
    backbone: Backbone,
    seed: int,
    cache: PairCache | None = None,
) -> StoredModel:
    """Each stage must meet the mistakes that those before it make on new paper.

    So it learns from answers that were given by networks that never saw the page's family.
    """
    examples = make_examples(documents, ROUNDS, seed, cache)
    if examples.starts[examples.real[examples.windows[:, 2]]].all():
        raise PssError("training from scratch needs some documents of several pages")
    torch.manual_seed(seed)
    device, folds = next(backbone.parameters()).device, _folds(examples, seed)
    weights, topics = _topics(examples, seed)

    trainer, roles = HeadTrainer(examples, device), np.zeros((len(folds), 4), np.float32)
    for fold in track(range(FOLDS), "Training the heads"):
        roles[folds == fold] = trainer.roles(trainer.fit(folds != fold), folds == fold)
    heads, (image, measures) = trainer.fit(np.ones(len(folds), bool)), trainer.scaled()
    signatures = np.array([*map(signature, examples.pages, image, measures)])
    pages = {"topics": topics, "roles": roles, "image": image, "signature": signatures}
    groups = window_groups(pages | examples.measures, examples.windows, examples.compared)

    fusion, logits = fit_first_stage(examples, groups, folds, device)
    second, logits = fit_second_stage(examples, pages, groups, logits, folds, seed)
    confidence = sigmoid(np.abs(logits[examples.real[examples.windows[:, 2]]]))
    review_below = round(float(np.quantile(confidence, REVIEW_SHARE)), 3)

    networks = {"backbone": backbone, "look": heads.look, "text": heads.text}
    for name, network in (networks | {"fusion": fusion, "second": second}).items():
        weights |= weights_of(network, name)
    return StoredModel.of("default", weights | {"tokens": trainer.vocabulary}, review_below)


def _topics(examples: Examples, seed: int) -> tuple[Arrays, Array]:
    """The weights of an LDA model, and each page's topics."""
    words = [wording.words(page.lines) for page in examples.pages]
    sample = words[:: len(words) // MOST_TOPIC_PAGES + 1]
    weights = fit_topics(sample, common(examples, lambda p: wording.words(p.lines)), TOPICS, seed)
    return weights, np.array([*map(Topics(weights).infer, words)])


def _folds(examples: Examples, seed: int) -> Array:
    """Each page's fold: by family, or by document if there are too few families."""
    by_family = len(set(examples.families[examples.real])) >= FOLDS
    splitter = (
        GroupKFold(FOLDS) if by_family else GroupKFold(FOLDS, shuffle=True, random_state=seed)
    )
    groups, folds = (
        examples.families if by_family else examples.files,
        np.zeros_like(examples.files),
    )
    for fold, (_, held) in enumerate(splitter.split(groups, groups=groups)):
        folds[held] = fold
    return folds
