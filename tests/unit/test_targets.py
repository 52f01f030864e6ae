"""The targets of delivery, without Kafka."""

import hashlib
from dataclasses import replace

import pytest

from pss_inference.segmentation.events import DocumentClassified
from streams.delivery.folder import FolderTarget
from streams.delivery.paperless import Paperless
from streams.delivery.target import OutgoingDocument
from tests.support.decisions import documents_of
from tests.support.dms import TOKEN, running_dms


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


def test_paperless_gets_the_suggested_type_and_a_tag_on_what_is_replaced(outgoing):
    names = {"stream": "s", "stream_id": "x", "document": "d", "rescan_of": None}
    classified = DocumentClassified(**names, suggested_type="Invoice", confidence=0.9)
    with running_dms() as dms:
        dms.document_types.append({"id": 7, "name": "Invoice"})
        paperless = Paperless(dms.url, TOKEN)
        paperless.withdraw("d", paperless.send(replace(outgoing, classified=classified)))
    assert dms.documents[0]["document_type"] == "7" and dms.tags[0]["name"] == "pss-replaced"
    assert dms.edits[0]["documents"] == dms.edits[0]["parameters"]["add_tags"] == [1]
