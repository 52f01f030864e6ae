"""Names, dates, titles and types in each target, as a clerk changes them."""

import json
import random
import time
from datetime import date
from pathlib import Path

import pytest

from pss_inference.pdf import folder
from pss_inference.pdf.naming import NameTemplate
from pss_inference.segmentation.corrections import correct
from pss_inference.segmentation.events import DocumentClassified
from streams.delivery import paperless_uploads
from streams.delivery.status import retry, status
from streams.kafka.account import read_statement
from streams.kafka.records import digest_of
from tests.support.decisions import documents_of
from tests.support.delivering import Delivering
from tests.support.dms import TOKEN, running_dms
from tests.support.paperless import GUESSED_DATE

NAME = NameTemplate("{type}/{date} {title}")
(LETTER,) = documents_of([1.0, 0.0])
MARCH, MAY = date(2021, 3, 25), date(2022, 5, 1)


def files(out):
    found = (path.relative_to(out).as_posix() for path in out.rglob("*") if path.is_file())
    return sorted(name for name in found if not name.startswith(".pss"))


def pair(stem):
    return [f"{stem}.json", f"{stem}.pdf"]


def suggested(kind):
    names = LETTER.model_dump(include={"stream", "stream_id", "document"})
    return DocumentClassified(**names, suggested_type=kind, confidence=1, rescan_of=None)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def filed(tmp_path, out):
    """The letter is delivered, with the date that was read on its first page."""
    pss = Delivering(tmp_path, out, name=NAME)
    pss.printed = {"date": MARCH}
    pss.take(LETTER, suggested("bills"))
    pss.work()
    assert files(out) == pair("bills/2021-03-25 untitled")
    return pss


@pytest.fixture(params=[2, 3])
def dms(request, monkeypatch):
    monkeypatch.setattr(paperless_uploads, "_PATIENCE", 60)
    with running_dms(request.param) as dms:
        yield dms


def test_a_file_follows_a_clerks_values_and_their_undo(filed, out):
    filed.edit(LETTER, 1, date=MAY, title="../Rent", document_type="leases")
    filed.work()
    assert files(out) == pair("leases/2022-05-01 Rent")
    for name in ("s.pdf", "Rent"):
        assert [row[0] for row in status(filed.data, name)] == ["leases/2022-05-01 Rent.pdf"]
    filed.restart()
    filed.edit(LETTER, 2)
    filed.work()
    assert files(out) == pair("bills/2021-03-25 untitled")
    sidecar = json.loads((out / files(out)[0]).read_text())
    values = [sidecar[key] for key in ("date", "title", "document_type")]
    assert values == ["2021-03-25", None, "bills"]


def test_a_move_overwrites_nothing_and_a_later_split_finds_the_file(filed, out):
    (other := out / "bills/2021-03-25 Rent.pdf").write_text("another")
    edited = filed.edit(LETTER, 1, title="Rent")
    filed.work()
    assert files(out) == ["bills/2021-03-25 Rent.pdf", *pair("bills/2021-03-25 Rent_2")]
    assert [row[0] for row in status(filed.data, "s.pdf")] == ["bills/2021-03-25 Rent_2.pdf"]
    filed.take(correct([edited], "split", 2, 2))
    filed.work()
    assert sorted(pdf.read_text() for pdf in out.glob("[!.]*/*.pdf")) == ["0", "1", "another"]
    assert other.read_text() == "another"


@pytest.mark.parametrize("suffixes", [[".pdf"], [".pdf", ".json"]])
def test_a_file_that_the_user_has_moved_stays_there(filed, out, suffixes):
    for suffix in suffixes:
        (out / f"bills/2021-03-25 untitled{suffix}").rename(out / f"mine{suffix}")
    before = files(out)
    filed.edit(LETTER, 1, title="Rent")
    filed.work()
    assert files(out) == before and not filed.status()


@pytest.mark.parametrize("step", [(Path, "rename"), (folder.PdfFolder, "finish_move")])
@pytest.mark.parametrize("then", ["nothing", "edit", "split"])
def test_a_crash_during_a_move_leaves_each_page_once(filed, out, monkeypatch, step, then):
    def crash(*arguments):
        if step[1] == "rename" or arguments[1] != arguments[2]:
            raise KeyboardInterrupt
        return arguments[1]

    edited = filed.edit(LETTER, 1, title="Rent")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(*step, crash)
        filed.work()
    filed.restart()
    expected = pair("bills/2021-03-25 Rent")
    if then == "edit":
        filed.edit(edited, 2, title="Gas")
        expected = pair("bills/2021-03-25 Gas")
    elif then == "split":
        filed.take(correct([edited], "split", 2, 2))
        expected = pair("unsorted/2021-03-25 Rent") + pair("unsorted/2021-03-25 untitled")
    filed.work()
    assert files(out) == expected


def test_a_value_that_a_clerk_clears_is_not_read_again(tmp_path, out):
    pss = Delivering(tmp_path, out, name=NameTemplate("{date} {title}"))
    pss.printed = {"date": MARCH, "title": "Rent"}
    pss.take(dated := LETTER.model_copy(update={"date": MARCH}))
    pss.edit(dated, 1, date=None)
    pss.work()
    assert files(out) == pair("undated Rent")


def test_a_correction_keeps_the_day_of_the_scan(tmp_path, out):
    pss = Delivering(tmp_path, out, name=NameTemplate("{scanned} {page}"))
    with pss.queue.database.transaction():
        pss.queue.add(LETTER, time.mktime((2021, 3, 25, 12, 0, 0, 0, 0, -1)), [], True)
    pss.take(correct([LETTER], "split", 2, 1))
    pss.work()
    assert files(out) == pair("2021-03-25 00001") + pair("2021-03-25 00002")


def test_a_page_that_a_clerk_removes_before_delivery_keeps_no_scan_waiting(tmp_path, out):
    pss, letter = Delivering(tmp_path, out), LETTER.model_copy(update={"scan": digest_of(b"a")})
    split = correct([letter], "split", 2, 1)
    pss.take(letter, split.model_copy(update={"documents": split.documents[:1]}))
    pss.work()
    with pss.queue.database.transaction():
        pss.queue.database.execute("CREATE TABLE caught_up (time)")
    (journal,) = tmp_path.glob("deliver-*/journal.db")
    assert read_statement(journal, ["a"]).fates == {1: ("safe", ""), 2: ("safe", "")}


def test_a_webhook_gets_one_name_through_a_restart_and_then_each_change(tmp_path):
    with running_dms() as dms:
        pss = Delivering(tmp_path, f"{dms.url}/hook", webhook_secret="s3cret", name=NAME)
        pss.printed, dms.hook_status = {"title": "Rent"}, 400
        pss.take(LETTER)
        pss.work()
        assert [*retry(tmp_path, "undated Rent")] == ["unsorted/undated Rent.pdf"]
        pss.printed, dms.hook_status = {"title": "Another reading"}, 200
        pss.restart()
        pss.work()
        for revision, values in enumerate([{"date": MAY, "document_type": "leases"}, {}], 1):
            pss.edit(LETTER, revision, **values)
            pss.work()
    messages = [json.loads(body) for _, body in dms.hooks + dms.updates]
    unedited = "unsorted/undated Rent.pdf", None, "Rent", None
    assert [(m["file_name"], m["date"], m["title"], m["document_type"]) for m in messages] == [
        *(unedited, unedited),
        ("leases/2022-05-01 Rent.pdf", "2022-05-01", "Rent", "leases"),
        unedited,
    ]


def stored(dms):
    (document,) = dms.documents
    return document["created"], document["title"], document["document_type"]


def test_paperless_gets_what_was_read_and_keeps_its_own_edits_to_other_fields(tmp_path, dms):
    bills, leases = (dms.add("document_types", name)["id"] for name in ("Bills", "Leases"))
    pss = Delivering(tmp_path, dms.url, paperless_token=TOKEN)
    pss.printed = {"date": MARCH, "title": "Rent {{ 7 * 7 }}"}
    pss.take(LETTER, suggested("bills"))
    pss.work()
    assert stored(dms) == ("2021-03-25", "Rent (( 7 * 7 ))", bills)
    dms.documents[0]["title"] = "Edited there"
    pss.edit(LETTER, 1, date=MAY, document_type="leases")
    pss.work()
    assert stored(dms) == ("2022-05-01", "Edited there", leases)
    pss.edit(LETTER, 2)
    pss.work()
    assert stored(dms) == ("2021-03-25", "Edited there", bills)
    pss.edit(LETTER, 3, date=MAY, document_type="unknown")
    pss.work()
    assert stored(dms) == ("2022-05-01", "Edited there", bills)
    assert "no such type" in pss.status("s")[0][1]


@pytest.mark.parametrize("seed", range(3))
def test_after_any_edits_and_outages_an_undo_gives_paperless_its_own_values(tmp_path, dms, seed):
    chance, pss = random.Random(seed), Delivering(tmp_path, dms.url, paperless_token=TOKEN)
    matched, leases = (dms.add("document_types", name)["id"] for name in ("Matched", "Leases"))
    pss.take(LETTER)
    pss.work()
    dms.documents[0]["document_type"] = matched
    choices = {"date": MAY, "title": "Rent", "document_type": "leases"}
    for revision in range(1, 9):
        values = {key: value for key, value in choices.items() if chance.random() < 0.5}
        pss.edit(LETTER, revision, **values)
        dms.down = chance.random() < 0.3
        pss.skip_waits()
        pss.work()
        assert dms.down or stored(dms) == (
            "2022-05-01" if "date" in values else GUESSED_DATE,
            values.get("title", "s-00001"),
            leases if "document_type" in values else matched,
        )
