"""Kafka's refusals, which no retry mends, and the ACL or the setting that does."""

from collections.abc import Iterator
from contextlib import contextmanager

from aiokafka.errors import (
    ClusterAuthorizationFailedError,
    GroupAuthorizationFailedError,
    MessageSizeTooLargeError,
    OutOfOrderSequenceNumber,
    TopicAuthorizationFailedError,
)


class WriteDeniedError(TopicAuthorizationFailedError):  # type: ignore[misc]
    """Kafka has one error for any operation on a topic. This is that of a write."""


@contextmanager
def writing() -> Iterator[None]:
    try:
        yield
    except TopicAuthorizationFailedError as error:
        raise WriteDeniedError(*error.args) from None


def missing_acl(operation: str, resource: str) -> str:
    return f"access is denied: this user needs the ACL {operation} on {resource}"


def refusal(error: BaseException | None, group: str) -> str | None:
    """What the user has to do, or None if the error is not a refusal."""
    match error:
        case None:
            return None
        case TopicAuthorizationFailedError(args=[named, *_]):
            topics = named if isinstance(named, str) else ", ".join(sorted(named))
            operation = "Write" if isinstance(error, WriteDeniedError) else "Read"
            return missing_acl(operation, f"the topic {topics}")
        case GroupAuthorizationFailedError():
            return missing_acl("Read (for a watcher, Describe)", f"the group {group}")
        case ClusterAuthorizationFailedError():  # A user with no Write at all gets no producer id.
            return missing_acl("Write", "the topics that this command sends to")
        case MessageSizeTooLargeError():
            return (
                "a record is past its topic's max.message.bytes. If that was lowered, start"
                " again; the events and the table need 1,000,000 and compression.type=producer"
            )
        case OutOfOrderSequenceNumber():
            return "the broker takes no more records from this producer; start again"
    return refusal(error.__cause__, group)
