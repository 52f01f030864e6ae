"""`pss deliver` and `pss up`, against real Kafka."""

import asyncio
import base64
import hashlib
import json
import os
from contextlib import closing

import pytest
from standardwebhooks import Webhook

from benchmarks import mailroom
from pss_inference.encoding.pool import Pool
from pss_inference.storage.files import write_whole
from streams.delivery.status import status
from streams.kafka.fetcher import PageFetcher
from streams.kafka.spool import SPOOL, PageSpool
from tests.support.commands import of_type, pss, wait_for
from tests.support.dms import TOKEN, running_dms
from tests.support.files import pdf_of, rendered
from tests.support.mailroom import PICTURES, Mailroom
from tests.support.paperless import GUESSED_DATE
from training.synthetic.tiff import write_group4


@pytest.fixture(scope="module")
def decided(tmp_path_factory, sample, new_bus):
    """A bus on which the sample has been cut, with a gap that flags its last document."""
    folder, bus = tmp_path_factory.mktemp("decided"), new_bus()
    pss("split", sample.path, "--out", folder / "split")
    with bus.worker():
        bus.send("stack.tif", sample.path, page=1)
        sample.pages[0].save(folder / "late.png")
        bus.send("../late", folder / "late.png", page=3)
        bus.send("stack.tif", sample.path, page=1, end="true")
        bus.send("../late", folder / "late.png", page=3, end="true")
        events = bus.events_once("stream.closed", 2)
    bus.send_events(events)  # As a worker does after a crash.
    return bus, {file.name: file.read_bytes() for file in (folder / "split").glob("*.pdf")}


def count(deliverer, name):
    return deliverer.metrics()[f"pss_{name}_total"]


def test_a_folder_gets_the_pdfs_of_split_once_even_if_they_are_taken_away(decided, tmp_path):
    (bus, expected), out = decided, tmp_path / "out"
    out.mkdir()
    (out / "_late-00003.pdf").write_text("someone else's")
    command = "deliver", "--to", out, "--data", tmp_path / "data"
    with bus.service(*command) as deliverer:
        wait_for(lambda: count(deliverer, "documents_delivered") == len(expected) + 1)
        deliverer.process.kill()
    assert {file.name: file.read_bytes() for file in out.glob("stack*.pdf")} == expected
    assert (out / "_late-00003.pdf").read_text() == "someone else's"
    assert json.loads((out / "_late-00003_2.json").read_text())["needs_review"]
    for name, pdf in expected.items():
        sidecar = json.loads((out / name).with_suffix(".json").read_text())
        assert sidecar["sha256"] == hashlib.sha256(pdf).hexdigest()
        (out / name).unlink()
    with bus.service(*command) as deliverer:
        assert "another pss deliver" in pss(*command, *bus.options, status=1).stderr
        assert count(deliverer, "documents_delivered") == 0
    assert not [*out.glob("stack*.pdf")]


def test_paperless_is_waited_out_and_gets_each_document_once(decided, tmp_path):
    bus, expected = decided
    with running_dms() as dms:
        dms.down, dms.lose_answers, dms.refused = True, 2, ["stack-00001"]
        target = "--to", dms.url, "--data", tmp_path
        env = os.environ | {"PSS_PAPERLESS_TOKEN": TOKEN}
        with bus.service("deliver", *target, env=env) as deliverer:
            wait_for(lambda: dms.turned_away >= 2)
            dms.down = False
            wait_for(lambda: count(deliverer, "documents_delivered") == len(expected))
            assert 'cause="refused"} 1.0' in deliverer.get("/metrics")
        dms.permissions.remove("view_tag")
        assert "lacks view_tag" in pss("deliver", *bus.options, *target, env=env, status=1).stderr
    stored = {one["original_file_name"].rpartition("_")[0] + ".pdf": one for one in dms.documents}
    assert len(stored) == len(dms.documents) == len(expected)
    assert expected.keys() - stored.keys() == {"stack-00001.pdf"}
    assert any(one["created"] != GUESSED_DATE for one in stored.values())
    assert any(f"{one['title']}.pdf" != name for name, one in stored.items())
    assert stored["_late-00003.pdf"]["tags"] == [1] and dms.tags[0]["name"] == "pss-review"
    (aside,) = tmp_path.glob("deliver-*/set-aside/*")
    assert "413" in (aside / "reason.json").read_text()
    assert rendered((aside / "document.pdf").read_bytes()) == rendered(expected["stack-00001.pdf"])


@pytest.mark.parametrize(
    ("option", "error"),
    [("--name={typo}", "the fields are"), ("--filed=x", "no such folder"), ("--filed=.", "hold")],
)
def test_up_refuses_bad_filing_before_it_starts_anything(tmp_path, option, error):
    folders = "--inbox=scans", "--out=out", "--data=data"
    assert error in pss("up", *folders, option, cwd=tmp_path, status=1).stderr
    assert not [*tmp_path.iterdir()]


def test_a_webhook_is_signed(decided, tmp_path):
    bus, expected = decided
    with running_dms() as dms:
        target = "--to", f"{dms.url}/hook", "--data", tmp_path
        assert "SECRET" in pss("deliver", *bus.options, *target, status=1).stderr
        with bus.service("deliver", *target, "--webhook-secret", "s3cret"):
            wait_for(lambda: len(dms.hooks) == len(expected) + 1)
    received = {}
    for headers, body in dms.hooks:
        fields = Webhook("s3cret").verify(body, headers)
        received[fields["file_name"]] = base64.b64decode(fields["pdf"])
    assert expected.items() <= received.items()


def test_names_and_types_come_from_an_archive_that_is_the_output_and_grows(decided, tmp_path):
    """It adds an event to the shared bus, so it is the last test that uses that."""
    (earlier, expected), out = decided, tmp_path / "out"
    for kind, name in (("first", min(expected)), ("last", max(expected))):
        write_whole(out / kind / "filed.pdf", expected[name])
    name = "--name", "{type}/{page} {date} {title}"
    command = "deliver", "--to", out, "--filed", out, "--data", tmp_path / "data", *name
    with earlier.service(*command) as deliverer:
        wait_for(lambda: count(deliverer, "documents_delivered") == len(expected) + 1)
        (first,) = out.glob("first/00001 *.pdf")
        assert [*out.glob(f"last/{max(expected)[6:11]} *.pdf")]
        details = json.loads(first.with_suffix(".json").read_text())
        assert first.stem.startswith(f"00001 {details['date']} {details['title'][:5]}")
        (out / "first").rename(out / "renamed")
        event = next(one for one in earlier.events() if one["type"] == "pss.document.completed")
        earlier.send_events([event | {"id": "again", "data": event["data"] | {"document": "a"}}])
        wait_for(lambda: count(deliverer, "documents_delivered") == len(expected) + 2)
    assert len([*out.glob("renamed/00001 *.pdf")]) == 2 and not (out / "first").exists()


def test_an_expired_page_is_a_loud_error_and_never_a_short_pdf(bus, sample, pages, tmp_path):
    with bus.worker():
        pss("publish", sample.path, *bus.options)
        documents = of_type(bus.events_once("stream.closed"), "document.completed")
    long = next(one for one in documents if one["last_page"] > one["first_page"])
    bus.expire(long["source"]["partition"], long["source"]["last"]["offset"])
    lost = documents.index(long) + 1
    target = "--to", tmp_path / "out", "--data", tmp_path
    with (
        (tmp_path / "log").open("w") as log,
        bus.service("deliver", *target, stderr=log) as deliverer,
    ):
        wait_for(lambda: count(deliverer, "documents_delivered") == len(documents) - lost)
        assert count(deliverer, "delivery_failures") == lost
    assert (tmp_path / "log").read_text().count("NOT DELIVERED (expired") == lost
    assert len([*tmp_path.glob("out/*.pdf")]) == len(documents) - lost


def test_expired_pages_that_the_watcher_sends_again_are_set_aside_no_more(bus, tmp_path):
    async def keep_for_review(document):
        async with PageFetcher(bus.connection) as fetcher:
            await PageSpool(room.data / "review-1" / SPOOL, fetcher).fill(document)

    with closing(Pool(1)) as pool:
        room = Mailroom(bus, tmp_path, pool)
        (room.inbox / "a.pdf").write_bytes(pdf_of([PICTURES[n] for n in (1, 2, 10)]))
        with room.running(room.watcher, room.worker):
            room.until(lambda: len(room.documents()) == 2)
        asyncio.run(keep_for_review(room.documents()[0]))  # So only part of the PDF is resent.
        room.bus.expire(room.documents()[0].source.partition, 1)
        with room.running(room.watcher, room.worker, room.deliverer):
            room.until(lambda: len(room.pdfs()) == 2 and not [*status(room.data, None)])
    states = [state for _, state, _ in status(room.data, "a.pdf")]
    assert states == ["delivered", "sent again", "delivered"]


def test_up_gives_the_pdfs_of_split_through_two_kills(sample, tmp_path):
    stack = tmp_path / "stack.tif"
    write_group4(sample.pages * 6, stack)
    pss("split", stack, "--out", tmp_path / "split")
    expected = mailroom.pdfs_in(tmp_path / "split")
    mailroom.through_up(stack, tmp_path, len(expected))
    assert mailroom.pdfs_in(tmp_path / "out") == expected

    sample.pages[0].save(tmp_path / "inbox/next.png")
    for file in (tmp_path / "out").glob("stack*"):
        file.unlink()
    with mailroom.up(tmp_path):
        wait_for((tmp_path / "out/next-00001.pdf").exists)
    assert [*mailroom.pdfs_in(tmp_path / "out")] == ["next-00001.pdf"]
