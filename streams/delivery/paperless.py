"""paperless-ngx 3 as the target. It takes duplicates, so each try looks for the checksum first."""

import time
from pathlib import PurePath
from typing import Any

import httpx

from streams.delivery.target import (
    OutgoingDocument,
    RefusedError,
    Target,
    UnavailableError,
    request,
)

REVIEW_TAG, REPLACED_TAG = "pss-review", "pss-replaced"
_POSTING = "posting"
_BUSY = ("pending", "started")
_PATIENCE = 600  # Seconds for one task. After that, other documents get their turn.
_NEVER_MATCH = 0  # Or paperless would learn to give the tag by itself.


class Paperless(Target):
    """A paperless-ngx server, reached through its REST API."""

    def __init__(self, url: str, token: str) -> None:
        self._client = httpx.Client(
            base_url=url.rstrip("/").removesuffix("/api") + "/api/",
            headers={"Authorization": f"Token {token}", "Accept": "application/json; version=10"},
        )

    def _call(self, method: str, path: str, **options: Any) -> Any:
        try:
            return request(self._client, method, path, **options).json()
        except ValueError:
            raise UnavailableError("the answer is not that of paperless-ngx") from None

    def _list(self, path: str, **filters: str) -> list[Any]:
        return list(self._call("GET", path, params=filters)["results"])

    def _named(self, kind: str, name: str, create: bool = True) -> list[int]:
        found = self._list(f"{kind}/", name__iexact=name)
        ids = [one["id"] for one in found if one["name"].casefold() == name.casefold()]
        if create and not ids:
            new = {"name": name, "matching_algorithm": _NEVER_MATCH}
            ids = [self._call("POST", f"{kind}/", json=new)["id"]]
        return ids[:1]

    def send(self, outgoing: OutgoingDocument) -> str:
        if (
            outgoing.note == _POSTING
        ):  # The upload may be in the queue, under a task id that is lost.
            for status in _BUSY:
                if any(task["status"] in _BUSY for task in self._list("tasks/", status=status)):
                    raise UnavailableError("an interrupted upload may still be in its queue")
        elif outgoing.note and (receipt := self._outcome(outgoing.note)):
            return receipt
        for stored in self._list("documents/", checksum__iexact=outgoing.sha256):
            if outgoing.replaces:  # An undone correction brings back what it replaced.
                self._retag(stored["id"], remove=self._named("tags", REPLACED_TAG))
            return str(stored["id"])
        fields: dict[str, Any] = {"title": PurePath(outgoing.name).stem[:128]}
        if outgoing.document.needs_review:
            fields["tags"] = self._named("tags", REVIEW_TAG)
        if outgoing.classified and (name := outgoing.classified.suggested_type):
            fields["document_type"] = self._named("document_types", name, create=False)
        outgoing.remember(_POSTING)
        with outgoing.pdf.open("rb") as pdf:
            files = {"document": (outgoing.name, pdf, "application/pdf")}
            task = self._call("POST", "documents/post_document/", data=fields, files=files)
        outgoing.remember(task)
        if receipt := self._outcome(task):
            return receipt
        raise UnavailableError("it dropped the upload")

    def _outcome(self, task_id: str) -> str | None:
        """The document's id, or None if the task was revoked or is unknown."""
        started = time.monotonic()
        while (waited := time.monotonic() - started) < _PATIENCE:
            task = next(iter(self._list("tasks/", task_id=task_id)), None)
            status, result = (task["status"], task.get("result_data") or {}) if task else ("", {})
            if stored := result.get("document_id") or result.get("duplicate_of"):
                return str(stored)
            if status == "failure":
                raise RefusedError(f"paperless-ngx could not consume it: {result}")
            if status not in _BUSY and (task or waited > 10):
                return None
            time.sleep(min(0.1 + waited / 4, 2))
        raise UnavailableError("it has not yet consumed the upload")

    def withdraw(self, document: str, receipt: str) -> None:
        self._retag(int(receipt), add=self._named("tags", REPLACED_TAG))

    def _retag(self, stored: int, **change: list[int]) -> None:
        tags = {f"{way}_tags": change.get(way, []) for way in ("add", "remove")}
        edit = {"documents": [stored], "method": "modify_tags", "parameters": tags}
        self._call("POST", "documents/bulk_edit/", json=edit)
