"""A stream's entry in the table, and what each page of a record does to it. All of it is pure."""

import hashlib
from collections.abc import Sequence
from typing import Literal

from pydantic import BaseModel

from pss_inference.page_data import EncodedPage, Extra
from pss_inference.segmentation.events import CloseReason, Event, PageRejected
from pss_inference.segmentation.step import (
    BoundaryModel,
    StreamState,
    close,
    mark_latest_page,
    step,
)
from streams.kafka.names import TopicKind
from streams.kafka.records import PageRecord

REMEMBERED_RECORDS = 2000

Message = tuple[TopicKind, str]  # Where it goes, and its JSON.
Outbox = tuple[Message, ...]


class DeadLetter(BaseModel):
    """A page that cannot be read, or a record with no stream."""

    reason: str
    stream: str | None
    page: int | None
    partition: int
    offset: int
    index: int


class ClosedStream(BaseModel, frozen=True):
    """What is kept of a closed stream, so that a later page can resume it."""

    stream_id: str
    last_page: int
    reason: CloseReason


class StreamEntry(BaseModel, frozen=True):
    """The value that the table holds for one stream's name."""

    format: Literal[2] = 2
    applied: tuple[int, int]  # The offset of the latest record, and the index of its latest page.
    state: StreamState | None = None
    closed: ClosedStream | None = None
    scan: str | None = None  # A digest of the latest `scan` header.
    seen: str = ""  # " page:digest" for each recent numbered record, to tell a resend.
    outbox: Outbox = ()  # What has been decided since the entry was last stored.


def apply(
    model: BoundaryModel,
    entry: StreamEntry | None,
    record: PageRecord,
    index: int,
    page: EncodedPage | None,
    is_last: bool,
    extras: Sequence[Extra] = (),
) -> tuple[StreamEntry, list[Event]]:
    """`page` is None for a record that only closes; `is_last` marks a record's last page."""
    place = record.offset, index
    entry = entry or StreamEntry(applied=place)
    events: list[Event] = []
    if page is not None and _is_resent(entry, record, index):
        entry = entry.model_copy(update={"scan": record.scan})
    elif page is not None:
        entry, events = _take_page(model, entry, record, index, page, extras)
    if is_last and record.closes:
        if record.may_continue and entry.state:
            entry = entry.model_copy(update={"state": mark_latest_page(entry.state)})
        entry, last_events = _close(entry, record.closes)
        events += last_events
    outbox = _outbox(events, record, index)
    return entry.model_copy(update={"applied": place, "outbox": outbox}), events


def _take_page(
    model: BoundaryModel,
    entry: StreamEntry,
    record: PageRecord,
    index: int,
    page: EncodedPage,
    extras: Sequence[Extra],
) -> tuple[StreamEntry, list[Event]]:
    number = record.page + index if record.page else None
    state, seen, events = entry.state, entry.seen, []
    if state and number and number <= state.last_page:  # The numbering has begun again.
        events, state = close(mark_latest_page(state), "end"), None
    if state is None:
        state = _open(record, entry.closed if _resumes(entry, record, number) else None)
        seen = seen if state.last_page else ""  # Only numbers that run on can be resends.
    state, place = state.model_copy(update={"scan": record.scan}), (record.offset, index)
    state, page_events = step(model, state, page, place, number, extras, record.digest)
    if number and (mark := _mark(record)) not in seen:
        seen = (seen + mark)[-REMEMBERED_RECORDS * len(mark) :]
    changes = {"state": state, "closed": None, "scan": record.scan, "seen": seen}
    return entry.model_copy(update=changes), events + page_events


def _close(entry: StreamEntry, reason: CloseReason) -> tuple[StreamEntry, list[Event]]:
    state, closed, events = entry.state, entry.closed, []
    if state:
        events = close(state, reason)
        closed = ClosedStream(stream_id=state.stream_id, last_page=state.last_page, reason=reason)
    elif closed and reason == "end":  # The scanner ends a stream that had been closed as idle.
        closed = closed.model_copy(update={"reason": reason})
    return entry.model_copy(update={"state": None, "closed": closed}), events


def _outbox(events: Sequence[Event], record: PageRecord, index: int) -> Outbox:
    rejected = (event for event in events if isinstance(event, PageRejected))
    messages = [dead_letter(record, index, event.reason, event.page) for event in rejected]
    messages += [("events", event.to_json()) for event in events]
    return tuple(messages)


def _mark(record: PageRecord) -> str:
    return f" {record.page}:{record.digest}"


def _is_resent(entry: StreamEntry, record: PageRecord, index: int) -> bool:
    """The same bytes under the same number. Another `scan` of a closed stream is a new stream."""
    known = entry.state or (entry.closed if entry.scan == record.scan else None)
    if not (known and record.page):
        return False
    return record.page + index <= known.last_page and _mark(record) in entry.seen


def _resumes(entry: StreamEntry, record: PageRecord, number: int | None) -> bool:
    if not entry.closed or entry.scan != record.scan:
        return False
    # Only the `scan` header can tell more of an ended scan from a new one under its name.
    unfinished = entry.closed.reason == "idle" or bool(record.scan and number)
    return unfinished and (number is None or number > entry.closed.last_page)


def dead_letter(record: PageRecord, index: int, reason: str, page: int | None) -> Message:
    letter = DeadLetter(
        reason=reason,
        stream=record.stream,
        page=page,
        partition=record.partition,
        offset=record.offset,
        index=index,
    )
    return "dead-letter", letter.model_dump_json()


def _open(record: PageRecord, resumed: ClosedStream | None) -> StreamState:
    # The time keeps ids apart when a topic is made anew and its offsets start again.
    origin = f"{record.partition} {record.offset} {record.timestamp} {record.stream}"
    return StreamState(
        stream=record.stream or "",
        stream_id=hashlib.sha256(origin.encode()).hexdigest()[:20],
        continues=resumed.stream_id if resumed else None,
        doubt_next=resumed is not None,
        last_page=resumed.last_page if resumed and record.page else 0,
        partition=record.partition,
    )
