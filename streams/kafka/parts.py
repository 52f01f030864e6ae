"""A record that is larger than its topic allows goes in parts.

The parts go first, as records that a worker passes over. An empty record then stands for the
whole: it has the page's headers, and lists the parts' offsets. Nobody has to remember a part, so a
crash between two of them leaves no state behind, and a part that nothing lists merely expires.
"""

from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import BaseModel, Field

MIN_TOPIC_LIMIT = 2**17  # A record's headers, which cannot be cut, take up to half of this.
FRAMING = 2048  # Room for a record's key and for what Kafka adds.
LOST_PART = "a part of its record is no longer in Kafka"

_MAX_PARTS = 512


class Parts(BaseModel, frozen=True):
    """The `pss-parts` header: the records of the same partition whose values make the whole."""

    format: Literal[1] = 1
    digest: str
    offsets: Annotated[tuple[int, ...], Field(min_length=1, max_length=_MAX_PARTS)]


def cut(value: bytes, topic_limit: int) -> Iterator[bytes]:
    size = topic_limit - FRAMING
    return (value[start : start + size] for start in range(0, len(value), size))
