"""Paper that the model has never seen: train from scratch without one source, and rotate.

Where a source is large enough, the model is then adapted on some of its documents and scored on
the others.
"""

import random
import sys
from pathlib import Path

import typer

from pss_cli.printing import print_table
from pss_inference.models.manifest import StoredModel
from pss_inference.models.model import build_model
from pss_inference.models.tensors import choose_device
from pss_inference.reading.settings import Reader
from pss_inference.scans.folders import find_files
from training.documents import Document, read_documents
from training.evaluation import scores
from training.evaluation.decisions import Decisions, decide_documents
from training.recipes.default import scratch
from training.recipes.default.adapting import adapt

TAUGHT, FEWEST_LEFT = 50, 10


def before_and_after(base: StoredModel, documents: list[Document]) -> tuple[Decisions, Decisions]:
    taught = random.Random(0).sample(documents, TAUGHT)
    left = [document for document in documents if document not in taught]
    adapted, _ = adapt(base, taught, 0, "auto")
    before, after = (
        decide_documents(build_model(model), left[0].source.name, left) for model in (base, adapted)
    )
    return before, after


def main(train: Path, cache: Path | None = None) -> None:
    """TRAIN holds one folder for each source."""
    backbone = scratch.imagenet_backbone().to(choose_device("auto"))
    examples = scratch.gather(find_files([train]), backbone, Reader(), cache, 0)
    unseen, adapted = [], []
    for source in sorted(train.iterdir()):
        model = scratch.train(examples.without(str(source)), backbone, 0)
        documents = list(read_documents(find_files([source]), Reader(), cache))
        unseen.append(decide_documents(build_model(model), source.name, documents))
        print(source.name, "errors:", len(unseen[-1].mistakes), file=sys.stderr)
        if len(documents) >= TAUGHT + FEWEST_LEFT:
            adapted.append(before_and_after(model, documents))
    print_table(scores.table(unseen))
    for title, streams in zip(("Before", "After"), zip(*adapted, strict=True), strict=False):
        print(f"\n{title} adapting on {TAUGHT} documents, on the source's other documents")
        print_table(scores.table(streams))


if __name__ == "__main__":
    typer.run(main)
