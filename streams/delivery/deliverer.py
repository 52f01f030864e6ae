"""Two loops: one copies each document's pages from Kafka to disk, and one delivers from there."""

import asyncio
import hashlib
import json
import logging
import shutil
import threading
import time
from collections.abc import AsyncIterable
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import httpx

from pss_inference.assembly import PdfOptions, file_name
from pss_inference.atomic import locked, write_whole
from pss_inference.errors import PssError, UnreadableError
from pss_inference.events import DocumentClassified, DocumentCompleted, DocumentCorrected
from pss_inference.pool import Pool, usable_cores
from pss_inference.reading.traineddata import language_files
from streams.access import Access
from streams.client import Received, resume_events
from streams.delivery.bindery import Bindery
from streams.delivery.folder import Folder
from streams.delivery.journal import Job, Journal
from streams.delivery.paperless import Paperless
from streams.delivery.target import Parcel, RefusedError, Target, UnavailableError
from streams.delivery.webhook import Webhook
from streams.fetching import ExpiredError, Fetcher
from streams.metrics import DeliveryMetrics, Listener, serving_metrics
from streams.running import in_thread, stop_signal, until_first_ends
from streams.spool import Spool
from streams.topics import ensure_topics

log = logging.getLogger(__name__)

_LONGEST_WAIT = 15


@dataclass(frozen=True)
class Delivery:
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
            return Folder(Path(self.to))
        with suppress(httpx.InvalidURL):
            if httpx.URL(self.to).scheme in ("http", "https") and httpx.URL(self.to).host:
                if self.paperless_token and not self.webhook_secret:
                    return Paperless(self.to, self.paperless_token.strip())
                if self.webhook_secret and not self.paperless_token:
                    return Webhook(self.to, self.webhook_secret)
                raise PssError("a URL needs either PSS_PAPERLESS_TOKEN or PSS_WEBHOOK_SECRET")
        raise PssError("--to must be a folder, or an http or https URL")


class Deliverer:
    def __init__(
        self, settings: Delivery, target: Target, folder: Path, spool: Spool, pool: Pool
    ) -> None:
        self._target, self._spool = target, spool
        self._bindery, self._ahead = Bindery(spool, pool, settings.pdf), 2 * pool.size
        self._aside = folder / "set-aside"
        self.journal = Journal(
            folder / "journal.db", settings.hold_doubtful, settings.wait_for_type
        )
        self._writing = threading.Lock()  # A target's thread writes its notes too.
        self._turn = asyncio.Lock()  # A correction waits for the delivery in hand.
        self.metrics = DeliveryMetrics()
        self.metrics.due.set_function(partial(self.journal.count, "due"))
        self.metrics.held.set_function(partial(self.journal.count, "held"))

    async def take_in(self, cluster: str, events: AsyncIterable[Received]) -> None:
        async for received in events:
            if isinstance(received.event, DocumentCorrected):
                async with self._turn:
                    await self._take(cluster, received)
            elif isinstance(received.event, DocumentCompleted | DocumentClassified):
                await self._take(cluster, received)

    async def _take(self, cluster: str, received: Received) -> None:
        event, journal = received.event, self.journal
        correction = event if isinstance(event, DocumentCorrected) else None
        if correction and not journal.database.counts(correction):
            return
        documents = correction.documents if correction else [event]
        for document in documents:
            if isinstance(document, DocumentCompleted) and not journal.state(document.document):
                with suppress(ExpiredError):  # Reported in its turn, when the pages are missed.
                    await self._spool.fill(document, correction.replaces if correction else ())
        with self._writing, journal.database:
            if correction:
                journal.correct(correction, received.timestamp)
            elif isinstance(event, DocumentCompleted):
                journal.add(event, received.timestamp, [])
            elif isinstance(event, DocumentClassified):
                journal.classify(event)
            journal.database.advance(cluster, received.partition, received.next_offset)

    async def deliver(self) -> None:
        wait = 0.25
        while True:
            if not self.journal.next_jobs(1):
                await asyncio.sleep(0.1)
                continue
            async with self._turn:
                jobs = self.journal.next_jobs(self._ahead)
                trouble = await in_thread(self._attempt, jobs) if jobs else None
            if trouble:
                wait = min(2 * wait, _LONGEST_WAIT)
                log.error("cannot deliver: %s; trying again in %g s", trouble, wait)
                await asyncio.sleep(wait)
            else:
                wait = 0.25

    def _change(self, job: Job, **columns: object) -> None:
        with self._writing, self.journal.database:
            self.journal.change(job.id, **columns)

    def _attempt(self, jobs: list[Job]) -> str | None:
        """The first of them. Gives the reason if the target is unavailable."""
        job = jobs[0]
        try:
            for coming in jobs:
                if coming.state == "due" and coming.document:
                    self._bindery.start(coming.document)
            if job.state == "due" and job.document:
                self._send(job, job.document)
            else:
                self._withdraw(job)
        except (UnavailableError, OSError) as error:
            self.metrics.failures.labels("unavailable").inc()
            with self._writing, self.journal.database:
                self.journal.postpone(job.id)
            return str(error)
        self._bindery.drop(job.id)
        return None

    def _withdraw(self, job: Job) -> None:
        if job.receipt is None and job.note and job.document:  # It may have arrived: make sure.
            self._send(job, job.document, "stale")
            job = self.journal.job(job.id) or job
        if job.receipt is not None:
            with suppress(RefusedError):  # It has been deleted there.
                self._target.withdraw(job.id, job.receipt)
        self._change(job, state="gone", event=None)

    def _send(self, job: Job, document: DocumentCompleted, then: str = "delivered") -> None:
        try:
            pdf = self._bindery.finished(document)
            with pdf.open("rb") as content:
                digest = hashlib.file_digest(content, "sha256").hexdigest()
            receipt = self._target.send(
                Parcel(
                    *(document, job.replaces, job.classified, file_name(document), pdf, digest),
                    note=job.note,
                    remember=lambda note: self._change(job, note=note),
                )
            )
        except (ExpiredError, UnreadableError, RefusedError) as error:
            self._set_aside(job, document, error)
            return
        self._change(job, state=then, receipt=receipt, event=None)
        self.metrics.delivered.inc()
        self.metrics.latency.observe(max(time.time() - job.arrived, 0))
        print(job.id, receipt or file_name(document), sep="\t", flush=True)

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


async def deliver(access: Access, settings: Delivery, listener: Listener) -> None:
    stop, target = stop_signal(), settings.target()
    if settings.pdf.searchable:
        language_files(settings.pdf.languages)
    where = settings.to if settings.is_url else Path(settings.to).resolve()
    name = hashlib.sha256(ascii(str(where)).encode()).hexdigest()[:12]
    folder = settings.data / f"deliver-{name}"
    with access.errors(), closing(Pool(usable_cores(), preload="pss_inference.assembly")) as pool:
        cluster = await ensure_topics(access)
        with locked(folder / "lock", "another pss deliver is at work for this target"):
            folder.chmod(0o700)
            async with Fetcher(access) as fetcher:
                deliverer = Deliverer(
                    settings, target, folder, Spool(folder / "spool", fetcher), pool
                )
                offsets = deliverer.journal.database.offsets(cluster.id)
                on_loss = deliverer.metrics.failures.labels("expired").inc
                events = resume_events(access, cluster.event_partitions, offsets, on_loss)
                async with serving_metrics(deliverer.metrics, listener):
                    log.info("delivering, with its records in %s", folder)
                    jobs = deliverer.take_in(cluster.id, events), deliverer.deliver(), stop.wait()
                    await until_first_ends(*jobs)
