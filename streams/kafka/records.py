"""The records of the topics: their limits and headers, and reading those that hold pages."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from pydantic import TypeAdapter, ValidationError

from pss_inference.page_data import Extra
from pss_inference.segmentation.events import CloseReason
from streams.kafka.names import TopicKind
from streams.kafka.parts import Parts

PARTITIONS = 8
MAX_RECORD = 32 * 2**20
MAX_BATCH = MAX_RECORD + 2**16  # With room for the key, the headers and Kafka's own framing.
MAX_NAME = 1024
MAX_PAGE_NUMBER = 10**9

CLOUDEVENT = "application/cloudevents+json"

PAGE, END, SCAN = "page", "end", "scan"
# Set by `pss publish` and `pss watch`: why a record is empty, and what is missing from one.
REASON, LEFT_OUT = "pss-reason", "pss-left-out"
# Set by both on a part of a large record, and on the empty record that lists the parts.
PART, PARTS = "pss-part", "pss-parts"
# Set by `pss watch` as it closes a stream whose end it can only guess.
MAY_CONTINUE = "pss-may-continue"
# Set by a worker on an empty record: nothing has come for this stream since that offset;
# and the partition's streams that had closed by that offset are to be forgotten.
IDLE_SINCE, FORGET_THROUGH = "pss-idle-since", "pss-forget-through"

_MAX_REASON, _MAX_LEFT_OUT = 2000, 48_000  # Characters and bytes.
_EXTRAS = TypeAdapter(tuple[Extra, ...])

Headers = list[tuple[str, bytes]]


def content_type(topic: TopicKind) -> Headers:
    """By this header, the CloudEvents libraries know a record as a structured event."""
    return [("content-type", (CLOUDEVENT if topic == "events" else "application/json").encode())]


def digest_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


@dataclass(frozen=True)
class PageRecord:
    """A record from the topic of pages, with its headers parsed."""

    partition: int
    offset: int
    timestamp: float
    stream: str | None  # None if the key is not a name.
    value: bytes
    page: int | None = None
    end: bool = False
    may_continue: bool = False
    scan: str | None = None
    idle_since: int | None = None
    forget_through: int | None = None
    fault: str | None = None
    left_out: tuple[Extra, ...] = ()  # Their pages count from the record's first, as 0.
    is_part: bool = False
    parts: Parts | None = None  # Where its value lies, until that has been fetched.

    @cached_property
    def digest(self) -> str:
        return digest_of(self.value)

    @property
    def closes(self) -> CloseReason | None:
        """Why the stream closes after this record, if it does."""
        if self.end:
            return "end"
        return None if self.idle_since is None else "idle"

    @property
    def holds_pages(self) -> bool:
        """An empty record that closes nothing is a page that cannot be read."""
        is_marker = self.idle_since is not None or self.forget_through is not None
        return not self.is_part and (bool(self.value or self.fault) or not (self.end or is_marker))


def page_headers(page: int | None, scan: str) -> Headers:
    """For a page, or with None for the empty record that closes a stream."""
    return [(PAGE, str(page).encode()) if page else (END, b"true"), (SCAN, scan.encode())]


def loss_headers(reason: str | None, left_out: Sequence[Extra]) -> Headers:
    headers = [(REASON, reason[:_MAX_REASON].encode(errors="replace"))] if reason else []
    if len(text := _EXTRAS.dump_json(tuple(left_out))) > _MAX_LEFT_OUT:
        text = _EXTRAS.dump_json(_counted(left_out))
    return headers + ([(LEFT_OUT, text)] if left_out else [])


def _counted(extras: Sequence[Extra]) -> tuple[Extra, ...]:
    """One of each kind, which tells how many there were."""
    counts = Counter(extra.kind for extra in extras)
    firsts = {extra.kind: extra for extra in reversed(extras)}
    return tuple(
        one.model_copy(update={"what": f"{one.what[:500]}, and {counts[kind] - 1} more like it"})
        for kind, one in firsts.items()
    )


def stream_of(key: bytes | None) -> str | None:
    return key.decode(errors="backslashreplace") if key and len(key) <= MAX_NAME else None


def parse_record(
    partition: int,
    offset: int,
    timestamp: float,
    key: bytes | None,
    value: bytes | None,
    headers: Iterable[tuple[str, bytes | None]],
) -> PageRecord:
    """Never raises: what is wrong with a record goes in its `fault`."""
    texts = {name: text or b"" for name, text in headers}
    given = {name: text.strip().lower() for name, text in texts.items()}
    fault = None if value else texts.get(REASON, b"").decode(errors="replace")[:_MAX_REASON] or None
    try:
        left_out = _EXTRAS.validate_json(texts.get(LEFT_OUT, b"[]"))
    except ValidationError:
        left_out, fault = (), f"the {LEFT_OUT} header is not a list of extras"
    try:
        parts = Parts.model_validate_json(texts[PARTS]) if PARTS in texts and not value else None
    except ValidationError:
        parts, fault = None, f"the {PARTS} header is not a list of parts"
    page = _number(given.get(PAGE))
    if PAGE in given and not (page and page <= MAX_PAGE_NUMBER):
        page, fault = None, f"the page header is not a number from 1 to {MAX_PAGE_NUMBER:,}"
    if given.get(END, b"false") not in (b"true", b"false"):
        fault = "the end header is neither true nor false"
    if (stream := stream_of(key)) is None:
        fault = f"the key must be the stream's name, of 1 to {MAX_NAME} bytes"
    return PageRecord(
        partition,
        offset,
        timestamp,
        stream,
        value or b"",
        page,
        end=given.get(END) == b"true",
        may_continue=MAY_CONTINUE in given,
        scan=digest_of(given[SCAN]) if SCAN in given else None,
        idle_since=None if value else _number(given.get(IDLE_SINCE)),
        forget_through=None if value else _number(given.get(FORGET_THROUGH)),
        fault=fault,
        # A header tells only of what is lost: what is kept, a worker sees for itself.
        left_out=tuple(extra.model_copy(update={"needs": None}) for extra in left_out),
        is_part=PART in given,
        parts=parts,
    )


def _number(text: bytes | None) -> int | None:
    return int(text) if text and text.isdigit() and len(text) < 20 else None
