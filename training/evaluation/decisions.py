"""A model's decisions on a stream whose true boundaries are known."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import numpy as np

from pss_inference.arrays import Array
from pss_inference.encoding.encoder import Encoder
from pss_inference.errors import PssError
from pss_inference.models.model import Model
from pss_inference.page_data import EncodedPage, Features, Judgement, Memory, Reading, Rejected
from pss_inference.progress import track
from pss_inference.scans.folders import find_files
from pss_inference.segmentation.events import DocumentStarted
from pss_inference.segmentation.step import BoundaryModel, StreamState, close, step
from training.documents import Document

log = logging.getLogger(__name__)

PagePlace = tuple[Path, int]  # A file, and the index of a page in it.
PlacedPage = tuple[PagePlace, EncodedPage]


@dataclass(frozen=True)
class Decisions:
    """What a model decided for each page of one stream."""

    source: str
    pages: Sequence[PagePlace]
    cuts: Array  # For each page, whether a document was started there,
    probabilities: Array  # and the probability that was given to that.

    @property
    def truth(self) -> Array:
        return np.array([index == 0 for _, index in self.pages])

    @property
    def mistakes(self) -> Array:
        """The indexes of the pages decided wrongly."""
        return np.flatnonzero(self.cuts != self.truth)

    def doubtful(self, review_below: float) -> Array:
        return np.asarray(np.maximum(self.probabilities, 1 - self.probabilities) < review_below)


class _Recording:
    """Events give the probability of a cut, but not that of a page that was left uncut."""

    def __init__(self, model: BoundaryModel) -> None:
        self.id, self.review_below, self._model = model.id, model.review_below, model
        self.latest = 0.0

    def judge(
        self, context: Sequence[Features], page: Features, memory: Memory | None
    ) -> Judgement:
        judgement = self._model.judge(context, page, memory)
        self.latest = judgement.probability
        return judgement


def decide(model: BoundaryModel, source: str, pages: Iterable[PlacedPage]) -> Decisions:
    """Through the same `step` as the service."""
    recording, state = _Recording(model), StreamState(stream=source, stream_id="")
    places, probabilities, events = [], [], []
    for place, page in pages:
        recording.latest = 0.0
        state, given = step(recording, state, page, (state.pages, 0))
        places.append(place)
        probabilities.append(recording.latest)
        events += given
    cuts = np.zeros(len(places), bool)
    cuts[0] = True
    for event in events + close(state, "end"):
        if isinstance(event, DocumentStarted):
            cuts[event.page - 1] = True
    # A separator or a blank page can move a cut away from the page that the model judged.
    judged = np.array(probabilities)
    return Decisions(source, places, cuts, np.where((judged >= 0.5) == cuts, judged, cuts))


def decide_documents(model: Model, source: str, documents: Iterable[Document]) -> Decisions:
    """For documents that are read already, in the order given."""
    pages = (
        ((document.path, index), model.encode([page])[0] if isinstance(page, Reading) else page)
        for document in documents
        for index, page in enumerate(document.pages)
    )
    return decide(model, source, pages)


def _sources(folders: Sequence[Path]) -> dict[Path, Path]:
    """Each file's stream, in order: its folder or subfolder, with the files sorted.

    A file alone in a subfolder would have no cut to find, and so joins the folder that was given.
    """
    given = {file: folder for folder in folders for file in find_files([folder])}
    sizes, streams = Counter(file.parent for file in given), defaultdict(list)
    for file, folder in given.items():
        streams[folder if sizes[file.parent] == 1 and folder != file else file.parent].append(file)
    return {file: source for source, files in streams.items() for file in files}


def decide_folders(encoder: Encoder, folders: Sequence[Path]) -> list[Decisions]:
    places, sources = [], _sources(folders)
    for file in sources:
        if isinstance(count := encoder.count(file), Rejected):
            log.warning("%s is left out: %s", file, count.reason)
        else:
            places += [(file, index) for index in range(count)]
    pages = zip(places, track(encoder.encode_all(places), "Scoring", len(places)), strict=True)
    streams = [
        decide(encoder.model, str(folder), stream)
        for folder, stream in groupby(_readable(pages), key=lambda page: sources[page[0][0]])
    ]
    if not streams:
        raise PssError("none of the files can be read")
    return streams


def _readable(pages: Iterable[PlacedPage]) -> Iterator[PlacedPage]:
    for file, group in groupby(pages, key=lambda page: page[0][0]):
        own = list(group)
        if reasons := [page.reason for _, page in own if isinstance(page, Rejected)]:
            log.warning("%s is left out: %s", file, reasons[0])
        else:
            yield from own
