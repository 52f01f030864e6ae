"""What the review page is told of the streams, as JSON."""

from dataclasses import asdict
from typing import Any

from pss_inference.segmentation.edits import REMOVED
from pss_inference.segmentation.events import DocumentCompleted
from streams.review.backend import ReviewBackend
from streams.review.store import Decision, Stream

_MOST_STREAMS = 200


def stream_list(backend: ReviewBackend) -> list[dict[str, Any]]:
    return [_summary(backend, stream) for stream in backend.store.streams(_MOST_STREAMS)]


def stream_view(backend: ReviewBackend, stream: Stream) -> dict[str, Any]:
    documents = backend.store.documents(stream.id)
    held = {page.number for one in documents for page in one.pages}
    suggested = backend.store.suggested_types(stream.id)
    like = backend.store.like_doubts(stream.id)
    doubts = {page for one in documents for page in one.review_pages} | like.keys()
    restorable = backend.store.restorable(stream.id)
    restorable = {page: restorable[page] for page in restorable.keys() - held}
    left_out = dict.fromkeys(doubts, "missing") | backend.store.left_out(stream.id)

    def is_ready(page: int) -> bool:
        """A page of the document that is still open must wait for that document."""
        return stream.closed or page <= stream.last_page

    return _summary(backend, stream) | {
        "documents": [_document(one, suggested.get(one.document)) for one in documents],
        "doubts": sorted(filter(is_ready, doubts)),
        "why": _reasons(documents),
        "restorable": sorted(restorable),
        "turned": {
            page: degrees
            for one in (*documents, *restorable.values())
            for page, degrees in one.turned.items()
        },
        "like": {page: {"action": action, "page": at} for page, (action, at) in like.items()},
        "left_out": {page: left_out[page] for page in filter(is_ready, left_out.keys() - held)},
        "last": _decision(backend.store.decision(stream.id, stream.revision)),
        "undo": _decision(backend.store.latest(stream.id)),
    }


def _summary(backend: ReviewBackend, stream: Stream) -> dict[str, Any]:
    return asdict(stream) | {"trouble": backend.trouble(stream.id)}


def _reasons(documents: list[DocumentCompleted]) -> dict[int, tuple[str, ...]]:
    """The documents on both sides of a cut can have reasons to doubt it."""
    found: dict[int, tuple[str, ...]] = {}
    for page, own in (pair for one in documents for pair in one.review_reasons.items()):
        found[page] = tuple(dict.fromkeys(found.get(page, ()) + own))
    return found


def _document(document: DocumentCompleted, suggested: str | None) -> dict[str, Any]:
    kind = document.document_type if document.described else document.document_type or suggested
    return {
        "id": document.document,
        "pages": [page.number for page in document.pages],
        "blank": document.blank,
        "removed": [one.page for one in document.left_out if one.what == REMOVED],
        "details": document.model_dump(mode="json", include={"date", "title"})
        | {"document_type": kind},
        "left_out": [one.what for one in document.left_out if one.page is None],
    }


def _decision(made: Decision | None) -> dict[str, Any] | None:
    return {"action": made.action, "page": made.page, "clerk": made.clerk} if made else None
