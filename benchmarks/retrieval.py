"""Mean average precision of the paper's methods and of the default, all from OCR text."""

import tempfile
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import get_args

import numpy as np
import typer
from matplotlib.figure import Figure

from pss_cli.printing import print_table
from pss_inference.arrays import Array
from pss_inference.encoding.pool import Pool, usable_cores
from pss_inference.models.model import load_model
from pss_inference.page_data import Reading
from pss_inference.reading.settings import Reader
from pss_inference.retrieval import paper
from pss_inference.retrieval.search import Searcher
from pss_inference.retrieval.store import IndexStore
from pss_inference.retrieval.summary import Summary, summarise
from pss_inference.scans.folders import find_files
from training.documents import read_documents

SIZES = (64, 128, 256, 512)
FUSIONS = get_args(paper.Fusion)


def summaries_of(folder: Path, cache: Path | None) -> dict[Path, Summary]:
    model, found = load_model(), {}
    for one in read_documents(find_files([folder]), Reader("every-line"), cache):
        numbers = [n for n, page in enumerate(one.pages, 1) if isinstance(page, Reading)]
        if numbers:
            found[one.path] = summarise(dict(zip(numbers, model.encode(one.readings), strict=True)))
    return found


def by_default(summaries: Sequence[Summary]) -> Array:
    """(documents, documents): the scores from an index that knows no classes."""
    scores = np.full((len(summaries), len(summaries)), -9.0)
    with tempfile.TemporaryDirectory() as folder:
        searcher = Searcher(store := IndexStore(Path(folder), create=True))
        with store.writing():
            for number, summary in enumerate(summaries):
                store.add(str(number), None, "", summary)
        for number, summary in enumerate(summaries):
            for match in searcher.search(summary, len(summaries), itself=str(number)).matches:
                scores[number, int(match.document)] = match.score
    return scores


def _ranked(scores: Array, classes: Array) -> tuple[Array, Array]:
    """For each query and rank, whether that document is of its class, and the precision there."""
    others = np.where(np.eye(len(scores), dtype=bool), -np.inf, scores)
    # Files are sorted by class, which must not break ties.
    tie = np.broadcast_to(np.random.default_rng(0).permutation(len(scores)), scores.shape)
    relevant = classes[np.lexsort((tie, -others))[:, :-1]] == classes[:, None]
    return relevant, relevant.cumsum(1) / np.arange(1, len(scores))


def average_precision(scores: Array, classes: Array) -> Array:
    relevant, precision = _ranked(scores, classes)
    return np.asarray(100 * (precision * relevant).sum(1) / relevant.sum(1).clip(1))


def plot(curves: dict[str, Array], classes: Array, path: Path) -> None:
    axes, recalls = (figure := Figure(layout="tight")).subplots(), np.linspace(0, 1, 21)
    for name, scores in curves.items():
        relevant, precision = _ranked(scores, classes)
        recall = relevant.cumsum(1) / relevant.sum(1, keepdims=True).clip(1)
        axes.plot(recalls, [(precision * (recall >= r)).max(1).mean() for r in recalls], label=name)
    axes.set(xlabel="Recall", ylabel="Precision", ylim=(0, 1), title=path.stem)
    axes.legend()
    figure.savefig(path)


def main(documents: Path, plots: Path | None = None, cache: Path | None = None) -> None:
    """DOCUMENTS holds one folder for each class."""
    found = summaries_of(documents, cache)
    classes = np.unique([file.parent.name for file in found], return_inverse=True)[1]
    owners = np.repeat(np.arange(len(found)), [len(one.pages) for one in found.values()])
    pages = [(file, page) for file, one in found.items() for page in one.pages]
    with closing(Pool(usable_cores())) as pool:
        sifting = [pool.submit(paper.dense_sift, file, page.number - 1) for file, page in pages]
        sift = [future.result() for future in sifting]

    def mean(scores: Array) -> float:
        return float(average_precision(scores, classes).mean())

    rows, best = [["mAP", "K or T", *FUSIONS]], dict[str, dict[str, Array]]()
    for modality in ("visual", "textual"):
        tried = []
        for size in SIZES:
            if modality == "visual":
                bags: paper.Bags = paper.Visual(sift, owners, size)
            else:
                bags = paper.Textual([page.text for _, page in pages], owners, size)
            tried.append({fusion: bags.all_scores(fusion) for fusion in FUSIONS})
            rows.append([modality, str(size), *(f"{mean(s):.1f}" for s in tried[-1].values())])
        best[modality] = {f: max((one[f] for one in tried), key=mean) for f in FUSIONS}
    best["both"] = {f: paper.merge(best["visual"][f], best["textual"][f]) for f in FUSIONS}
    print_table([*rows, ["both", "best", *(f"{mean(s):.1f}" for s in best["both"].values())]])

    scores = by_default([*found.values()])
    each, chosen = average_precision(scores, classes), classes % 2 == 0
    print(f"\nDefault: mAP {each.mean():.1f}")
    print(f"Every other class {each[chosen].mean():.1f}, the rest {each[~chosen].mean():.1f}")
    if plots:
        plots.mkdir(parents=True, exist_ok=True)
        for modality, curves in best.items():
            plot(curves | {"pss default": scores}, classes, plots / f"{modality}.png")


if __name__ == "__main__":
    typer.run(main)
