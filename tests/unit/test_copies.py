"""The copies of mail that the services keep, and those that release 0.1.0 has left."""

import asyncio
import hashlib
import os
from contextlib import suppress

from pss_inference.pdf.builder import PdfOptions
from pss_inference.reading.settings import Reader
from pss_inference.retrieval.store import IndexStore
from streams.delivery.queue import JOURNAL, DeliveryQueue
from streams.delivery.set_aside import SetAside
from streams.delivery.settings import DeliverySettings
from streams.delivery.status import retry, status
from streams.kafka.names import Names
from streams.kafka.spool import PageSpool
from tests.support.files import picture
from tests.support.released import unpacked
from training import documents


def test_an_index_that_all_could_read_and_the_training_cache_become_private(tmp_path):
    unpacked("index-1.db", tmp_path / "index.db").chmod(0o644)
    IndexStore(tmp_path, create=False)
    picture(1).save(tmp_path / "page.png")
    documents._read_file(tmp_path / "page.png", Reader(), tmp_path / "cache", 0)
    (entry,) = tmp_path.glob("cache/*/*")
    assert not any(path.stat().st_mode & 0o077 for path in (*tmp_path.glob("index*"), entry.parent))


def test_shared_records_are_removed_when_they_are_old(tmp_path):
    (shared := tmp_path / "shared").mkdir()
    (shared / "new").touch(), (shared / "old").touch()
    os.utime(shared / "old", (0, 0))
    with suppress(TimeoutError):
        asyncio.run(asyncio.wait_for(PageSpool(tmp_path, None).tidy(), 0.01))
    assert [file.name for file in shared.iterdir()] == ["new"]


def test_a_document_that_the_release_set_aside_for_good_can_be_retried(tmp_path):
    (folder := tmp_path / "deliver-1").mkdir()
    queue = DeliveryQueue(unpacked("journal-1.db", folder / JOURNAL), True, 0)
    (job,) = queue.next_jobs(9)
    (pages := tmp_path / "pages").mkdir()
    (pages / "1").write_text("a page")
    SetAside(folder).keep(job.document, pages, "HTTP 400")
    with queue.database.transaction():
        queue.change(job.id, state="gone", event=None)
    assert [state for _, state, _ in status(tmp_path, job.id)] == ["set aside"]
    assert len([*retry(tmp_path, None)]) == 1
    assert [one.document for one in queue.next_jobs(9)] == [job.document]
    assert (folder / f"spool/d-{job.id}/1").read_text() == "a page"


def test_the_journal_of_a_url_with_a_query_is_found_after_the_query_changes(tmp_path):
    def folder(url):
        return DeliverySettings(url, tmp_path, PdfOptions()).folder(Names())

    url = "https://dms.example/hook?key=old"
    released = tmp_path / f"deliver-{hashlib.sha256(ascii(url).encode()).hexdigest()[:12]}"
    released.mkdir()
    (released / JOURNAL).touch()
    assert folder(url) == folder(url.replace("old", "new")) != folder("https://dms.example/other")
    assert (folder(url) / JOURNAL).exists()
