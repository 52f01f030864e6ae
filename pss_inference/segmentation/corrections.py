"""A clerk's verdict on a cut, as the documents that it replaces and those that follow from it."""

from typing import Literal

from pss_inference.errors import PssError
from pss_inference.filing.sheets import FIRST_MISSING, LAST_MISSING
from pss_inference.segmentation import extras
from pss_inference.segmentation.events import NO_DETAILS, DocumentCompleted, DocumentCorrected
from pss_inference.segmentation.replacements import (
    Documents,
    as_event,
    holder_of,
    made_from,
    numbers,
)

Verdict = Literal["split", "join", "accept"]
_Replacement = tuple[Verdict, Documents, Documents]  # The old documents, and then the new.


def correct(documents: Documents, verdict: Verdict, page: int, revision: int) -> DocumentCorrected:
    """Apply a verdict on the cut before `page` to a stream's documents, which are in order.

    A verdict that the documents already follow accepts them as they are.
    """
    holder = holder_of(documents, page)
    is_cut = holder is not None and holder.pages[0].number == page
    if holder and verdict == "split" and not is_cut:
        replacement = _split(holder, page)
    elif holder and verdict == "join" and is_cut:
        replacement = _join(documents[: documents.index(holder)], holder, page)
    else:
        replacement = _accept(documents, holder, page)
    return as_event(*replacement, page, revision)


def undo(
    documents: Documents, page: int, before: Documents, revision: int, was_restored: bool = False
) -> DocumentCorrected:
    """Take back the latest correction still in force, which replaced `before`."""
    touched = {one.number for document in before for one in document.pages}
    if was_restored:  # None of those held the page.
        touched.add(page)
    current = [document for document in documents if document.pages[0].number in touched]
    return as_event("undo", current, before, page, revision)


def is_from_correction(document: DocumentCompleted) -> bool:
    return document.document.startswith(f"{document.stream_id}-c")


def _split(document: DocumentCompleted, page: int) -> _Replacement:
    pages, held = document.pages, numbers(document.pages)
    cut = held.index(page)
    # A doubt about a page that the document does not hold goes by its number.
    doubts = {*document.review_pages} - {page}
    early = {one for one in doubts if (one in held[:cut] if one in held else one < page)}
    before, after = extras.divided(document.source.extras, page)
    first = made_from([document], pages[:cut], early, before)
    rest = document.model_copy(update=NO_DETAILS) if document.described else document
    second = made_from([rest], pages[cut:], doubts - early, after)
    return "split", [document], [first, second]


def _join(earlier: Documents, second: DocumentCompleted, page: int) -> _Replacement:
    if not earlier:
        raise PssError("the first page has nothing to be joined to")
    first, second = _without(earlier[-1], LAST_MISSING), _without(second, FIRST_MISSING)
    doubts = {*first.review_pages, *second.review_pages} - {page}
    both = first.source.extras + second.source.extras
    old = [second, first] if second.described and not first.described else [first, second]
    return "join", [first, second], [made_from(old, first.pages + second.pages, doubts, both)]


def _without(document: DocumentCompleted, reason: str) -> DocumentCompleted:
    """The document less one reason for review, and less the marks that have no other."""
    left = {
        page: tuple(one for one in own if one != reason)
        for page, own in document.review_reasons.items()
    }
    marked = tuple(page for page in document.review_pages if left.get(page) != ())
    return document.model_copy(update={"review_pages": marked, "review_reasons": left})


def _accept(documents: Documents, holder: DocumentCompleted | None, page: int) -> _Replacement:
    """A doubt can be about a page that no document holds, such as a rejected one."""
    involved = [document for document in documents if page in document.review_pages]
    if not involved:
        if holder is None:
            raise PssError(f"page {page} is in no completed document")
        involved = [holder]
    settled = []
    for document in involved:
        left = tuple(doubt for doubt in document.review_pages if doubt != page)
        why = {doubt: own for doubt, own in document.review_reasons.items() if doubt != page}
        changes = {"review_pages": left, "review_reasons": why, "needs_review": bool(left)}
        settled.append(document.model_copy(update=changes))
    return "accept", involved, settled
