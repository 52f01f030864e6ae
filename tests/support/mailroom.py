"""The watcher and the deliverer in this process, with real Kafka and decisions that are given."""

import asyncio
import json
import threading
from contextlib import contextmanager, suppress

from aiokafka import TopicPartition

from pss_inference.errors import UnreadableError
from pss_inference.page_data import Rejected
from pss_inference.pdf.builder import PdfOptions
from pss_inference.scans.opening import count_pages, load_page
from pss_inference.segmentation.events import parse_event
from streams.delivery.deliverer import Deliverer
from streams.delivery.queue import JOURNAL
from streams.delivery.settings import DeliverySettings
from streams.inbox.folder import Inbox
from streams.inbox.intake import WatchSettings
from streams.inbox.watcher import Watcher
from streams.kafka.fetcher import PageFetcher
from streams.kafka.follower import EventFollower
from streams.kafka.publisher import PagePublisher, Publisher
from streams.kafka.records import parse_record
from streams.kafka.spool import SPOOL, PageSpool
from streams.kafka.topics import ensure_topics
from streams.service.lifecycle import until_first_ends
from streams.worker.entry import apply
from tests.support.commands import wait_for
from tests.support.decisions import FixedModel, page
from tests.support.files import looks_like, picture, rendered

PICTURES = [picture(number) for number in range(60)]


def shown(pdf):
    """The numbers of the pictures on its pages."""
    return [
        next((n for n, one in enumerate(PICTURES) if looks_like(image, one, 20)), None)
        for image in rendered(pdf)
    ]


def _decision(value, index):
    """A picture whose number ends in 0 starts a document."""
    try:
        image = load_page(value, index)
    except UnreadableError:
        return page("bad")
    return page(float(any(looks_like(image, one, 20) for one in PICTURES[::10])))


class Mailroom:
    """Each of `watcher`, `worker` and `deliverer` runs inside `with room.running(...)`."""

    def __init__(self, bus, folder, pool):
        self.bus, self.pool, self.to = bus, pool, str(folder / "out")
        self.inbox, self.out, self.data = folder / "inbox", folder / "out", folder / "data"
        self.inbox.mkdir()
        self.cluster = asyncio.run(ensure_topics(bus.connection))
        self.watching = self.delivering = None
        self.hold, self._entries = False, {}

    @property
    def settings(self):
        given = {"webhook_secret": "s3cret", "hold_doubtful": self.hold}
        return DeliverySettings(self.to, self.data, PdfOptions(), **given)

    @property
    def records(self):
        return self.settings.folder(self.bus.connection.names)

    def pdfs(self):
        return {pdf.name: shown(pdf.read_bytes()) for pdf in sorted(self.out.glob("*.pdf"))}

    def sidecar(self, name):
        return json.loads((self.out / name).with_suffix(".json").read_text())

    def documents(self):
        events = (parse_event(json.dumps(event)) for event in self.bus.events())
        return [event for event in events if event.type == "pss.document.completed"]

    @contextmanager
    def running(self, *services):
        async def run():
            async def stopped():
                while not stop.is_set():
                    await asyncio.sleep(0.05)

            await until_first_ends(stopped(), *(service() for service in services))

        stop, thread = threading.Event(), threading.Thread(target=lambda: asyncio.run(run()))
        thread.start()
        try:
            yield
            assert thread.is_alive(), "a service has crashed"
        finally:
            stop.set()
            thread.join()

    def until(self, condition):
        return wait_for(condition, 90)

    async def watcher(self):
        connection, settings = self.bus.connection, WatchSettings(3, 5)
        async with PagePublisher(connection, self.cluster) as publisher:
            given = self.records / JOURNAL, connection, self.cluster, publisher, self.pool
            self.watching = Watcher(Inbox(self.inbox), settings, *given)
            await self.watching.run()

    async def deliverer(self):
        async with PageFetcher(self.bus.connection) as fetcher:
            spool, target = PageSpool(self.records / SPOOL, fetcher), self.settings.target()
            own = self.delivering = Deliverer(self.settings, target, self.records, spool, self.pool)
            given = self.cluster, own.queue.database, own.count_lost_events
            await until_first_ends(
                own.intake.run(EventFollower(self.bus.connection, *given)), own.sender.run()
            )

    async def worker(self):
        """The worker's own rules for records, without Faust and the model."""
        connection, topic = self.bus.connection, self.bus.topic("pages")
        options = {"group_id": self.bus.prefix, "auto_offset_reset": "earliest"}
        consumer = connection.consumer(enable_auto_commit=False, fetch_max_wait_ms=50, **options)
        async with consumer, Publisher(connection) as publisher, PageFetcher(connection) as fetcher:
            consumer.assign([TopicPartition(topic, n) for n in range(self.cluster.partitions)])
            async for one in consumer:
                place = one.partition, one.offset, one.timestamp
                record = await fetcher.whole(parse_record(*place, one.key, one.value, one.headers))
                for event in () if record.is_part else self._decide(record):
                    await publisher.send_event(event)
                await consumer.commit({TopicPartition(topic, one.partition): one.offset + 1})

    def _decide(self, record):
        count = 1
        with suppress(UnreadableError):
            count = count_pages(record.value)
        for index in range(count):
            encoded = _decision(record.value, index) if record.holds_pages else None
            encoded = Rejected(record.fault) if record.fault else encoded
            entry = self._entries.get(record.stream)
            entry, events = apply(FixedModel(), entry, record, index, encoded, index == count - 1)
            self._entries[record.stream] = entry
            yield from events
