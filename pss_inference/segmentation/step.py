"""The step from one page to the next: pure, in order, and with a state of bounded size."""

from collections.abc import Sequence
from typing import Protocol

from pydantic import BaseModel

from pss_inference.filing.heading import quick_heading
from pss_inference.filing.sheets import MOST_NUMBERS, printed_numbers, sheet_faults
from pss_inference.page_data import (
    Blank,
    EncodedPage,
    Extra,
    Features,
    Judgement,
    Memory,
    Rejected,
    Separator,
    Unanalysed,
)
from pss_inference.segmentation import reasons
from pss_inference.segmentation.documents import MAX_DOCUMENT, OpenDocument, Page, Place
from pss_inference.segmentation.events import (
    CloseReason,
    DocumentCompleted,
    DocumentStarted,
    Event,
    PageRejected,
    PageSkipped,
    PageSource,
    PageUnanalysed,
    StreamClosed,
    digests_at,
    document_fields,
)
from pss_inference.segmentation.extras import doubts, is_between_files, left_out, with_extras

CONTEXT_PAGES = 2


class BoundaryModel(Protocol):
    """The part of a model that `step` uses."""

    @property
    def id(self) -> str:
        """Differs between any two models, whose features must never be compared."""

    @property
    def review_below(self) -> float:
        """A decision whose probability of being right is lower than this is doubtful."""

    def judge(
        self, context: Sequence[Features], page: Features, memory: Memory | None
    ) -> Judgement:
        """`context` is the one or two pages before `page`, oldest first.

        `memory` is that of the judgement before. With none, the page before is a known first page.
        """


class StreamState(BaseModel):
    """All that `step` remembers of an open stream."""

    stream: str
    stream_id: str
    continues: str | None = None
    scan: str | None = None
    partition: int = 0
    digests: dict[int, str] = {}  # Of the records that the document and the context lie in.
    pages: int = 0
    documents: int = 0
    last_page: int = 0
    after_separator: bool = False
    doubt_next: bool = False  # The next page may belong with pages that went before.
    doubt_reason: str = reasons.RESUMED
    model: str = ""
    context: tuple[Features, ...] = ()
    context_places: tuple[Place, ...] = ()  # So that another model can encode them again.
    memory: Memory | None = None
    document: OpenDocument | None = None
    extras: tuple[Extra, ...] = ()  # Of the pages since the last completed document.


def step(
    model: BoundaryModel,
    state: StreamState,
    page: EncodedPage,
    source: Place,
    number: int | None = None,
    extras: Sequence[Extra] = (),
    digest: str | None = None,
) -> tuple[StreamState, list[Event]]:
    """Take the stream's next page. A `number` past the next one marks those between as missing.

    The pages of its `extras` count from this one. `digest` is that of its record.
    """
    change, number = _Change(state), number or state.last_page + 1
    change.extras = [extra.shifted(number) for extra in extras]
    change.take(model, page, Page(number, source), digest)
    if digest:
        after = change.state
        held = [one.source for one in after.document.pages] if after.document else []
        known = after.digests | {source[0]: digest}
        after.digests = digests_at(known, [*held, *after.context_places])
    change.state.extras = with_extras(change.state.extras, change.extras)
    return change.state, change.events


def mark_latest_page(state: StreamState) -> StreamState:
    """Mark the latest page for review, since the caller sees that its document may continue."""
    marked = _Change(state).state
    if marked.document:
        marked.document.mark_for_review(marked.last_page, reasons.MAY_CONTINUE)
    return marked


def close(state: StreamState, reason: CloseReason) -> list[Event]:
    """The last events of a stream."""
    # A scanner that falls silent may have stopped in the middle of a document.
    change = _Change(mark_latest_page(state) if reason == "idle" else state)
    change.complete()
    counts = {"pages": state.pages, "documents": change.state.documents}
    change.emit(StreamClosed, **counts, reason=reason, left_out=left_out(change.state.extras))
    return change.events


class _Change:
    """A private copy of a state, and the events that changing it gives."""

    def __init__(self, state: StreamState) -> None:
        document = state.document.model_copy() if state.document else None
        self.state = state.model_copy(update={"document": document})
        self.events: list[Event] = []
        self.extras: list[Extra] = []  # Of the page in hand, whose document is not yet known.

    def emit(self, kind: type[Event], **data: object) -> None:
        names = self.state.model_dump(include={"stream", "stream_id", "continues", "scan"})
        self.events.append(kind.model_validate(names | data))

    def take(
        self, model: BoundaryModel, content: EncodedPage, page: Page, digest: str | None
    ) -> None:
        state = self.state
        is_next = page.number == state.last_page + 1
        is_back = state.after_separator and isinstance(content, Blank) and is_next
        self.advance_to(page.number)
        state.after_separator = isinstance(content, Separator)
        if isinstance(content, Separator) or is_back:
            self.skip(page, "back of a separator sheet" if is_back else "separator sheet", digest)
            return
        if isinstance(content, Features):
            if content.has_separator_code:
                self.end_at_separator()
                state.doubt_next, state.doubt_reason = True, reasons.SEPARATOR_CODE
            document = self.decide(model, content, page._replace(rotation=content.turn))
            if len(document.numbers) < MOST_NUMBERS:
                document.numbers += printed_numbers(content, page.number)
        elif isinstance(content, Blank):
            document = self.add(page._replace(blank=True))
        elif isinstance(content, Unanalysed):
            document = self.keep_unanalysed(content, page)
        else:
            document = self.reject(content, page)
        if state.doubt_next:
            document.mark_for_review(page.number, state.doubt_reason)
            state.doubt_next = False

    def advance_to(self, number: int) -> None:
        """A gap in the numbers, or a document that is too long, needs review on both sides."""
        state = self.state
        if number <= state.last_page:
            raise ValueError(f"page {number} does not follow page {state.last_page}")
        too_long = bool(state.document and number - state.document.first_page >= MAX_DOCUMENT)
        if too_long or number > state.last_page + 1:
            state.doubt_next = True
            state.doubt_reason = reasons.TOO_LONG if too_long else reasons.NOT_ARRIVED
            if state.document:
                state.document.mark_for_review(number, state.doubt_reason)
        if too_long:
            self.complete()
        state.pages += 1
        state.last_page = number

    def end_at_separator(self) -> None:
        # Blank pages with no document yet wait for the next one, beyond the separator.
        if self.state.document and self.state.document.id:
            self.complete()

    def skip(self, page: Page, reason: str, digest: str | None) -> None:
        self.end_at_separator()
        source = PageSource.at(self.state.partition, page.source, digest)
        self.leave_out(PageSkipped, page, reason, source=source)

    def leave_out(self, kind: type[Event], page: Page, reason: str, **data: object) -> None:
        self.extras.append(Extra(kind="page", what=reason, pages=(page.number, page.number)))
        self.emit(kind, page=page.number, reason=reason, **data)

    def reject(self, content: Rejected, page: Page) -> OpenDocument:
        document = self.extend_range(page)
        document.ends_unread = True
        document.mark_for_review(page.number, reasons.UNREADABLE)
        self.leave_out(PageRejected, page, content.reason)
        return document

    def keep_unanalysed(self, content: Unanalysed, page: Page) -> OpenDocument:
        document = self.add(page)
        document.ends_unread = True
        document.mark_for_review(page.number, reasons.UNANALYSED)
        if document.id is None:
            self.state.context = ()  # It is of the document before.
            self.start(document, 1.0)
        self.emit(
            PageUnanalysed, page=page.number, reason=content.reason, traceback=content.traceback
        )
        return document

    def decide(self, model: BoundaryModel, features: Features, page: Page) -> OpenDocument:
        state, before = self.state, self.state.document
        if not (before and before.id):  # Nothing precedes it, or a separator does.
            state.context = ()
            self.remember(model, features, page)
            self.start(document := self.add(page), 1.0, features)
            return document

        context = state.context if state.model == model.id else ()
        try:
            # With nothing to compare the page with, as after a change of model, cut for review.
            unsure = Judgement(0.5, features)
            probability, features, memory = (
                model.judge(context, features, state.memory) if context else unsure
            )
        except Exception as error:
            state.context = ()  # One of those pages may be the cause.
            self.remember(model, features, page)
            return self.keep_unanalysed(Unanalysed.from_error(error), page)
        self.remember(model, features, page, memory)
        if is_between_files([*state.extras, *self.extras], page.number):
            probability = max(probability, 0.5)  # A join is then left to a clerk.

        # A page that the model could not look at may have been the real first page.
        is_sure = max(probability, 1 - probability) >= model.review_below
        doubtful = not (is_sure and context) or before.ends_unread
        reason = reasons.AFTER_UNREAD if before.ends_unread else reasons.UNSURE
        if doubtful:
            before.mark_for_review(page.number, reason)
        if probability >= 0.5:
            self.complete()
        document = self.add(page)
        if doubtful:
            document.mark_for_review(page.number, reason)
        if document.id is None:
            self.start(document, probability, features)
        return document

    def remember(
        self, model: BoundaryModel, features: Features, page: Page, memory: Memory | None = None
    ) -> None:
        """Keep the page as context for the next ones. Features of two models are never mixed."""
        state = self.state
        earlier = state.context if state.model == model.id else ()
        state.model, state.context = model.id, (*earlier, features)[-CONTEXT_PAGES:]
        state.memory = memory
        state.context_places = (*state.context_places, page.source)[-len(state.context) :]

    def extend_range(self, page: Page) -> OpenDocument:
        number, source = page.number, page.source
        document = self.state.document or OpenDocument(
            first_page=number, last_page=number, first=source, last=source
        )
        document.last_page, document.last, document.ends_unread = number, source, False
        self.state.document = document
        return document

    def add(self, page: Page) -> OpenDocument:
        document = self.extend_range(page)
        document.pages += (page,)
        return document

    def start(
        self, document: OpenDocument, confidence: float, first: Features | None = None
    ) -> None:
        if first:
            document.date, document.title = quick_heading(first)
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
        if document is None or not document.pages:
            return
        if document.id is None:  # It holds blank pages only.
            document.mark_for_review(document.first_page, reasons.ALL_BLANK)
            self.start(document, 1.0)
        ends = Page(document.first_page, document.first), Page(document.last_page, document.last)
        extras, self.state.extras = self.state.extras, ()
        for extra, doubt in doubts(extras, [page.number for page in document.pages]).items():
            document.mark_for_review(doubt, reasons.of_extra(extra))
        for doubt, fault in _sheet_faults(document).items():
            document.mark_for_review(doubt, fault)
        marked, partition = document.review_pages, self.state.partition
        fields = document_fields(document.pages, marked, partition, extras, ends)
        fields |= document.model_dump(include={"review_reasons", "date", "title"})
        digests = digests_at(self.state.digests, [page.source for page in document.pages])
        self.emit(DocumentCompleted, document=document.id, digests=digests, **fields)


def _sheet_faults(document: OpenDocument) -> dict[int, str]:
    """A page that was rejected, or that did not arrive, is marked already and counts as there."""
    pages = range(document.first_page, document.last_page + 1)
    blank = [page.number for page in document.pages if page.blank]
    return sheet_faults(document.numbers, pages, blank)
