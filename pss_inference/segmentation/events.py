"""The events of a stream, and their form as CloudEvents 1.0."""

import datetime
import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BaseModel, Field, model_validator
from pydantic.json_schema import SkipJsonSchema

from pss_inference.page_data import Extra
from pss_inference.segmentation.documents import Page, Place
from pss_inference.segmentation.extras import LeftOut, concerning, left_out

CloseReason = Literal["end", "idle"]
Action = Literal[
    "split", "join", "accept", "rotate", "remove", "restore", "move", "describe", "undo"
]
NO_DETAILS = {"date": None, "title": None, "document_type": None, "described": False}
# Ids name files, so one that came from the bus must not be able to hold a path.
Id = Annotated[str, Field(pattern=r"^[\w-]{0,80}$")]


def _is_empty(value: object) -> bool:
    return not value


def _is_none(value: object) -> bool:
    return value is None


class Position(BaseModel, frozen=True):
    """Where a page lies: its record (a file, for `pss split`) and its index in that, from 0."""

    offset: int
    index: int

    @classmethod
    def of(cls, place: Place) -> Self:
        return cls(offset=place[0], index=place[1])


class PageSource(Position, frozen=True):
    """Where a page lies that is in no document."""

    partition: int
    digest: str | None = Field(
        default=None, description="As in a document's digests", exclude_if=_is_none
    )

    @classmethod
    def at(cls, partition: int, place: Place, digest: str | None = None) -> Self:
        return cls(partition=partition, offset=place[0], index=place[1], digest=digest)


class Source(BaseModel, frozen=True):
    """Where a document's pages lie."""

    partition: int
    first: Position
    last: Position
    pages: tuple[Place, ...] = Field(
        description="The offset and index of each page that it holds, by rising number"
    )
    extras: tuple[Extra, ...] = Field(
        default=(), description="What came with the pages", exclude_if=_is_empty
    )


class Event(BaseModel, frozen=True):
    """Something that has happened in a stream."""

    type: ClassVar[str]
    stream: str
    stream_id: Id
    continues: Id | None = Field(
        None,
        description="The stream_id of the closed stream that this one resumes",
        exclude_if=_is_none,
    )
    scan: Id | None = Field(
        None,
        description="The digest of the scan header of the stream's records, in lower case",
        exclude_if=_is_none,
    )

    @property
    def subject(self) -> str:
        """What tells this event from the others of its type."""
        return self.stream_id

    @property
    def id(self) -> str:
        """The CloudEvents id, which a repeat of the event shares."""
        return f"{self.subject}-{self.type.rpartition('.')[2]}"

    def to_cloudevent(self) -> dict[str, Any]:
        """The structured form. It holds no clock time, so a replay repeats it exactly."""
        return {
            "specversion": "1.0",
            "id": self.id,
            "source": "/pss",
            "type": self.type,
            "subject": self.subject,
            "datacontenttype": "application/json",
            "data": self.model_dump(mode="json"),
        }

    def to_json(self) -> str:
        return json.dumps(self.to_cloudevent(), separators=(",", ":"))


class DocumentEvent(Event, frozen=True):
    """An event about one document."""

    document: Id

    @property
    def subject(self) -> str:
        return self.document


class PageEvent(Event, frozen=True):
    """An event about one page."""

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
    review_reasons: dict[int, tuple[str, ...]] = Field(
        default={}, description="For each of those pages, why it is marked", exclude_if=_is_empty
    )
    date: datetime.date | None = Field(
        default=None, description="The date on its first page, if sure", exclude_if=_is_none
    )
    title: str | None = Field(
        default=None, description="The title on its first page, if sure", exclude_if=_is_none
    )
    document_type: str | None = Field(
        default=None, description="The type that a clerk gave it", exclude_if=_is_none
    )
    described: bool = Field(
        default=False,
        description="A clerk has set its date, title and type, and left empty any that it lacks",
        exclude_if=_is_empty,
    )
    omitted: tuple[int, ...] = Field(description="Pages in its range that it does not hold")
    order: tuple[int, ...] = Field(
        default=(),
        description="The pages that it holds, if a clerk has put them in another order",
        exclude_if=_is_empty,
    )
    blank: tuple[int, ...]
    turned: dict[int, int] = Field(description="Page to the clockwise degrees that right it")
    left_out: tuple[LeftOut, ...] = Field(
        default=(), description="What came with its pages, and is not in it", exclude_if=_is_empty
    )
    source: Source
    digests: dict[int, str] = Field(
        default={},
        description="For each offset in source, the first 16 hex digits of the record's SHA-256",
        exclude_if=_is_empty,
    )

    @model_validator(mode="after")
    def _has_a_source_for_each_page(self) -> Self:
        omitted = {page for page in self.omitted if self.first_page <= page <= self.last_page}
        if not 0 < len(self.source.pages) == self.last_page + 1 - self.first_page - len(omitted):
            raise ValueError("source.pages must have an entry for each page that it holds")
        if self.order and sorted(self.order) != self._rising:
            raise ValueError("order must name each page that it holds once")
        return self

    @property
    def _rising(self) -> list[int]:
        omitted = set(self.omitted)
        return [page for page in range(self.first_page, self.last_page + 1) if page not in omitted]

    @property
    def pages(self) -> tuple[Page, ...]:
        """The pages that it holds, in order. Two documents are the same if these are."""
        sources, blank = dict(zip(self._rising, self.source.pages, strict=True)), set(self.blank)
        return tuple(
            Page(number, sources[number], self.turned.get(number, 0), number in blank)
            for number in self.order or sources
        )

    @property
    def details(self) -> dict[str, Any]:
        """The fields that a clerk can set without changing its pages or its id."""
        return {name: getattr(self, name) for name in NO_DETAILS}

    def page(self, number: int) -> Page | None:
        """The page with that number in the stream, if the document holds it."""
        if not self.first_page <= number <= self.last_page:
            return None
        return next((page for page in self.pages if page.number == number), None)

    def with_pages(
        self, pages: Sequence[Page], review_pages: Collection[int], extras: Sequence[Extra]
    ) -> Self:
        """A copy, under the same id, that holds other pages of the stream."""
        fields = document_fields(pages, sorted(review_pages), self.source.partition, extras)
        digests = digests_at(self.digests, [page.source for page in pages])
        reasons = {page: own for page, own in self.review_reasons.items() if page in review_pages}
        return self.model_copy(update=fields | {"digests": digests, "review_reasons": reasons})


def digests_at(digests: Mapping[int, str], places: Iterable[Place]) -> dict[int, str]:
    return {offset: digests[offset] for offset, _ in places if offset in digests}


def document_fields(
    pages: Sequence[Page],
    review_pages: Sequence[int],
    partition: int,
    extras: Sequence[Extra] = (),
    ends: tuple[Page, Page] | None = None,
) -> dict[str, Any]:
    """A list of pages as the fields of `DocumentCompleted`, whose `pages` gives it back.

    `ends` are the first and last page of the range, if those are not among the pages held.
    """
    numbers = [page.number for page in pages]
    rising, held = sorted(pages), set(numbers)
    first, last = ends or (rising[0], rising[-1])
    extras = concerning(extras, numbers)
    return {
        "first_page": first.number,
        "last_page": last.number,
        "needs_review": bool(review_pages),
        "review_pages": tuple(review_pages),
        "omitted": tuple(n for n in range(first.number, last.number + 1) if n not in held),
        "order": () if rising == [*pages] else tuple(numbers),
        "blank": tuple(page.number for page in rising if page.blank),
        "turned": {page.number: page.rotation for page in pages if page.rotation},
        "left_out": left_out(extras, numbers),
        "source": Source(
            partition=partition,
            first=Position.of(first.source),
            last=Position.of(last.source),
            pages=tuple(page.source for page in rising),
            extras=extras,
        ),
    }


class DocumentCorrected(Event, frozen=True):
    """A clerk changed or confirmed documents. Only the first event of each revision counts."""

    type = "pss.document.corrected"
    correction: Id
    revision: int = Field(description="Counts the stream's corrections, from 1")
    action: Action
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
    source: PageSource | None = Field(default=None, exclude_if=_is_none)


class PageRejected(PageEvent, frozen=True):
    """A page cannot be read. Its document needs review."""

    type = "pss.page.rejected"


class PageUnanalysed(PageEvent, frozen=True):
    """A page decodes, but pss failed to analyse it. It is kept, and its document needs review."""

    type = "pss.page.unanalysed"
    traceback: SkipJsonSchema[str] = Field("", exclude=True)  # For the log, and never sent.

    @property
    def log_message(self) -> str:
        message = f"{self.stream!r}, page {self.page} is kept for review: {self.reason}"
        return f"{message}\n{self.traceback}".rstrip()


class StreamClosed(Event, frozen=True):
    """A stream has ended. This follows its last document."""

    type = "pss.stream.closed"
    pages: int
    documents: int
    reason: CloseReason
    left_out: tuple[LeftOut, ...] = Field(
        default=(), description="What was left out after the last document", exclude_if=_is_empty
    )


EVENT_TYPES: dict[str, type[Event]] = {
    kind.type: kind
    for kind in (
        DocumentStarted,
        DocumentCompleted,
        DocumentCorrected,
        DocumentClassified,
        PageSkipped,
        PageRejected,
        PageUnanalysed,
        StreamClosed,
    )
}


def parse_event(text: str | bytes) -> Event:
    """Raises ValueError for anything else."""
    try:
        fields = json.loads(text)
        return EVENT_TYPES[fields["type"]].model_validate(fields["data"])
    except (LookupError, TypeError, RecursionError):
        raise ValueError("not an event of pss") from None
