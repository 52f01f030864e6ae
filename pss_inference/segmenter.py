"""The step from one page to the next: pure, in order, and with a state of bounded size."""

from collections.abc import Sequence
from typing import Protocol

from pydantic import BaseModel

from pss_inference.events import (
    CloseReason,
    DocumentCompleted,
    DocumentStarted,
    Event,
    PageRejected,
    PageSkipped,
    Place,
    Position,
    Source,
    StreamClosed,
)
from pss_inference.features import Blank, EncodedPage, Features, Rejected, Separator

CONTEXT_PAGES = 2
MAX_REVIEW_PAGES = 100
# A document is ended at this length, so that the state's lists of its pages stay bounded.
MAX_DOCUMENT = 20_000


class Judge(Protocol):
    """The part of a model that `step` uses."""

    @property
    def id(self) -> str:
        """Differs between any two models, whose features must never be compared."""

    @property
    def review_below(self) -> float:
        """A decision whose probability of being right is lower than this is doubtful."""

    def judge(self, context: Sequence[Features], page: Features) -> tuple[float, Features]:
        """The probability that `page` starts a document, and what to keep of it as context.

        `context` is the one or two pages before it, oldest first.
        """


class OpenDocument(BaseModel):
    """A run of pages. It has no `id` until a page with content makes it a document."""

    id: str | None = None
    first_page: int
    last_page: int
    first: Position
    last: Position
    places: tuple[Place, ...] = ()
    omitted: tuple[int, ...] = ()
    blank: tuple[int, ...] = ()
    turned: dict[int, int] = {}
    review_pages: tuple[int, ...] = ()

    def doubt(self, page: int) -> None:
        if page not in self.review_pages and len(self.review_pages) < MAX_REVIEW_PAGES:
            self.review_pages += (page,)


class StreamState(BaseModel):
    stream: str
    stream_id: str
    continues: str | None = None
    partition: int = 0
    pages: int = 0
    documents: int = 0
    last_page: int = 0
    after_separator: bool = False
    doubt_next: bool = False  # The next page may belong with pages that went before.
    model: str = ""
    context: tuple[Features, ...] = ()
    context_places: tuple[Place, ...] = ()  # So that another model can encode them again.
    document: OpenDocument | None = None


def step(
    model: Judge,
    state: StreamState,
    page: EncodedPage,
    position: Position,
    number: int | None = None,
) -> tuple[StreamState, list[Event]]:
    """Take the stream's next page. A `number` past the next one marks those between as missing."""
    change = _Change(state)
    change.take(model, page, position, number or state.last_page + 1)
    return change.state, change.events


def flag(state: StreamState) -> StreamState:
    """Mark the latest page for review, for a cause that only the caller can see."""
    flagged = _Change(state).state
    if flagged.document:
        flagged.document.doubt(flagged.last_page)
    return flagged


def close(state: StreamState, reason: CloseReason) -> list[Event]:
    """The last events of a stream."""
    change = _Change(state)
    change.complete()
    change.emit(StreamClosed, pages=state.pages, documents=change.state.documents, reason=reason)
    return change.events


class _Change:
    """A private copy of a state, and the events that changing it gives."""

    def __init__(self, state: StreamState) -> None:
        document = state.document.model_copy() if state.document else None
        self.state = state.model_copy(update={"document": document})
        self.events: list[Event] = []

    def emit(self, kind: type[Event], **data: object) -> None:
        names = {name: getattr(self.state, name) for name in ("stream", "stream_id", "continues")}
        self.events.append(kind.model_validate(names | data))

    def take(self, model: Judge, page: EncodedPage, position: Position, number: int) -> None:
        state = self.state
        if number <= state.last_page:
            raise ValueError(f"page {number} does not follow page {state.last_page}")
        gap = number > state.last_page + 1
        is_back = state.after_separator and isinstance(page, Blank) and not gap
        state.pages += 1
        state.last_page = number
        state.after_separator = isinstance(page, Separator)
        too_long = bool(state.document and number - state.document.first_page >= MAX_DOCUMENT)
        state.doubt_next |= gap or too_long
        if state.document and (gap or too_long):
            state.document.doubt(number)
        if too_long:
            self.complete()

        if state.after_separator or is_back:
            # Blank pages with no document yet wait for the next one, beyond the separator.
            if state.document and state.document.id:
                self.complete()
            reason = "separator sheet" if state.after_separator else "back of a separator sheet"
            self.emit(PageSkipped, page=number, reason=reason)
            return

        if isinstance(page, Features):
            document = self.decide(model, page, position, number)
        else:
            document = self.extend(position, number)
        if state.doubt_next:
            document.doubt(number)
            state.doubt_next = False
        if isinstance(page, Rejected):
            document.omitted += (number,)
            document.doubt(number)
            self.emit(PageRejected, page=number, reason=page.reason)
            return
        document.places += ((position.offset, position.index),)
        if isinstance(page, Blank):
            document.blank += (number,)

    def decide(self, model: Judge, page: Features, position: Position, number: int) -> OpenDocument:
        state, before = self.state, self.state.document
        if state.model != model.id:
            state.model, state.context = model.id, ()
        probability, doubtful, turn = 1.0, False, page.turn
        if before and before.id:
            # After a change of model there is nothing to compare with: cut, and ask for review.
            probability, page = model.judge(state.context, page) if state.context else (0.5, page)
            doubtful = not state.context or max(probability, 1 - probability) < model.review_below
            # A page that could not be read may have been the real first page.
            doubtful |= before.omitted[-1:] == (number - 1,)
            if doubtful:
                before.doubt(number)
            if probability >= 0.5:
                self.complete()
        else:
            state.context = ()
        document = self.extend(position, number)
        if doubtful:
            document.doubt(number)
        if document.id is None:
            self.start(document, probability)
        if turn:
            document.turned = document.turned | {number: turn}
        state.context = (*state.context, page)[-CONTEXT_PAGES:]
        places = *state.context_places, (position.offset, position.index)
        state.context_places = places[-len(state.context) :]
        return document

    def extend(self, position: Position, number: int) -> OpenDocument:
        document = self.state.document or OpenDocument(
            first_page=number, last_page=number, first=position, last=position
        )
        document.omitted += tuple(range(document.last_page + 1, number))
        document.last_page, document.last = number, position
        self.state.document = document
        return document

    def start(self, document: OpenDocument, confidence: float) -> None:
        self.state.documents += 1
        document.id = f"{self.state.stream_id}-d{self.state.documents}"
        self.emit(
            DocumentStarted,
            document=document.id,
            page=document.first_page,
            confidence=round(confidence, 4),
        )

    def complete(self) -> None:
        document, self.state.document = self.state.document, None
        if document is None or not document.places:
            return
        if document.id is None:  # It holds blank pages only.
            document.doubt(document.first_page)
            self.start(document, 1.0)
        self.emit(
            DocumentCompleted,
            document=document.id,
            first_page=document.first_page,
            last_page=document.last_page,
            needs_review=bool(document.review_pages),
            review_pages=document.review_pages,
            omitted=document.omitted,
            blank=document.blank,
            turned=document.turned,
            source=Source(
                partition=self.state.partition,
                first=document.first,
                last=document.last,
                pages=document.places,
            ),
        )
