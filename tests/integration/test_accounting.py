"""Every page is accounted for, from the scanner's file to the target."""

import asyncio
import hashlib
import io
import json
import os
import shutil
import stat
import time
from contextlib import closing

import pytest
from PIL import Image
from typer.testing import CliRunner

from pss_cli.main import app
from pss_inference.encoding.pool import Pool
from pss_inference.segmentation.corrections import correct
from streams.delivery import queue, sender
from streams.inbox import checking
from streams.inbox.state import PROGRESS
from streams.kafka.fetcher import ExpiredError, PageFetcher
from streams.kafka.file_records import Outgoing
from streams.kafka.publisher import PagePublisher, Publisher
from streams.kafka.spool import SPOOL, PageSpool
from streams.review.bus_backend import bus_backend
from tests.support.dms import running_dms
from tests.support.files import pdf_of
from tests.support.mailroom import PICTURES, Mailroom, shown
from tests.support.pages import saved


def tiff(*numbers, compression="tiff_lzw"):
    first, *rest = (PICTURES[number].copy() for number in numbers)
    return saved(first, "TIFF", compression=compression, save_all=True, append_images=rest)


def pdf(*numbers):
    return pdf_of([PICTURES[number] for number in numbers])


def with_corrupt_last_page(content):
    with Image.open(io.BytesIO(content)) as image:
        image.seek(image.n_frames - 1)
        (start,), (length,) = image.tag_v2[273], image.tag_v2[279]
    return content[:start] + b"\xff" * length + content[start + length :]


def command(room, *arguments):
    places = "--inbox", str(room.inbox), "--data", str(room.data)
    result = CliRunner().invoke(app, [*arguments, *places], catch_exceptions=False)
    return [line.split("\t") for line in result.stdout.splitlines()]


def publish(room, work):
    async def run():
        async with PagePublisher(room.bus.connection, room.cluster) as publisher:
            await work(publisher)

    asyncio.run(run())


@pytest.fixture(scope="module")
def pool():
    with closing(Pool(2)) as pool:
        yield pool


@pytest.fixture
def room(bus, tmp_path, pool):
    return Mailroom(bus, tmp_path, pool)


@pytest.fixture(scope="module")
def habits(new_bus, tmp_path_factory, pool):
    """A mailroom in which scanners have done all of these things side by side."""
    room = Mailroom(new_bus(), tmp_path_factory.mktemp("habits"), pool)
    inbox, done = room.inbox, room.inbox / "pss-done"
    reserved = tiff(21, compression=None)
    first = {
        "again.tif": tiff(1, 2, 3),
        "stuck/a.pdf": pdf(6, 7),
        b"M\xfcller/1.png": saved(PICTURES[11], "PNG"),
        b"M\xf6ller/1.png": saved(PICTURES[12], "PNG"),
        "tray/1.png": saved(PICTURES[13], "PNG"),
        "reserved.tif": reserved[: len(reserved) // 2].ljust(len(reserved), b"\0"),
        "growing.pdf": pdf(22),
        "scan.tif": tiff(25, 26),
        "corrupt.tif": with_corrupt_last_page(tiff(31, 32, 33)),
        "pss-done/stuck": b"This file is in the way of a folder.",
    }
    for name, content in first.items():
        (path := inbox / os.fsdecode(name)).parent.mkdir(exist_ok=True)
        path.write_bytes(content)
    with room.running(room.watcher, room.worker, room.deliverer):
        room.until(lambda: any(row[1:3] == ["scan.tif", "sent"] for row in command(room, "status")))
        (inbox / "scan.tif").rename(inbox / "renamed.tif")
        (inbox / "reserved.tif").write_bytes(reserved)
        (inbox / "again.tif").write_bytes(tiff(1, 4, 3, 5))
        (inbox / "growing.pdf").write_bytes(pdf(22, 23))
        room.until(lambda: (done / "growing.pdf").exists() and (done / "tray/1.png").exists())
        (inbox / "growing.pdf").write_bytes(pdf(22, 23, 24))
        (inbox / "tray/2.png").write_bytes(saved(PICTURES[14], "PNG"))
        large = PICTURES[41].convert("RGB").resize((3400, 4675), Image.Resampling.NEAREST)
        large.save(inbox / "large.tif", dpi=(400, 400))
        room.until(
            lambda: {row[1] for row in command(room, "status")} == {"stuck/a.pdf", "corrupt.tif"}
        )
        room.until((inbox / "pss-failed/corrupt.tif.reason.txt").exists)
        room.seen = command(room, "status"), room.watching.healthy()
        (done / "stuck").unlink()
        room.until((done / "stuck/a.pdf").exists)
        room.retried = command(room, "retry", "corrupt")
    room.found = room.pdfs()
    return room


def pages_of(room, start):
    return [pages for name, pages in room.found.items() if name.startswith(start)]


def test_a_page_too_large_for_a_record_is_packed(habits):
    assert (habits.inbox / "pss-done/large.tif").stat().st_size > 46e6
    assert pages_of(habits, "large") == [[41]]


def test_another_scan_under_the_same_name_is_delivered_whole_and_both_are_kept(habits):
    assert sorted(pages_of(habits, "again")) == [[1, 2, 3], [1, 4, 3, 5]]
    kept = {file.read_bytes() for file in habits.inbox.glob("pss-done/again*")}
    assert kept == {tiff(1, 2, 3), tiff(1, 4, 3, 5)}


def test_a_file_that_cannot_be_moved_stops_no_other_and_fails_the_health_check(habits):
    rows, is_healthy = habits.seen
    assert ["scan", "stuck/a.pdf", "sent", "File exists"] in rows and not is_healthy
    assert pages_of(habits, "stuck") == [[6, 7]]


def test_both_parts_of_a_letter_with_a_pause_in_it_need_review(habits):
    assert pages_of(habits, "tray") == [[13], [14]]
    assert all(habits.sidecar(f"tray-0000{page}.pdf")["needs_review"] for page in (1, 2))


def test_subfolders_whose_names_are_not_utf_8_stay_apart(habits):
    assert pages_of(habits, "M") == [[12], [11]]


def test_a_reserved_a_growing_and_a_renamed_file_give_each_page_once(habits):
    assert pages_of(habits, "reserved") == [[21]]
    assert [page for pages in pages_of(habits, "growing") for page in pages] == [22, 23, 24]
    assert pages_of(habits, "scan") + pages_of(habits, "renamed") == [[25, 26]]
    assert (habits.inbox / "pss-done/renamed.tif").exists()


def test_a_corrupt_page_sets_its_file_aside_and_a_retry_repeats_no_good_page(habits):
    (row,) = (row for row in habits.seen[0] if row[1] == "corrupt.tif")
    assert row[2] == "set aside" and row[3].startswith("page 3: ")
    assert habits.retried == [["corrupt.tif"]] and (habits.inbox / "corrupt.tif").exists()
    with habits.running(habits.watcher, habits.worker, habits.deliverer):
        habits.until((habits.inbox / "pss-failed/corrupt.tif.reason.txt").exists)
    assert len([one for one in habits.bus.read("events") if "rejected" in one["type"]]) == 2
    assert [pages for name, pages in habits.pdfs().items() if "corrupt" in name] == [[31, 32]]


def test_the_stores_are_private(habits):
    stores = habits.records / "journal.db", habits.inbox / ".pss/copies", habits.out / ".pss"
    assert [stat.S_IMODE(path.stat().st_mode) for path in stores] == [0o600, 0o700, 0o700]


def test_what_kafka_loses_is_sent_again_and_nothing_else(room):
    def closed(count):
        sizes = room.bus.kcat("-C", "-e", "-t", room.bus.topic("pages"), "-f", "%S\n").split()
        return sizes.count(b"0") >= count

    files = {"early.pdf": pdf(1, 2), "part.tif": tiff(3, 4, 10, 11), "fine.pdf": pdf(5, 20)}
    (room.inbox / "early.pdf").write_bytes(files.pop("early.pdf"))
    with room.running(room.watcher):
        room.until(lambda: closed(1))
        room.bus.remake("pages")  # Before any worker has seen it.
    for name, content in files.items():
        (room.inbox / name).write_bytes(content)
    with room.running(room.watcher, room.worker):
        room.until(lambda: len(room.documents()) == 4)
        assert not (room.inbox / "pss-done").exists()
    part = next(one for one in room.documents() if one.stream == "part.tif")
    room.bus.expire(part.source.partition, part.source.last.offset)  # After it was decided.
    with room.running(room.watcher, room.worker, room.deliverer):
        room.until(lambda: len([*room.inbox.glob("pss-done/*")]) == 3)
    assert sorted(room.pdfs().values()) == [[1, 2], [3, 4], [5], [10, 11], [20]]


def test_a_file_that_format_1_had_half_sent_goes_on_where_it_stopped(room):
    (scan := room.inbox / "a.tif").write_bytes(tiff(1, 2, 3))
    file = {"stream": "a.tif", "sent": 2, "marks": [checking.mark(scan, n) for n in (0, 1)]}
    line = {"format": 1, "files": {"a.tif": file}, "streams": {"a.tif": {"scan": "s", "pages": 2}}}
    (room.inbox / ".pss").mkdir()
    (room.inbox / PROGRESS).write_text(json.dumps(line))
    sent = [Outgoing(tiff(1)), Outgoing(tiff(2))]
    publish(room, lambda publisher: publisher.send_pages("a.tif", "s", 0, sent))
    with room.running(room.watcher, room.worker, room.deliverer):
        room.until((room.inbox / "pss-done/a.tif").exists)
    assert room.pdfs() == {"a-00001.pdf": [1, 2, 3]}


def decided(room, stream, *numbers):
    """The documents of those pictures, sent as one record."""
    (file := room.inbox.with_name("scan")).write_bytes(tiff(*numbers))
    room.bus.send(stream, file, end="true")
    digest = hashlib.sha256(file.read_bytes()).hexdigest()[:16]
    with room.running(room.worker):
        return room.until(lambda: [d for d in room.documents() if digest in d.digests.values()])


def send(room, event):
    async def run():
        async with Publisher(room.bus.connection) as publisher:
            await publisher.send_event(event)

    asyncio.run(run())


def test_a_pdf_stays_until_its_replacements_are_in_place(room):
    (old,) = decided(room, "s", 1, 2, 3)
    split = correct([old], "split", 2, 1)

    async def keep_for_review():
        async with PageFetcher(room.bus.connection) as fetcher:
            await PageSpool(room.data / "review-1" / SPOOL, fetcher).fill(old)

    with room.running(room.deliverer):
        room.until(room.pdfs)
    asyncio.run(keep_for_review())
    (room.data / "review-1").rename(room.data / "elsewhere")
    room.bus.expire(old.source.partition, 1)
    with room.running(room.deliverer):
        send(room, split)
        room.until(lambda: room.delivering.queue.count("aside") == 2)
        assert room.pdfs() == {"s-00001.pdf": [1, 2, 3]}
        assert [row[2] for row in command(room, "status")] == ["replaced", *["set aside"] * 2]

        # With the review page's copies beside it, the deliverer needs Kafka's no more.
        (kept,) = (room.data / "elsewhere" / SPOOL).glob("d-*")
        again = correct(split.documents, "split", 3, 2)
        for document in (*split.documents, *again.documents):
            shutil.copytree(kept, room.data / "review-1" / SPOOL / f"d-{document.document}")
        send(room, again)
        send(room, correct([split.documents[0], *again.documents], "join", 2, 3))
        room.until(lambda: command(room, "status") == [] and len(room.pdfs()) == 2)
    assert room.pdfs() == {"s-00001.pdf": [1, 2], "s-00003.pdf": [3]}
    assert old.document in room.sidecar("s-00001.pdf")["replaces"]
    assert shown((room.out / f".pss/replaced/{old.document}.pdf").read_bytes()) == [1, 2, 3]


def test_a_held_document_whose_event_is_lost_still_comes_to_review(room):
    def held():
        return room.delivering and room.delivering.queue.count("held")

    async def reviewer():
        async with bus_backend(room.bus.connection, room.data, room.pool) as backend:
            following = asyncio.create_task(backend.follow())
            while not (streams := backend.store.streams()) or not streams[0].closed:
                await asyncio.sleep(0.05)
            await backend.decide(streams[0].id, "accept", 2, 0)
            following.cancel()
            return [(stream.name, stream.doubts) for stream in streams]

    room.hold = True
    decided(room, "sound", 3)
    (file := room.inbox.with_name("scan")).write_bytes(tiff(1, 2))
    room.bus.send("doubtful", file, end="true", **{"pss-may-continue": "true"})
    with room.running(room.worker, room.deliverer):
        room.until(lambda: held() and room.pdfs())
        room.bus.events_once("stream.closed", 2)
        room.until(
            lambda: room.delivering.queue.database.value("SELECT count(*) FROM held_events") == 2
        )
        for partition in range(room.cluster.partitions):
            room.bus.expire(partition, -1, "events")
            room.bus.expire(partition, -1, "pages")
        assert asyncio.run(asyncio.wait_for(reviewer(), 60)) == [("doubtful", 1)]
        room.until(lambda: len(room.pdfs()) == 2)
    assert room.pdfs() == {"doubtful-00001.pdf": [1, 2], "sound-00001.pdf": [3]}


def test_another_scan_at_the_same_offset_is_never_taken_for_the_first(room):
    (old,) = decided(room, "s", 1, 2)

    async def fetch_across_a_wipe():
        async with PageFetcher(room.bus.connection) as fetcher:
            place = "s", old.source.partition, 0
            assert await fetcher.fetch(*place, old.digests[0]) == tiff(1, 2)
            await asyncio.to_thread(room.bus.remake, "pages")
            (new,) = await asyncio.to_thread(decided, room, "s", 3, 4)
            assert await fetcher.fetch(*place, new.digests[0]) == tiff(3, 4)
            for wrong in (place, ("s", place[1], 1), ("s", 99, 0)):
                with pytest.raises(ExpiredError):
                    await fetcher.fetch(*wrong, old.digests[0])

    asyncio.run(fetch_across_a_wipe())
    with room.running(room.deliverer):
        room.until(room.pdfs)
    assert [*room.pdfs().values()] == [[3, 4]]


def test_bad_events_and_lost_folders_stop_nothing_and_overwrite_nothing(room):
    (first,) = decided(room, "a", 1, 2)
    empty, impossible = (first.to_cloudevent() for _ in range(2))
    empty["data"]["source"]["pages"] = []
    impossible["data"]["source"]["pages"] = [[-5, 0], [-5, 1]]
    impossible["data"]["document"] = "impossible"
    with room.running(room.deliverer):
        room.until(room.pdfs)
        shutil.rmtree(room.out / ".pss")
        decided(room, "b", 3)
        room.until((room.out / "b-00001.pdf").exists)
    room.bus.send_events([empty, impossible])
    (room.out / "a-00001.pdf").write_bytes(pdf(7))
    shutil.rmtree(room.data)
    with room.running(room.deliverer):
        room.until(lambda: room.delivering.queue.count("delivered") == 2)
        room.until(
            lambda: room.delivering.metrics.registry.get_sample_value("pss_events_lost_total")
        )
    assert room.pdfs() == {"a-00001.pdf": [7], "b-00001.pdf": [3]}


def test_a_webhook_that_fails_refuses_and_changes_its_query(room, monkeypatch):
    def hooks():
        return [json.loads(body) for _, body in dms.hooks]

    monkeypatch.setattr(queue, "_FIRST_RETRY_SECONDS", 3600)
    monkeypatch.setattr(sender, "STALL_SECONDS", 1)
    (old,) = decided(room, "s", 1, 2)
    with running_dms() as dms:
        room.to, dms.hook_status = f"{dms.url}/hook", 500
        with room.running(room.deliverer):
            room.until(lambda: dms.hooks and not room.delivering.sender.healthy())
            dms.hook_status = 400
            send(room, split := correct([old], "split", 2, 1))
            ids = {document.document for document in split.documents}
            room.until(lambda: all(room.delivering.queue.state(one) == "aside" for one in ids))
            assert [hook["replaces"] for hook in hooks()[-2:]] == [[old.document]] * 2
            monkeypatch.setattr(queue, "_FIRST_RETRY_SECONDS", 0.2)
            count = len(dms.hooks)
            assert sorted(command(room, "retry")) == [["s-00001.pdf"], ["s-00002.pdf"]]
            room.until(lambda: len(dms.hooks) >= count + 2)
            dms.hook_status = 200  # Now they are tried again with no command.
            room.until(lambda: room.delivering.queue.count("delivered") == 2)
            room.until(lambda: command(room, "status") == [])
    records = room.records
    room.to += "?key=new"
    assert room.records == records


def test_a_record_is_kept_by_the_brokers_clock(room):
    async def stored_time():
        async with room.bus.connection.producer() as producer:
            await producer.send_and_wait(room.bus.topic("pages"), b"", b"s", None, week_ago * 1000)
        return int(room.bus.kcat("-C", "-e", "-t", room.bus.topic("pages"), "-f", "%T")) / 1000

    week_ago = int(time.time()) - 8 * 86400
    assert asyncio.run(stored_time()) > week_ago + 7 * 86400
