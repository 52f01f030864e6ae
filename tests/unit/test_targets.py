"""A folder as the target of delivery, without Kafka."""

import hashlib
import json
from dataclasses import replace

import pytest

from pss_inference.segmentation.corrections import correct
from streams.delivery.folder import FolderTarget
from streams.delivery.target import OutgoingDocument
from tests.support.decisions import documents_of
from tests.support.delivering import Delivering


@pytest.fixture
def outgoing(tmp_path):
    (pdf := tmp_path / "built.pdf").write_bytes(b"%PDF-")
    digest = hashlib.sha256(b"%PDF-").hexdigest()
    return OutgoingDocument(
        documents_of([1.0])[0], [], None, "s.pdf", pdf, digest, None, lambda _: None
    )


@pytest.mark.parametrize("renamed", [False, True])
def test_a_crash_around_the_rename_neither_loses_nor_doubles(outgoing, tmp_path, renamed):
    def crash(note):
        notes.append(note)
        if not renamed:
            raise KeyboardInterrupt

    notes, folder = [], FolderTarget(out := tmp_path / "out")
    try:
        folder.send(replace(outgoing, remember=crash))
        (out / "s.pdf").unlink()  # A DMS has consumed it.
    except KeyboardInterrupt:
        assert not [*out.glob("*.pdf")]
    assert folder.send(replace(outgoing, note=notes[0])) == "s.pdf"
    assert len([*out.glob("*.pdf")]) == (not renamed)


@pytest.mark.parametrize("reader", ["idle", "took it", "took it, and its name went to another"])
def test_an_accept_changes_only_its_own_sidecar(tmp_path, reader):
    (document,), sidecar = documents_of([1.0, 0.3]), tmp_path / "out/s-00001.json"
    pss = Delivering(tmp_path, tmp_path / "out")
    pss.take(document)
    pss.work()
    expected = json.loads(sidecar.read_text())
    assert expected["needs_review"]
    if reader == "idle":
        expected |= {"needs_review": False, "review_pages": [], "review_reasons": {}}
        expected |= {"revision": 1}
    elif reader == "took it":
        expected = sidecar.unlink()
    else:
        sidecar.write_text(json.dumps(expected := expected | {"document": "another"}))
    pss.take(correct([document], "accept", 2, 1))
    pss.work()
    assert (json.loads(sidecar.read_text()) if sidecar.exists() else None) == expected
    assert not pss.status()
