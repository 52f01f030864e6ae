"""paperless-ngx as the target: the metadata, the tags and the owner that a document has there."""

import json
import logging
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import PurePath
from typing import Any

from pss_inference.segmentation.events import DocumentCompleted
from streams.delivery.paperless_api import ForbiddenError, PaperlessApi
from streams.delivery.paperless_uploads import Uploads
from streams.delivery.target import DocumentUpdate, OutgoingDocument, RefusedError, Target

log = logging.getLogger(__name__)

REVIEW_TAG, REPLACED_TAG = "pss-review", "pss-replaced"
_NEVER_MATCH = 0  # Or paperless would learn to give the tag by itself.
_OWN_VALUES = "own "  # How a note begins that holds the values which paperless-ngx chose itself.
_FIELDS = {"date": "created", "title": "title", "document_type": "document_type"}  # Its names.
_NO_BRACES = str.maketrans("{}", "()")


def _live_tags(document: DocumentCompleted) -> dict[str, bool]:
    """For each of our tags, whether a document that is not replaced should have it."""
    return {REVIEW_TAG: document.needs_review, REPLACED_TAG: False}


def _title(one: OutgoingDocument | DocumentUpdate) -> str:
    """paperless-ngx runs an upload's title as a template, in which braces hold code."""
    return (one.metadata.title or PurePath(one.name).stem).translate(_NO_BRACES)[:128]


def _own_values(
    update: DocumentUpdate, stored: Iterable[Any], ours: Mapping[str, object]
) -> dict[str, dict[str, object]]:
    """By id, what paperless-ngx chose where pss gave no value. It is noted, for an undo."""
    note, own = update.note or "", dict[str, dict[str, object]]()
    if note.startswith(_OWN_VALUES):
        own = json.loads(note.removeprefix(_OWN_VALUES))
    unset = [_FIELDS[name] for name, had_value in update.changed.items() if not had_value]
    for document in stored:
        # An upload that followed the correction has brought our value already.
        chosen = {key: document[key] for key in unset if document[key] != ours.get(key)}
        own[str(document["id"])] = chosen | own.get(str(document["id"]), {})
    update.remember(_OWN_VALUES + json.dumps(own))
    return own


class Paperless(Target):
    """A paperless-ngx server. A receipt is the ids of the documents that it made of a PDF."""

    needs_heading = True

    def __init__(self, url: str, token: str, keep_owner: bool = False) -> None:
        self._api, self._keep_owner = PaperlessApi(url, token), keep_owner
        self._uploads, self._is_prepared = Uploads(self._api), False
        self._warn_once = cache(log.warning)

    def prepare(self) -> None:
        if self._is_prepared:
            return
        self._api.check_permissions()
        for tag in map(self._tag, (REVIEW_TAG, REPLACED_TAG)):
            if tag["owner"] is not None and not self._keep_owner:
                try:
                    self._api.call(
                        "change_tag", "PATCH", f"tags/{tag['id']}/", json={"owner": None}
                    )
                except (ForbiddenError, RefusedError) as error:
                    log.warning("the tag %s has an owner, which hides it: %s", tag["name"], error)
        self._is_prepared = True

    def send(self, outgoing: OutgoingDocument) -> str:
        self.prepare()
        if (stored := self._uploads.earlier(outgoing)) is None:
            stored = self._uploads.upload(outgoing, self._upload_fields(outgoing))
        # It may be one that a correction replaced, and that an undo now brings back.
        self._adjust(stored, _live_tags(outgoing.document))
        return " ".join(map(str, stored))

    def find(self, outgoing: OutgoingDocument) -> str | None:
        self.prepare()
        stored = self._uploads.earlier(outgoing)
        return " ".join(map(str, stored)) if stored else None

    def update(self, update: DocumentUpdate) -> str:
        self._retag_all(update.receipt, _live_tags(update.document))
        if update.changed:
            self._set_metadata(update)
        return update.receipt

    def _set_metadata(self, update: DocumentUpdate) -> None:
        """Only the fields that the clerk has changed, so that edits made there to others stay."""
        ours = {"title": _title(update), "created": update.details["date"], "document_type": None}
        ours = {_FIELDS[name]: ours[_FIELDS[name]] for name in update.changed}
        if kind := "document_type" in ours and update.metadata.document_type:
            if types := self._types(kind):
                ours["document_type"] = types[0]
            else:
                del ours["document_type"]
        stored = [*filter(None, map(self._api.document, map(int, update.receipt.split())))]
        own = _own_values(update, stored, ours)
        for document in stored if ours else ():
            # A document there cannot be without a date.
            earlier = {"created": document["added"][:10]} | own[str(document["id"])]
            fields = {key: value or earlier.get(key) for key, value in ours.items()}
            self._api.call("change_document", "PATCH", f"documents/{document['id']}/", json=fields)
        if kind and "document_type" not in ours:
            raise RefusedError("paperless-ngx has no such type that the token's user can see")

    def withdraw(self, document: str, receipt: str, note: str | None) -> None:
        self._retag_all(receipt, {REVIEW_TAG: False, REPLACED_TAG: True})

    def _upload_fields(self, outgoing: OutgoingDocument) -> dict[str, Any]:
        fields: dict[str, Any] = {"title": _title(outgoing)}
        if date := outgoing.metadata.date:
            fields["created"] = date.isoformat()
        if outgoing.document.needs_review:
            fields["tags"] = self._tag(REVIEW_TAG)["id"]
        if name := outgoing.metadata.document_type:
            fields["document_type"] = self._types(name)[:1]
        return fields

    def _types(self, name: str) -> list[int]:
        try:
            found = self._api.named("view_documenttype", "document_types/", name)
        except ForbiddenError as error:
            self._warn_once(f"documents get no type, since {error}")
            return []
        if not found:
            self._warn_once(f"paperless-ngx has no type {name!r} that the token's user can see")
        return [one["id"] for one in found]

    def _tag(self, name: str) -> Any:
        """It is made if there is none. One without an owner is preferred, since all can see it."""
        found = self._api.named("view_tag", "tags/", name)
        new = {"name": name, "matching_algorithm": _NEVER_MATCH, "owner": None}
        best = min(found, key=lambda tag: tag["owner"] is not None, default=None)
        return best or self._api.call("add_tag", "POST", "tags/", json=new)

    def _share(self, document: Any) -> None:
        """An upload belongs to the token's user alone, unless a workflow has said who sees it."""
        is_ours = document["owner"] is not None and document["owner"] == self._uploads.user
        if is_ours and not (self._keep_owner or document["is_shared_by_requester"]):
            path = f"documents/{document['id']}/"
            self._api.call("change_document", "PATCH", path, json={"owner": None})

    def _retag_all(self, receipt: str, wanted: Mapping[str, bool]) -> None:
        self.prepare()
        if out_of_reach := self._adjust(map(int, receipt.split()), wanted):
            raise RefusedError(
                f"document {', '.join(out_of_reach)} of paperless-ngx is deleted,"
                " or the token's user may not change it"
            )

    def _adjust(self, stored: Iterable[int], wanted: Mapping[str, bool]) -> list[str]:
        """Sets their tags and owner. Returns those that the token's user cannot reach."""
        out_of_reach = []
        for number in stored:
            if (document := self._api.document(number)) and document["user_can_change"]:
                self._retag(document, wanted)
                self._share(document)
            else:
                out_of_reach.append(str(number))
        return out_of_reach

    def _retag(self, document: Any, wanted: Mapping[str, bool]) -> None:
        """`wanted` says, for some tags, whether it is to have them. Its other tags stay."""
        tags: dict[str, list[int]] = {"add_tags": [], "remove_tags": []}
        for name, is_wanted in wanted.items():
            if is_wanted and (tag := self._tag(name)["id"]) not in document["tags"]:
                tags["add_tags"].append(tag)
            elif not is_wanted and document["tags"]:
                named = self._api.named("view_tag", "tags/", name)
                tags["remove_tags"] += [tag["id"] for tag in named if tag["id"] in document["tags"]]
        if any(tags.values()):
            edit = {"documents": [document["id"]], "method": "modify_tags", "parameters": tags}
            self._api.call("change_document", "POST", "documents/bulk_edit/", json=edit)
