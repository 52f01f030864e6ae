"""A stream's entry in the table, and what each page of a record does to it. All of it is pure."""

import hashlib
from typing import Literal

from pydantic import BaseModel

from pss_inference.events import Event, PageRejected, Position
from pss_inference.features import EncodedPage
from pss_inference.segmenter import Judge, StreamState, close, flag, step
from streams.wire import DEAD_LETTERS, EVENTS, Record

REMEMBERED_PAGES = 1000


class DeadLetter(BaseModel):
    reason: str
    stream: str | None
    page: int | None
    partition: int
    offset: int
    index: int


class Entry(BaseModel, frozen=True):
    format: Literal[1] = 1
    applied: tuple[int, int]  # The offset of the latest record, and the index of its latest page.
    state: StreamState | None  # None once the stream is closed.
    seen: dict[int, str] = {}  # Page number to fingerprint, for telling a resend.
    outbox: tuple[tuple[str, str], ...] = ()  # What that page gave, as topic and JSON.


def apply(
    model: Judge,
    entry: Entry | None,
    record: Record,
    index: int,
    page: EncodedPage | None,
    is_last: bool,
) -> tuple[Entry, list[Event]]:
    """`page` is None for a record that only closes; `is_last` marks a record's last page."""
    state, seen = (entry.state, entry.seen) if entry else (None, {})
    events: list[Event] = []
    if page is not None:
        number = record.page + index if record.page else None
        fingerprint = f"{record.digest}.{index}"
        # Once a stream is closed, page 1 starts another, even if it is the same scan again.
        resent = number and seen.get(number) == fingerprint and (state or record.page != 1)
        if not resent:
            if state and number and number <= state.last_page:
                events, state = close(flag(state), "end"), None  # Numbering has begun again.
            if state is None:
                state, seen = _open(record), {}
            position = Position(offset=record.offset, index=index)
            state, stepped = step(model, state, page, position, number)
            events += stepped
            seen = dict([*seen.items(), (state.last_page, fingerprint)][-REMEMBERED_PAGES:])
    if state and is_last and (record.end or record.idle_since is not None):
        events, state = events + close(state, "end" if record.end else "idle"), None
    letters = [
        dead_letter(record, index, event.reason, event.page)
        for event in events
        if isinstance(event, PageRejected)
    ]
    outbox = (*letters, *((EVENTS, event.to_json()) for event in events))
    return Entry(applied=(record.offset, index), state=state, seen=seen, outbox=outbox), events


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


def _open(record: Record) -> StreamState:
    # The time keeps ids apart when a topic is made anew and its offsets start again.
    origin = f"{record.partition} {record.offset} {record.timestamp} {record.stream}"
    return StreamState(
        stream=record.stream or "",
        stream_id=hashlib.sha256(origin.encode()).hexdigest()[:20],
        partition=record.partition,
    )
