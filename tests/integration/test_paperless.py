"""Delivery to paperless-ngx 2 and 3, through the faults that real servers have shown."""

import asyncio
import random
from datetime import timedelta

import pytest

from pss_inference.errors import PssError
from pss_inference.segmentation.corrections import correct, undo
from pss_inference.segmentation.events import DocumentClassified
from streams.delivery import paperless_uploads
from streams.delivery.status import retry
from tests.support.decisions import documents_of
from tests.support.delivering import Delivering
from tests.support.dms import TOKEN, running_dms
from tests.support.paperless import ADMIN, PERMISSIONS, USER, WORKER_LOST

SURE, OTHER = documents_of([1.0, 1.0])
DOUBTFUL = documents_of([1.0, 0.3])[0]


@pytest.fixture(params=[2, 3])
def dms(request, monkeypatch):
    monkeypatch.setattr(paperless_uploads, "_PATIENCE", 0)
    with running_dms(request.param) as dms:
        yield dms


@pytest.fixture
def pss(dms, tmp_path):
    return Delivering(tmp_path, dms.url, paperless_token=TOKEN)


def deliver(pss, *events):
    pss.take(*events)
    for _ in range(8):
        pss.skip_waits()
        pss.work()


def tags(dms):
    return [dms.tag_names(document) for document in dms.documents]


def test_a_clerk_sees_the_document_and_its_tag_until_the_doubt_is_accepted(pss, dms):
    deliver(pss, DOUBTFUL)
    assert tags(dms) == [{"pss-review"}]
    assert [row["owner"] for row in dms.documents + dms.tags] == [None] * 3
    dms.documents[0]["tags"].append(dms.add("tags", "paid")["id"])
    deliver(pss, accepted := correct([DOUBTFUL], "accept", 2, 1))
    assert tags(dms) == [{"paid"}] and not pss.status()
    deliver(pss, undo(accepted.documents, 2, [DOUBTFUL], 2))
    assert tags(dms) == [{"paid", "pss-review"}] and len(dms.tasks) == 1


def test_a_slow_task_is_waited_for_within_one_try(pss, dms, monkeypatch):
    monkeypatch.setattr(paperless_uploads, "_PATIENCE", 60)
    pss.take(SURE)
    pss.work(1)
    assert pss.status("s") == [("delivered", "as 1")]


def test_the_owner_stays_if_asked_or_if_a_workflow_has_shared_the_document(pss, dms, tmp_path):
    dms.fates = ["shared"]
    deliver(pss, SURE)
    private = Delivering(tmp_path / "b", dms.url, paperless_token=TOKEN, paperless_keep_owner=True)
    deliver(private, OTHER)
    assert [document["owner"] for document in dms.documents] == [USER, USER]


@pytest.mark.parametrize("may_change", [True, False])
def test_a_tag_that_the_release_made_is_shown_to_clerks(pss, dms, caplog, may_change):
    dms.permissions |= {"change_tag"} if may_change else set()
    tag = dms.add("tags", "pss-review", USER)
    deliver(pss, DOUBTFUL)
    assert dms.documents[0]["tags"] == [tag["id"]]
    assert (tag["owner"] is None) == may_change == ("lacks change_tag" not in caplog.text)


@pytest.mark.parametrize("permission", sorted(PERMISSIONS - {"view_documenttype"}))
def test_a_missing_permission_is_named_at_the_start(pss, dms, permission):
    dms.permissions.remove(permission)
    with pytest.raises(PssError, match=f"lacks {permission}$"):
        asyncio.run(asyncio.wait_for(pss.deliverer.sender.run(), 30))


def test_a_server_that_was_down_at_the_start_is_checked_before_the_first_upload(pss, dms):
    dms.down, dms.permissions = True, PERMISSIONS - {"view_paperlesstask"}
    asyncio.run(pss.deliverer.sender._prepare_target())
    dms.down = False
    deliver(pss, SURE)
    assert pss.status() == [
        ("waiting", "the token's user in paperless-ngx lacks view_paperlesstask")
    ]
    assert not dms.tasks


@pytest.mark.parametrize(
    ("owner", "lacks", "warning"),
    [(None, "", ""), (ADMIN, "", "no type 'invoice'"), (None, "view_documenttype", "lacks view_d")],
)
def test_a_type_is_given_if_it_can_be_seen(pss, dms, caplog, owner, lacks, warning):
    dms.add("document_types", "Invoice", owner)
    dms.permissions.discard(lacks)
    names = SURE.model_dump(include={"stream", "stream_id", "document"})
    typed = DocumentClassified(**names, suggested_type="invoice", confidence=1, rescan_of=None)
    deliver(pss, SURE, typed)
    assert dms.documents[0]["document_type"] == (None if warning else 1) and warning in caplog.text


@pytest.mark.parametrize("lost_answers", [0, 1])
@pytest.mark.parametrize(("fate", "made"), [("split", 2), ("vanishes", 0), ("workflow", 1)])
def test_an_upload_that_no_checksum_finds_is_not_repeated(pss, dms, fate, made, lost_answers):
    dms.fates, dms.lose_answers = [fate], lost_answers
    pss.take(SURE)
    pss.work(1)
    pss.restart()
    deliver(pss)
    assert len(dms.documents) == made and pss.queue.count("delivered") == 1
    assert len([task for task in dms.tasks if "_document_" not in task["name"]]) == 1


def test_the_parts_of_a_barcode_split_are_shown_and_follow_corrections(pss, dms):
    dms.fates = ["split"]
    deliver(pss, DOUBTFUL)
    assert tags(dms) == [{"pss-review"}] * 2 and not any(one["owner"] for one in dms.documents)
    deliver(pss, correct([DOUBTFUL], "split", 2, 1))
    assert tags(dms) == [{"pss-replaced"}] * 2 + [set()] * 2


def test_a_split_that_loses_a_part_waits_for_a_person(pss, dms):
    dms.fates = ["split", "stored", WORKER_LOST]
    deliver(pss, SURE)
    assert pss.status()[0][0] == "set aside" and "failed at a part" in pss.status()[0][1]
    assert pss.queue.database.value("SELECT not_before FROM documents") == float("inf")


def test_an_upload_that_never_arrived_is_not_taken_for_one_of_the_same_name(pss, dms):
    dms.lose_uploads, dms.fates = 1, ["workflow"]
    namesake = DOUBTFUL.model_copy(update={"document": "y-1", "stream_id": "y"})
    deliver(pss, SURE, namesake)
    assert [one["title"] for one in dms.documents] == ["s-00001"] * 2


def test_a_lost_answer_is_found_behind_many_later_tasks(pss, dms):
    dms.lose_answers, dms.fates = 1, ["workflow"]
    deliver(pss, *documents_of([1.0] * 6))
    assert len(dms.tasks) == pss.queue.count("delivered") == 6


@pytest.mark.parametrize("stuck", ["started", "pending"])
def test_a_task_left_by_a_restart_blocks_nothing_and_is_given_up(pss, dms, stuck):
    dms.clock_ahead, dms.fates = timedelta(hours=-5), [stuck]  # The server's clock is wrong.
    deliver(pss, SURE)
    dms.lose_answers = 1
    deliver(pss, OTHER)
    assert [one["title"] for one in dms.documents] == ["s-00002"] and len(dms.tasks) == 2
    assert pss.status() == [("waiting", f"its task in paperless-ngx is {stuck}")]
    dms.clock_ahead += timedelta(minutes=36)
    deliver(pss)
    assert len(dms.documents) == 2 and not pss.status()


def test_a_long_queue_is_reported_and_gets_no_second_upload(pss, dms):
    dms.fates = ["pending", "pending"]
    deliver(pss, SURE, OTHER)
    assert pss.failures("unavailable") == 0
    dms.clock_ahead = timedelta(hours=9)
    deliver(pss)
    assert len(dms.tasks) == 2 and pss.failures("unavailable") > 0


def test_an_upload_that_the_release_left_unanswered_is_waited_for(pss, dms):
    dms.lose_answers = 1
    pss.take(SURE)
    pss.work(1)
    dms.tasks[0]["name"] = "s-00001.pdf"
    with pss.queue.database.transaction():
        pss.queue.change(SURE.document, note="posting")
    deliver(pss)
    assert len(dms.tasks) == 1 and not pss.status()


@pytest.mark.parametrize(
    "fault",
    [
        WORKER_LOST,
        ("ConsumerError", "s.pdf: [Errno 28] No space left on device"),
        ("ConsumerError", "s.pdf: MissingDependencyError: Ghostscript 10.0.0"),
    ],
)
def test_a_fault_of_the_server_is_no_refusal(pss, dms, fault):
    dms.fates = [fault]
    deliver(pss, SURE)
    assert len(dms.documents) == 1 and not pss.status() and pss.failures("refused") == 0


def test_a_refused_document_is_set_aside_until_a_retry_delivers_it_as_accepted(pss, dms, caplog):
    dms.fates = [("ConsumerError", "s.pdf: InputFileError: secret words")]
    deliver(pss, DOUBTFUL)
    deliver(pss, correct([DOUBTFUL], "accept", 2, 1))
    assert pss.status()[0][0] == "set aside" and "secret" not in caplog.text
    assert [*retry(pss.data, None)] == ["s-00001.pdf"]
    deliver(pss)
    assert tags(dms) == [set()] and not pss.status()


def test_a_duplicate_in_the_trash_does_not_count_as_delivered(pss, dms):
    deliver(pss, SURE)
    dms.documents[0]["is_in_trash"] = True
    deliver(pss, SURE.model_copy(update={"document": "again"}))
    # Version 3 stores it again, and version 2 refuses it.
    assert (len(dms.documents), pss.queue.count("aside")) == ((2, 0) if dms.major == 3 else (1, 1))


@pytest.mark.parametrize("change", [{"owner": ADMIN}, {"is_in_trash": True}])
def test_a_document_out_of_reach_is_reported_and_holds_up_no_correction(pss, dms, change):
    deliver(pss, DOUBTFUL)
    dms.documents[0].update(change)
    deliver(pss, accepted := correct([DOUBTFUL], "accept", 2, 1))
    assert "may not change it" in pss.status(DOUBTFUL.document)[0][1]
    deliver(pss, correct(accepted.documents, "split", 2, 2))
    assert "not be marked as replaced" in pss.status(DOUBTFUL.document)[0][1]
    assert len(dms.documents) == 3 and not pss.status()


def test_an_upgrade_of_the_server_needs_no_restart(pss, dms):
    deliver(pss, SURE)
    dms.major = 3
    deliver(pss, OTHER)
    deliver(pss, OTHER.model_copy(update={"document": "again"}))
    assert len(dms.documents) == 2 and not pss.status()


@pytest.mark.parametrize("tries_before_the_outage", range(7))
def test_a_join_an_outage_and_an_undo_leave_no_live_document_tagged(
    pss, dms, tries_before_the_outage
):
    deliver(pss, SURE, OTHER)
    pss.take(join := correct([SURE, OTHER], "join", 2, 1))
    for _ in range(tries_before_the_outage):
        pss.work(1)
        pss.skip_waits()
    dms.down = True
    pss.work(1)
    pss.take(undo(join.documents, 2, [SURE, OTHER], 2))
    dms.down = False
    deliver(pss)
    assert tags(dms) == [set(), set(), {"pss-replaced"}][: 2 + bool(tries_before_the_outage)]


@pytest.mark.parametrize("seed", range(8))
def test_after_any_corrections_and_outages_the_tags_say_what_stands(pss, dms, seed):
    chance, history = random.Random(seed), []
    pss.take(*(documents := documents_of([1.0, 0.7, 0.3])))
    for revision in range(1, 9):
        dms.down, dms.lose_answers = chance.random() < 0.3, chance.random() < 0.3
        dms.lose_uploads = chance.random() < 0.2
        for _ in range(chance.randrange(8)):
            pss.skip_waits()
            pss.work(1)
        if history and chance.random() < 0.4:
            event = undo(documents, *history.pop(), revision)
        else:
            page, verdict = chance.choice([2, 3]), chance.choice(["split", "join", "accept"])
            event = correct(documents, verdict, page, revision)
            history.append((page, [one for one in documents if one.document in event.replaces]))
        kept = [one for one in documents if one.document not in event.replaces]
        documents = sorted([*kept, *event.documents], key=lambda one: one.first_page)
        pss.take(event)
    dms.down = dms.lose_answers = dms.lose_uploads = False
    deliver(pss)
    live = [
        (one["checksum"], bool(one["tags"]))
        for one in dms.documents
        if "pss-replaced" not in dms.tag_names(one)
    ]
    pdfs = [b" ".join(b"%d" % page.source[0] for page in one.pages) for one in documents]
    wanted = [
        (dms.checksum(pdf), one.needs_review) for pdf, one in zip(pdfs, documents, strict=True)
    ]
    assert sorted(live) == sorted(wanted) and not pss.status()
