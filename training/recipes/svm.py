"""The SVM of Wiedemann and Heyer (2018)."""

from collections.abc import Sequence
from pathlib import Path

from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

from pss_inference.arrays import Array
from pss_inference.models.manifest import StoredModel
from pss_inference.models.paper.svm import svm_input
from pss_inference.reading.settings import Reader
from training.documents import read_documents
from training.recipes.job import Job, Trained
from training.recipes.text_stream import REVIEW_BELOW, TOPICS, Stream, prepare


def train(job: Job, files: Sequence[Path], reader: Reader) -> Trained:
    stream = prepare(list(read_documents(files, reader, job.cache)), job.seed)
    return Trained(train_svm(stream, job.svm_steps))


def train_svm(stream: Stream, steps: int = 4) -> StoredModel:
    size = stream.vocabulary_size
    width = (size, size + TOPICS, size + TOPICS + 2, None)[steps - 1]
    pairs = zip(stream.pages, stream.pages[1:], strict=False)
    inputs = sparse.vstack([sparse.csr_matrix(svm_input(*pair, size)[:width]) for pair in pairs])
    starts, held = stream.starts[1:], stream.held_back[1:]

    def fit(rows: Array | slice) -> LinearSVC:
        return LinearSVC(random_state=stream.seed, max_iter=20_000).fit(inputs[rows], starts[rows])

    # A margin is no probability. Scaling it makes one, and moves no decision.
    scale = 1.0
    if all(len(set(starts[rows])) == 2 for rows in (held, ~held)):
        margins = fit(~held).decision_function(inputs[held])[:, None]
        scale = LogisticRegression(fit_intercept=False).fit(margins, starts[held]).coef_.item()
    svm, scale = fit(slice(None)), max(scale, 0.1)
    weights = {"svm.weight": scale * svm.coef_[0], "svm.bias": scale * svm.intercept_}
    return StoredModel.of("svm", stream.topics | weights, REVIEW_BELOW)
