"""Two loops: one copies each document's pages from Kafka to disk, and one delivers from there."""

import asyncio
import logging
import math
import sqlite3
import time
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from pss_inference.encoding.pool import Pool, usable_cores
from pss_inference.errors import PssError, UnreadableError
from pss_inference.pdf.naming import file_name
from pss_inference.reading.ocr.tesseract import language_files
from pss_inference.segmentation.events import (
    DocumentClassified,
    DocumentCompleted,
    DocumentCorrected,
    PageRejected,
    PageSkipped,
    StreamClosed,
)
from pss_inference.segmentation.extras import phrase
from pss_inference.storage.files import file_digest, locked, private_folder
from streams.delivery.pdf_builder import PdfBuilder
from streams.delivery.queue import JOURNAL, DeliveryQueue, Job
from streams.delivery.set_aside import SetAside
from streams.delivery.settings import DeliverySettings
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
from streams.kafka.connection import Connection
from streams.kafka.fetcher import ExpiredError, PageFetcher
from streams.kafka.follower import STALL_SECONDS, EventFollower, Received
from streams.kafka.spool import SPOOL, PageSpool
from streams.kafka.topics import ensure_topics
from streams.service.http import ListenAddress, serving_metrics
from streams.service.lifecycle import in_thread, stop_signal, until_first_ends
from streams.service.metrics import DeliveryMetrics

if TYPE_CHECKING:
    from pss_inference.retrieval.archive import Archive

log = logging.getLogger(__name__)

_LONGEST_WAIT = 15


def _label(job: Job) -> str:
    return file_name(job.document) if job.document else job.receipt or job.id


class Deliverer:
    """The service that takes documents from the events to one target."""

    def __init__(
        self,
        settings: DeliverySettings,
        target: Target,
        folder: Path,
        spool: PageSpool,
        pool: Pool,
        archive: "Archive | None" = None,
    ) -> None:
        self._target, self._spool = target, spool
        self._archive, self._is_reading_archive = archive, False
        needs_heading = target.needs_heading or settings.name.uses("date", "title")
        self._builder = PdfBuilder(spool, pool, settings.pdf, needs_heading)
        self._ahead = 2 * pool.size
        self._aside = SetAside(folder)
        self.queue = DeliveryQueue(
            folder / JOURNAL, settings.hold_doubtful, settings.wait_for_type, settings.name
        )
        self._turn = asyncio.Lock()  # A correction waits for the delivery in hand.
        self.metrics = DeliveryMetrics()
        self.metrics.due.set_function(partial(self.queue.count, "due"))
        self.metrics.held.set_function(partial(self.queue.count, "held"))
        self._unstuck = time.monotonic()

    def healthy(self) -> bool:
        """Whether it has lately dealt with a document, had none, or is reading the archive."""
        return self._is_reading_archive or time.monotonic() - self._unstuck < STALL_SECONDS

    async def take_in(self, follower: EventFollower) -> None:
        documents = DocumentCompleted, DocumentCorrected, DocumentClassified
        async for received in follower.events(*documents, PageSkipped, PageRejected, StreamClosed):
            with follower.passing_over_faults(received):
                await self._take(follower, received)

    async def _take(self, follower: EventFollower, received: Received) -> None:
        event, arrived = received.event, received.timestamp
        if isinstance(event, DocumentCompleted):
            whole = await self._copy_pages([event])
            with follower.handling(received):
                if not self.queue.state(event.document):
                    self.queue.add(event, arrived, [], bool(whole))
        elif isinstance(event, DocumentCorrected) and self.queue.is_outdated(event):
            log.warning("%r was sent again, so it must be corrected in its new stack", event.stream)
            with follower.handling(received):
                self.queue.pass_over(event, arrived)
        elif isinstance(event, DocumentCorrected):
            async with self._turn:
                whole = await self._copy_pages(event.documents, event.replaces)
                self._spool.release(event.stream_id)
                with follower.handling(received):
                    self.queue.correct(event, arrived, whole)
        else:
            with follower.handling(received):
                if isinstance(event, DocumentClassified):
                    self.queue.classify(event)
                elif isinstance(event, PageSkipped | PageRejected):
                    self.queue.account.enter_page(event)
                elif isinstance(event, StreamClosed):
                    self._spool.release(event.stream_id)
                    if event.left_out:
                        log.info("%r, at its end: %s", event.stream, phrase(event.left_out))

    def count_lost_events(self, count: int) -> None:
        self.metrics.lost.inc(count)
        self.metrics.failures.labels("expired").inc()

    async def _copy_pages(
        self, documents: Sequence[DocumentCompleted], replaced: Sequence[str] = ()
    ) -> set[str]:
        """Returns the ids of those whose pages are all on disk."""
        for document in documents:
            if not self.queue.state(document.document):
                with suppress(ExpiredError):  # It is reported when its turn to be delivered comes.
                    await self._spool.fill(document, replaced)
        return {one.document for one in documents if not self._builder.lost_pages(one)}

    async def deliver(self) -> None:
        await self._prepare_target()
        await self._read_archive()
        wait = 0.25
        while True:
            if not self.queue.next_jobs(1):
                self._unstuck = time.monotonic()
                await asyncio.sleep(0.1)
                continue
            await self._read_archive()
            async with self._turn:
                jobs = self.queue.next_jobs(self._ahead)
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
                self.metrics.failures.labels("unavailable").inc()

    async def _prepare_target(self) -> None:
        try:
            await in_thread(self._target.prepare)
        except SetupError as error:
            raise PssError(str(error)) from None
        except Exception as error:  # An outage is waited out, and each try reports it.
            log.warning("the target cannot be checked yet: %s", error)

    def _change(self, job: Job, **columns: object) -> None:
        with self.queue.database.transaction():
            self.queue.change(job.id, **columns)

    def _attempt(self, jobs: list[Job]) -> UnavailableError | None:
        """The first of them. Gives the reason if all have to wait."""
        job = jobs[0]
        with self.queue.database.transaction():
            self.queue.count_try(job.id)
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
        with suppress(sqlite3.Error), self.queue.database.transaction():  # The disk may be full.
            if job.state != "aside":
                self.queue.change(job.id, reason=str(error))
            if waits_alone:
                self.queue.postpone(job)
        if isinstance(error, PendingError):
            return None
        self.metrics.failures.labels("unavailable").inc()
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
        with self.queue.database.transaction():
            self.queue.mark_delivered(job, receipt)
        self._drop_copies(job)
        self.metrics.delivered.inc()
        self.metrics.latency.observe(max(time.time() - job.arrived, 0))
        notes = [phrase(left_out)] if (left_out := self._builder.left_out(document)) else []
        print(job.id, receipt or outgoing.name, *notes, sep="\t", flush=True)

    def _update(self, job: Job, document: DocumentCompleted) -> None:
        update = DocumentUpdate(
            *(document, job.classified, job.receipt or "", job.revision or 0),
            name=self.queue.name_of(document, job.record, job.suggested_type),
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
        with self.queue.database.transaction():
            self.queue.mark_updated(job, receipt, reason)

    def _withdraw(self, job: Job) -> None:
        reason = None
        with suppress(RefusedError, ExpiredError, UnreadableError):  # Then it is not there.
            if job.receipt is None and job.note and job.document:  # It may have arrived.
                job = replace(job, receipt=self._target.find(self._outgoing(job, job.document)))
        try:
            if job.receipt is not None and not self.queue.has_successor_in_place(job):
                self._target.withdraw(job.id, job.receipt, job.note)
        except RefusedError as error:
            reason = f"it could not be marked as replaced: {error.summary}"
            log.warning("%r: %s", _label(job), reason)
        self._drop_copies(job)  # `pss status` takes one that is gone with a copy for set aside.
        with self.queue.database.transaction():
            self.queue.mark_gone(job, reason)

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
        with self.queue.database.transaction():
            self.queue.describe(document, record, job.suggested_type)
        name = self.queue.name_of(document, record, job.suggested_type)
        return OutgoingDocument(
            *(document, job.replaces, job.classified, name, pdf),
            metadata=record.current(job.suggested_type),
            sha256=file_digest(pdf),
            note=job.note,
            remember=lambda note: self._change(job, note=note),
            left_out=self._builder.left_out(document),
            supersedes=self.queue.superseded_by(job),
        )

    def _set_aside(self, job: Job, document: DocumentCompleted, error: Exception) -> None:
        cause = {ExpiredError: "expired", RefusedError: "refused"}.get(type(error), "unreadable")
        folder = self._aside.keep(document, self._spool.folder(job.id), str(error))
        reason, may_pass = str(error), not isinstance(error, ExpiredError | UnreadableError)
        if isinstance(error, RefusedError):
            reason, may_pass = error.summary, error.may_pass
        with self.queue.database.transaction():
            self.queue.set_aside(job, f"{cause}: {reason}", may_pass)
        if not may_pass:
            self._builder.drop(job.id)
        self.metrics.failures.labels(cause).inc()
        log.error(
            "%r is NOT DELIVERED (%s: %s); see %s", file_name(document), cause, reason, folder
        )


async def deliver(
    connection: Connection, settings: DeliverySettings, address: ListenAddress
) -> None:
    stop, target = stop_signal(), settings.target()
    if settings.pdf.searchable or target.needs_heading or settings.name.uses("date", "title"):
        language_files(settings.pdf.languages)
    folder = private_folder(settings.folder(connection.names))
    with (
        connection.errors(),
        closing(Pool(usable_cores(), preload="pss_inference.pdf.builder")) as pool,
        settings.archive() as archive,
    ):
        cluster = await ensure_topics(connection)
        with locked(folder / "lock", "another pss deliver is at work for this target"):
            async with PageFetcher(connection) as fetcher:
                spool = PageSpool(folder / SPOOL, fetcher)
                deliverer = Deliverer(settings, target, folder, spool, pool, archive)
                database, on_loss = deliverer.queue.database, deliverer.count_lost_events
                follower = EventFollower(connection, cluster, database, on_loss)
                async with serving_metrics(
                    deliverer.metrics, address, lambda: deliverer.healthy() and follower.healthy()
                ):
                    log.info("delivering, with its records in %s", folder)
                    jobs = deliverer.take_in(follower), deliverer.deliver(), spool.tidy()
                    await until_first_ends(*jobs, stop.wait())
