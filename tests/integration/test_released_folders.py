"""Folders that release 0.1.0 has written, in the hands of this one."""

import hashlib

import numpy as np

from deploy import services
from pss_inference.scans.opening import count_pages, load_page
from streams.local.broker import free_port
from tests.support.commands import review, review_client, wait_for
from tests.support.released import RESULTS, STACK, extract


def small(file, index):
    return np.asarray(load_page(file, index).resize((60, 80), 4), float)


def pages_in(folder):
    """For each PDF, the numbers of the pages of the stack that it shows."""
    stack = np.array([small(STACK, index) for index in range(count_pages(STACK))])
    return [
        [
            int(np.abs(stack - small(pdf, index)).mean((1, 2)).argmin()) + 1
            for index in range(count_pages(pdf))
        ]
        for pdf in sorted(folder.glob("*.pdf"))
    ]


def test_a_reviewed_folder_shows_its_correction_and_can_undo_it(tmp_path):
    extract("reviewed-folder", tmp_path)
    with review(folder := tmp_path / "documents") as client:
        path = "/api/streams/" + client.get("/api/streams").json()[0]["id"]
        shown = [document["pages"] for document in client.get(path).json()["documents"]]
        assert shown == pages_in(folder) == RESULTS["split_reviewed"]
        client.post(path, json={"action": "undo", "page": 0, "revision": 1}).raise_for_status()
    assert pages_in(folder) == RESULTS["split_before"]


def test_up_still_holds_a_held_document_and_repeats_no_delivered_one(tmp_path):
    extract("up-data", tmp_path)
    out, data, port = tmp_path.resolve() / "out", tmp_path / "data", free_port()
    # The deliverer's folder is named for its target, which has moved with the sample.
    name = hashlib.sha256(ascii(str(out)).encode()).hexdigest()[:12]
    next(data.glob("deliver-*")).rename(data / f"deliver-{name}")
    places = "--inbox", tmp_path / "inbox", "--out", out, "--data", data
    with (
        services.running("up", *places, "--hold-doubtful", "--port", 0, "--review-port", port),
        review_client(port) as client,
    ):
        held, sure = client.get("/api/streams").json()
        assert (held["name"], held["doubts"], sure["doubts"]) == ("held.tif", 1, 0)
        load_page(STACK, 3).save(tmp_path / "inbox/new.png")
        wait_for((out / "new-00001.pdf").exists)
        assert pages_in(out) == [[4]]
        accept = {"action": "accept", "page": 2, "revision": 0}
        client.post(f"/api/streams/{held['id']}", json=accept).raise_for_status()
        wait_for((out / "held-00001.pdf").exists)
    assert pages_in(out) == [[1, 2], [4]]
