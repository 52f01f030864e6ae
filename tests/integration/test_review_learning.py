"""Learning from the review page: like cuts, the two buttons, and a change of model in `pss up`."""

import asyncio
import json
import re
import shlex
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import pytest
from playwright.sync_api import expect

from deploy import services
from pss_inference.encoding.pool import Pool
from pss_inference.models.manifest import MANIFEST, SHIPPED, StoredModel, read_manifest, read_model
from pss_inference.storage.files import write_whole
from streams.local.broker import free_port
from streams.review.auth import Authorizer
from streams.review.folder_backend import folder_backend
from streams.review.learning import Learning, LearningSettings
from streams.review.learnt_models import KEPT_MODELS, LearntModels, Trial
from streams.review.server import build_app
from streams.service.http import ListenAddress, listening
from streams.service.lifecycle import in_thread, until_first_ends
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


@contextmanager
def review_with(out, settings):
    """A review server in this process, so that the test can stand in for `pss train`."""

    async def serve():
        async with folder_backend(out, pool) as backend:
            app = build_app(backend, Authorizer(), learning := Learning(backend, settings()))
            async with listening(app, ListenAddress(port=port), port):
                await until_first_ends(learning.run(), in_thread(stop.wait))

    port, stop = free_port(), threading.Event()
    with closing(Pool(1, preload="streams.review.backend")) as pool, ThreadPoolExecutor() as own:
        server = own.submit(asyncio.run, serve())
        try:
            with review_client(port) as client:
                yield client
        finally:
            stop.set()
            server.result()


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


def test_the_page_says_when_learning_did_not_help_and_keeps_the_stack(browser, tmp_path):
    def train_in_vain(*arguments, **pipes):
        """Like `pss train`, it writes the model that it began with, and prints its trial."""
        trained = Path(arguments[-1].removeprefix("--out="))
        write_whole(trained / MANIFEST, (SHIPPED / MANIFEST).read_bytes())
        trial = {"documents": 6, "pages": 6, "errors_before": 1.5, "errors_after": 2}
        return subprocess.Popen(["echo", json.dumps(trial)], **pipes)

    def settings():
        return LearningSettings(LearntModels(tmp_path / "models", None), train_in_vain, "pss split")

    out, pictures = tmp_path / "out", [form_page(1, number) for number in range(6)]
    stream = split_as([1.0] * 6, pictures, tmp_path / "forms.tif", out)
    with review_with(out, settings) as client, clerk(browser, client) as page:
        decision = {"action": "accept", "page": 2, "revision": 0}
        client.post(f"/api/streams/{stream}", json=decision).raise_for_status()
        page.click("#open-learning")
        page.click("#learn")
        expect(page.locator("#outcome")).to_have_text(
            "Learning did not help, so nothing has changed. In trials on 6 documents, pss made on"
            " average 1.5 wrong cuts before learning, and 2 after."
            " Try again when you have reviewed more."
        )
        expect(page.locator("#learnt")).to_be_hidden()
        expect(page.locator("#material")).to_contain_text("6 documents in 1 reviewed stack")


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
