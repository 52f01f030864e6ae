"""Lines and pages in other scripts than Latin."""

import struct
import subprocess

import numpy as np
import pytest
from PIL import Image, ImageFont

from benchmarks import ocr
from pss_inference.reading import upright
from pss_inference.reading.ocr.line_reader import line_reader
from pss_inference.reading.ocr.spelling import Alphabet, Letter
from pss_inference.reading.ocr.tesseract import language_files
from pss_inference.reading.ocr.traineddata import read_language


def read(text, language, font):
    image = ocr.printed(text, ImageFont.truetype(font, 34))
    return line_reader(language).read(np.asarray(image.crop(image.getbbox())))


@pytest.mark.parametrize("language", ["eng", "rus", "ara", "heb", "chi_sim", "jpn"])
def test_degraded_lines_read_about_as_well_as_by_tesseract(language):
    errors = ocr.compare(language, count=10, seed=0)
    assert errors.ours <= min(errors.tesseract + 0.02, 0.06)


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("heb", "חשבונית מספר 20417 (עותק) מיום 3.4.2024"),
        ("heb", "הנחה של 15% על הסכום 1,250.00"),
        ("ara", "فاتورة رقم 20417 (نسخة) بتاريخ 2024/03/12"),
        ("eng+ara", "نشكركم على رسالتكم"),
        ("heb+eng", "Invoice 20417 (copy)"),
    ],
)
def test_words_numbers_and_brackets_come_in_the_order_of_reading(language, text):
    assert read(text, language, "DejaVuSans.ttf").text == text


@pytest.mark.parametrize(
    ("language", "text"),
    [("chi_sim", "请在收到发票后三十天内付款"), ("jpn", "請求書をお送りします")],
)
def test_characters_of_several_codes_are_read_whole(language, text):
    found = read(text, language, "wqy-microhei.ttc")
    assert found.text == text and found.confidence >= 90


def spelt(*steps):
    """Each step is the odds of some codes. Code 4 is the blank."""
    texts = {(0,): "a", (0, 2): "b", (1, 3): "c"}
    alphabet = Alphabet({codes: Letter(text, "Han") for codes, text in texts.items()}, blank=4)
    odds = np.array([[step.get(code, 0) for code in range(5)] for step in steps])
    return [(letter.text, sure) for letter, sure, _ in alphabet.spell(odds)]


def test_a_letter_whose_codes_begin_another_does_not_hide_it():
    assert spelt({0: 1}, {4: 1}, {0: 0.9}, {2: 0.8}, {2: 0.7}) == [("a", 1), ("b", 0.8)]


def test_codes_that_spell_nothing_give_way_to_the_likeliest_that_do():
    assert spelt({1: 0.9, 0: 0.1}, {2: 0.6, 3: 0.4}) == [("c", 0.4)]
    assert spelt({1: 0.6, 0: 0.4}, {2: 0.9, 3: 0.1}) == [("b", 0.4)]
    assert spelt({0: 1}, {1: 1}) == [("a", 1)]


def test_a_language_file_with_padded_scales_is_read_as_tesseract_reads_it(tmp_path):
    (file,) = language_files("eng")
    data, output = bytearray(file.read_bytes()), read_language(file).output
    rows, columns = output.shape
    at = data.index(struct.pack("<ii", rows, columns)) + 9 + rows * columns
    scales = data[at + 4 : at + 4 + 8 * rows]
    data[at : at + 4 + 8 * rows] = struct.pack("<i", rows + 3) + scales + bytes(24)
    (parts,) = struct.unpack_from("<i", data)
    offsets = np.frombuffer(data, "<i8", parts, 4)
    offsets[offsets > at] += 24
    (padded := tmp_path / "eng.traineddata").write_bytes(data)

    Image.new("L", (40, 40), 255).save(blank := tmp_path / "blank.png")
    subprocess.run(["tesseract", blank, "-", "--tessdata-dir", tmp_path], check=True)
    assert np.array_equal(read_language(padded).output, output)


@pytest.fixture
def by_reading_alone(monkeypatch):
    monkeypatch.setattr(upright, "turn_by_shapes", lambda *_: pytest.fail("the slow test ran"))


@pytest.mark.parametrize("language", ["eng", "rus", "ara", "chi_sim", "kor"])
def test_a_page_in_a_named_language_is_righted_from_any_rotation(language, by_reading_alone):
    page = ocr.page(language, seed=1, rows=3)
    assert [ocr.turn_found(page, by, language) for by in (0, 90, 180, 270)] == [0, 90, 180, 270]


def test_a_few_words_that_pass_for_latin_upside_down_do_not_turn_a_page(monkeypatch):
    monkeypatch.setattr(upright, "turn_by_shapes", lambda *_: None)
    assert ocr.turn_found(ocr.page("ell", seed=3), 270, "eng") == 0
