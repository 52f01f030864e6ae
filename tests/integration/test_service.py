"""The service, against real Kafka."""

import json
import subprocess
from contextlib import ExitStack

import numpy as np
import pytest

from benchmarks.scanning import scan_as_one
from deploy import services
from pss_inference.models.manifest import read_model
from pss_inference.scans.folders import find_files
from streams.worker.entry import StreamEntry
from tests.support.commands import of_type, outline, pss, split_events, starts, wait_for
from tests.support.pages import page_files


def test_tobacco800_by_kcat_among_other_streams_equals_split(shared, bus, sample, pages, tmp_path):
    stack = tmp_path / "tobacco.tif"
    truth = scan_as_one(find_files([shared / "corpus/test/tobacco800"]), stack)
    assert len(truth) == 259
    expected = split_events(stack, sample.path, "--out", tmp_path / "out")
    with bus.worker():
        for number, file in enumerate(page_files(stack, 259, tmp_path / "tobacco"), 1):
            bus.send("tobacco", file, page=number, end=str(number == 259).lower())
            turn, rest = divmod(number, 20)
            for other in ("left", "right") if not rest and turn <= len(pages) else ():
                bus.send(other, pages[turn - 1], end=str(turn == len(pages)).lower())
        events = bus.events_once("stream.closed", 3, seconds=300)
    assert outline(events, "tobacco") == outline(expected, "tobacco.tif")
    assert outline(events, "left") == outline(events, "right") == outline(expected, "stack.tif")
    assert np.mean(np.isin(np.arange(1, 260), starts(events, "tobacco")) == truth) >= 0.95


def test_the_table_gives_back_the_last_two_pages_after_a_restart(bus, sample, pages, encoder):
    def stored(count):
        entries = [StreamEntry.model_validate(entry) for entry in bus.read("table")]
        return next((e.state for e in entries if e.state and e.state.pages == count), None)

    with bus.worker() as worker:
        bus.send("s", *pages[:3])
        wait_for(lambda: stored(3))
    assert worker.process.returncode == 0
    with bus.worker() as worker:
        assert worker.metrics()["pss_open_streams"] == 1
        bus.send("s", pages[3])
        state = wait_for(lambda: stored(4))
        assert worker.metrics()["pss_pages_total"] == 1  # So page 3 came from the table.
    expected = encoder.encode_all((file, 0) for file in pages[2:4])
    for kept, page in zip(state.context, expected, strict=True):
        assert kept.arrays["text"].any() and kept.arrays["topics"].sum() == pytest.approx(1)
        for name in ("text", "topics"):
            np.testing.assert_array_equal(kept.arrays[name], page.arrays[name])


def test_bad_records_are_reported_and_streams_close_when_idle(bus, sample, pages, tmp_path):
    junk = tmp_path / "junk"
    junk.write_bytes(b"not a scan")
    with bus.worker("--idle-seconds", 3) as worker:
        bus.send(None, pages[0])
        bus.send("s", pages[0], junk, *pages[1:])
        events = bus.events_once("stream.closed")
        bus.send("s", sample.path, end="true")
        again = bus.events_once("stream.closed", 2)[len(events) :]
        counted = worker.metrics()
        assert worker.get("/healthz") == "ok\n"

    headers = bus.kcat("-C", "-e", "-t", bus.topic("events"), "-f", "%h\n").split()
    assert set(headers) == {b"content-type=application/cloudevents+json"}
    (rejected,) = of_type(events, "page.rejected")
    assert rejected["page"] == 2 and "not a TIFF" in rejected["reason"]
    first = of_type(events, "document.completed")[0]
    assert first["needs_review"] and first["omitted"] == [2]
    assert starts(events) == [1] + [page + 1 for page in sample.starts[1:]]
    assert [events[-1]["data"][key] for key in ("pages", "reason")] == [len(pages) + 1, "idle"]
    letters = {letter["stream"]: letter for letter in bus.read("dead-letter")}
    assert "key" in letters[None]["reason"] and letters["s"]["reason"] == rejected["reason"]
    assert letters["s"]["offset"] == first["source"]["first"]["offset"] + 1

    assert starts(again) == sample.starts
    assert again[0]["data"]["stream_id"] != events[0]["data"]["stream_id"]
    assert counted["pss_pages_total"] == 2 * len(pages) + 1
    assert counted["pss_page_latency_seconds_count"] == counted["pss_pages_total"]
    assert counted["pss_documents_total"] == 2 * len(sample.starts)
    assert counted["pss_pages_rejected_total"] == 2


def test_publish_and_events(bus, sample, pages):
    with bus.worker():
        published = pss("publish", sample.path, *bus.options)
        assert published.stdout == f"stack.tif\t{len(pages)} pages\n"
        events = bus.events_once("stream.closed")
        follow = "events", *bus.options, "--from-beginning"
        with services.running(*follow, stdout=subprocess.PIPE) as printer:
            assert [json.loads(printer.stdout.readline()) for _ in events] == events
        pss("publish", sample.path, *bus.options)  # On purpose, so it is no resend.
        assert outline(bus.events_once("stream.closed", 2)) == 2 * outline(events)
    assert starts(events) == sample.starts
    assert events[-1]["data"]["pages"] == len(pages)


def test_two_installations_on_one_cluster_get_only_their_own_documents(new_bus, pages, tmp_path):
    with ExitStack() as started:
        for name, bus in {"ours": new_bus(), "theirs": new_bus()}.items():
            started.enter_context(bus.worker("--processes", 1))
            started.enter_context(
                bus.service("deliver", "--to", tmp_path / name, "--data", tmp_path)
            )
            bus.send(name, pages[0], end="true")
        wait_for(lambda: len([*tmp_path.glob("*s/*.pdf")]) >= 2)
        assert {event["data"]["stream"] for event in bus.events()} == {"theirs"}
    found = {str(pdf.relative_to(tmp_path)) for pdf in tmp_path.glob("*s/*.pdf")}
    assert found == {"ours/ours-00001.pdf", "theirs/theirs-00001.pdf"}


def test_a_page_whose_analysis_fails_is_kept_logged_and_counted(bus, sample, pages, tmp_path):
    shipped = read_model()
    shipped.with_weights({"topics.log_words": np.zeros((16, 1))}).save(tmp_path / "faulty")
    with (
        (tmp_path / "log").open("w") as log,
        bus.worker("--model", tmp_path / "faulty", stderr=log) as worker,
    ):
        bus.send("s", pages[0], end="true")
        events = bus.events_once("stream.closed")
        wait_for(lambda: worker.metrics()["pss_pages_unanalysed_total"] == 1)
    (document,) = of_type(events, "document.completed")
    assert (document["omitted"], document["review_pages"]) == ([], [1])
    assert "IndexError" in of_type(events, "page.unanalysed")[0]["reason"]
    assert "Traceback" in (tmp_path / "log").read_text()
