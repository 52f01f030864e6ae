"""Naming PDFs, and filing them in a folder."""

import pytest

from pss_inference.pdf.folder import PdfFolder
from pss_inference.pdf.naming import file_name
from tests.support.decisions import documents_of


@pytest.mark.parametrize("name", ["../../escape", "/etc/x", "a\0b", "..", ".hidden", "é" * 600])
def test_a_streams_name_cannot_steer_a_path(name):
    (document,) = documents_of([1.0])
    made = file_name(document.model_copy(update={"stream": name}))
    assert "/" not in made and "\0" not in made and made[0] != "." and len(made.encode()) < 240


def test_no_file_is_overwritten_and_filing_again_changes_nothing(tmp_path):
    def file(content):
        (staged := folder.hidden / "staged").write_text(content)
        return folder.file(staged, "a.pdf")

    (folder := PdfFolder(tmp_path)).create()
    assert [*map(file, "xyx")] == ["a.pdf", "a_2.pdf", "a.pdf"]
    folder.withdraw("a.pdf", "d1")
    assert file("z") == "a.pdf"
    folder.withdraw("a.pdf", "d1")
    assert sorted(pdf.read_text() for pdf in tmp_path.rglob("*.pdf")) == [*"xyz"]
