"""A clerk's word on a cut, as the documents that it replaces and those that follow from it."""

import uuid
from collections.abc import Collection, Sequence
from typing import Literal

from pss_inference.errors import PssError
from pss_inference.events import DocumentCompleted, DocumentCorrected, Position, Source
from pss_inference.segmenter import MAX_DOCUMENT

Verdict = Literal["split", "join", "accept"]


def regroup(
    documents: Sequence[DocumentCompleted], pages: Collection[int], doubts: Collection[int]
) -> DocumentCompleted:
    """Those of the documents' pages as one document, under the id of the first."""
    places = {n: at for one in documents for n, at in one.places.items() if n in pages}
    first, last = min(places), max(places)
    if last - first >= MAX_DOCUMENT:
        raise PssError(f"a document cannot span more than {MAX_DOCUMENT:,} pages")
    start, end = (Position(offset=places[n][0], index=places[n][1]) for n in (first, last))
    partition = documents[0].source.partition
    return documents[0].model_copy(
        update={
            "first_page": first,
            "last_page": last,
            "needs_review": bool(doubts),
            "review_pages": tuple(sorted(doubts)),
            "omitted": tuple(page for page in range(first, last) if page not in places),
            "blank": tuple(page for one in documents for page in one.blank if page in places),
            "turned": {
                n: turn for one in documents for n, turn in one.turned.items() if n in places
            },
            "source": Source(partition=partition, first=start, last=end, pages=(*places.values(),)),
        }
    )


def correct(
    documents: Sequence[DocumentCompleted], verdict: Verdict, page: int, revision: int
) -> DocumentCorrected:
    """About the cut before `page`. A verdict that the documents already follow accepts them."""
    holders = [number for number, one in enumerate(documents) if one.first_page <= page]
    holder = documents[holders[-1]] if holders else None
    held = holder.places if holder else {}
    involved = [one for one in documents if page in one.review_pages]
    if not (page in held or involved):
        raise PssError(f"page {page} is in no completed document")
    if holder and page in held:
        if verdict == "split" and page != min(held):
            doubts = set(holder.review_pages)
            halves = [
                regroup([holder], {n for n in held if n < page}, {n for n in doubts if n < page}),
                regroup([holder], {n for n in held if n >= page}, {n for n in doubts if n > page}),
            ]
            return _event("split", page, revision, [holder], halves)
        if verdict == "join" and page == min(held):
            if len(holders) < 2:
                raise PssError("the first page has nothing to be joined to")
            both = documents[holders[-2]], holder
            doubts = {*both[0].review_pages, *holder.review_pages} - {page}
            joined = regroup(both, {*both[0].places, *held}, doubts)
            return _event("join", page, revision, both, [joined])
        involved = involved or [holder]
    settled = []
    for one in involved:
        left = tuple(doubt for doubt in one.review_pages if doubt != page)
        settled.append(one.model_copy(update={"review_pages": left, "needs_review": bool(left)}))
    return _event("accept", page, revision, involved, settled)


def undo(
    documents: Sequence[DocumentCompleted],
    page: int,
    before: Sequence[DocumentCompleted],
    revision: int,
) -> DocumentCorrected:
    """Of the latest correction still in force, which replaced `before`."""
    pages = {number for one in before for number in one.places}
    return _event("undo", page, revision, [d for d in documents if min(d.places) in pages], before)


def _event(
    action: Verdict | Literal["undo"],
    page: int,
    revision: int,
    old: Sequence[DocumentCompleted],
    new: Sequence[DocumentCompleted],
) -> DocumentCorrected:
    # Two servers may try the same revision at once, and no id may be used twice.
    name = f"{old[0].stream_id}-c{revision}-{uuid.uuid4().hex[:6]}"
    same = {(one.source.pages, one.first_page): one.document for one in old}
    ids = [
        same.get((one.source.pages, one.first_page), f"{name}-d{n}") for n, one in enumerate(new, 1)
    ]
    return DocumentCorrected(
        **old[0].model_dump(include={"stream", "stream_id", "continues"}),
        correction=name,
        revision=revision,
        action=action,
        page=page,
        replaces=tuple(one.document for one in old),
        documents=tuple(
            one.model_copy(update={"document": id_}) for one, id_ in zip(new, ids, strict=True)
        ),
    )
