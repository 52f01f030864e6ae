"""The events of a stream, and their form as CloudEvents 1.0."""

import json
from typing import Annotated, Any, ClassVar, Literal

from pydantic import BaseModel, Field

CloseReason = Literal["end", "idle"]
# Ids name files, so one that came from the bus must not be able to hold a path.
Id = Annotated[str, Field(pattern=r"^[\w-]{0,80}$")]
Place = tuple[int, int]  # A position, in short.


class Position(BaseModel, frozen=True):
    """Where a page lies: its record (a file, for `pss split`) and its index in that, from 0."""

    offset: int
    index: int


class Source(BaseModel, frozen=True):
    partition: int
    first: Position
    last: Position
    pages: tuple[Place, ...] = Field(description="The offset and index of each page that it holds")


class Event(BaseModel, frozen=True):
    type: ClassVar[str]
    stream: str
    stream_id: Id
    continues: Id | None = Field(
        None,
        description="The stream_id of the closed stream that this one resumes",
        exclude_if=lambda value: value is None,
    )

    @property
    def subject(self) -> str:
        """What tells this event from the others of its type."""
        return self.stream_id

    def to_cloudevent(self) -> dict[str, Any]:
        """The structured form. It holds no clock time, so a replay repeats it exactly."""
        return {
            "specversion": "1.0",
            "id": f"{self.subject}-{self.type.rpartition('.')[2]}",
            "source": "/pss",
            "type": self.type,
            "subject": self.subject,
            "datacontenttype": "application/json",
            "data": self.model_dump(mode="json"),
        }

    def to_json(self) -> str:
        return json.dumps(self.to_cloudevent(), separators=(",", ":"))


class DocumentEvent(Event, frozen=True):
    document: Id

    @property
    def subject(self) -> str:
        return self.document


class PageEvent(Event, frozen=True):
    page: int
    reason: str

    @property
    def subject(self) -> str:
        return f"{self.stream_id}-p{self.page}"


class DocumentStarted(DocumentEvent, frozen=True):
    """A document starts at this page. Sent as soon as that page is decided."""

    type = "pss.document.started"
    page: int
    confidence: float = Field(description="The probability that a document starts here")


class DocumentCompleted(DocumentEvent, frozen=True):
    """A document is whole: the next one has started, or the stream has closed."""

    type = "pss.document.completed"
    first_page: int
    last_page: int
    needs_review: bool
    review_pages: tuple[int, ...] = Field(description="Up to 100 pages to look at")
    omitted: tuple[int, ...] = Field(description="Pages in its range that it does not hold")
    blank: tuple[int, ...]
    turned: dict[int, int] = Field(description="Page to the clockwise degrees that right it")
    source: Source

    @property
    def places(self) -> dict[int, Place]:
        """Each page that it holds, in order, and where that lies."""
        omitted = set(self.omitted)
        held = (page for page in range(self.first_page, self.last_page + 1) if page not in omitted)
        return dict(zip(held, self.source.pages, strict=True))


class DocumentCorrected(Event, frozen=True):
    """A clerk changed or confirmed a cut. Only the first event of each revision counts."""

    type = "pss.document.corrected"
    correction: Id
    revision: int = Field(description="Counts the stream's corrections, from 1")
    action: Literal["split", "join", "accept", "undo"]
    page: int
    replaces: tuple[Id, ...]
    documents: tuple[DocumentCompleted, ...] = Field(
        description="What stands in their place. One with the same pages keeps its id"
    )

    @property
    def subject(self) -> str:
        return self.correction


class DocumentClassified(DocumentEvent, frozen=True):
    """What the index makes of a completed document."""

    type = "pss.document.classified"
    suggested_type: str | None
    confidence: float
    rescan_of: str | None = Field(description="The indexed document that this is another scan of")


class PageSkipped(PageEvent, frozen=True):
    """A separator sheet, or its blank back."""

    type = "pss.page.skipped"


class PageRejected(PageEvent, frozen=True):
    """A page cannot be read. Its document needs review."""

    type = "pss.page.rejected"


class StreamClosed(Event, frozen=True):
    """Sent after the stream's last document."""

    type = "pss.stream.closed"
    pages: int
    documents: int
    reason: CloseReason


EVENT_TYPES: dict[str, type[Event]] = {
    kind.type: kind
    for kind in (
        DocumentStarted,
        DocumentCompleted,
        DocumentCorrected,
        DocumentClassified,
        PageSkipped,
        PageRejected,
        StreamClosed,
    )
}


def parse_event(text: str | bytes) -> Event:
    """Raises ValueError for anything else."""
    try:
        fields = json.loads(text)
        return EVENT_TYPES[fields["type"]].model_validate(fields["data"])
    except (LookupError, TypeError):
        raise ValueError("not an event of pss") from None
