"""A stream's entry in the table, and what each page of a record does to it. All of it is pure."""

import hashlib
from typing import Literal

from pydantic import BaseModel

from pss_inference.events import CloseReason, Event, PageRejected, Position
from pss_inference.features import EncodedPage
from pss_inference.segmenter import Judge, StreamState, close, flag, step
from streams.wire import DEAD_LETTERS, EVENTS, Record

REMEMBERED_RECORDS = 2000

Outbox = tuple[tuple[str, str], ...]  # Topic and JSON.


class DeadLetter(BaseModel):
    """A page that cannot be read, or a record with no stream."""

    reason: str
    stream: str | None
    page: int | None
    partition: int
    offset: int
    index: int


class Closed(BaseModel, frozen=True):
    stream_id: str
    last_page: int
    reason: CloseReason


class Entry(BaseModel, frozen=True):
    format: Literal[1] = 1
    applied: tuple[int, int]  # The offset of the latest record, and the index of its latest page.
    state: StreamState | None = None
    closed: Closed | None = None
    scan: str | None = None
    seen: str = ""  # " page:digest" for each recent numbered record, to tell a resend.
    outbox: Outbox = ()  # What has been decided since the entry was last stored.


def apply(
    model: Judge,
    entry: Entry | None,
    record: Record,
    index: int,
    page: EncodedPage | None,
    is_last: bool,
) -> tuple[Entry, list[Event]]:
    """`page` is None for a record that only closes; `is_last` marks a record's last page."""
    entry = entry or Entry(applied=(record.offset, index))
    state, closed, seen, scan = entry.state, entry.closed, entry.seen, entry.scan
    events: list[Event] = []
    if page is not None and not _is_resent(entry, record, index):
        number = record.page + index if record.page else None
        if state and number and number <= state.last_page:
            events, state = close(flag(state), "end"), None  # Numbering has begun again.
        if state is None:
            state = _open(record, closed if _resumes(entry, record, number) else None)
            seen = seen if state.last_page else ""
        position = Position(offset=record.offset, index=index)
        state, stepped = step(model, state, page, position, number)
        events, closed, scan = events + stepped, None, record.scan
        if number and (mark := _mark(record)) not in seen:
            seen = (seen + mark)[-REMEMBERED_RECORDS * len(mark) :]
    elif state and page is not None:
        scan = record.scan
    if is_last and (record.end or record.idle_since is not None):
        reason: CloseReason = "end" if record.end else "idle"
        if state:
            events += close(state, reason)
            closed = Closed(stream_id=state.stream_id, last_page=state.last_page, reason=reason)
        elif closed and record.end:
            closed = closed.model_copy(update={"reason": reason})
        state = None
    letters = [
        dead_letter(record, index, event.reason, event.page)
        for event in events
        if isinstance(event, PageRejected)
    ]
    outbox = (*letters, *((EVENTS, event.to_json()) for event in events))
    applied = record.offset, index
    return Entry(
        applied=applied, state=state, closed=closed, scan=scan, seen=seen, outbox=outbox
    ), events


def _mark(record: Record) -> str:
    return f" {record.page}:{record.digest}"


def _is_resent(entry: Entry, record: Record, index: int) -> bool:
    """The same bytes under the same number. Another `scan` of a closed stream is a new stream."""
    known = entry.state or (entry.closed if entry.scan == record.scan else None)
    if not (known and record.page):
        return False
    return record.page + index <= known.last_page and _mark(record) in entry.seen


def _resumes(entry: Entry, record: Record, number: int | None) -> bool:
    if not entry.closed or entry.scan != record.scan:
        return False
    # Only the `scan` header can tell more of an ended scan from a new one under its name.
    unfinished = entry.closed.reason == "idle" or bool(record.scan and number)
    return unfinished and (number is None or number > entry.closed.last_page)


def dead_letter(record: Record, index: int, reason: str, page: int | None) -> tuple[str, str]:
    letter = DeadLetter(
        reason=reason,
        stream=record.stream,
        page=page,
        partition=record.partition,
        offset=record.offset,
        index=index,
    )
    return DEAD_LETTERS, letter.model_dump_json()


def _open(record: Record, resumed: Closed | None) -> StreamState:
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
