"""A document's date, title and type: what its events give, and what the deliverer finds itself."""

import datetime
from typing import Literal, Self

from pydantic import BaseModel

from pss_inference.segmentation.events import DocumentCompleted

FieldName = Literal["date", "title", "document_type"]
_FIELDS: tuple[FieldName, ...] = ("date", "title", "document_type")


class Metadata(BaseModel, frozen=True):
    """The values by which a document is filed. Each is None if it is unknown."""

    date: datetime.date | None = None
    title: str | None = None
    document_type: str | None = None

    @classmethod
    def of(cls, document: DocumentCompleted) -> Self:
        return cls(**{name: getattr(document, name) for name in _FIELDS})


class MetadataRecord(BaseModel, frozen=True):
    """What the journal keeps of a document's metadata, also after its delivery."""

    scanned: datetime.date
    given: Metadata = Metadata()  # By its latest event.
    # Only what its first event lacked is filled in, so a value that a clerk clears stays cleared.
    lacking: tuple[FieldName, ...] = _FIELDS
    found: Metadata | None = None  # In its pages and the archive, once they have been read.
    # The fields that the target may have old values of, each with whether it had a value at all.
    changed: dict[FieldName, bool] = {}

    @classmethod
    def new(cls, document: DocumentCompleted, scanned: datetime.date) -> Self:
        lacking = tuple(name for name in _FIELDS if getattr(document, name) is None)
        return cls(scanned=scanned, given=Metadata.of(document), lacking=lacking)

    def current(self, suggested_type: str | None = None) -> Metadata:
        """An event's values come first, then those found here, and last the index's suggestion."""
        values = self.given.model_dump()
        for name in self.lacking if self.found else ():
            values[name] = values[name] or getattr(self.found, name)
        values["document_type"] = values["document_type"] or suggested_type
        return Metadata(**values)

    def revised(self, document: DocumentCompleted, suggested_type: str | None) -> Self:
        """After a correction that kept the document's pages."""
        given, before = Metadata.of(document), self.current(suggested_type)
        names = [name for name in _FIELDS if getattr(given, name) != getattr(self.given, name)]
        changed = {name: getattr(before, name) is not None for name in names} | self.changed
        return self.model_copy(update={"given": given, "changed": changed})

    def with_findings(self, found: Metadata) -> Self:
        return self.model_copy(update={"found": found})

    def without_changes(self) -> Self:
        return self.model_copy(update={"changed": {}})
