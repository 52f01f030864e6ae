"""The seven rows of Wiedemann and Heyer's table, as mean and standard deviation over seeds."""

from collections import defaultdict
from pathlib import Path

import numpy as np
import torch
import typer
from torch import Tensor

from pss_cli.printing import print_table
from pss_inference.models.model import build_model
from pss_inference.models.paper.networks import Vgg
from pss_inference.models.paper.text import stems
from pss_inference.models.topics import Topics
from pss_inference.page_data import Reading
from pss_inference.reading.settings import Reader
from pss_inference.scans.folders import find_files
from training.documents import Document, read_documents
from training.evaluation.decisions import Decisions, decide_documents
from training.evaluation.scores import score
from training.recipes import paper, svm, text_stream
from training.recipes.imagenet import imagenet_weights

SVM_STEPS = ("SVM unigrams", "+ topic composition", "+ topic difference", "+ predecessor page")


def as_decisions(documents: list[Document], logits: Tensor) -> Decisions:
    """For a network alone, which is no model that `step` could run. A blank page is never cut."""
    places = [(one.path, index) for one in documents for index in range(len(one.pages))]
    probabilities = np.zeros(len(places))
    read = [isinstance(page, Reading) for one in documents for page in one.pages]
    probabilities[read] = logits.sigmoid().numpy()
    probabilities[0] = 1
    return Decisions("", places, probabilities >= 0.5, probabilities)


def main(train: Path, test: Path, seeds: int = 5, cache: Path | None = None) -> None:
    learnt, tested = (
        list(read_documents(find_files([folder]), Reader("whole-page"), cache))
        for folder in (train, test)
    )
    vgg = Vgg(imagenet_weights(paper.VGG))
    readings = [[page for one in part for page in one.readings] for part in (learnt, tested)]
    seen_learnt, seen_tested = (paper.vgg_outputs(vgg, part) for part in readings)
    results = defaultdict(list)
    for seed in range(seeds):
        stream, rows = text_stream.prepare(learnt, seed), {}
        for steps, name in enumerate(SVM_STEPS, 1):
            rows[name] = decide_documents(build_model(svm.train_svm(stream, steps)), "", tested)
        networks = paper.train_networks(stream, seen_learnt)
        pages = text_stream.text_features(Topics(stream.topics), map(stems, readings[1]))
        fused = paper.fusion_inputs(networks.text, networks.image, pages, seen_tested)
        with torch.no_grad():
            rows["CNN text"] = as_decisions(tested, networks.text(paper.word_sequences(pages)))
            rows["CNN image"] = as_decisions(tested, networks.image(seen_tested))
            rows["MLP image + text"] = as_decisions(tested, networks.fusion(fused))
        for name, decisions in rows.items():
            scores = score([decisions])
            results[name].append((scores.accuracy, scores.kappa))
    table = [
        [name, *(f"{np.mean(run):.3f} ± {np.std(run):.3f}" for run in zip(*runs, strict=True))]
        for name, runs in results.items()
    ]
    print_table([["Model", "Accuracy", "Kappa"], *table])


if __name__ == "__main__":
    typer.run(main)
