"""What a target is handed, and the ways in which it can fail."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pss_inference.segmentation.events import DocumentClassified, DocumentCompleted
from pss_inference.segmentation.extras import LeftOut
from streams.delivery.metadata import FieldName, Metadata


class UnavailableError(Exception):
    """The target cannot take documents now. All of them wait, for at least `retry_after` s."""

    def __init__(self, message: str, status: int = 0, retry_after: float = 0) -> None:
        super().__init__(message)
        self.status, self.retry_after = status, retry_after


class SetupError(UnavailableError):
    """The target will take no documents until someone changes its set-up."""


class PostponedError(UnavailableError):
    """The target failed at this document, by a fault of its own. The others need not wait."""


class PendingError(PostponedError):
    """The target is still at work on this document, which is no failure."""


class RefusedError(Exception):
    """The target does not take this document. It is set aside.

    The message stays out of the log from its first colon on, since it may quote the document.
    Unless the refusal `may_pass`, the document is offered again only on `pss retry`.
    """

    def __init__(self, message: str, may_pass: bool = True) -> None:
        super().__init__(message)
        self.may_pass = may_pass

    @property
    def summary(self) -> str:
        return str(self).partition(": ")[0]


@dataclass(frozen=True)
class OutgoingDocument:
    """A document's PDF and details, as one try at delivery hands them to a target."""

    document: DocumentCompleted
    replaces: list[str]
    classified: DocumentClassified | None
    name: str
    pdf: Path
    sha256: str
    note: str | None  # What an earlier try asked to `remember`.
    remember: Callable[[str], None]  # Durable once it returns.
    left_out: Sequence[LeftOut] = ()
    # By receipt, the replaced documents that only wait for this one to be in place.
    supersedes: Mapping[str, str] = field(default_factory=dict)
    metadata: Metadata = field(default_factory=Metadata)

    @property
    def details(self) -> dict[str, Any]:
        return _described(self) | {
            "left_out": [one.model_dump() for one in self.left_out],
            "sha256": self.sha256,
            "replaces": self.replaces,
        }


@dataclass(frozen=True)
class DocumentUpdate:
    """A delivered document as it stands after a correction that kept its pages."""

    document: DocumentCompleted
    classified: DocumentClassified | None
    receipt: str
    revision: int  # That of the correction.
    name: str
    metadata: Metadata
    changed: Mapping[FieldName, bool]  # What a clerk has changed, and whether it had a value.
    note: str | None  # What its delivery or an earlier update asked to `remember`.
    remember: Callable[[str], None]
    set_receipt: Callable[[str], None]  # Both are durable once they return.

    @property
    def details(self) -> dict[str, Any]:
        """Those of `OutgoingDocument.details` that can change while the PDF stays the same."""
        return _described(self) | {"revision": self.revision}


def _described(one: OutgoingDocument | DocumentUpdate) -> dict[str, Any]:
    """A field that a correction can empty is always there, so that it replaces the old value."""
    suggestion = {"suggested_type", "confidence", "rescan_of"}
    internal = {"source", "digests", "scan", "left_out", "described"}
    return {
        "review_reasons": {},
        **one.document.model_dump(mode="json", exclude=internal),
        **one.metadata.model_dump(mode="json"),
        "classified": one.classified and one.classified.model_dump(include=suggestion),
    }


class Target(ABC):
    """A place that documents are delivered to.

    After a crash at any point a method is called again, and must not do its work twice.
    """

    needs_heading = False  # Whether it files documents by their dates and titles.

    def prepare(self) -> None:  # noqa: B027 (most targets need nothing)
        """Called at the start. It raises `SetupError` if it finds that delivery cannot work."""

    @abstractmethod
    def send(self, outgoing: OutgoingDocument) -> str:
        """Gives a receipt, by which the target finds the document again."""

    def find(self, outgoing: OutgoingDocument) -> str | None:
        """The receipt of a replaced document whose last try has a note, if it has arrived.

        A target that cannot tell finishes that try, so that it can be withdrawn.
        """
        return self.send(outgoing)

    @abstractmethod
    def update(self, update: DocumentUpdate) -> str:
        """Brings a delivered document's details up to date, and gives its receipt from now on."""

    @abstractmethod
    def withdraw(self, document: str, receipt: str, note: str | None) -> None:
        """A correction has replaced a delivered document. Nothing may be deleted."""
