"""The REST API of paperless-ngx. All that differs between its versions 2 and 3 ends here."""

import hashlib
import re
import time
import uuid
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from http import HTTPStatus
from itertools import count
from pathlib import Path
from typing import Any

import httpx

from streams.delivery.http import request, servers_time
from streams.delivery.target import RefusedError, SetupError, UnavailableError

_API_OF_2, _API_OF_3 = 9, 10
# For each permission, a request that changes nothing, and gets HTTP 403 only without it.
_PROBES = {
    "view_document": ("GET", "documents/?id__in=0"),
    "add_document": ("POST", "documents/post_document/"),
    "change_document": ("PATCH", "documents/0/"),
    "view_paperlesstask": ("GET", f"tasks/?task_id={uuid.UUID(int=0)}"),
    "view_tag": ("GET", "tags/?page_size=1"),
}
# paperless-ngx reports its own faults as it reports a bad document. Only the words differ.
_SERVERS_FAULT = re.compile(
    "WorkerLostError|Worker exited prematurely|MemoryError|MissingDependencyError"
    "|No space left on device|Disk quota exceeded|Read-only file system|Permission denied"
    "|OperationalError|database is locked|disk is full|ConnectionError|Connection refused"
)


class ForbiddenError(SetupError):
    """The token's user lacks permissions."""

    def __init__(self, *permissions: str) -> None:
        super().__init__(f"the token's user in paperless-ngx lacks {', '.join(permissions)}")


@dataclass(frozen=True)
class Task:
    """The work of consuming one file."""

    id: str
    number: int  # A later task has a higher one.
    file_name: str
    owner: int | None
    status: str  # pending, started, success, failure or revoked
    age: float  # Seconds since it started, or since it was made if no start is given.
    document: int | None  # The one that it stored, or found to be stored already.
    result: str

    @property
    def is_busy(self) -> bool:
        return self.status in ("pending", "started")

    @property
    def servers_fault(self) -> str | None:
        """The words which show that a failure is not the document's fault."""
        found = _SERVERS_FAULT.search(self.result)
        return found[0] if found else None


def _task(row: dict[str, Any], now: float) -> Task:
    if "result_data" in row:
        file_name, data = (row["input_data"] or {}).get("filename"), row["result_data"] or {}
        result = ", ".join(f"{key}: {data[key]}" for key in data if key != "traceback")
        document = data.get("document_id") or data.get("duplicate_of")
        is_in_trash = data.get("duplicate_in_trash")
    else:
        file_name, result = row["task_file_name"], row["result"] or ""
        document = row["related_document"]
        is_in_trash = "existing document is in the trash" in result
    since = datetime.fromisoformat(row.get("date_started") or row["date_created"])
    return Task(
        id=row["task_id"],
        number=row["id"],
        file_name=file_name or "",
        owner=row["owner"],
        status=row["status"].lower(),
        age=now - since.timestamp(),
        document=int(document) if document and not is_in_trash else None,
        result=result,
    )


class PaperlessApi:
    """A client for one server. Each call names the permission that it needs."""

    def __init__(self, url: str, token: str) -> None:
        self._client = httpx.Client(
            base_url=url.rstrip("/").removesuffix("/api") + "/api/",
            headers={"Authorization": f"Token {token}"},
        )
        self._version, self._now = _API_OF_3, time.time()

    def call(self, permission: str, method: str, path: str, **options: Any) -> Any:
        accept = {"Accept": f"application/json; version={self._version}"}
        try:
            response = request(self._client, method, path, headers=accept, **options)
        except UnavailableError as error:
            if error.status == HTTPStatus.FORBIDDEN:
                raise ForbiddenError(permission) from None
            if error.status != HTTPStatus.NOT_ACCEPTABLE:
                raise
            self._version = _API_OF_2 if self._version == _API_OF_3 else _API_OF_3
            if self._version == _API_OF_3:
                raise SetupError("this paperless-ngx speaks neither API version 9 nor 10") from None
            return self.call(permission, method, path, **options)
        if response.headers.get("X-Api-Version") == str(_API_OF_3):  # It may have been upgraded.
            self._version = _API_OF_3
        self._now = servers_time(response)
        try:
            return response.json()
        except ValueError:
            raise UnavailableError("the answer is not that of paperless-ngx") from None

    def check_permissions(self) -> None:
        """paperless-ngx lists a user's permissions only to one who has a further permission."""
        missing = []
        for permission, (method, path) in _PROBES.items():
            try:
                with suppress(RefusedError):
                    self.call(permission, method, path)
            except ForbiddenError:
                missing.append(permission)
            except UnavailableError:
                if method == "GET":  # The others are meant to fail.
                    raise
        if missing:
            raise ForbiddenError(*missing)

    def _list(self, permission: str, path: str, **filters: object) -> Iterator[Any]:
        for page in count(1):
            answer = self.call(permission, "GET", path, params=filters | {"page": page})
            is_paged = isinstance(answer, dict)
            yield from answer["results"] if is_paged else answer
            if not (is_paged and answer["next"]):
                return

    def named(self, permission: str, path: str, name: str) -> list[Any]:
        """The tags or types of that name that the token's user can see."""
        found = self._list(permission, path, name__iexact=name)
        return [one for one in found if one["name"].casefold() == name.casefold()]

    def document(self, number: int) -> Any:
        """None if it is deleted, or the token's user cannot see it."""
        found = self._list("view_document", "documents/", id__in=number)
        return next((one for one in found if one["id"] == number), None)

    def document_holding(self, pdf: Path) -> int | None:
        with pdf.open("rb") as file:
            digest = hashlib.file_digest(file, "md5" if self._version == _API_OF_2 else "sha256")
        found = self._list("view_document", "documents/", checksum__iexact=digest.hexdigest())
        return next((int(one["id"]) for one in found), None)

    def tasks(self) -> Iterator[Task]:
        """All that the token's user can see, the newest first."""
        rows = self._list("view_paperlesstask", "tasks/", page_size=500)
        return (_task(row, self._now) for row in rows)

    def task(self, task_id: str) -> Task | None:
        rows = self._list("view_paperlesstask", "tasks/", task_id=task_id)
        return next((_task(row, self._now) for row in rows), None)
