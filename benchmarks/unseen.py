"""Paper that the model has never seen: train from scratch on four fifths of the sources, in turn.

Where a source is large enough, the model is then adapted on a few of its documents and scored on
the others.
"""

import random
from collections import defaultdict
from itertools import groupby
from pathlib import Path

import numpy as np
import typer

from pss_cli.printing import print_table
from pss_inference.models.manifest import MANIFEST, StoredModel, read_model
from pss_inference.models.model import build_model
from pss_inference.models.tensors import choose_device
from pss_inference.reading.settings import Reader
from pss_inference.scans.folders import find_files
from training.documents import Document, read_documents
from training.evaluation import scores
from training.evaluation.decisions import Decisions, decide_documents
from training.recipes.default import scratch
from training.recipes.default.adapting import adapt
from training.recipes.default.examples import PairCache

FOLDS = 5
TAUGHT, FEWEST_DOCUMENTS = 10, 25


def families_of(corpus: Path, fold: int) -> list[Path]:
    return sorted(filter(Path.is_dir, corpus.iterdir()))[fold::FOLDS]


def train_missing(corpora: list[Path], models: Path, cache: Path | None) -> None:
    if missing := [n for n in range(FOLDS) if not (models / str(n) / MANIFEST).exists()]:
        backbone, pairs = scratch.imagenet_backbone().to(choose_device("auto")), PairCache()
        documents = scratch.gather(corpora, backbone, Reader(), cache, 0)
        for fold in missing:
            held = {str(family) for corpus in corpora for family in families_of(corpus, fold)}
            others = [document for document in documents if document.family not in held]
            scratch.train(others, backbone, 0, pairs).save(models / str(fold))


def after_adapting(base: StoredModel, documents: list[Document]) -> tuple[Decisions, Decisions]:
    taught = random.Random(0).sample(documents, TAUGHT)
    left = [document for document in documents if document not in taught]
    adapted, _ = adapt(base, taught, 0, "auto")
    before, after = (
        decide_documents(build_model(model), left[0].source.name, left) for model in (base, adapted)
    )
    return before, after


def summary(name: str, streams: list[tuple[Decisions, float]]) -> list[str]:
    """Each stream comes with the `review_below` of the model that decided it."""
    pooled = scores.score([stream for stream, _ in streams])
    marked = np.concatenate([stream.doubtful(below) for stream, below in streams])
    wrong = np.concatenate([stream.cuts != stream.truth for stream, _ in streams])
    shares = 1 - pooled.recall, marked.mean(), marked[wrong].mean()
    return [name, f"{pooled.f1:.3f}", str(pooled.errors), *(f"{one:.1%}" for one in shares)]


def main(corpora: list[Path], models: Path, cache: Path | None = None, adapt: bool = False) -> None:
    """Each of CORPORA holds a folder for each family of sources. MODELS keeps one for each fold."""
    train_missing(corpora, models, cache)
    unseen, adapted = defaultdict(list), defaultdict(list)
    for fold in range(FOLDS):
        model = build_model(stored := read_model(models / str(fold)))
        for corpus in corpora:
            read = read_documents(find_files(families_of(corpus, fold)), Reader(), cache)
            for source, group in groupby(read, key=lambda document: document.source):
                documents = list(group)
                decisions = decide_documents(model, source.name, documents)
                unseen[corpus.name].append((decisions, model.review_below))
                if adapt and len(documents) >= FEWEST_DOCUMENTS:
                    adapted[corpus.name].append(after_adapting(stored, documents))
    for streams in unseen.values():
        print_table(scores.table([stream for stream, _ in streams]))
    unseen["All"] = [stream for streams in unseen.values() for stream in streams]
    headings = ["Unseen", "F1", "Errors", "Cuts missed", "Pages marked", "Errors marked"]
    print_table([headings, *(summary(*pair) for pair in unseen.items())])
    for name, pairs in adapted.items():
        before, after = (scores.score(streams).errors for streams in zip(*pairs, strict=True))
        print(
            f"{name}, {len(pairs)} sources: {before} errors, and {after} after {TAUGHT} documents"
        )


if __name__ == "__main__":
    typer.run(main)
