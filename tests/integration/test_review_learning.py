"""Learning from the review page: like cuts, the two buttons, and a change of model in `pss up`."""

import re
import shlex
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
from playwright.sync_api import expect

from deploy import services
from pss_inference.models.manifest import StoredModel, read_manifest, read_model
from streams.local.broker import free_port
from streams.review.learnt_models import KEPT_MODELS, LearntModels, Trial
from tests.support.browser import clerk, lengths, press
from tests.support.bus import Bus
from tests.support.commands import of_type, pss, review, review_client, wait_for
from tests.support.given_splits import form_page, split_as
from training import synthetic
from training.synthetic.tiff import write_group4

TOKEN = "a-long-enough-token"


@pytest.fixture(scope="module")
def cases():
    """This office files one standard page behind each document. The shipped model cuts it off."""
    standard, *mail = (one.pages[0] for one in synthetic.generate(11, seed=12))
    return [page for own in mail for page in (own, standard)]


def settle(client, name):
    """A clerk makes a document of each two pages of the stack."""

    def closed():
        whole = (s for s in client.get("/api/streams").json() if s["last_page"] >= 16)
        return [s for s in whole if s["closed"] and s["name"] == name]

    (stream,) = wait_for(closed)
    for revision, page in enumerate(range(2, stream["last_page"] + 1)):
        decision = {"action": "split" if page % 2 else "join", "page": page, "revision": revision}
        client.post(f"/api/streams/{stream['id']}", json=decision).raise_for_status()


def learn(page, client):
    page.click("#open-learning")
    expect(page.locator("#material")).to_contain_text("8 documents in 1 reviewed stack")
    page.dblclick("#learn")
    expect(page.locator("#material")).to_contain_text("Learning…")
    wait_for(lambda: not client.get("/api/learning").json()["running"])
    expect(page.locator("#material")).not_to_contain_text("Learning…")


def test_a_correction_raises_doubts_on_like_cuts_and_too_little_is_not_learnt(browser, tmp_path):
    pictures = [form_page(form, number) for number, form in enumerate([1, 2, 1, 2, 1, 2])]
    split_as([1.0, 0.0, 0.3, 0.0, 0.0, 0.0], pictures, tmp_path / "forms.tif", tmp_path / "out")
    like = "Not sure: page 5 continues the document, but it looks like page 3, where a clerk split"
    with review(tmp_path / "out") as client, clerk(browser, client) as page:
        press(page, "s", like)
        press(page, "u", "Not sure: page 3 continues the document")
        expect(page.locator("#remaining")).to_have_text("1 doubtful cut")
        press(page, "s", like)
        press(page, "s", "Page 5 starts a new document")
        page.click("#open-learning")
        too_little = "too little to learn from: only 3 documents in 1 reviewed stack"
        expect(page.locator("#material")).to_contain_text(too_little)
        expect(page.locator("#learn")).to_be_disabled()
        assert client.post("/api/learning", json={}).status_code == 422


def test_models_are_taken_back_one_by_one_with_what_they_learnt(tmp_path):
    models, folders = LearntModels(tmp_path / "models", None), [None]
    for number in range(KEPT_MODELS + 1):
        StoredModel.of("default", {"w": [number]}, 0.9).save(tmp_path / "new")
        models.add(tmp_path / "new", Trial(6, 9, 2, 1), [str(number)])
        folders.append(models.in_use())
    assert [folder.exists() for folder in folders[1:3]] == [False, True]
    assert LearntModels(tmp_path / "models", folders[-1]).latest() == []
    for number in range(KEPT_MODELS, 0, -1):
        assert (models.in_use(), models.unlearnt([str(number)])) == (folders[number + 1], set())
        models.take_back()
        assert models.unlearnt([str(number)])
    assert (models.in_use(), models.unlearnt(["0"])) == (None, {"0"})


def test_up_beyond_loopback_needs_a_token(tmp_path):
    places = "--inbox", tmp_path / "in", "--out", tmp_path / "out", "--data", tmp_path / "data"
    for options in ("--host=0.0.0.0", "--allow-host=mailroom.example"):
        assert "needs a token" in pss("up", *places, options, status=1).stderr


def test_learning_in_a_folder_writes_a_model_and_takes_no_document_twice(browser, cases, tmp_path):
    out = tmp_path / "out"
    split_as([1.0] * 16, cases[:16], tmp_path / "monday.tif", out)
    with review(out) as client, clerk(browser, client) as page:
        settle(client, "monday.tif")
        learn(page, client)
        before, after = re.findall(r"([\d.]+) (?:wrong|after)", page.inner_text("#score"))
        assert float(after) < float(before)
        expect(page.locator("#use")).to_contain_text("pss split")
        _, folder = shlex.split(page.inner_text("#learnt code"))
        assert read_model(Path(folder)).weights["labelled.starts"].sum() == 8
        assert client.post("/api/learning", json={}).status_code == 422

        split_as([1.0] * 16, cases[:16], tmp_path / "again.tif", out)
        settle(client, "again.tif")
        page.click("#learn")
        expect(page.locator("#outcome")).to_contain_text(
            "new to pss and still at hand, and it has 0"
        )
    assert not [*out.glob(".pss/models/**/*.pdf")]


def test_up_changes_its_model_under_an_open_stream_keeps_it_and_takes_it_back(
    browser, cases, tmp_path
):
    @contextmanager
    def up():
        options = [f"--{name}={tmp_path / name}" for name in ("inbox", "out", "data")]
        options += [f"--{name}={port}" for name, port in ports.items()]
        with (
            services.running("up", *options, f"--token={TOKEN}", "--allow-host=mail.example"),
            review_client(ports["review-port"]) as client,
        ):
            assert client.post("/api/learning", json={}).status_code == 401
            client.headers.update({"Authorization": f"Bearer {TOKEN}", "Host": "mail.example"})
            with clerk(browser, client, f"/?token={TOKEN}") as page:
                yield client, page

    def is_served(model):
        with suppress(OSError):
            metrics = services.Service(None, ports["serve-metrics-port"]).get("/metrics")
            return f'id="{read_manifest(model).id}"' in metrics

    ports = {name: free_port() for name in ("port", "review-port", "serve-metrics-port")}
    bus = Bus(f"127.0.0.1:{ports['port']}")
    write_group4(cases[:16], tmp_path / "inbox/monday.tif")
    write_group4(cases[16:17], tmp_path / "first.tif")
    write_group4(cases[17:20], tmp_path / "rest.tif")
    with up() as (client, page):
        settle(client, "monday.tif")
        bus.send("open", tmp_path / "first.tif")
        wait_for(lambda: of_type(bus.events(), "document.started", "open"))
        learn(page, client)
        expect(page.locator("#use")).to_have_text("New pages are now cut by this model.")
        learnt = Path(client.get("/api/learning").json()["models"][0]["folder"])
        wait_for(lambda: is_served(learnt))
        bus.send("open", tmp_path / "rest.tif", end="true")
        wait_for(lambda: lengths(tmp_path / "out", "open") == [2, 2])
    with up() as (client, page):
        wait_for(lambda: is_served(learnt))
        page.click("#open-learning")
        expect(page.locator("#material")).to_contain_text("nothing new")
        assert client.post("/api/learning/take-back", json={"number": 2}).status_code == 422
        page.click("#take-back")
        expect(page.locator("#material")).to_contain_text("8 documents in 1 reviewed stack")
        wait_for(lambda: is_served(None))
