"""Two loops: one copies each document's pages from Kafka to disk, and one delivers from there."""

import asyncio
import hashlib
import json
import logging
import shutil
import time
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import httpx

from pss_inference.encoding.pool import Pool, usable_cores
from pss_inference.errors import PssError, UnreadableError
from pss_inference.pdf.builder import PdfOptions
from pss_inference.pdf.naming import file_name
from pss_inference.reading.ocr.tesseract import language_files
from pss_inference.segmentation.events import (
    DocumentClassified,
    DocumentCompleted,
    DocumentCorrected,
    StreamClosed,
)
from pss_inference.segmentation.extras import phrase
from pss_inference.storage.files import locked, write_whole
from streams.delivery.folder import FolderTarget
from streams.delivery.paperless import Paperless
from streams.delivery.pdf_builder import PdfBuilder
from streams.delivery.queue import DeliveryQueue, Job
from streams.delivery.target import OutgoingDocument, RefusedError, Target, UnavailableError
from streams.delivery.webhook import Webhook
from streams.kafka.connection import Connection
from streams.kafka.fetcher import ExpiredError, PageFetcher
from streams.kafka.follower import EventFollower
from streams.kafka.spool import PageSpool
from streams.kafka.topics import Cluster, ensure_topics
from streams.service.http import ListenAddress, serving_metrics
from streams.service.lifecycle import in_thread, stop_signal, until_first_ends
from streams.service.metrics import DeliveryMetrics

log = logging.getLogger(__name__)

_LONGEST_WAIT = 15


@dataclass(frozen=True)
class DeliverySettings:
    """The options of `pss deliver`."""

    to: str
    data: Path
    pdf: PdfOptions
    hold_doubtful: bool = False
    wait_for_type: float = 0
    paperless_token: str | None = None
    webhook_secret: str | None = None

    @property
    def is_url(self) -> bool:
        return "://" in self.to

    def target(self) -> Target:
        if not self.is_url:
            return FolderTarget(Path(self.to))
        with suppress(httpx.InvalidURL):
            if httpx.URL(self.to).scheme in ("http", "https") and httpx.URL(self.to).host:
                if self.paperless_token and not self.webhook_secret:
                    return Paperless(self.to, self.paperless_token.strip())
                if self.webhook_secret and not self.paperless_token:
                    return Webhook(self.to, self.webhook_secret)
                raise PssError("a URL needs either PSS_PAPERLESS_TOKEN or PSS_WEBHOOK_SECRET")
        raise PssError("--to must be a folder, or an http or https URL")


class Deliverer:
    """The service that takes documents from the events to one target."""

    def __init__(
        self, settings: DeliverySettings, target: Target, folder: Path, spool: PageSpool, pool: Pool
    ) -> None:
        self._target, self._spool = target, spool
        self._builder, self._ahead = PdfBuilder(spool, pool, settings.pdf), 2 * pool.size
        self._aside = folder / "set-aside"
        self.queue = DeliveryQueue(
            folder / "journal.db", settings.hold_doubtful, settings.wait_for_type
        )
        self._turn = asyncio.Lock()  # A correction waits for the delivery in hand.
        self.metrics = DeliveryMetrics()
        self.metrics.due.set_function(partial(self.queue.count, "due"))
        self.metrics.held.set_function(partial(self.queue.count, "held"))

    async def take_in(self, connection: Connection, cluster: Cluster) -> None:
        follower = EventFollower(connection, cluster, self.queue.database, self._count_lost_events)
        kinds = DocumentCompleted, DocumentCorrected, DocumentClassified, StreamClosed
        self._spool.clear_shared()
        async for received in follower.events(*kinds):
            event, arrived = received.event, received.timestamp
            if isinstance(event, DocumentCompleted):
                await self._copy_pages([event])
                with follower.handling(received):
                    self.queue.add(event, arrived, [])
            elif isinstance(event, DocumentCorrected):
                async with self._turn:
                    await self._copy_pages(event.documents, event.replaces)
                    self._spool.release(event.stream_id)
                    with follower.handling(received):
                        self.queue.correct(event, arrived)
            elif isinstance(event, DocumentClassified):
                with follower.handling(received):
                    self.queue.classify(event)
            elif isinstance(event, StreamClosed):
                self._spool.release(event.stream_id)
                with follower.handling(received):
                    if event.left_out:
                        log.info("%r, at its end: %s", event.stream, phrase(event.left_out))

    def _count_lost_events(self, count: int) -> None:
        self.metrics.lost.inc(count)
        self.metrics.failures.labels("expired").inc()

    async def _copy_pages(
        self, documents: Sequence[DocumentCompleted], replaced: Sequence[str] = ()
    ) -> None:
        for document in documents:
            if not self.queue.state(document.document):
                with suppress(ExpiredError):  # It is reported when its turn to be delivered comes.
                    await self._spool.fill(document, replaced)

    async def deliver(self) -> None:
        wait = 0.25
        while True:
            if not self.queue.next_jobs(1):
                await asyncio.sleep(0.1)
                continue
            async with self._turn:
                jobs = self.queue.next_jobs(self._ahead)
                trouble = await in_thread(self._attempt, jobs) if jobs else None
            if trouble:
                wait = min(2 * wait, _LONGEST_WAIT)
                log.error("cannot deliver: %s; trying again in %g s", trouble, wait)
                await asyncio.sleep(wait)
            else:
                wait = 0.25

    def _change(self, job: Job, **columns: object) -> None:
        with self.queue.database.transaction():
            self.queue.change(job.id, **columns)

    def _attempt(self, jobs: list[Job]) -> str | None:
        """The first of them. Gives the reason if the target is unavailable."""
        job = jobs[0]
        try:
            for coming in jobs:
                if coming.state == "due" and coming.document:
                    self._builder.start(coming.document)
            if job.state == "due" and job.document:
                self._send(job, job.document)
            else:
                self._withdraw(job)
        except (UnavailableError, OSError) as error:
            self.metrics.failures.labels("unavailable").inc()
            with self.queue.database.transaction():
                self.queue.postpone(job.id)
            return str(error)
        self._builder.drop(job.id)
        return None

    def _withdraw(self, job: Job) -> None:
        if job.receipt is None and job.note and job.document:  # It may have arrived: make sure.
            self._send(job, job.document, "stale")
            job = self.queue.job(job.id) or job
        if job.receipt is not None:
            with suppress(RefusedError):  # It has been deleted there.
                self._target.withdraw(job.id, job.receipt)
        self._change(job, state="gone", event=None)

    def _send(self, job: Job, document: DocumentCompleted, then: str = "delivered") -> None:
        left_out = self._builder.left_out(document)
        try:
            pdf = self._builder.finished(document)
            with pdf.open("rb") as content:
                digest = hashlib.file_digest(content, "sha256").hexdigest()
            receipt = self._target.send(
                OutgoingDocument(
                    *(document, job.replaces, job.classified, file_name(document), pdf, digest),
                    note=job.note,
                    remember=lambda note: self._change(job, note=note),
                    left_out=left_out,
                )
            )
        except (ExpiredError, UnreadableError, RefusedError) as error:
            self._set_aside(job, document, error)
            return
        self._change(job, state=then, receipt=receipt, event=None)
        self.metrics.delivered.inc()
        self.metrics.latency.observe(max(time.time() - job.arrived, 0))
        notes = [phrase(left_out)] if left_out else []
        print(job.id, receipt or file_name(document), *notes, sep="\t", flush=True)

    def _set_aside(self, job: Job, document: DocumentCompleted, error: Exception) -> None:
        cause = {ExpiredError: "expired", RefusedError: "refused"}.get(type(error), "unreadable")
        folder, spooled = self._aside / job.id, self._spool.folder(job.id)
        if spooled.exists():
            shutil.copytree(spooled, folder, dirs_exist_ok=True)
        details = {"reason": str(error), **document.model_dump(mode="json")}
        write_whole(folder / "reason.json", json.dumps(details, indent=1) + "\n")
        self._change(job, state="gone", note=None, event=None)
        self.metrics.failures.labels(cause).inc()
        # A target's own words may quote the document, so they stay out of the log.
        reason = str(error).partition(": ")[0] if cause == "refused" else error
        log.error(
            "%r is NOT DELIVERED (%s: %s); see %s", file_name(document), cause, reason, folder
        )


async def deliver(
    connection: Connection, settings: DeliverySettings, address: ListenAddress
) -> None:
    stop, target = stop_signal(), settings.target()
    if settings.pdf.searchable:
        language_files(settings.pdf.languages)
    where = settings.to if settings.is_url else Path(settings.to).resolve()
    name = hashlib.sha256(ascii(str(where)).encode()).hexdigest()[:12]
    folder = settings.data / connection.names.folder(f"deliver-{name}")
    with (
        connection.errors(),
        closing(Pool(usable_cores(), preload="pss_inference.pdf.builder")) as pool,
    ):
        cluster = await ensure_topics(connection)
        with locked(folder / "lock", "another pss deliver is at work for this target"):
            folder.chmod(0o700)
            async with PageFetcher(connection) as fetcher:
                deliverer = Deliverer(
                    settings, target, folder, PageSpool(folder / "spool", fetcher), pool
                )
                async with serving_metrics(deliverer.metrics, address):
                    log.info("delivering, with its records in %s", folder)
                    jobs = deliverer.take_in(connection, cluster), deliverer.deliver(), stop.wait()
                    await until_first_ends(*jobs)
