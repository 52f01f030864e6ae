"""Naming PDFs, and filing them in a folder."""

from datetime import date
from pathlib import PureWindowsPath

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pss_inference.errors import PssError
from pss_inference.pdf.folder import PdfFolder
from pss_inference.pdf.naming import NameTemplate, file_name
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


(DOCUMENT,) = documents_of([1.0])
TEMPLATE = NameTemplate("{type}/{title}/{date} {title}")


def test_fields_and_their_placeholders():
    template = NameTemplate("{type}/{scanned}/{date} {title} ({stream} {page}).PDF")
    known = DOCUMENT.model_copy(update={"date": date(2021, 3, 4), "title": "Invoice 1/21: {page}"})
    made = template.name(known, "bills", date(2022, 1, 2))
    assert made == "bills/2022-01-02/2021-03-04 Invoice 1 21 {page} (s 00001).pdf"
    assert template.name(DOCUMENT) == "unsorted/undated/undated untitled (s 00001).pdf"


@pytest.mark.parametrize(
    "text",
    ["", "/x", "../x", "a//b", ".pss/x", "{", "{}", "{sender}", "{title.x}", "{page:9}", "a:b"],
)
def test_a_bad_template_is_refused(text):
    with pytest.raises(PssError, match="is no name template"):
        NameTemplate(text)


HOSTILE = ["..", "/", "\\", ".pss", "NUL", "com1", ".", " ", "-", "\u202e", "\udc80", "é" * 200]


@given(
    st.lists(st.sampled_from(HOSTILE) | st.text("a:*\0\n{}", max_size=3), max_size=5).map("".join)
)
def test_no_text_gives_a_name_that_leaves_the_folder_or_that_windows_refuses(text):
    parts = TEMPLATE.name(DOCUMENT.model_copy(update={"title": text}), text).split("/")
    assert len(parts) == 3
    for part in parts:
        assert part.isprintable() and 0 < len(part.encode()) < 240 and not {*part} & {*'\\:*?"<>|'}
        assert part[0] not in ".- " and part[-1] not in ". "
        assert not PureWindowsPath(part).is_reserved()


def test_a_link_or_a_file_in_the_way_of_a_name_is_passed_over(tmp_path):
    (folder := PdfFolder(tmp_path / "out")).create()
    (outside := tmp_path / "outside").mkdir()
    (folder.path / "bills").symlink_to(outside)
    (folder.path / "bills_2").touch()
    (folder.path / "bills_3" / "a.pdf").mkdir(parents=True)
    (staged := folder.hidden / "staged").touch()
    assert folder.file(staged, "bills/a.pdf", {"document": "d1"}) == "bills_3/a_2.pdf"
    assert folder.owner("bills_3/a_2.pdf") == "d1" and not [*outside.iterdir()]
    staged.touch()
    replaced = {"bills_3/a_2.pdf": "d1"}
    assert folder.file(staged, "bills/a.pdf", {"document": "d2"}, replaced=replaced) in replaced
    assert folder.withdrawn_path("d1").exists()
    with pytest.raises(PssError, match="not the name of a file"):
        folder.withdraw("../outside", "d1")
