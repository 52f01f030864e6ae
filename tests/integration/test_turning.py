"""Pages in other scripts come out upright."""

import pytest

from benchmarks import ocr
from pss_inference.reading.page import read_page
from pss_inference.reading.settings import Reader


@pytest.mark.parametrize("languages", ["rus", "eng+rus"])
def test_the_russian_stack_is_righted(shared, languages):
    stack = shared / "scanner-files/made/russian.tif"
    turns = [read_page(stack, index, Reader(languages=languages)).turn for index in range(2, 6)]
    assert turns == [0, 180, 90, 270]


@pytest.mark.parametrize(("script", "by"), [("ara", 270), ("heb", 90), ("jpn", 90), ("kor", 0)])
def test_a_sideways_page_in_a_script_that_was_not_named_is_righted(script, by):
    assert ocr.turn_found(ocr.page(script, seed=2), by, "eng") == by


def test_an_english_page_is_righted_when_only_another_script_is_named():
    assert ocr.turn_found(ocr.page("eng", seed=2), 180, "ara") == 180


@pytest.mark.parametrize("languages", ["jpn_vert+jpn", "jpn_vert"])
def test_columns_of_japanese_stay_upright(languages):
    page = ocr.vertical_page("jpn", seed=0)
    assert [ocr.turn_found(page, by, languages) for by in (0, 90)] == [0, 90]
