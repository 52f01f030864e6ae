"""From the delivery queue to the target: new documents, their updates and their withdrawal."""

import asyncio
import logging
import math
import sqlite3
import time
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from pss_inference.errors import PssError, UnreadableError
from pss_inference.pdf.naming import file_name
from pss_inference.segmentation.events import DocumentCompleted
from pss_inference.segmentation.extras import phrase
from pss_inference.storage.files import file_digest
from streams.delivery.pdf_builder import PdfBuilder
from streams.delivery.queue import DeliveryQueue, Job
from streams.delivery.set_aside import SetAside
from streams.delivery.target import (
    DocumentUpdate,
    OutgoingDocument,
    PendingError,
    PostponedError,
    RefusedError,
    SetupError,
    Target,
    UnavailableError,
)
from streams.kafka.fetcher import ExpiredError
from streams.kafka.follower import STALL_SECONDS
from streams.kafka.spool import PageSpool
from streams.service.lifecycle import in_thread
from streams.service.metrics import DeliveryMetrics

if TYPE_CHECKING:
    from pss_inference.retrieval.archive import Archive

log = logging.getLogger(__name__)

_LONGEST_WAIT = 15


def _label(job: Job) -> str:
    return file_name(job.document) if job.document else job.receipt or job.id


class Sender:
    """The part of the deliverer that works through the queue, one document at a time."""

    def __init__(
        self,
        queue: DeliveryQueue,
        spool: PageSpool,
        builder: PdfBuilder,
        turn: asyncio.Lock,
        target: Target,
        aside: SetAside,
        metrics: DeliveryMetrics,
        archive: "Archive | None",
        ahead: int,
    ) -> None:
        """`ahead` is the number of PDFs that may be built before their turn to be sent."""
        self._queue, self._spool, self._builder, self._turn = queue, spool, builder, turn
        self._target, self._aside, self._metrics, self._ahead = target, aside, metrics, ahead
        self._archive, self._is_reading_archive = archive, False
        self._unstuck = time.monotonic()

    def healthy(self) -> bool:
        """Whether it has lately dealt with a document, had none, or is reading the archive."""
        return self._is_reading_archive or time.monotonic() - self._unstuck < STALL_SECONDS

    async def run(self) -> None:
        await self._prepare_target()
        await self._read_archive()
        wait = 0.25
        while True:
            if not self._queue.next_jobs(1):
                self._unstuck = time.monotonic()
                await asyncio.sleep(0.1)
                continue
            await self._read_archive()
            async with self._turn:
                jobs = self._queue.next_jobs(self._ahead)
                trouble = await in_thread(self._attempt, jobs) if jobs else None
            if not trouble:
                wait = 0.25
                continue
            wait = min(2 * wait, _LONGEST_WAIT)
            pause = max(wait, trouble.retry_after)
            when = "at the next start" if math.isinf(pause) else f"in {pause:g} s"
            log.error("cannot deliver: %s; trying again %s", trouble, when)
            await asyncio.sleep(wait)
            await self._stay_away(pause - wait)

    async def _read_archive(self) -> None:
        """Delivery waits for this, so that a type follows from all that has been filed."""
        if not (self._archive and self._archive.is_due):
            return
        self._is_reading_archive = True
        try:
            await in_thread(self._archive.refresh)
        except (OSError, sqlite3.Error) as error:
            log.error("types come from the archive as it was last read: %s", error)
        self._is_reading_archive, self._unstuck = False, time.monotonic()

    async def _stay_away(self, seconds: float) -> None:
        """For as long as the target has asked.

        It is healthy meanwhile, since a restart would cut the time short. Failures go on being
        counted, so that the alert for an unavailable target fires.
        """
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0:
            self._unstuck = time.monotonic()
            await asyncio.sleep(min(left, _LONGEST_WAIT))
            if left > _LONGEST_WAIT:
                self._metrics.failures.labels("unavailable").inc()

    async def _prepare_target(self) -> None:
        try:
            await in_thread(self._target.prepare)
        except SetupError as error:
            raise PssError(str(error)) from None
        except Exception as error:  # An outage is waited out, and each try reports it.
            log.warning("the target cannot be checked yet: %s", error)

    def _change(self, job: Job, **columns: object) -> None:
        with self._queue.database.transaction():
            self._queue.change(job.id, **columns)

    def _attempt(self, jobs: list[Job]) -> UnavailableError | None:
        """The first of them. Gives the reason if all have to wait."""
        job = jobs[0]
        with self._queue.database.transaction():
            self._queue.count_try(job.id)
        try:
            for coming in jobs:
                if coming.state == "due" and coming.document:
                    self._builder.start(coming.document, coming.record)
            if job.state == "stale" or job.sent_again or not job.document:
                self._withdraw(job)
            elif job.state == "delivered":
                self._update(job, job.document)
            else:
                self._deliver(job, job.document)
        except Exception as error:  # Such as the target's, or the disk's.
            return self._keep_waiting(job, error)
        self._unstuck = time.monotonic()
        return None

    def _keep_waiting(self, job: Job, error: Exception) -> UnavailableError | None:
        retry_after = error.retry_after if isinstance(error, UnavailableError) else 0
        # A receiver that fails at updates alone must not slow down the documents.
        waits_alone = isinstance(error, PostponedError) or job.state == "delivered"
        with suppress(sqlite3.Error), self._queue.database.transaction():  # The disk may be full.
            if job.state != "aside":
                self._queue.change(job.id, reason=str(error))
            if waits_alone:
                self._queue.postpone(job)
        if isinstance(error, PendingError):
            return None
        self._metrics.failures.labels("unavailable").inc()
        trouble = f"{_label(job)!r}: {error}"
        if retry_after or not waits_alone:
            return UnavailableError(trouble, retry_after=retry_after)
        log.error("cannot deliver: %s; it waits while others go on", trouble)
        return None

    def _deliver(self, job: Job, document: DocumentCompleted) -> None:
        try:
            receipt = self._target.send(outgoing := self._outgoing(job, document))
        except (UnavailableError, OSError, sqlite3.Error):
            raise
        except Exception as error:  # Whatever else goes wrong with one must not stop the others.
            self._set_aside(job, document, error)
            return
        with self._queue.database.transaction():
            self._queue.mark_delivered(job, receipt)
        self._drop_copies(job)
        self._metrics.delivered.inc()
        self._metrics.latency.observe(max(time.time() - job.arrived, 0))
        notes = [phrase(left_out)] if (left_out := self._builder.left_out(document)) else []
        print(job.id, receipt or outgoing.name, *notes, sep="\t", flush=True)

    def _update(self, job: Job, document: DocumentCompleted) -> None:
        update = DocumentUpdate(
            *(document, job.classified, job.receipt or "", job.revision or 0),
            name=self._queue.name_of(document, job.record, job.suggested_type),
            metadata=job.metadata,
            changed=job.record.changed,
            note=job.note,
            remember=lambda note: self._change(job, note=note),
            set_receipt=lambda receipt: self._change(job, receipt=receipt),
        )
        try:
            receipt, reason = self._target.update(update), None
        except RefusedError as error:
            receipt, reason = update.receipt, f"a correction was refused: {error.summary}"
            log.warning("%r: %s", _label(job), reason)
        with self._queue.database.transaction():
            self._queue.mark_updated(job, receipt, reason)

    def _withdraw(self, job: Job) -> None:
        reason = None
        with suppress(RefusedError, ExpiredError, UnreadableError):  # Then it is not there.
            if job.receipt is None and job.note and job.document:  # It may have arrived.
                job = replace(job, receipt=self._target.find(self._outgoing(job, job.document)))
        try:
            if job.receipt is not None and not self._queue.has_successor_in_place(job):
                self._target.withdraw(job.id, job.receipt, job.note)
        except RefusedError as error:
            reason = f"it could not be marked as replaced: {error.summary}"
            log.warning("%r: %s", _label(job), reason)
        self._drop_copies(job)  # `pss status` takes one that is gone with a copy for set aside.
        with self._queue.database.transaction():
            self._queue.mark_gone(job, reason)

    def _drop_copies(self, job: Job) -> None:
        self._builder.drop(job.id)
        self._aside.drop(job.id)

    def _outgoing(self, job: Job, document: DocumentCompleted) -> OutgoingDocument:
        """What is found out about a document is kept before any target hears of it."""
        pdf, found = self._builder.finished(document, record := job.record)
        if not record.found:
            if self._archive:
                pages = [(page.file, page.page_index) for page in self._builder.files(document)]
                found = found.model_copy(update={"document_type": self._archive.type_of(pages)})
            record = record.with_findings(found)
        with self._queue.database.transaction():
            self._queue.describe(document, record, job.suggested_type)
        name = self._queue.name_of(document, record, job.suggested_type)
        return OutgoingDocument(
            *(document, job.replaces, job.classified, name, pdf),
            metadata=record.current(job.suggested_type),
            sha256=file_digest(pdf),
            note=job.note,
            remember=lambda note: self._change(job, note=note),
            left_out=self._builder.left_out(document),
            supersedes=self._queue.superseded_by(job),
        )

    def _set_aside(self, job: Job, document: DocumentCompleted, error: Exception) -> None:
        cause = {ExpiredError: "expired", RefusedError: "refused"}.get(type(error), "unreadable")
        folder = self._aside.keep(document, self._spool.folder(job.id), str(error))
        reason, may_pass = str(error), not isinstance(error, ExpiredError | UnreadableError)
        if isinstance(error, RefusedError):
            reason, may_pass = error.summary, error.may_pass
        with self._queue.database.transaction():
            self._queue.set_aside(job, f"{cause}: {reason}", may_pass)
        if not may_pass:
            self._builder.drop(job.id)
        self._metrics.failures.labels(cause).inc()
        log.error(
            "%r is NOT DELIVERED (%s: %s); see %s", file_name(document), cause, reason, folder
        )
