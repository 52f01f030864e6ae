"""The review page over the real model, folders and Kafka, in a real browser."""

import json
import os
import shutil
from itertools import islice

import pytest
from playwright.sync_api import expect

from deploy import services
from pss_inference.models.manifest import StoredModel, read_model
from pss_inference.retrieval.library import Library
from pss_inference.scans.opening import load_page
from pss_inference.splitting.output import Written
from pss_inference.storage.files import HIDDEN
from tests.support.browser import clerk, lengths, press
from tests.support.commands import of_type, pss, review, wait_for
from tests.support.decisions import documents_of, numbers
from training import synthetic

NAME = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def split(sample, tmp_path_factory):
    folder = tmp_path_factory.mktemp("split")
    pss("split", shutil.copy(sample.path, folder / NAME), "--out", folder / "out")
    return folder / "out"


def test_a_clerk_corrects_a_folder_and_exports_it(browser, split, sample, tmp_path):
    out = shutil.copytree(split, tmp_path / "out")
    original, second = {f.name: f.read_bytes() for f in out.glob("*.pdf")}, sample.starts[1]
    first, *rest = lengths(out)
    with review(out) as client, clerk(browser, client) as page:
        expect(page.locator("#name")).to_have_text(NAME)
        press(page, "Home" + " ArrowRight" * (second - 1), f"Page {second} starts a new document")
        expect(page.locator("#after img")).not_to_have_js_property("naturalWidth", 0)
        press(page, "j", f"Page {second} continues the document")
        assert lengths(out) == [first + rest[0], *rest[1:]]
        press(page, "u", f"Page {second} starts a new document")
        assert lengths(out) == [first, *rest]
        for key, then in (("j", "continues the"), ("s", "starts a new"), ("j", "continues the")):
            press(page, key, f"Page {second} {then} document")
        wait_for(lambda: client.get("/api/streams").json()[0]["revision"] == 5)
    kept = {file.read_bytes() for file in out.rglob("*.pdf")}
    assert kept >= set(original.values())
    with review(out) as client:
        assert client.get("/api/streams").json()[0]["documents"] == len(sample.starts) - 1
    pss("review", out, "--export", tmp_path / "filed")
    assert lengths(tmp_path / "filed") == lengths(out) == [first + rest[0], *rest[1:]]
    joined = min(tmp_path.glob("filed/*"))
    assert load_page(joined, first) == load_page(sorted(split.glob("*.pdf"))[1], 0)


def test_it_refuses_other_sites_and_names_and_needs_a_token_beyond_loopback(browser, split):
    with review(split) as client:
        (stream,) = client.get("/api/streams").json()
        path, decision = (
            f"/api/streams/{stream['id']}",
            {"action": "join", "page": 1, "revision": 0},
        )
        for headers in (
            {"Host": "other.example"},
            {"Origin": "http://other.example"},
            {"Sec-Fetch-Site": "cross-site"},
        ):
            assert client.get(f"{path}/1/small", headers=headers).status_code == 403
            assert client.post(path, json=decision, headers=headers).status_code == 403
        assert client.post(path, content=json.dumps(decision)).status_code == 415
        assert client.post(path, json=decision).status_code == 422
        assert client.post(path, json={"action": "burn"}).status_code == 400
    assert "token" in pss("review", split, "--host", "0.0.0.0", status=1).stderr
    token = "a-long-enough-token"
    with review(split, env=os.environ | {"PSS_TOKEN": token}) as client:
        assert {client.get(path).status_code for path in ("/", "/api/streams?token=x")} == {401}
        with clerk(browser, client, f"/?token={token}") as page:
            expect(page.locator("#name")).to_have_text(NAME)
            assert token not in page.url


def test_a_stream_of_5000_pages_loads_only_what_is_in_view(browser, tmp_path):
    (tmp_path / HIDDEN).mkdir()
    for one in documents_of([1.0, 0.0] * 2400 + [0.7, 0.0] * 100):
        Written(file="gone.pdf", size=0, pages=numbers(one), document=one).record_in(tmp_path)
    with review(tmp_path) as client, clerk(browser, client) as page:
        press(page, "", "Not sure: page 4801 starts a new document")
        press(page, "n n", "Not sure: page 4805 starts a new document")
        expect(page.locator("[title='Page 4805']")).to_be_in_viewport()
        assert 0 < page.locator("aside img").count() < 100


def test_held_documents_wait_for_a_clerk_and_outlive_kafkas_retention(browser, bus, tmp_path):
    shipped = read_model()
    StoredModel.of("default", shipped.weights, 1.1, shipped.manifest.features).save(
        tmp_path / "unsure"
    )
    out, data, index = tmp_path / "out", ("--data", tmp_path / "data"), tmp_path / "index"
    # Whole documents, since a first page alone is marked for its missing sheets.
    single = (one for one in synthetic.generate(30, seed=3) if len(one.pages) == 1)
    a, b, c = synthetic.write_documents([*islice(single, 3)], tmp_path / "scans")
    with (
        bus.worker("--model", tmp_path / "unsure"),
        bus.service("deliver", "--to", out, "--hold-doubtful", *data) as holder,
        bus.service("deliver", "--to", tmp_path / "at once", *data),
        services.running("index", *bus.options, "--index", index),
        review(*bus.options, *data) as client,
        clerk(browser, client) as page,
    ):
        expect(page.locator("#name")).to_have_text("No stacks yet")
        bus.send(NAME, a, b)
        expect(page.locator("#remaining")).to_have_text("Still scanning")
        bus.send(NAME, c, end="true")
        expect(page.locator("#remaining")).to_have_text("2 doubtful cuts")
        press(page, "", "Not sure: page 2 starts a new document")
        bus.send("sure", a, end="true")
        events = bus.events_once("document.classified", 4)
        wait_for(lambda: lengths(out) == [1] and lengths(tmp_path / "at once") == [1] * 4)
        assert holder.metrics()["pss_documents_held"] == 3
        old = of_type(events, "document.completed", NAME)
        press(page, "j", "Not sure: page 3 starts a new document")
        wait_for(lambda: lengths(tmp_path / "at once") == [2, 1, 1])
        bus.events_once("document.classified", 5)
        bus.expire(old[0]["source"]["partition"], old[2]["source"]["last"]["offset"] + 1)

        stale = {"action": "join", "page": 3, "revision": 0}
        assert client.post(f"/api/streams/{old[0]['stream_id']}", json=stale).status_code == 409
        press(page, "a", "Page 3 starts a new document")
        expect(page.locator("#remaining")).to_have_text("Nothing to review")
        wait_for(lambda: lengths(out) == [2, 1, 1])

        def marks():
            return [json.loads(f.read_text())["needs_review"] for f in sorted(out.glob("*.json"))]

        press(page, "u", "Not sure: page 3 starts a new document")
        wait_for(lambda: marks() == [True, True, False])
        press(page, "a", "Page 3 starts a new document")
        wait_for(lambda: not any(marks()))
        expect(page.locator("#open-status")).to_be_visible()
        typed = {"action": "describe", "page": 3, "revision": 4, "document_type": NAME}
        client.post(f"/api/streams/{old[0]['stream_id']}", json=typed).raise_for_status()
        with Library(index) as library:
            wait_for(lambda: library.store.named(old[2]["document"]).type == NAME)
        pss("review", *bus.options, *data, "--export", tmp_path / "filed")

    joined, accepted, *_ = of_type(bus.events(), "document.corrected")
    assert joined["replaces"] == [one["document"] for one in old[:2]]
    assert accepted["replaces"] == [one["document"] for one in accepted["documents"]]
    sidecar = json.loads(min(tmp_path.glob("at once/*.json")).read_text())
    assert sidecar["replaces"] == joined["replaces"]
    assert lengths(tmp_path / "filed") == [2, 1]
    with Library(index) as library:
        indexed = {one.name for one in library.store.within(old[0]["stream_id"])}
    assert indexed == set(accepted["replaces"])
    with review(*bus.options, "--data", tmp_path / "new") as client:
        wait_for(lambda: 5 in [one["revision"] for one in client.get("/api/streams").json()])
