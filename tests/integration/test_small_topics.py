"""Topics that take 1 MB a record, as on a managed cluster."""

import asyncio
import json
import math
import random
import shutil
from contextlib import closing
from itertools import cycle, islice

import numpy as np
import pikepdf
import pytest
from PIL import Image

from pss_inference.encoding.pool import Pool
from pss_inference.page_data import Extra
from pss_inference.segmentation.corrections import correct
from pss_inference.segmentation.documents import MAX_DOCUMENT, OpenDocument, Page
from pss_inference.segmentation.step import StreamState, close, step
from streams.kafka.fetcher import ExpiredError, PageFetcher
from streams.kafka.file_records import Outgoing
from streams.kafka.parts import FRAMING, LOST_PART
from streams.kafka.publisher import PagePublisher, Publisher
from streams.kafka.records import MAX_NAME, MAX_RECORD, PART, PARTS, digest_of, page_headers
from streams.kafka.topics import ensure_topics, workers_positions
from streams.worker.entry import REMEMBERED_RECORDS, StreamEntry
from streams.worker.housekeeping import WorkerSettings
from streams.worker.service import build_app
from tests.support.commands import of_type, outline, pss, split_events, wait_for
from tests.support.mailroom import PICTURES, Mailroom

LIMIT = 1_000_000


@pytest.fixture
def cluster(bus):
    bus.create_small_topics(LIMIT)
    return asyncio.run(ensure_topics(bus.connection))


def records(bus):
    """The offset, the size and the headers of each record of pages."""
    lines = bus.kcat("-C", "-e", "-t", bus.topic("pages"), "-f", "%o %S %h\n").decode().splitlines()
    return [(int(a), int(b), rest) for a, b, rest in (line.split(" ", 2) for line in lines)]


def send_records(bus, cluster, stream, outgoing, before=0):
    async def run():
        async with PagePublisher(bus.connection, cluster) as publisher:
            await publisher.send_pages(stream, "scan", before, outgoing)

    asyncio.run(run())


def test_a_record_of_any_allowed_size_comes_back_whole_or_not_at_all(bus, cluster):
    async def fetch_all():
        async with PageFetcher(bus.connection) as fetcher:
            for offset, value in zip(offsets, values, strict=True):
                assert await fetcher.fetch(name, 0, offset, digest_of(value)) == value
            assert await fetcher.fetch(name, 0, offsets[-1], None) == values[-1]
        await asyncio.to_thread(bus.expire, 0, 1)
        async with PageFetcher(bus.connection) as fetcher:
            with pytest.raises(ExpiredError):
                await fetcher.fetch(name, 0, offsets[0], digest_of(values[0]))

    rng, name, part = random.Random(0), "n" * MAX_NAME, LIMIT - FRAMING
    sizes = MAX_RECORD, 1, part - 100, part, part + 1, LIMIT, 2 * part, rng.randrange(5 * LIMIT)
    values = [rng.randbytes(size) for size in sizes]
    many = tuple(Extra(kind="member", what=f"file {n}", pages=(0, 0)) for n in range(30_000))
    send_records(bus, cluster, name, [Outgoing(value, left_out=many) for value in values])
    pages = [one for one in records(bus) if f"{PART}=" not in one[2]]
    offsets = [offset for offset, *_ in pages]
    assert [size for _, size, _ in pages[:2]] == [0, 1]  # What fits is not cut.
    assert all("file 0, and 29999 more" in headers for *_, headers in pages)
    asyncio.run(fetch_all())


def test_large_pages_outlast_a_worker_and_a_publisher_that_die_between_parts(
    bus, cluster, sample, pages, tmp_path
):
    async def parts_of(file):
        async with PagePublisher(bus.connection, cluster) as publisher:
            return await publisher._send_parts("cut", file.read_bytes())

    async def finish_page_2(parts):
        async with bus.connection.producer() as producer:
            headers = [*page_headers(2, "scan"), (PARTS, parts)]
            await producer.send_and_wait(bus.topic("pages"), b"", b"cut", headers=headers)

    (stack := tmp_path / "stack").mkdir()
    files = [stack / f"{number}.tif" for number in range(3)]
    for page, file in zip(sample.pages, files, strict=False):
        page.convert("L").save(file, compression="raw", dpi=(200, 200))
    with bus.worker("--session-timeout", 6, "--processes", 1) as worker:
        send_records(bus, cluster, "cut", [Outgoing(files[0].read_bytes())])
        parts = asyncio.run(parts_of(files[1]))
        bus.send("after", pages[0], end="true")
        bus.events_once("stream.closed")
        wait_for(lambda: asyncio.run(workers_positions(bus.connection, cluster)) == {0: math.inf})
        worker.process.kill()  # It has committed past the parts, so the next never reads them.
    asyncio.run(finish_page_2(parts))
    asyncio.run(parts_of(files[2]))  # The publisher dies here.
    pss("publish", stack, *bus.options)
    with bus.worker("--idle-seconds", 3, "--processes", 1):
        events = bus.events_once("stream.closed", 3)
    assert sum(f"{PARTS}=" in headers for *_, headers in records(bus)) == 5
    assert outline(events, "stack") == outline(split_events(stack, "--out", tmp_path / "out"))
    cut = of_type(events, "document.completed", "cut")
    assert cut[-1]["last_page"] == 2 and cut[-1]["needs_review"]
    assert not of_type(events, "page.rejected")


def test_the_watcher_sends_a_colour_page_again_if_a_part_expires(bus, cluster, tmp_path):
    grain = np.random.default_rng(0).integers(0, 6, (1100, 850, 3), dtype=np.uint8)
    sheet = np.asarray(PICTURES[1].convert("RGB").resize((850, 1100)))
    Image.fromarray(np.maximum(sheet, 6) - grain).save(scan := tmp_path / "colour.png")
    with closing(Pool(1)) as pool:
        room = Mailroom(bus, tmp_path, pool)
        shutil.copy(scan, room.inbox)
        with room.running(room.watcher):
            room.until(lambda: any("end=true" in headers for *_, headers in records(bus)))
        bus.expire(0, 1)
        with room.running(room.watcher, room.worker, room.deliverer):
            room.until((room.inbox / "pss-done/colour.png").exists)
    assert [data["reason"] for data in of_type(bus.events(), "page.rejected")] == [LOST_PART]
    (pdf,) = room.out.glob("*.pdf")
    with pikepdf.open(pdf) as delivered:
        (image,) = delivered.pages[0].get_images().values()
        assert np.array_equal(pikepdf.PdfImage(image).as_pil_image(), Image.open(scan))


def test_the_longest_document_fits_the_table_and_the_events(bus, cluster, encoder, pages, tmp_path):
    """Each page has a record and a digest of its own, far from the last, and many are turned."""

    async def send():
        app, table = build_app(bus.connection, WorkerSettings(300, 300, 15, 240), 1, str(tmp_path))
        app.finalize()
        await app.producer.start()
        await table.write(b"0/s", entry)
        await app.producer.stop()
        async with Publisher(bus.connection) as publisher:
            await publisher.send_event(correction)

    rng, state = random.Random(0), StreamState(stream="s", stream_id="x")
    features = [*encoder.encode_all((file, 0) for file in pages)]
    for number, page in enumerate(islice(cycle(features), 70)):
        state, _ = step(encoder.model, state, page, (number, 0))
    offsets = sorted(rng.sample(range(10**10, 10**10 + 10**7), MAX_DOCUMENT))
    held = [
        Page(number, (offset, 0), rng.choice([0, 180]), rng.random() < 0.5)
        for number, offset in enumerate(offsets, 1)
    ]
    ends = {"first": held[0].source, "last": held[-1].source}
    state.document = OpenDocument(id="x-d1", first_page=1, last_page=len(held), pages=held, **ends)
    state.digests = {offset: digest_of(b"%d" % offset) for offset in offsets}
    document, _ = close(state, "end")
    seen = "".join(f" {n}:{digest_of(b'%d' % n)}" for n in range(REMEMBERED_RECORDS))
    outbox = (("events", document.to_json()),)  # No real entry holds a document twice like this.
    entry = StreamEntry(applied=(0, 0), state=state, seen=seen, outbox=outbox)
    correction = correct([document], "split", 2, 1)
    assert len(correction.to_json()) > LIMIT
    asyncio.run(send())
    assert bus.read("events") == [correction.to_cloudevent()]
    assert bus.read("table") == [json.loads(entry.model_dump_json())]
