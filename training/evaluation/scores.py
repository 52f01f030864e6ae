"""The measures of a segmentation. The positive class is "starts a document"."""

import warnings
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from sklearn.metrics import cohen_kappa_score, precision_recall_fscore_support

from pss_inference.arrays import Array
from training.evaluation.decisions import Decisions

STACK = 25
CALIBRATION_BINS = 10


@dataclass(frozen=True)
class Scores:
    """The figures that `pss evaluate` prints."""

    pages: int
    documents: int
    errors: int
    accuracy: float
    kappa: float
    precision: float
    recall: float
    f1: float
    document_f1: float  # Of documents whose first and last page are both right.
    panoptic_quality: float  # Sum of IoU over matches above 0.5, over TP + FP/2 + FN/2.
    clean_stacks: float  # The share of runs of STACK pages with no error.
    calibration_error: float  # Mean gap between probability and frequency, over equal bins.
    brier: float
    errors_in_least_sure_tenth: float


def judged(streams: Sequence[Decisions]) -> tuple[Array, Array, Array]:
    """Truth, cuts and probabilities, pooled, less each stream's first page, which is given."""
    return (
        np.concatenate([stream.truth[1:] for stream in streams]),
        np.concatenate([stream.cuts[1:] for stream in streams]),
        np.concatenate([stream.probabilities[1:] for stream in streams]),
    )


def score(streams: Sequence[Decisions]) -> Scores:
    """Pooled. A stream's first page counts in accuracy and kappa only."""
    every_truth = np.concatenate([stream.truth for stream in streams])
    every_cut = np.concatenate([stream.cuts for stream in streams])
    truth, cuts, probabilities = judged(streams)
    wrong = truth != cuts
    kappa = precision = recall = f1 = 1.0
    if wrong.any():
        with warnings.catch_warnings(action="ignore"):
            kappa = cohen_kappa_score(every_truth, every_cut)
            precision, recall, f1, _ = precision_recall_fscore_support(
                truth, cuts, average="binary", zero_division=0
            )
    overlaps = _overlaps(every_truth, every_cut)
    documents = (every_truth.sum() + every_cut.sum()) / 2
    stacks = [
        (stream.truth == stream.cuts)[first : first + STACK].all()
        for stream in streams
        for first in range(0, max(len(stream.cuts) - STACK, 0) + 1, STACK)
    ]
    counts, predicted, observed = reliability(truth, probabilities)
    caught = errors_found(wrong, probabilities)
    return Scores(
        pages=len(every_truth),
        documents=int(every_truth.sum()),
        errors=int(wrong.sum()),
        accuracy=float((every_truth == every_cut).mean()),
        kappa=float(kappa),
        precision=float(precision),
        recall=float(recall),
        f1=float(f1),
        document_f1=float((overlaps == 1).sum() / documents),
        panoptic_quality=float(overlaps[overlaps > 0.5].sum() / documents),
        clean_stacks=float(np.mean(stacks)),
        calibration_error=float(counts @ np.abs(predicted - observed) / max(len(truth), 1)),
        brier=float(np.square(probabilities - truth).sum() / max(len(truth), 1)),
        errors_in_least_sure_tenth=float(caught[round(len(wrong) / 10)]),
    )


def summary(streams: Sequence[Decisions]) -> dict[str, Any]:
    """The pooled scores, with each stream's under `sources`."""
    sources = {stream.source: asdict(score([stream])) for stream in streams}
    return asdict(score(streams)) | {"sources": sources}


def _overlaps(truth: Array, cuts: Array) -> Array:
    """Intersection over union, for each true and found document that share a page."""
    true, found = np.cumsum(truth), np.cumsum(cuts)
    (one, other), shared = np.unique([true, found], axis=1, return_counts=True)
    overlaps: Array = shared / (np.bincount(true)[one] + np.bincount(found)[other] - shared)
    return overlaps


def reliability(truth: Array, probabilities: Array) -> tuple[Array, Array, Array]:
    """For each bin that is not empty: its pages, their mean probability, and the share of cuts."""
    bins = np.minimum(probabilities * CALIBRATION_BINS, CALIBRATION_BINS - 1).astype(int)
    _, bins, counts = np.unique(bins, return_inverse=True, return_counts=True)
    return counts, np.bincount(bins, probabilities) / counts, np.bincount(bins, truth) / counts


def errors_found(wrong: Array, probabilities: Array) -> Array:
    """At index n, the share of all errors that lie among the n least sure pages."""
    if not wrong.any():
        return np.ones(len(wrong) + 1)
    least_sure_first = wrong[np.argsort(np.abs(probabilities - 0.5), kind="stable")]
    found: Array = np.append(0, np.cumsum(least_sure_first)) / wrong.sum()
    return found


HEADINGS = {
    "pages": "Pages",
    "errors": "Errors",
    "accuracy": "Accuracy",
    "kappa": "Kappa",
    "precision": "Precision",
    "recall": "Recall",
    "f1": "F1",
    "document_f1": "Exact docs",
    "panoptic_quality": "Panoptic",
    "clean_stacks": "Clean stacks",
    "calibration_error": "Calib. error",
    "errors_in_least_sure_tenth": "In least sure 10%",
}


def table(streams: Sequence[Decisions]) -> list[list[str]]:
    """Headings, a row for each source, and the pooled row."""
    rows = [["Source", *HEADINGS.values()]]
    for name, group in [*((stream.source, [stream]) for stream in streams), ("All", streams)]:
        scores = score(group)
        values = (getattr(scores, field) for field in HEADINGS)
        rows.append([name, *(f"{v:.3f}" if isinstance(v, float) else str(v) for v in values)])
    return rows
