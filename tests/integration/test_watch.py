"""The watched folder, against real Kafka."""

import os
import time

import pytest

from deploy import services
from pss_inference.scans.originals import build_pdf
from streams.local import processes
from streams.local.broker import free_port
from tests.support.bus import Bus
from tests.support.commands import of_type, starts, wait_for
from tests.support.pages import saved


def tiff(pages):
    first, *rest = (page.copy() for page in pages)
    return saved(first, "TIFF", compression="group4", save_all=True, append_images=rest)


@pytest.fixture
def inbox(tmp_path):
    (tmp_path / "inbox").mkdir()
    return tmp_path / "inbox"


def closed(bus):
    events = of_type(bus.events(), "stream.closed")
    return sorted((data["stream"], data["pages"]) for data in events)


def test_files_as_scanners_drop_them(bus, inbox, sample, tmp_path):
    count, done, failed = len(sample.pages), inbox / "pss-done", inbox / "pss-failed"
    first, second = (build_pdf([(sample.path, i) for i in pair]) for pair in ((0, 1), (2, 3, 4)))
    patience = "--settle-seconds", 8, "--give-up-seconds", 16
    with bus.worker(), bus.service("watch", inbox, *patience) as watcher:
        for name in ("later.tif", "never.tif", "Thumbs.db"):
            (inbox / name).touch()
        (inbox / "link.tif").symlink_to(sample.path)
        (inbox / "trailer.pdf").write_bytes(first[:-200])
        (inbox / "cut.pdf").write_bytes(first[:-200])
        (inbox / "SCN_0001.pdf").write_bytes(first)
        (inbox / os.fsdecode(b"caf\xe9.png")).write_bytes(saved(sample.pages[0], "PNG"))
        (inbox / "growing.tif").write_bytes(tiff(sample.pages[:1]))
        (tray := inbox / "tray").mkdir()
        (tray / "scan0.xml").write_text("<job/>")
        for number, page in reversed([*enumerate(sample.pages, 5)]):
            page.save(tray / f"scan{number}.png", compress_level=1)
        time.sleep(4)
        (inbox / "growing.tif").write_bytes(tiff(sample.pages[:3]))
        (inbox / "later.tif").write_bytes(tiff(sample.pages[:2]))
        (inbox / "trailer.pdf").write_bytes(first)
        time.sleep(4)
        (inbox / "growing.tif").write_bytes(tiff(sample.pages))
        wait_for((done / "SCN_0001.pdf").exists)
        (inbox / "SCN_0001.pdf").write_bytes(second)
        events = bus.events_once("stream.closed", 7)
        wait_for(lambda: watcher.metrics()["pss_files_set_aside_total"] == 4)
        wait_for(lambda: watcher.metrics()["pss_inbox_files"] == 0)
    assert closed(bus) == [
        *(("SCN_0001.pdf", 2), ("SCN_0001.pdf", 3), ("caf\\xe9.png", 1), ("growing.tif", count)),
        *(("later.tif", 2), ("trailer.pdf", 2), ("tray", count)),
    ]
    assert starts(events, "growing.tif") == starts(events, "tray") == sample.starts
    assert [file.read_bytes() for file in sorted(done.glob("SCN*"))] == [first, second]
    assert len([*done.glob("tray/*")]) == count
    assert "empty" in (failed / "never.tif.reason.txt").read_text()
    assert "trailer" in (failed / "cut.pdf.reason.txt").read_text()
    assert "link" in (failed / "link.tif.reason.txt").read_text()


def test_a_file_that_grows_after_it_was_moved_continues_its_stream(bus, inbox, sample):
    with (
        bus.worker(),
        bus.service("watch", inbox, "--settle-seconds", 1),
        (inbox / "slow.tif").open("wb", buffering=0) as file,
    ):
        file.write(tiff(sample.pages[:2]))
        wait_for((inbox / "pss-done/slow.tif").exists)
        os.pwrite(file.fileno(), tiff(sample.pages[:5]), 0)
        first, second = of_type(bus.events_once("stream.closed", 2), "stream.closed")
        wait_for((inbox / "pss-done/slow.tif").exists)
        os.utime(file.fileno())  # As a backup or a virus scanner may.
        time.sleep(5)
    assert closed(bus) == [("slow.tif", 2), ("slow.tif", 3)]
    assert (first["pages"], second["pages"], second["continues"]) == (2, 3, first["stream_id"])


def test_a_file_waits_for_kafka(tmp_path, inbox, sample):
    def sizes():
        return bus.kcat("-C", "-e", "-t", "pss.pages", "-f", "%S\n").split()

    port = free_port()
    with services.running("broker", "--port", port, "--data", tmp_path / "kafka") as kafka:
        processes.wait_for_port(kafka, port)
        bus = Bus(f"127.0.0.1:{port}")
        with bus.service("watch", inbox):
            processes.stop(kafka)
            sample.pages[0].save(inbox / "scan.png")
            time.sleep(5)
            assert (inbox / "scan.png").exists()
            with services.broker(tmp_path / "kafka", port):
                wait_for(lambda: len(sizes()) == 2)
                assert sizes() == [b"%d" % (inbox / "scan.png").stat().st_size, b"0"]
    assert not (tmp_path / "kafka/log").stat().st_mode & 0o077
