"""Delivery to a webhook, checked as a receiver would check it."""

import asyncio
import base64
import json
import time
from email.utils import formatdate

import pytest
from standardwebhooks import Webhook, WebhookVerificationError

from pss_inference.errors import PssError
from pss_inference.segmentation.corrections import correct
from streams.delivery import sender
from streams.service.lifecycle import until_first_ends
from tests.support.decisions import documents_of
from tests.support.delivering import Delivering
from tests.support.dms import running_dms

DOUBTFUL, SURE = documents_of([1.0, 0.3, 1.0])
KEY = base64.b64encode(bytes(range(32))).decode()


@pytest.fixture
def dms():
    with running_dms() as dms:
        yield dms


@pytest.fixture
def pss(dms, tmp_path):
    return Delivering(tmp_path, f"{dms.url}/hook", webhook_secret=f"whsec_{KEY}")


@pytest.mark.parametrize(
    ("secret", "receivers"),
    [
        (f"whsec_{KEY}", [f"whsec_{KEY}", KEY]),
        (KEY, [KEY, f"whsec_{KEY}", KEY.encode()]),
        (KEY.rstrip("="), [KEY.rstrip("=")]),
        ("s3cret", ["s3cret", b"s3cret"]),
        ("no base64 ü", ["no base64 ü".encode()]),
    ],
)
def test_the_library_verifies_what_is_sent(dms, tmp_path, secret, receivers):
    pss = Delivering(tmp_path, f"{dms.url}/hook", webhook_secret=secret)
    pss.take(SURE)
    pss.work()
    ((headers, body),) = dms.hooks
    for key in receivers:
        assert Webhook(key).verify(body, headers)["document"] == SURE.document
    with pytest.raises(WebhookVerificationError):
        Webhook(b"another").verify(body, headers)


@pytest.mark.parametrize("secret", ["whsec_", "whsec_a", "whsec_ü"])
def test_a_secret_that_holds_no_key_is_refused(dms, tmp_path, secret):
    with pytest.raises(PssError, match="base64"):
        Delivering(tmp_path, f"{dms.url}/hook", webhook_secret=secret)


@pytest.mark.parametrize(
    ("status", "header", "seconds"),
    [(429, "120", 120), (413, "90", 90), (503, "date", 3600), (503, "9" * 400, 86400)]
    + [(503, bad, 0) for bad in ("soon", "-5", "nan", "Thu, 01 Jan 1970 00:00:01 GMT")],
)
def test_retry_after_is_read_in_both_forms(pss, dms, status, header, seconds):
    in_an_hour = formatdate(time.time() + 3600, usegmt=True)
    dms.hook_status, dms.hook_headers = status, {"Retry-After": header.replace("date", in_an_hour)}
    pss.take(SURE)
    trouble = pss.deliverer.sender._attempt(pss.queue.next_jobs(1))
    assert trouble.retry_after == pytest.approx(seconds, rel=0.02)


@pytest.mark.parametrize(("status", "headers"), [(410, {}), (429, {"Retry-After": "600"})])
def test_a_receiver_that_asks_for_a_pause_gets_nothing_more(pss, dms, monkeypatch, status, headers):
    monkeypatch.setattr(sender, "_LONGEST_WAIT", 0.01)
    dms.hook_status, dms.hook_headers = status, headers
    pss.take(DOUBTFUL, SURE)

    async def until_twenty_pauses_have_passed():
        while pss.failures("unavailable") < 20:
            await asyncio.sleep(0.01)

    asyncio.run(until_first_ends(pss.deliverer.sender.run(), until_twenty_pauses_have_passed()))
    assert len(dms.hooks) == 1 and pss.deliverer.sender.healthy()
    assert [state for state, _ in pss.status()] == ["waiting"] * 2
    assert str(status) in pss.status()[0][1]
    dms.hook_status = 200
    pss.restart()
    pss.work()
    assert not pss.status()


@pytest.mark.parametrize("first_answer", [200, 500])
def test_an_accept_follows_any_try_as_a_signed_patch(pss, dms, first_answer):
    dms.hook_status = first_answer
    pss.take(DOUBTFUL)
    pss.work(1)
    dms.hook_status = 200
    pss.take(correct([DOUBTFUL], "accept", 2, 1))
    pss.restart()
    pss.work()
    ((headers, body),) = dms.updates
    fields = Webhook(KEY).verify(body, headers)
    assert (fields["document"], fields["revision"]) == (DOUBTFUL.document, 1)
    assert not fields["needs_review"] and "pdf" not in fields
    assert {hook["webhook-id"] for hook, _ in dms.hooks} == {DOUBTFUL.document}
    assert headers["webhook-id"] != DOUBTFUL.document


def test_an_accept_before_the_first_try_needs_no_update(pss, dms):
    pss.take(DOUBTFUL, correct([DOUBTFUL], "accept", 2, 1))
    pss.work()
    assert not json.loads(dms.hooks[0][1])["needs_review"] and not dms.updates


@pytest.mark.parametrize("status", [400, 404, 405, 501, 500])
def test_a_receiver_that_takes_no_updates_goes_on_getting_documents(pss, dms, status):
    dms.update_status = status
    pss.take(DOUBTFUL)
    pss.work()
    pss.take(correct([DOUBTFUL], "accept", 2, 1))
    assert pss.deliverer.sender._attempt(pss.queue.next_jobs(1)) is None
    pss.take(SURE)
    pss.work()
    assert len(dms.hooks) == 2 and str(status) in pss.status(DOUBTFUL.document)[0][1]
    assert bool(pss.status()) == (status == 500)  # Only that one is tried again.
