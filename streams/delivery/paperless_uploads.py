"""Getting a PDF into paperless-ngx once, whatever becomes of the answer and of its task.

paperless-ngx 3 takes duplicates, and a barcode split or a workflow can hide a document from the
search by checksum. So a try first asks what became of the upload before it. The note that it
keeps is `posting MARK` while the answer is awaited, and then the task's id. The mark is random
and ends the uploaded file's name, which is all that a task says of its upload in both versions.
"""

import logging
import secrets
import time
from itertools import takewhile
from pathlib import PurePath
from typing import Any

from streams.delivery.paperless_api import PaperlessApi, Task
from streams.delivery.target import (
    OutgoingDocument,
    PendingError,
    PostponedError,
    RefusedError,
)

log = logging.getLogger(__name__)

_POSTING = "posting"
_PATIENCE = 20  # Seconds for a new upload's task. After that, other documents get their turn.
_SLOW_SECONDS = 600  # A task that takes longer counts as a failure, so that an alert fires.
_ABANDONED_SECONDS = 35 * 60  # By default, paperless-ngx ends a task after 30 minutes.


class Uploads:
    """The uploads to one server. Each ends as the ids of the documents that were made of it."""

    def __init__(self, api: PaperlessApi) -> None:
        self._api = api
        self.user: int | None = None  # The token's user, once a task has shown who that is.

    def earlier(self, outgoing: OutgoingDocument) -> list[int] | None:
        """What is there already, or None if the PDF has to be uploaded."""
        task = self._noted_task(outgoing)
        if task and (stored := self._outcome(self._ended(task, deadline=0), 0)) is not None:
            return stored
        found = self._api.document_holding(outgoing.pdf)
        return [found] if found else None

    def upload(self, outgoing: OutgoingDocument, fields: dict[str, Any]) -> list[int]:
        mark = secrets.token_hex(4)
        outgoing.remember(f"{_POSTING} {mark}")
        with outgoing.pdf.open("rb") as pdf:
            file = f"{PurePath(outgoing.name).stem}_{mark}.pdf", pdf, "application/pdf"
            form = {"data": fields, "files": {"document": file}}
            task_id = self._api.call("add_document", "POST", "documents/post_document/", **form)
        outgoing.remember(task_id)
        if not (task := self._api.task(task_id)):
            raise PostponedError("paperless-ngx does not list the upload's task")
        task = self._ended(task, deadline := time.monotonic() + _PATIENCE)
        if (stored := self._outcome(task, deadline)) is None:
            raise PostponedError(f"paperless-ngx failed ({task.servers_fault or task.status})")
        return stored

    def _noted_task(self, outgoing: OutgoingDocument) -> Task | None:
        if not outgoing.note:
            return None
        note, _, mark = outgoing.note.partition(" ")
        if note != _POSTING:
            return self._api.task(note)
        if mark:
            found = (one for one in self._api.tasks() if one.file_name.endswith(f"_{mark}.pdf"))
        else:  # A journal of release 0.1.0. A task that has ended is left to the checksum.
            found = (t for t in self._api.tasks() if t.is_busy and t.file_name == outgoing.name)
        if task := next(found, None):
            outgoing.remember(task.id)
        return task

    def _ended(self, task: Task, deadline: float) -> Task:
        """Waits until then for it. One that it returns as still busy will never end."""
        self.user, pause = task.owner, 0.05
        while task.is_busy and not self._is_abandoned(task):
            if time.monotonic() >= deadline:
                error = PendingError if task.age < _SLOW_SECONDS else PostponedError
                raise error(f"its task in paperless-ngx is {task.status}")
            time.sleep(pause := min(1.5 * pause, 2))
            task = self._api.task(task.id) or task
        return task

    def _is_abandoned(self, task: Task) -> bool:
        """A restart leaves a task `started` for good, or `pending` if it emptied the queue."""
        if task.age < _ABANDONED_SECONDS:
            return False
        return task.status == "started" or any(
            later.status in ("started", "success") for later in self._after(task)
        )

    def _after(self, task: Task) -> list[Task]:
        return [*takewhile(lambda one: one.number > task.number, self._api.tasks())]

    def _outcome(self, task: Task, deadline: float) -> list[int] | None:
        """None if the task came to nothing, through no fault of the document."""
        if task.document:
            return [task.document]
        if task.status == "success":
            return self._parts(task, deadline)
        if task.status == "failure" and not task.servers_fault:
            raise RefusedError(f"paperless-ngx could not consume it: {task.result}")
        return None

    def _parts(self, task: Task, deadline: float) -> list[int]:
        """A split at barcodes starts a task for each part, under a name made from the upload's."""
        start = f"{PurePath(task.file_name).stem}_document_"
        later = reversed(self._after(task))
        parts = [self._ended(one, deadline) for one in later if one.file_name.startswith(start)]
        for part in parts:
            if not part.document and part.status != "success":
                # Another upload would double the other parts, so a person has to ask for it.
                problem = f"paperless-ngx split it, and failed at a part: {part.result}"
                raise RefusedError(problem, may_pass=False)
        if not parts:
            log.warning("paperless-ngx took %r, and names no document for it", task.file_name)
        return [part.document for part in parts if part.document]
