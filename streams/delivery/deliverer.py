"""`pss deliver`. Its `intake` fills a queue on disk from Kafka, and its `sender` empties it."""

import asyncio
import logging
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from pss_inference.encoding.pool import Pool, usable_cores
from pss_inference.reading.ocr.tesseract import language_files
from pss_inference.storage.files import locked, private_folder
from streams.delivery.intake import Intake
from streams.delivery.pdf_builder import PdfBuilder
from streams.delivery.queue import JOURNAL, DeliveryQueue
from streams.delivery.sender import Sender
from streams.delivery.set_aside import SetAside
from streams.delivery.settings import DeliverySettings
from streams.delivery.target import Target
from streams.kafka.connection import Connection
from streams.kafka.fetcher import PageFetcher
from streams.kafka.follower import EventFollower
from streams.kafka.spool import SPOOL, PageSpool
from streams.kafka.topics import ensure_topics
from streams.service.http import ListenAddress, serving_metrics
from streams.service.lifecycle import stop_signal, until_first_ends
from streams.service.metrics import DeliveryMetrics

if TYPE_CHECKING:
    from pss_inference.retrieval.archive import Archive

log = logging.getLogger(__name__)


class Deliverer:
    """The two loops that take documents from the events to one target, and what they share."""

    def __init__(
        self,
        settings: DeliverySettings,
        target: Target,
        folder: Path,
        spool: PageSpool,
        pool: Pool,
        archive: "Archive | None" = None,
    ) -> None:
        self.queue = DeliveryQueue(
            folder / JOURNAL, settings.hold_doubtful, settings.wait_for_type, settings.name
        )
        self.metrics = DeliveryMetrics()
        self.metrics.due.set_function(partial(self.queue.count, "due"))
        self.metrics.held.set_function(partial(self.queue.count, "held"))
        needs_heading = target.needs_heading or settings.name.uses("date", "title")
        builder = PdfBuilder(spool, pool, settings.pdf, needs_heading)
        self._turn = asyncio.Lock()  # A correction waits for the delivery in hand.
        shared = self.queue, spool, builder, self._turn
        self.intake = Intake(*shared)
        self.sender = Sender(
            *shared, target, SetAside(folder), self.metrics, archive, ahead=2 * pool.size
        )

    async def forget_old_documents(self) -> None:
        """At the start, and then each day."""
        while True:
            async with self._turn:
                with self.queue.database.transaction():
                    self.queue.forget_old()
            await asyncio.sleep(86400)

    def count_lost_events(self, count: int) -> None:
        self.metrics.lost.inc(count)
        self.metrics.failures.labels("expired").inc()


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
                intake, sender = deliverer.intake, deliverer.sender
                database, on_loss = deliverer.queue.database, deliverer.count_lost_events
                follower = EventFollower(connection, cluster, database, on_loss)
                async with serving_metrics(
                    deliverer.metrics, address, lambda: sender.healthy() and follower.healthy()
                ):
                    log.info("delivering, with its records in %s", folder)
                    jobs = intake.run(follower), sender.run(), spool.tidy()
                    await until_first_ends(*jobs, deliverer.forget_old_documents(), stop.wait())
