"""A document whose pages expired is set aside until they have all come again."""

import pytest

from pss_inference.segmentation.corrections import correct
from streams.kafka.records import digest_of
from tests.support.decisions import documents_of
from tests.support.delivering import Delivering


def scanned(stream_id, kinds, content, scan):
    """The documents of one stream. Its records' digests follow from `content`."""
    return [
        one.model_copy(
            update={
                "stream_id": stream_id,
                "document": f"{stream_id}-{one.first_page}",
                "scan": scan,
                "digests": {offset: f"{content}{offset}" for offset, _ in one.source.pages},
            }
        )
        for one in documents_of(kinds)
    ]


@pytest.fixture(params=["set aside first", "still due"])
def pss(request, tmp_path):
    pss = Delivering(tmp_path, tmp_path / "out")
    pss.expired = True
    pss.take(*scanned("lost", [1.0, 0.0], "a", "5ca9"))
    pss.expired = False
    if request.param == "set aside first":
        pss.work()
    return pss


@pytest.mark.parametrize(
    ("content", "scan"), [("a", "07e4"), ("b", digest_of(digest_of(b"5ca9").encode()))]
)
def test_the_same_bytes_or_a_resend_of_the_scan_settle_it(pss, tmp_path, content, scan):
    pss.take(*scanned("new", [1.0, 1.0], content, scan))
    pss.work()
    assert not pss.status() and not [*tmp_path.glob("deliver-*/set-aside/*")]
    assert pss.status("lost-1")[0][0] == "sent again"
    assert len([*tmp_path.glob("out/*.pdf")]) == 2


@pytest.mark.parametrize(("kinds", "content"), [([1.0, 0.0], "b"), ([1.0], "a")])
def test_another_scan_of_that_name_or_some_of_the_pages_do_not(pss, kinds, content):
    pss.take(*scanned("new", kinds, content, "07e4"))
    pss.work()
    assert [state for state, _ in pss.status()] == ["set aside"]


def test_corrections_of_the_stack_that_was_lost_deliver_no_page_twice(pss, tmp_path):
    pss.take(*scanned("new", [1.0, 0.0], "a", "07e4"))
    split = correct(scanned("lost", [1.0, 0.0], "a", "5ca9"), "split", 2, 1)
    for correction in (split, correct(split.documents, "join", 2, 2)):
        pss.take(correction)
        pss.work()
        assert [pdf.read_bytes() for pdf in tmp_path.glob("out/*.pdf")] == [b"0 1"]
    assert not pss.status()
