"""The stand-in for paperless-ngx, against what real servers answered."""

import json
from datetime import datetime
from itertools import count

import httpx
import pytest

from tests.support.dms import TOKEN, running_dms
from tests.support.paperless import ADMIN, PERMISSIONS, WORKER_LOST

FATES = {
    "v3-06": ["split"],
    "v3-11": ["workflow"],
    "v3-12": [WORKER_LOST],
    "v3-13": ["started", "stored"],
}
LACKS = {"v3-08": {"view_paperlesstask"}, "v3-09": {"add_tag"}}


def assert_agrees(ours, real, key=""):
    """The stand-in leaves out fields that no client of ours reads. Those it has must be right."""
    if isinstance(ours, dict):
        assert ours.keys() <= real.keys()
        for name in ours:
            assert_agrees(ours[name], real[name], name)
    elif isinstance(ours, list):
        assert isinstance(real, list)
        for pair in zip(ours, real, strict=True):
            assert_agrees(*pair)
    elif key.startswith(("date_", "added")) and ours and real:
        assert datetime.fromisoformat(ours).tzinfo == datetime.fromisoformat(real).tzinfo
    else:
        assert ours == real, key


def tasks_in(exchanges):
    for exchange in exchanges:
        body = exchange["response"]["body"]
        if "/tasks/" in exchange["request"]["path"] and exchange["response"]["status"] == 200:
            yield from body if isinstance(body, list) else body["results"]


def set_the_scene(dms, name):
    """What was done to the real server between two recordings."""
    dms.permissions = PERMISSIONS - LACKS.get(name, set())
    if name == "v3-07":
        dms.add("document_types", "Invoice", ADMIN)
        dms.add("document_types", "Letter")
    elif name == "v3-09":  # This was another user, who could not see the tag.
        dms.tags[0]["owner"] = ADMIN
    elif name == "v3-10":
        dms.documents[-1]["is_in_trash"] = True


def number_as_recorded(dms, task_id, exchanges):
    """The real server had other work in between, and gave other ids."""
    dms.tasks[-1]["task_id"] = task_id
    for real in (task for task in tasks_in(exchanges) if task["task_id"] == task_id):
        dms.tasks[-1]["id"] = real["id"]
        if document := (real.get("result_data") or {}).get("document_id"):
            dms.document_numbers = count(document)


def replay(dms, client, name, exchanges):
    fates = FATES.get(name, ["stored"])
    if name == "v2-04":
        fates = [("ConsumerError", [*tasks_in(exchanges)][-1]["result"])]
    for exchange in exchanges:
        asked, real = exchange["request"], exchange["response"]
        is_upload = "post_document" in asked["path"]
        if dms.major == 3 and "checksum" in asked["path"]:  # The PDFs themselves are not recorded.
            digest = asked["path"].rpartition("=")[2]
            dms.checksum = lambda _, known=digest: known
        if is_upload:
            dms.fates, fates = fates[:1], fates[1:] or fates
        for polled in tasks_in([exchange]):
            task = next(one for one in dms.tasks if one["task_id"] == polled["task_id"])
            for _ in range(2):
                if task["status"] != polled["status"].lower():
                    dms.step(task)
        headers = {"Accept": asked["accept"], "Content-Type": asked["content_type"] or ""}
        ours = client.request(
            asked["method"], asked["path"], content=asked["body"], headers=headers
        )
        assert ours.status_code == real["status"], asked
        named = "Content-Type", "X-Api-Version", "X-Version"
        assert {key: ours.headers[key] for key in named if key in ours.headers} == real["headers"]
        if is_upload:
            assert ours.json() == dms.tasks[-1]["task_id"]
            number_as_recorded(dms, real["body"], exchanges)
        else:
            is_json = "json" in ours.headers["Content-Type"]
            assert_agrees(ours.json() if is_json else ours.text, real["body"])
    if name in ("v3-06", "v3-08"):  # These tasks ended after the recording did.
        dms.tasks.clear()


@pytest.mark.parametrize(("major", "recordings"), [(2, 4), (3, 13)])
def test_the_stand_in_answers_as_the_real_server_did(shared, major, recordings):
    files = sorted(shared.glob(f"paperless-exchanges/v{major}-*.jsonl"))
    assert len(files) == recordings
    login = {"Authorization": f"Token {TOKEN}"}
    with running_dms(major) as dms, httpx.Client(base_url=dms.url, headers=login) as client:
        dms.polls_move_tasks = False
        if major == 2:
            dms.user, dms.checksum = 4, lambda _: "af4005d4a53f5f2cd0990c7283b70a83"
        for file in files:
            exchanges = [json.loads(line) for line in file.read_text().splitlines()]
            set_the_scene(dms, file.name[:5])
            replay(dms, client, file.name[:5], exchanges)
