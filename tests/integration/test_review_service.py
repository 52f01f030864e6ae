"""The review server beside the watcher and the deliverer, with real Kafka and given decisions."""

import io
import json
import os
import socket
from contextlib import closing, contextmanager, suppress

import pytest
from PIL import Image
from playwright.sync_api import expect

from pss_inference.encoding.pool import Pool
from pss_inference.segmentation.events import DocumentClassified
from streams.delivery import status as documents
from streams.inbox import status as scans
from streams.inbox.folder import FAILED
from streams.local.broker import free_port
from streams.review import bus_backend as bus_module
from streams.review.auth import Authorizer
from streams.review.bus_backend import bus_backend
from streams.review.learning import Learning, LearningSettings
from streams.review.learnt_models import LearntModels
from streams.review.server import build_app
from streams.review.status import Mailroom as Folders
from streams.service.http import ListenAddress, listening
from tests.support.browser import chromium, clerk
from tests.support.commands import review_client
from tests.support.decisions import run
from tests.support.dms import running_dms
from tests.support.files import looks_like, pdf_of
from tests.support.mailroom import PICTURES, Mailroom
from tests.support.pages import saved


@pytest.fixture(scope="module")
def pool():
    with closing(Pool(1, preload="streams.review.backend")) as pool:
        yield pool


@pytest.fixture
def room(bus, pool, tmp_path):
    return Mailroom(bus, tmp_path, pool)


@contextmanager
def reviewing(room, token=None):
    port, parts = free_port(), {"scan": (scans, room.inbox), "document": (documents, room.data)}

    async def serve():
        async with bus_backend(room.bus.connection, room.data, room.pool) as backend:
            learning = Learning(
                backend, LearningSettings(LearntModels(room.data / "models", None), None, None)
            )
            app = build_app(backend, Authorizer(token=token), learning, Folders(parts, room.inbox))
            async with listening(app, ListenAddress(port=port), port):
                await backend.follow()

    with room.running(serve), review_client(port) as client:
        yield client


def closed_stream(room, client):
    def closed():
        return [one for one in client.get("/api/streams").json() if one["closed"]]

    return f"/api/streams/{room.until(closed)[0]['id']}"


def send(room, *numbers):
    (file := room.inbox.with_name("scan")).write_bytes(pdf_of([PICTURES[n] for n in numbers]))
    room.bus.send("s", file, end="true")


@pytest.mark.parametrize("loss", ["wiped", "expired"])
def test_a_correction_that_kafka_loses_is_sent_again(room, loss, monkeypatch):
    def split(page, revision):
        decision = {"action": "split", "page": page, "revision": revision}
        client.post(path, json=decision).raise_for_status()

    # After a wipe the next decision finds the loss, and after expiry the regular check does.
    monkeypatch.setattr(bus_module, "_CHECK_SECONDS", 600 if loss == "wiped" else 0.2)
    send(room, 1, 2, 3)
    with room.running(room.worker, room.deliverer):
        room.until(room.pdfs)
    with reviewing(room) as client:
        path = closed_stream(room, client)
        split(2, 0)
        if loss == "wiped":
            room.bus.remake("events")
        else:
            places = room.bus.kcat("-C", "-e", "-t", room.bus.topic("events"), "-f", "%p ").split()
            room.bus.expire(int(places[0]), len(places), "events")
            room.until(room.bus.events)
        split(3, 1)
    assert [event["data"]["revision"] for event in room.bus.read("events")] == [1, 2]
    with room.running(room.deliverer):
        room.until(lambda: [*room.pdfs().values()] == [[1], [2], [3]])


def test_separators_are_found_in_kafka_and_a_doubt_without_pages_can_be_accepted(room):
    files = [room.inbox / f"{number}.png" for number in range(6)]
    for file, picture in zip(files, PICTURES, strict=False):
        file.write_bytes(saved(picture, "PNG"))
    room.bus.kcat("-P", "-t", room.bus.topic("pages"), "-p", 0, "-k", "s", *files)
    events = run(["separator", 1.0, "separator", "blank", 0.0, "separator"])
    room.bus.send_events([event.to_cloudevent() for event in events], 0)
    with reviewing(room) as client:
        path = closed_stream(room, client)
        assert [*client.get(path).json()["left_out"]] == ["1", "3", "4", "6"]
        for number in range(6):
            shown = Image.open(io.BytesIO(client.get(f"{path}/{number + 1}/large").content))
            assert looks_like(shown, PICTURES[number], 20)

        # Kafka has no pages for a stream of another name.
        texts = [one.to_json().replace('"x', '"y').replace('"s"', '"t"') for one in run([1.0, 0.7])]
        room.bus.send_events(map(json.loads, texts), 0)
        room.until(lambda: client.get("/api/streams/y").text.count('"closed": 1'))
        for action, status in (("join", 422), ("accept", 200)):
            decision = {"action": action, "page": 2, "revision": 0}
            assert client.post("/api/streams/y", json=decision).status_code == status


def test_edits_are_delivered_and_a_removed_page_outlives_kafkas_retention(room):
    def decide(action, page, delivered, **more):
        revision = client.get(path).json()["revision"]
        decision = {"action": action, "page": page, "revision": revision, **more}
        client.post(path, json=decision).raise_for_status()
        room.until(lambda: in_folder() == delivered)

    def in_folder():
        with suppress(FileNotFoundError):  # It was withdrawn just then.
            return [*room.pdfs().values()]

    files = [room.inbox / f"{number}.png" for number in (1, 2, 3, 10)]
    for file in files:
        file.write_bytes(saved(PICTURES[int(file.stem)], "PNG"))
    room.bus.send("s", *files[:-1])
    room.bus.send("s", files[-1], end="true")
    with room.running(room.worker, room.deliverer), reviewing(room) as client:
        room.until(lambda: len(room.pdfs()) == 2)
        path = closed_stream(room, client)
        names = room.documents()[0].model_dump(include={"stream", "stream_id", "document"})
        typed = DocumentClassified(**names, suggested_type="bill", confidence=1, rescan_of=None)
        room.bus.send_events([typed.to_cloudevent()], 0)
        room.until(lambda: client.get(path).json()["documents"][0]["details"]["document_type"])
        decide("move", 3, [[1, 3, 2], [10]], side="before", to=2)
        decide("remove", 4, [[1, 3, 2]])
        room.bus.expire(room.documents()[0].source.partition, 4)
        shown = Image.open(io.BytesIO(client.get(f"{path}/4/large").content))
        assert looks_like(shown, PICTURES[10], 20)
        decide("restore", 4, [[1, 3, 2], [10]])
        decide("move", 4, [[1, 10, 3, 2]], side="after", to=1)
        decide("undo", 4, [[1, 3, 2], [10]])


def test_a_clerk_drops_files_sees_what_failed_and_tries_again(room):
    drop = """([name, bytes]) => {
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
        document.body.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true}));
    }"""
    failed = room.inbox / FAILED / os.fsdecode(b"<b>caf\xe9.pdf")
    failed.parent.mkdir()
    failed.write_bytes(pdf_of([PICTURES[10]]))
    failed.with_name(failed.name + ".reason.txt").write_text("it was <i>torn</i>")
    with (
        running_dms() as dms,
        reviewing(room) as client,
        chromium() as browser,
        clerk(browser, client) as page,
    ):
        expect(page.locator("#open-status")).to_contain_text("1 set aside")
        page.evaluate(drop, ["post.pdf", [*pdf_of([PICTURES[1], PICTURES[2]])]])
        rows = page.locator("#unfinished li")
        expect(rows).to_contain_text(["set aside: it was <i>torn</i>", "post.pdfScan · waiting"])
        rows.first.get_by_role("button").click()
        expect(page.locator("#reports")).to_contain_text("Trying again: <b>caf")
        assert (room.inbox / failed.name).exists()

        room.to, dms.hook_status = f"{dms.url}/hook", 400
        with room.running(room.watcher, room.worker, room.deliverer):
            again = page.get_by_role("button", name="Try again: post-00001.pdf")
            expect(page.get_by_role("button", name="Try again")).to_have_count(2)
            expect(page.locator("#today")).to_have_text("Today: 2 stacks, 3 pages, 2 documents")
            dms.hook_status = 200
            again.click()
            room.until(lambda: room.delivering.queue.count("delivered") == 1)
            expect(again).to_have_count(0)
        page.locator("#drop input").set_input_files(
            {"name": ".hidden.pdf", "mimeType": "application/pdf", "buffer": b"x"}
        )
        expect(page.locator("#reports")).to_contain_text(".hidden.pdf was not taken: its name")


def test_status_and_learning_keep_the_access_rules_and_take_only_whole_plain_files(room):
    def put(name, content=b"scan", **headers):
        return client.put("/api/inbox", params={"name": name}, content=content, headers=headers)

    def statuses(**headers):
        retry = client.post("/api/status/retry", json={"kind": "scan", "name": ""}, headers=headers)
        answers = client.get("/api/status", headers=headers), retry, put("a.pdf", **headers)
        learning = client.get("/api/learning", headers=headers)
        paths = "/api/learning", "/api/learning/take-back"
        changes = (client.post(path, json={"number": 1}, headers=headers) for path in paths)
        return [answer.status_code for answer in (*answers, learning, *changes)]

    with reviewing(room, token := "a-long-enough-token") as client:
        assert statuses() == [401] * 6
        client.headers["Authorization"] = f"Bearer {token}"
        for headers in (
            {"Host": "other.example"},
            {"Origin": "http://other.example"},
            {"Sec-Fetch-Site": "cross-site"},
        ):
            assert statuses(**headers) == [403] * 6
        assert statuses() == [200, 422, 200, 200, 422, 422]
        assert client.post("/api/status/retry", json=[]).status_code == 400
        for name in ("", "..", "../a.pdf", "/a.pdf", "a\0.pdf", FAILED, "a" * 200 + ".pdf"):
            assert put(name).status_code == 422
        assert put("empty.pdf", b"").status_code == 422
        assert put("a.pdf", b"another").json() == "a_2.pdf"

        head = "PUT /api/inbox?name=b.pdf HTTP/1.1\r\nHost: localhost\r\n"
        head += f"Authorization: Bearer {token}\r\nContent-Length: "
        with socket.create_connection(("127.0.0.1", client.base_url.port)) as connection:
            connection.sendall(f"{head}{2**30 + 1}\r\n\r\n".encode())
            assert b" 422 " in connection.recv(100)
        with socket.create_connection(("127.0.0.1", client.base_url.port)) as connection:
            connection.sendall(f"{head}100\r\n\r\ncut short".encode())
            room.until(lambda: [*room.inbox.glob(".*.partial")])
        room.until(lambda: not [*room.inbox.glob(".*")])
    files = {file.name: file.read_bytes() for file in room.inbox.iterdir()}
    assert files == {"a.pdf": b"scan", "a_2.pdf": b"another"}
