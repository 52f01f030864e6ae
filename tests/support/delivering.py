"""A deliverer without Kafka, which a test hands events and lets take one step at a time."""

import asyncio
import time
from concurrent.futures import Future
from contextlib import contextmanager
from types import SimpleNamespace
from unittest.mock import patch

from pss_inference.pdf.builder import PdfOptions
from pss_inference.segmentation.corrections import correct
from pss_inference.storage.files import write_whole
from streams.delivery import pdf_builder
from streams.delivery.deliverer import Deliverer
from streams.delivery.settings import DeliverySettings
from streams.delivery.status import status
from streams.kafka.fetcher import ExpiredError
from streams.kafka.follower import Received
from streams.kafka.names import Names
from streams.kafka.spool import SPOOL, PageSpool


class Delivering:
    """A record holds its offset, and a "PDF" lists its pages' records, as in b"0 1"."""

    size = 1  # It is also the deliverer's pool and its fetcher.

    def __init__(self, data, to, **options):
        self.data, self.expired = data, False
        self.printed = {}  # The date and the title that a reading of any first page finds.
        self.settings = DeliverySettings(str(to), data, PdfOptions(), **options)
        self.restart()

    def restart(self):
        folder = self.settings.folder(Names())
        spool = PageSpool(folder / SPOOL, self)
        self.deliverer = Deliverer(self.settings, self.settings.target(), folder, spool, self)
        self.queue = self.deliverer.queue
        self.queue.database.execute("PRAGMA synchronous = OFF")

    async def fetch(self, stream, partition, offset, digest):
        if self.expired:
            raise ExpiredError
        return str(offset).encode()

    def submit(self, work, *arguments, time_scale):
        def write(files, pdf, options, heading):
            write_whole(pdf, b" ".join(file[0].read_bytes() for file in files))
            return []

        def read(files, document, languages):
            return document.model_copy(update=self.printed)

        with patch.multiple(pdf_builder, write_pdf=write, with_heading=read):
            (done := Future()).set_result(work(*arguments))
        return done

    def take(self, *events):
        @contextmanager
        def handling(_):
            with self.queue.database.transaction():
                yield

        for event in events:
            received = Received(event, 0, 0, time.time())
            asyncio.run(self.deliverer.intake._take(SimpleNamespace(handling=handling), received))

    def work(self, tries=30):
        """Makes at most so many tries, and stops if the target is unavailable."""
        for _ in range(tries):
            if not (jobs := self.queue.next_jobs(1)) or self.deliverer.sender._attempt(jobs):
                return

    def edit(self, document, revision, **values):
        """As a clerk who sets its date, title or type."""
        edited = document.model_copy(update=values)
        self.take(correct([edited], "accept", edited.pages[0].number, revision))
        return edited

    def skip_waits(self):
        """As if the time had passed for which documents were postponed."""
        with self.queue.database.transaction():
            self.queue.database.execute(
                "UPDATE documents SET not_before = 0 WHERE state != 'aside'"
            )

    def status(self, name=None):
        return [row[1:] for row in status(self.data, name)]

    def failures(self, cause):
        registry = self.deliverer.metrics.registry
        return registry.get_sample_value("pss_delivery_failures_total", {"cause": cause})
