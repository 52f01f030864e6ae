"""The events of a stream, and their form as CloudEvents 1.0."""

import json
from typing import Any, ClassVar, Literal

from pydantic import BaseModel

CloseReason = Literal["end", "idle"]


class Position(BaseModel, frozen=True):
    """Where a page lies: its record (a file, for `pss split`) and its index in that, from 0."""

    offset: int
    index: int


class Source(BaseModel, frozen=True):
    partition: int
    first: Position
    last: Position


class Event(BaseModel, frozen=True):
    type: ClassVar[str]
    stream: str
    stream_id: str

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
    document: str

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
    type = "pss.document.started"
    page: int
    confidence: float


class DocumentCompleted(DocumentEvent, frozen=True):
    type = "pss.document.completed"
    first_page: int
    last_page: int
    needs_review: bool
    review_pages: tuple[int, ...]
    omitted: tuple[int, ...]
    source: Source


class PageSkipped(PageEvent, frozen=True):
    type = "pss.page.skipped"


class PageRejected(PageEvent, frozen=True):
    type = "pss.page.rejected"


class StreamClosed(Event, frozen=True):
    type = "pss.stream.closed"
    pages: int
    documents: int
    reason: CloseReason
