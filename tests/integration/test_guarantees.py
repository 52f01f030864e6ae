"""No page is lost or doubled, whatever fails and whichever client sends. Against real Kafka."""

import asyncio
import signal
import time
from urllib.error import HTTPError

import psutil
from aiokafka import AIOKafkaProducer
from aiokafka.admin import AIOKafkaAdminClient

from benchmarks import faults, traffic
from deploy import services
from pss_inference.models.manifest import read_model
from streams.local import processes
from streams.local.broker import free_port
from tests.support.bus import Bus
from tests.support.commands import all_ended, of_type, outline, split_events, starts, wait_for


def test_a_short_fault_run():
    faults.main(pages=140, streams=5, faults=len(faults.FAULTS), seed=1)


def test_any_client_can_be_a_scanner(bus, sample, pages):
    topic = bus.topic("pages")

    async def send():
        for codec in ("gzip", "snappy", "lz4", "zstd"):
            async with AIOKafkaProducer(
                bootstrap_servers=bus.address, compression_type=codec
            ) as one:
                for file in pages[:3]:
                    await one.send(topic, file.read_bytes() + bytes(9999), codec.encode())
                await one.send(topic, b"", codec.encode(), headers=[("end", b"true")])
        async with AIOKafkaProducer(bootstrap_servers=bus.address, transactional_id="t") as one:
            for number, file in enumerate(pages[:3], 1):
                await one.begin_transaction()
                await one.send_and_wait(topic, b"aborted", b"zstd", partition=0)
                await one.abort_transaction()
                async with one.transaction():
                    headers = [("page", b"%d" % number), ("end", b"%r" % (number == 3))]
                    await one.send(topic, file.read_bytes(), b"zstd", 0, headers=headers)

    async def committed():
        admin = AIOKafkaAdminClient(bootstrap_servers=bus.address)
        await admin.start()
        offsets = await admin.list_consumer_group_offsets(bus.prefix)
        await admin.close()
        return max([at.offset for part, at in offsets.items() if part == (topic, 0)], default=0)

    with bus.worker("--stall-seconds", 4) as worker:
        asyncio.run(send())
        events = bus.events_once("stream.closed", 5)
        # Offsets that hold no record must neither stall commits nor pass for lag.
        wait_for(lambda: asyncio.run(committed()) >= 11, 30)
        time.sleep(5)
        assert worker.get("/healthz") and worker.metrics()["pss_lag_records"] == 0
    assert [data["pages"] for data in of_type(events, "stream.closed")] == [3] * 5
    assert not of_type(events, "page.rejected")
    assert sorted(starts(events)) == sorted([page for page in sample.starts if page <= 3] * 5)


def test_a_jam_resumes_a_stream_and_a_closed_one_is_forgotten(bus, pages):
    with bus.worker("--idle-seconds", 2, "--remember-seconds", 10) as worker:
        bus.send("s", pages[0], page=1)
        (jammed,) = of_type(bus.events_once("stream.closed"), "stream.closed")
        bus.send("s", pages[0], page=1)
        bus.send("s", pages[1], page=2, end="true")
        events = bus.events_once("stream.closed", 2)
        assert worker.metrics()["pss_closed_streams"] == 1
        wait_for(lambda: worker.metrics()["pss_closed_streams"] == 0)
    first, second = of_type(events, "document.completed")
    assert jammed["reason"] == "idle" and "continues" not in first
    assert second["continues"] == jammed["stream_id"] != second["stream_id"]
    assert (second["first_page"], second["review_pages"]) == (2, [2])
    with bus.worker() as worker:
        assert worker.metrics()["pss_closed_streams"] == 0
    assert bus.events() == events


def test_an_outage_closes_no_stream_and_fails_the_health_check(tmp_path, pages):
    def is_sick():
        try:
            return not worker.get("/healthz")
        except HTTPError as error:
            return error.code == 503

    port = free_port()
    with services.running("broker", "--port", port, "--data", tmp_path / "kafka") as kafka:
        processes.wait_for_port(kafka, port)
        bus = Bus(f"127.0.0.1:{port}")
        options = "--idle-seconds", 8, "--stall-seconds", 5, "--session-timeout", 40
        with bus.worker(*options) as worker:
            bus.send("s", pages[0])
            wait_for(lambda: worker.metrics()["pss_pages_total"])
            kafka.send_signal(signal.SIGSTOP)
            time.sleep(10)
            sick = is_sick()
            kafka.send_signal(signal.SIGCONT)
            time.sleep(2)
            bus.send("s", pages[1], end="true")
            (closed,) = of_type(bus.events_once("stream.closed"), "stream.closed")
            assert sick and not is_sick()
    assert (closed["pages"], closed["reason"]) == (2, "end")


def test_a_new_model_takes_over_an_open_stream_after_a_drain(bus, sample, pages, tmp_path):
    shipped = read_model()
    shifted = shipped.weights | {"look.image.mean": shipped.weights["look.image.mean"] + 1}
    shipped.with_weights(shifted).save(tmp_path / "new")
    records = [file.read_bytes() for file in pages]
    with bus.worker("--model", tmp_path / "new") as worker:
        bus.send("s", pages[0])
        wait_for(lambda: worker.metrics()["pss_pages_total"])
        backlog = traffic.interleaved(records, 60, 1, "backlog")
        asyncio.run(traffic.publish(bus.address, backlog, prefix=bus.prefix))
        wait_for(lambda: worker.metrics()["pss_pages_total"] > 3)
        family = psutil.Process(worker.process.pid).children(recursive=True)
    assert worker.process.returncode == 0 and all_ended(family)
    with bus.worker():
        bus.send("s", *pages[1:-1])
        bus.send("s", pages[-1], end="true")
        events = bus.events_once("stream.closed", 2)
    assert outline(events, "s") == outline(split_events(sample.path, "--out", tmp_path / "out"))
    assert of_type(events, "stream.closed", "backlog-0")[0]["pages"] == 60
