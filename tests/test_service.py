"""The service, against real Kafka."""

import json
import subprocess

import numpy as np
import pytest

import bus
from benchmarks.scanning import scan_as_one
from bus import outline
from conftest import of_type, page_files, pss, split_events, starts
from pss_inference.folders import find_files
from streams import processes
from streams.ledger import Entry
from streams.wire import DEAD_LETTERS, TABLE


def test_tobacco800_by_kcat_among_other_streams_equals_split(
    shared, broker, sample, pages, tmp_path
):
    stack = tmp_path / "tobacco.tif"
    truth = scan_as_one(find_files([shared / "corpus/test/tobacco800"]), stack)
    assert len(truth) == 259
    expected = split_events(stack, sample.path, "--out", tmp_path / "out")
    with processes.worker(broker):
        for number, file in enumerate(page_files(stack, 259, tmp_path / "tobacco"), 1):
            bus.send(broker, "tobacco", file, page=number, end=str(number == 259).lower())
            turn, rest = divmod(number, 20)
            for other in ("left", "right") if not rest and turn <= len(pages) else ():
                bus.send(broker, other, pages[turn - 1], end=str(turn == len(pages)).lower())
        events = bus.events_once(broker, "stream.closed", 3, seconds=300)
    assert outline(events, "tobacco") == outline(expected, "tobacco.tif")
    assert outline(events, "left") == outline(events, "right") == outline(expected, "stack.tif")
    assert np.mean(np.isin(np.arange(1, 260), starts(events, "tobacco")) == truth) >= 0.95


def test_the_table_gives_back_the_last_two_pages_after_a_restart(broker, sample, pages, encoder):
    def stored(count):
        entries = [Entry.model_validate(entry) for entry in bus.read(broker, TABLE)]
        return next((e.state for e in entries if e.state and e.state.pages == count), None)

    with processes.worker(broker) as worker:
        bus.send(broker, "s", *pages[:3])
        bus.wait_for(lambda: stored(3))
    assert worker.process.returncode == 0
    with processes.worker(broker) as worker:
        assert worker.metrics()["pss_open_streams"] == 1
        bus.send(broker, "s", pages[3])
        state = bus.wait_for(lambda: stored(4))
        assert worker.metrics()["pss_pages_total"] == 1  # So page 3 came from the table.
    expected = encoder.encode_all((file, 0) for file in pages[2:4])
    for kept, page in zip(state.context, expected, strict=True):
        assert kept.arrays["text"].any() and kept.arrays["topics"].sum() == pytest.approx(1)
        for name in ("text", "topics"):
            np.testing.assert_array_equal(kept.arrays[name], page.arrays[name])


def test_bad_records_are_reported_and_streams_close_when_idle(broker, sample, pages, tmp_path):
    junk = tmp_path / "junk"
    junk.write_bytes(b"not a scan")
    with processes.worker(broker, "--idle-seconds", 3) as worker:
        bus.send(broker, None, pages[0])
        bus.send(broker, "s", pages[0], junk, *pages[1:])
        events = bus.events_once(broker, "stream.closed")
        bus.send(broker, "s", sample.path, end="true")
        again = bus.events_once(broker, "stream.closed", 2)[len(events) :]
        counted = worker.metrics()
        assert worker.get("/healthz") == "ok\n"

    headers = bus.kcat(broker, "-C", "-e", "-t", "pss.events", "-f", "%h\n").split()
    assert set(headers) == {b"content-type=application/cloudevents+json"}
    (rejected,) = of_type(events, "page.rejected")
    assert rejected["page"] == 2 and "not a TIFF" in rejected["reason"]
    first = of_type(events, "document.completed")[0]
    assert first["needs_review"] and first["omitted"] == [2]
    assert starts(events) == [1] + [page + 1 for page in sample.starts[1:]]
    assert [events[-1]["data"][key] for key in ("pages", "reason")] == [len(pages) + 1, "idle"]
    letters = {letter["stream"]: letter for letter in bus.read(broker, DEAD_LETTERS)}
    assert "key" in letters[None]["reason"] and letters["s"]["reason"] == rejected["reason"]
    assert letters["s"]["offset"] == first["source"]["first"]["offset"] + 1

    assert starts(again) == sample.starts
    assert again[0]["data"]["stream_id"] != events[0]["data"]["stream_id"]
    assert counted["pss_pages_total"] == 2 * len(pages) + 1
    assert counted["pss_page_latency_seconds_count"] == counted["pss_pages_total"]
    assert counted["pss_documents_total"] == 2 * len(sample.starts)
    assert counted["pss_pages_rejected_total"] == 2


def test_publish_and_events(broker, sample, pages):
    with processes.worker(broker):
        published = pss("publish", sample.path, "--broker", broker)
        assert published.stdout == f"stack.tif\t{len(pages)} pages\n"
        events = bus.events_once(broker, "stream.closed")
        follow = "events", "--broker", broker, "--from-beginning"
        with processes.running(*follow, stdout=subprocess.PIPE) as printer:
            assert [json.loads(printer.stdout.readline()) for _ in events] == events
        pss("publish", sample.path, "--broker", broker)  # On purpose, so it is no resend.
        assert outline(bus.events_once(broker, "stream.closed", 2)) == 2 * outline(events)
    assert starts(events) == sample.starts
    assert events[-1]["data"]["pages"] == len(pages)
