"""Documents that are made from others, and the event that puts them in their place."""

import uuid
from collections.abc import Collection, Sequence

from pss_inference.errors import PssError
from pss_inference.page_data import Extra
from pss_inference.segmentation import extras, reasons
from pss_inference.segmentation.documents import MAX_DOCUMENT, Page
from pss_inference.segmentation.events import (
    NO_DETAILS,
    Action,
    DocumentCompleted,
    DocumentCorrected,
)

Documents = Sequence[DocumentCompleted]


def numbers(pages: Sequence[Page]) -> list[int]:
    return [page.number for page in pages]


def holder_of(documents: Documents, page: int) -> DocumentCompleted | None:
    return next((document for document in documents if document.page(page)), None)


def made_from(
    old: Documents, pages: Sequence[Page], doubts: Collection[int], own: Sequence[Extra]
) -> DocumentCompleted:
    """The successor of `old[0]`, which may have pages of the others too.

    What the correction itself costs, such as a signature, needs review in its turn.
    """
    held = numbers(pages)
    if max(held) - min(held) >= MAX_DOCUMENT:
        raise PssError(f"a document cannot span more than {MAX_DOCUMENT:,} pages")
    own = [*dict.fromkeys(own)]
    known = {
        extra
        for document in old
        for extra in extras.doubts(document.source.extras, numbers(document.pages))
    }
    new = {extra: page for extra, page in extras.doubts(own, held).items() if extra not in known}
    why: reasons.Reasons = {}
    for page, given in (pair for document in old for pair in document.review_reasons.items()):
        why = reasons.added(why, page, *given) if page in doubts else why
    for extra, page in new.items():
        why = reasons.added(why, page, reasons.of_extra(extra))
    digests = {offset: one for document in old for offset, one in document.digests.items()}
    changes = {"digests": digests, "review_reasons": why} | _details(old, pages)
    return old[0].model_copy(update=changes).with_pages(pages, {*doubts, *new.values()}, own)


def _details(old: Documents, pages: Sequence[Page]) -> dict[str, object]:
    """A clerk's details stay with their document, and others with the page they were read on."""
    first = _first_print(pages)
    same = (one for one in old if _first_print(one.pages) == first)
    origin = old[0] if old[0].described else next(same, None)
    return origin.details if origin else {**NO_DETAILS}


def _first_print(pages: Sequence[Page]) -> int | None:
    return next((page.number for page in pages if not page.blank), None)


def as_event(
    action: Action, old: Documents, new: Documents, page: int, revision: int
) -> DocumentCorrected:
    """A document keeps its id exactly if its list of pages is unchanged.

    Any other gets an id that was never used, even if an undo brings back an earlier list: targets
    drop an id that they have seen. Two servers may try one revision at once, hence the random part.
    """
    sample = (old or new)[0]
    name = f"{sample.stream_id}-c{revision}-{uuid.uuid4().hex[:6]}"
    ids = {document.pages: document.document for document in old}
    return DocumentCorrected(
        **sample.model_dump(include={"stream", "stream_id", "continues"}),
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
