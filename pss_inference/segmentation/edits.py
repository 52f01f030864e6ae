"""A clerk's corrections of anything but a cut: of a page, or of a document's details.

None of them settles a doubt, since a clerk may need several before a document is right.
"""

import datetime
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, Field

from pss_inference.errors import PssError
from pss_inference.page_data import Extra
from pss_inference.segmentation import extras
from pss_inference.segmentation.documents import Page
from pss_inference.segmentation.events import (
    NO_DETAILS,
    Action,
    DocumentCompleted,
    DocumentCorrected,
    PageSkipped,
    document_fields,
)
from pss_inference.segmentation.replacements import (
    Documents,
    as_event,
    holder_of,
    made_from,
    numbers,
)

REMOVED = "removed by a clerk"

# The pages that are in no document and can be restored, each as a document of its own.
Restorable = Mapping[int, DocumentCompleted]
# By id, what becomes of each document that changes. None stands for one that has no page left.
_Changes = dict[str, DocumentCompleted | None]


def _one_line(text: str | None) -> str | None:
    """Control characters cannot go into a PDF's metadata or into a header."""
    letters = (" " if _is_control(letter) else letter for letter in text or "")
    return " ".join("".join(letters).split()) or None


def _is_control(letter: str) -> bool:
    return letter < " " or "\x7f" <= letter <= "\x9f" or letter in "\ufffe\uffff"


_Text = Annotated[str | None, Field(max_length=128), AfterValidator(_one_line)]


class _Edit(BaseModel, frozen=True):
    action: Action
    page: int

    def correction(
        self, documents: Documents, restorable: Restorable, revision: int
    ) -> DocumentCorrected:
        """Apply it to a stream's documents, which are in order."""
        changes = self._changes(documents, restorable)
        old = [document for document in documents if document.document in changes]
        new = sorted(filter(None, changes.values()), key=lambda document: document.first_page)
        return as_event(self.action, old, new, self.page, revision)

    @abstractmethod
    def _changes(self, documents: Documents, restorable: Restorable) -> _Changes: ...


class Rotate(_Edit, frozen=True):
    """Turn a page clockwise."""

    action: Literal["rotate"] = "rotate"
    degrees: Literal[90, 180, 270] = 90

    def _changes(self, documents: Documents, restorable: Restorable) -> _Changes:
        holder, page = _find(documents, self.page)
        seals = (one for one in holder.source.extras if one.kind in extras.SEALS)
        if any(extras.is_kept(seal, numbers(holder.pages)) for seal in seals):
            raise PssError("a file that is signed or is an XFA form cannot be turned")
        turned = page._replace(rotation=(page.rotation + self.degrees) % 360)
        return {holder.document: _with_page(holder, turned)}


class Remove(_Edit, frozen=True):
    """Leave a page out of its document, which notes that it was there."""

    action: Literal["remove"] = "remove"

    def _changes(self, documents: Documents, restorable: Restorable) -> _Changes:
        holder, page = _find(documents, self.page)
        return {holder.document: _without(holder, page, _removal(self.page))}


class Restore(_Edit, frozen=True):
    """Bring a page back. It no longer counts as blank, so nothing drops it again."""

    action: Literal["restore"] = "restore"

    def _changes(self, documents: Documents, restorable: Restorable) -> _Changes:
        if holder_of(documents, self.page):
            holder, page = _find(documents, self.page)
            if not page.blank:
                raise PssError(f"page {self.page} is in its document already")
            return {holder.document: _with_page(holder, page._replace(blank=False))}
        if not (alone := restorable.get(self.page)):
            raise PssError(f"page {self.page} cannot be brought back")
        page, home = alone.pages[0]._replace(blank=False), home_of(documents, alone)
        changes: _Changes = {
            one.document: made_from([one], one.pages, one.review_pages, rest)
            for one in documents
            if len(rest := _other_extras(one, self.page)) < len(one.source.extras)
        }
        held = {one.number for document in documents for one in document.pages}
        own = _other_extras(alone, self.page, *held)
        if home is None:
            return changes | {"": made_from([alone], [page], (), own)}
        earlier = [one for one in home.pages if one.number < self.page]
        at = home.pages.index(max(earlier)) + 1 if earlier else 0
        pages, own = _inserted(home.pages, at, page), _other_extras(home, self.page) + own
        return changes | {home.document: made_from([home, alone], pages, home.review_pages, own)}


class Move(_Edit, frozen=True):
    """Put a page before or after another, in that one's document."""

    action: Literal["move"] = "move"
    side: Literal["before", "after"]
    to: int

    def _changes(self, documents: Documents, restorable: Restorable) -> _Changes:
        (holder, page), (target, beside) = _find(documents, self.page), _find(documents, self.to)
        others = [one for one in target.pages if one != page]
        at = others.index(beside) + (self.side == "after") if beside != page else None
        if at is None or (pages := _inserted(others, at, page)) == target.pages:
            raise PssError(f"page {self.page} is there already")
        rest = _without(holder, page)
        doubts = [one for one in holder.review_pages if one == self.page or not rest]
        own = [*target.source.extras, *_taken_along(holder)]
        grown = made_from([target, holder], pages, [*target.review_pages, *doubts], own)
        return {holder.document: rest, target.document: grown}


class Describe(_Edit, frozen=True):
    """Set the type, the date and the title of the document that holds a page."""

    action: Literal["describe"] = "describe"
    document_type: _Text = None
    date: datetime.date | None = Field(default=None, ge=datetime.date(1000, 1, 1))
    title: _Text = None

    def _changes(self, documents: Documents, restorable: Restorable) -> _Changes:
        holder, _ = _find(documents, self.page)
        details = self.model_dump(exclude={"action", "page"}) | {"described": True}
        return {holder.document: holder.model_copy(update=details)}


Edit = Rotate | Remove | Restore | Move | Describe


def removed_page(document: DocumentCompleted, page: Page) -> DocumentCompleted:
    """A page that has left the document, with all that is needed to restore it."""
    own = [*_taken_along(document), _removal(page.number)]
    return document.with_pages([page], (), own).model_copy(update=NO_DETAILS)


def skipped_page(event: PageSkipped) -> DocumentCompleted | None:
    """The same for a page that was never in a document, if the event says where it lies."""
    if not (source := event.source):
        return None
    return DocumentCompleted(
        **event.model_dump(include={"stream", "stream_id", "continues", "scan"}),
        **document_fields([Page(event.page, (source.offset, source.index))], (), source.partition),
        document=event.subject,
        digests={source.offset: source.digest} if source.digest else {},
    )


def home_of(documents: Documents, alone: DocumentCompleted) -> DocumentCompleted | None:
    """The document that a restored page goes into. With none, it becomes a document itself."""
    page = alone.first_page
    if _removal(page) in alone.source.extras:
        return next((one for one in documents if _removal(page) in one.source.extras), None)

    def last_before(document: DocumentCompleted) -> int:
        return max((one.number for one in document.pages if one.number < page), default=0)

    return max(documents, key=last_before, default=None)


def _find(documents: Documents, number: int) -> tuple[DocumentCompleted, Page]:
    if (holder := holder_of(documents, number)) and (page := holder.page(number)):
        return holder, page
    raise PssError(f"page {number} is in no completed document")


def _taken_along(document: DocumentCompleted) -> Sequence[Extra]:
    """By a page that leaves it. The last page takes the document's notes too."""
    own = document.source.extras
    return extras.of_files(own) if len(document.source.pages) > 1 else own


def _removal(page: int) -> Extra:
    return Extra(kind="page", what=REMOVED, pages=(page, page))


def _other_extras(document: DocumentCompleted, *pages: int) -> list[Extra]:
    """All but the notes that those pages were left out."""
    return [
        one for one in document.source.extras if one.kind != "page" or one.pages[0] not in pages
    ]


def _inserted(pages: Sequence[Page], at: int, page: Page) -> tuple[Page, ...]:
    return (*pages[:at], page, *pages[at:])


def _with_page(document: DocumentCompleted, page: Page) -> DocumentCompleted:
    pages = [page if one.number == page.number else one for one in document.pages]
    return made_from([document], pages, document.review_pages, document.source.extras)


def _without(document: DocumentCompleted, page: Page, *notes: Extra) -> DocumentCompleted | None:
    pages, own = [one for one in document.pages if one != page], [*document.source.extras, *notes]
    return made_from([document], pages, document.review_pages, own) if pages else None
