"""What a release has stored goes on opening. Never change a sample in tests/formats."""

import gzip
import sqlite3
from pathlib import Path

import pytest

from pss_inference.errors import PssError
from pss_inference.features import Reading
from pss_inference.loading import load_model
from pss_inference.output import Written
from pss_inference.retrieval.library import Library
from streams import ledger
from streams.delivery.journal import Journal
from streams.review.book import Book
from streams.watching.progress import Progress
from test_ledger import closed, record
from test_segmenter import Told, page

FORMATS = Path(__file__).with_name("formats")


def unpacked(name, path):
    path.write_bytes(gzip.decompress((FORMATS / f"{name}.gz").read_bytes()))
    return path


def test_a_model():
    model = load_model(FORMATS / "model-1")
    a, b = model.encode([Reading(arrays={}, lines=(text,)) for text in ("Page 1", "Page 2 of 3")])
    assert 0 < model.judge([a], b)[0] < 1 and len(b.arrays["words"])


def test_a_table_entry(tmp_path):
    entry = ledger.Entry.model_validate_json(
        unpacked("table-entry-1.json", tmp_path / "e").read_text()
    )
    assert [len(kept.arrays["topics"]) for kept in entry.state.context] == [16, 16]
    resent = record(3, b"2", b"tray", page=3, end="true")
    assert closed(ledger.apply(Told(), entry, resent, 0, page(1.0), True)[1]) == [3]


def test_an_index(tmp_path):
    unpacked("index-1.db", tmp_path / "index.db")
    with Library(tmp_path) as library:
        (match,) = library.similar("/filed/0/a.pdf").matches
    assert (match.document, match.type, match.pages[0].page) == ("/filed/1/a.pdf", "1", 1)


def test_a_delivery_journal(tmp_path):
    journal = Journal(unpacked("journal-1.db", tmp_path / "j"), hold_doubtful=True, wait_for_type=0)
    assert (journal.count("held"), journal.database.offsets("cluster")) == (1, {0: 5})
    assert journal.next_jobs(1)[0].document.places == {2: (1, 0)}


def test_corrections_and_the_refusal_of_a_later_format(tmp_path):
    book = Book(path := unpacked("corrections-1.db", tmp_path / "b"))
    (stream,) = book.streams()
    assert [[*one.places] for one in book.documents(stream.id)] == [[1, 2]]
    assert [[*one.places] for one in book.latest(stream.id).before] == [[1], [2]]
    sqlite3.connect(path).execute("PRAGMA user_version = 99")
    with pytest.raises(PssError, match="later release"):
        Book(path)


def test_the_records_of_split_and_watch():
    written = Written.model_validate_json((FORMATS / "split-record-1.jsonl").read_text())
    assert (written.file, written.document.places) == ("tray-00001.pdf", {1: (0, 0)})
    progress = Progress(FORMATS / "progress-1.json")
    assert progress.files["a.tif"].sent == progress.streams["a.tif"].pages == 8
