"""The inbox's `double-sided` subfolder, against real Kafka."""

import os
import time
from contextlib import closing

import pytest

from pss_inference.encoding.pool import Pool
from streams.inbox.status import status
from streams.kafka.publisher import PagePublisher
from tests.support.files import pdf_of
from tests.support.mailroom import PICTURES, Mailroom

HOUR = 3600
# For each scanner, its scans: the name, the second at which it was written, and the pictures.
SCANS = {
    "plain": [("z.pdf", 0, [1, 3, 10]), ("a.pdf", 1, [11, 4, 2])],
    "copied": [("backs.pdf", 0, [8, 6]), ("fronts.pdf", 1, [5, 7])],
    "uneven": [("1.pdf", 0, [12, 14]), ("2.pdf", 1, [13])],
    "alone": [("1.pdf", 0, [15, 16])],
    "forgotten": [("1.pdf", 0, [17]), ("2.pdf", HOUR, [18]), ("3.pdf", HOUR + 1, [19])],
    "late": [
        *(("1.pdf", 0, [21]), ("2.pdf", HOUR, [22])),
        *(("3.pdf", HOUR + 1, [21]), ("4.pdf", HOUR + 2, [22])),
    ],
    "named": [("front1.pdf", 0, [23]), ("front2.pdf", 1, [24]), ("back2.pdf", 2, [25])],
    "broken": [("1.pdf", 0, [26]), ("2.pdf", 1, None), ("3.pdf", 2, [27]), ("4.pdf", 3, [28])],
    "lossy": [("1.pdf", 0, [31, 33, 35]), ("2.pdf", 1, [36, 34, 32])],
    "overwritten": [("1.pdf", 0, [37])],
}


def pdf(numbers):
    return pdf_of([PICTURES[number] for number in numbers])


@pytest.fixture(scope="module")
def room(new_bus, tmp_path_factory):
    """All those scanners have worked side by side, and the watcher has finished with them."""
    send_pages, sent = PagePublisher.send_pages, []

    async def unreliably(self, stream, scan, before, records):
        if stream.startswith("lossy"):
            sent.append(before + 1)
            if len(sent) == 3:
                raise TimeoutError
            if len(sent) in (5, 6):  # Kafka confirms these, and loses them.
                return len(records)
        return await send_pages(self, stream, scan, before, records)

    with closing(Pool(2)) as pool, pytest.MonkeyPatch.context() as patch:
        patch.setattr(PagePublisher, "send_pages", unreliably)
        room, start = Mailroom(new_bus(), tmp_path_factory.mktemp("sides"), pool), time.time()
        room.sent = sent
        for scanner, scans in SCANS.items():
            (folder := room.inbox / scanner / "double-sided").mkdir(parents=True)
            for name, second, numbers in scans:
                (folder / name).write_bytes(pdf(numbers) if numbers else pdf([1])[:-200])
                os.utime(folder / name, (start, start - 2 * HOUR + second))
        waits = "overwritten/double-sided/1.pdf", "waiting"
        with room.running(room.watcher, room.worker, room.deliverer):
            room.until(
                lambda: any(r[:2] == waits and "paired" in r[2] for r in status(room.inbox, None))
            )
            (room.inbox / waits[0]).write_bytes(pdf([38]))
            room.until(lambda: {row[1] for row in status(room.inbox, None)} == {"set aside"})
        yield room


def delivered(room, scanner):
    return [pages for name, pages in room.pdfs().items() if name.startswith(scanner)]


def set_aside(room, scanner):
    rows = status(room.inbox, f"{scanner}/")
    return {name.rpartition("/")[2]: why for name, state, why in rows if state == "set aside"}


def test_fronts_are_interleaved_with_reversed_backs(room):
    assert delivered(room, "plain") == [[1, 2, 3, 4], [10, 11]]
    assert delivered(room, "copied") == [[5, 6, 7, 8]]
    assert len([*room.inbox.glob("pss-done/plain/double-sided/*.pdf")]) == 2


def test_a_pair_goes_on_after_an_outage_and_its_lost_pages_are_sent_again(room):
    assert room.sent == [1, 2, 3, 3, 4, 5, 6, 4, 5]
    pages = sorted(page for pages in delivered(room, "lossy") for page in pages)
    assert pages == [31, 32, 33, 34, 35, 36]


@pytest.mark.parametrize(
    ("scanner", "documents", "reasons"),
    [
        ("uneven", [], dict.fromkeys(["1.pdf", "2.pdf"], "2 in 1.pdf and 1 in 2.pdf")),
        ("alone", [], {"1.pdf": "did not come within 5 s"}),
        ("forgotten", [[18, 19]], {"1.pdf": "did not come"}),
        ("late", [[21, 22]], {"1.pdf": "did not come", "2.pdf": "may be the backs"}),
        ("named", [[24, 25]], {"front1.pdf": "by their names"}),
        ("broken", [[27, 28]], {"1.pdf": "cannot collate: 2.pdf", "2.pdf": "trailer"}),
        ("overwritten", [], {"1.pdf": "overwritten", "1_2.pdf": "did not come"}),
    ],
)
def test_a_scan_without_its_other_side_is_set_aside_and_says_why(room, scanner, documents, reasons):
    found = set_aside(room, scanner)
    assert delivered(room, scanner) == documents and found.keys() == reasons.keys()
    assert all(reasons[name] in found[name] for name in reasons), found


def test_a_scan_that_was_set_aside_is_delivered_from_the_inbox_itself(room):
    (room.inbox / "pss-failed/uneven/double-sided/1.pdf").rename(room.inbox / "one-sided.pdf")
    with room.running(room.watcher, room.worker, room.deliverer):
        room.until((room.inbox / "pss-done/one-sided.pdf").exists)
    assert delivered(room, "one-sided") == [[12, 14]]
