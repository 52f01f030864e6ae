"""What a release has stored goes on opening. Never change a sample in tests/formats."""

import gzip
import json
import sqlite3
from pathlib import Path

import numpy as np
import pytest

from pss_inference.errors import PssError
from pss_inference.models.default.comparison import compare
from pss_inference.models.default.preparation import prepare
from pss_inference.models.default.windows import join_groups, window_groups
from pss_inference.models.manifest import read_manifest, read_model
from pss_inference.models.model import load_model
from pss_inference.page_data import Reading
from pss_inference.reading.page import read_page
from pss_inference.reading.settings import Reader
from pss_inference.retrieval.library import Library
from pss_inference.segmentation.corrections import correct
from pss_inference.splitting.output import Written
from pss_inference.storage.database import open_database
from streams.delivery.queue import DeliveryQueue
from streams.inbox.state import InboxState
from streams.kafka.follower_state import FollowerState
from streams.review.store import ReviewStore
from streams.worker.entry import apply
from streams.worker.entry_formats import read_entry
from tests.support.decisions import FixedModel, closed, numbers, page, record
from tests.support.released import FORMATS, RELEASE, RESULTS, STACK, adapted_model, unpacked
from training.documents import Document
from training.recipes.default.adapting import adapt


def test_a_model():
    model = load_model(FORMATS / "model-1")
    a, b = model.encode([Reading(arrays={}, lines=(text,)) for text in ("Page 1", "Page 2 of 3")])
    assert 0 < model.judge([a], b, None)[0] < 1 and len(b.arrays["words"])


def test_a_table_entry(tmp_path):
    entry = read_entry(unpacked("table-entry-1.json", tmp_path / "e").read_text())
    assert [len(kept.arrays["topics"]) for kept in entry.state.context] == [16, 16]
    resent = record(3, b"2", b"tray", page=3, end="true")
    assert closed(apply(FixedModel(), entry, resent, 0, page(1.0), True)[1]) == [3]


def test_an_index(tmp_path):
    unpacked("index-1.db", tmp_path / "index.db")
    with Library(tmp_path) as library:
        assert library.encoder  # It takes this release's encoder for the one that made it.
        (match,) = library.similar("/filed/0/a.pdf").matches
    assert (match.document, match.type, match.pages[0].page) == ("/filed/1/a.pdf", "1", 1)


def test_a_delivery_journal(tmp_path):
    journal = DeliveryQueue(
        unpacked("journal-1.db", tmp_path / "j"), hold_doubtful=True, wait_for_type=0
    )
    assert journal.count("held") == 1
    assert journal.next_jobs(1)[0].document.pages == ((2, (1, 0), 0, False),)
    assert FollowerState(journal.database, "cluster", "pss.events").offsets() == {0: 5}
    assert FollowerState(journal.database, "cluster", "other.events").offsets() == {}


def test_corrections_and_the_refusal_of_a_later_format(tmp_path):
    store = ReviewStore(path := unpacked("corrections-1.db", tmp_path / "b"))
    (stream,) = store.streams()
    assert [[*numbers(one)] for one in store.documents(stream.id)] == [[1, 2]]
    assert [[*numbers(one)] for one in store.latest(stream.id).before] == [[1], [2]]
    follower = FollowerState(store.database, "cluster", "pss.events")
    rival, following = (correct(store.documents(stream.id), "split", 2, n) for n in (1, 2))
    assert follower.is_new(following) and not follower.is_new(rival)
    sqlite3.connect(path).execute("PRAGMA user_version = 99")
    with pytest.raises(PssError, match="later release"):
        ReviewStore(path)


def test_the_records_of_split_and_watch():
    written = Written.model_validate_json((FORMATS / "split-record-1.jsonl").read_text())
    assert (written.file, written.document.page(1).source) == ("tray-00001.pdf", (0, 0))
    progress = InboxState(FORMATS / "progress-1.json")
    assert progress.files["a.tif"].sent == progress.streams["a.tif"].pages == 8


@pytest.fixture(scope="module")
def adapted(tmp_path_factory):
    return adapted_model(tmp_path_factory.mktemp("adapted"))


@pytest.fixture(scope="module")
def model(adapted):
    return load_model(adapted, "cpu")


@pytest.fixture(scope="module")
def encoded(model):
    return model.encode([prepare(read_page(STACK, index, Reader())) for index in range(10)])


def test_an_adapted_model_gives_the_probabilities_that_it_gave(model, encoded):
    found = [model.judge(encoded[max(n - 2, 0) : n], encoded[n], None)[0] for n in range(1, 10)]
    assert found == pytest.approx(RESULTS["probabilities"], abs=0.03)


def test_each_released_feature_group_means_what_it_meant(adapted, model):
    """If this fails, give the group that changed a new name, and keep the old one."""
    lines = gzip.decompress((RELEASE / "readings.jsonl.gz").read_bytes()).splitlines()
    pages = model.encode([prepare(Reading.model_validate_json(line)) for line in lines])
    groups = read_manifest(adapted).features["fusion"]
    values = window_groups(model.stack(pages), np.array([[0, 1, 2]]), compare(*pages[1:], groups))
    (found,) = join_groups(groups, values)
    ends = np.cumsum([group.size for group in groups])
    recorded = np.split(np.load(RELEASE / "fusion-input.npy"), ends[:-1])
    for group, now, then in zip(groups, np.split(found, ends[:-1]), recorded, strict=True):
        np.testing.assert_allclose(now, then, atol=0.005, err_msg=group.name)


def test_an_open_stream_goes_on_as_the_release_would_have_gone_on(model, encoded, tmp_path):
    """Its pages so far were a turned one, a blank one, a plain one and a rejected one."""
    entry = read_entry(unpacked("0.1.0/table-entry.json", tmp_path / "entry").read_bytes())
    assert [topic for topic, _ in entry.outbox] == ["dead-letter", "events"]
    found = []
    for offset, features in enumerate(encoded[2:], 4):
        one = record(offset, b"scan", b"tray", end=str(features is encoded[-1]))
        entry, events = apply(model, read_entry(entry.model_dump_json()), one, 0, features, True)
        found += [event.to_cloudevent() for event in events]
    for now, then in zip(found, RESULTS["events_after_table_entry"], strict=True):
        assert now["id"] == then["id"]
        assert now["data"].pop("confidence", 0) == pytest.approx(
            then["data"].pop("confidence", 0), abs=0.03
        )
        assert now["data"].items() >= then["data"].items()


def test_a_later_table_entry_is_refused():
    with pytest.raises(PssError, match="later release"):
        read_entry('{"format": 99}')


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"name": "pair.unknown"}, "'pair.unknown' needs a later release"),
        ({"version": 2}, "version 2 of the feature group 'pair.numbering' needs a later release"),
        ({"version": 0}, "not what this release computes"),
        ({"size": 9}, "not what this release computes"),
    ],
)
def test_a_model_with_other_features_is_refused(adapted, tmp_path, change, message):
    manifest = read_manifest(adapted).model_dump(mode="json")
    manifest["features"]["fusion"][-1] |= change
    (tmp_path / "model.json").write_text(json.dumps(manifest))
    with pytest.raises(PssError, match=message):
        read_manifest(tmp_path)


def test_an_index_of_another_encoder_answers_but_takes_no_new_file(tmp_path):
    unpacked("index-1.db", tmp_path / "index.db")
    with Library(tmp_path) as library:
        with library.store.database.transaction():
            library.store.database.execute("UPDATE encoder SET id = 'another'")
        assert library.similar("/filed/0/a.pdf").matches
        for use in (library.add, library.similar):
            with pytest.raises(PssError, match="from the encoder another"):
                use(STACK)


def test_a_migration_runs_once_and_one_that_fails_changes_nothing(tmp_path):
    steps = ["CREATE TABLE t (a); INSERT INTO t VALUES (1)", "UPDATE t SET a = a + 1"]
    open_database(path := tmp_path / "db", steps[:1])
    with pytest.raises(PssError, match="no such table"):
        open_database(path, [*steps, "DROP TABLE missing"])
    assert [open_database(path, steps).value("SELECT a FROM t") for _ in range(2)] == [2, 2]


def test_a_released_model_can_be_adapted_further_and_keeps_its_features(adapted, model):
    readings = [prepare(read_page(STACK, index, Reader())) for index in range(10)]
    documents = [Document(Path(f"filed/{n}"), [page]) for n, page in enumerate(readings)]
    again, trial = adapt(read_model(adapted), documents, 0, "cpu")
    assert trial.helps and again.manifest.id != model.id
    assert again.manifest.features == read_manifest(adapted).features
