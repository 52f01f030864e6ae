"""What a target is handed, and the two ways in which it can fail."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import httpx

from pss_inference.segmentation.events import DocumentClassified, DocumentCompleted
from pss_inference.segmentation.extras import LeftOut

_REFUSALS = {400, 413, 415, 422}  # Any other failure, a bad login too, is not the document's.


class UnavailableError(Exception):
    """The target cannot take documents now. They wait."""


class RefusedError(Exception):
    """The target does not take this document. It is set aside."""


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

    @property
    def details(self) -> dict[str, Any]:
        suggestion = {"suggested_type", "confidence", "rescan_of"}
        return {
            **self.document.model_dump(mode="json", exclude={"source", "digests", "scan"}),
            "left_out": [one.model_dump() for one in self.left_out],
            "sha256": self.sha256,
            "replaces": self.replaces,
            "classified": self.classified and self.classified.model_dump(include=suggestion),
        }


class Target(ABC):
    """A place that documents are delivered to."""

    @abstractmethod
    def send(self, outgoing: OutgoingDocument) -> str:
        """Gives a receipt. After a crash at any point it is called again, and must not double."""

    @abstractmethod
    def withdraw(self, document: str, receipt: str) -> None:
        """A correction has replaced a delivered document. Nothing may be deleted."""


def request(client: httpx.Client, method: str, url: str, **options: Any) -> httpx.Response:
    """Errors name neither the URL nor what was sent, which may hold secrets."""
    try:
        response = client.request(method, url, timeout=120, **options)
    except httpx.HTTPError as error:
        raise UnavailableError(f"{type(error).__name__} from {client.base_url.host}") from None
    if response.is_success:
        return response
    status = f"HTTP {response.status_code} {response.reason_phrase}"
    if method == "POST" and response.status_code in _REFUSALS:
        raise RefusedError(f"{status}: {response.text[:500]}")
    raise UnavailableError(status)
