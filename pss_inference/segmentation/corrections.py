"""A clerk's verdict on a cut, as the documents that it replaces and those that follow from it."""

import uuid
from collections.abc import Collection, Sequence
from typing import Literal, NamedTuple

from pss_inference.errors import PssError
from pss_inference.filing.sheets import FIRST_MISSING, LAST_MISSING
from pss_inference.page_data import Extra
from pss_inference.segmentation import extras, reasons
from pss_inference.segmentation.documents import MAX_DOCUMENT, Page
from pss_inference.segmentation.events import DocumentCompleted, DocumentCorrected

Verdict = Literal["split", "join", "accept"]
Documents = Sequence[DocumentCompleted]


class _Replacement(NamedTuple):
    action: Verdict | Literal["undo"]
    old: Documents
    new: Documents


def correct(documents: Documents, verdict: Verdict, page: int, revision: int) -> DocumentCorrected:
    """Apply a verdict on the cut before `page` to a stream's documents, which are in order.

    A verdict that the documents already follow accepts them as they are.
    """
    holder = next((document for document in documents if document.page(page)), None)
    is_cut = holder is not None and holder.pages[0].number == page
    if holder and verdict == "split" and not is_cut:
        replacement = _split(holder, page)
    elif holder and verdict == "join" and is_cut:
        replacement = _join(documents[: documents.index(holder)], holder, page)
    else:
        replacement = _accept(documents, holder, page)
    return _as_event(replacement, page, revision)


def undo(documents: Documents, page: int, before: Documents, revision: int) -> DocumentCorrected:
    """Take back the latest correction still in force, which replaced `before`."""
    numbers = {one.number for document in before for one in document.pages}
    current = [document for document in documents if document.pages[0].number in numbers]
    return _as_event(_Replacement("undo", current, before), page, revision)


def is_from_correction(document: DocumentCompleted) -> bool:
    return document.document.startswith(f"{document.stream_id}-c")


def _split(document: DocumentCompleted, page: int) -> _Replacement:
    pages, doubts = document.pages, document.review_pages
    cut = [one.number for one in pages].index(page)
    before, after = extras.divided(document.source.extras, page)
    first = _made_from([document], pages[:cut], [one for one in doubts if one < page], before)
    second = _made_from([document], pages[cut:], [one for one in doubts if one > page], after)
    return _Replacement("split", [document], [first, second])


def _join(earlier: Documents, second: DocumentCompleted, page: int) -> _Replacement:
    if not earlier:
        raise PssError("the first page has nothing to be joined to")
    first = earlier[-1]
    pages = first.pages + second.pages
    if pages[-1].number - pages[0].number >= MAX_DOCUMENT:
        raise PssError(f"a document cannot span more than {MAX_DOCUMENT:,} pages")
    first, second = _without(first, LAST_MISSING), _without(second, FIRST_MISSING)
    doubts = {*first.review_pages, *second.review_pages} - {page}
    both = [*dict.fromkeys(first.source.extras + second.source.extras)]
    return _Replacement("join", [first, second], [_made_from([first, second], pages, doubts, both)])


def _without(document: DocumentCompleted, reason: str) -> DocumentCompleted:
    """The document less one reason for review, and less the marks that have no other."""
    left = {
        page: tuple(one for one in own if one != reason)
        for page, own in document.review_reasons.items()
    }
    marked = tuple(page for page in document.review_pages if left.get(page) != ())
    return document.model_copy(update={"review_pages": marked, "review_reasons": left})


def _made_from(
    old: Documents, pages: Sequence[Page], doubts: Collection[int], own: Sequence[Extra]
) -> DocumentCompleted:
    """What the correction itself costs, such as a signature, needs review in its turn."""
    known = {
        extra
        for document in old
        for extra in extras.doubts(document.source.extras, _numbers(document.pages))
    }
    found = extras.doubts(own, _numbers(pages))
    new = {extra: page for extra, page in found.items() if extra not in known}
    why: reasons.Reasons = {}
    for page, given in (pair for document in old for pair in document.review_reasons.items()):
        why = reasons.added(why, page, *given) if page in doubts else why
    for extra, page in new.items():
        why = reasons.added(why, page, reasons.of_extra(extra))
    digests = {offset: one for document in old for offset, one in document.digests.items()}
    changes = {"digests": digests, "review_reasons": why} | _heading(old, pages)
    return old[0].model_copy(update=changes).with_pages(pages, {*doubts, *new.values()}, own)


def _heading(old: Documents, pages: Sequence[Page]) -> dict[str, object]:
    """A date and a title stay with the page that they were read on."""
    first = _first_print(pages)
    same = next((one for one in old if _first_print(one.pages) == first), None)
    return {"date": same and same.date, "title": same and same.title}


def _first_print(pages: Sequence[Page]) -> Page | None:
    return next((page for page in pages if not page.blank), None)


def _numbers(pages: Sequence[Page]) -> list[int]:
    return [page.number for page in pages]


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
    return _Replacement("accept", involved, settled)


def _as_event(replacement: _Replacement, page: int, revision: int) -> DocumentCorrected:
    """A document keeps its id exactly if its list of pages is unchanged.

    Any other gets an id that was never used, even if an undo brings back an earlier list: targets
    drop an id that they have seen. Two servers may try one revision at once, hence the random part.
    """
    action, old, new = replacement
    name = f"{old[0].stream_id}-c{revision}-{uuid.uuid4().hex[:6]}"
    ids = {document.pages: document.document for document in old}
    return DocumentCorrected(
        **old[0].model_dump(include={"stream", "stream_id", "continues"}),
        correction=name,
        revision=revision,
        action=action,
        page=page,
        replaces=tuple(document.document for document in old),
        documents=tuple(
            document.model_copy(update={"document": ids.get(document.pages, f"{name}-d{number}")})
            for number, document in enumerate(new, 1)
        ),
    )
