"""The text layer of searchable PDFs, as Poppler and PDFium find it."""

import io
import subprocess

import cv2
import numpy as np
import pikepdf
import pypdfium2
import pytest
from PIL import Image, ImageDraw, ImageFont
from rapidfuzz import fuzz

from benchmarks.known_pages import KINDS, TUNING_FACES, known_page
from benchmarks.searchable import errors, extracted
from pss_inference.pdf import text_layer
from pss_inference.pdf.builder import PageFile, PdfOptions, write_pdf
from tests.support.pages import FONT, LINES, saved

WORDS = " ".join(LINES).split()


@pytest.fixture
def searchable(tmp_path):
    def build(scan, languages="eng", rotation=0):
        data = saved(scan, "PNG", dpi=(200, 200)) if isinstance(scan, Image.Image) else scan
        (file := tmp_path / "scan").write_bytes(data)
        pdf, options = tmp_path / "out.pdf", PdfOptions(searchable=True, languages=languages)
        assert write_pdf([PageFile(file, 0, rotation)], pdf, options) == []
        return pdf

    return build


def page_of(lines, font=FONT, **options):
    page = Image.new("L", (1700, 2200), 255)
    for row, text in enumerate(lines):
        ImageDraw.Draw(page).text((300, 400 + 70 * row), text, 0, font, **options)
    return page


def ordered(pdf):
    return next(extracted([pdf])).ordered


def shown(pdf):
    return np.asarray(pypdfium2.PdfDocument(pdf)[0].render(2, grayscale=True).to_pil())


def assert_words_cover_their_print(pdf):
    """By each tool: every word is there, next to all ink is in a box, and no box is too long."""
    page, ink = pypdfium2.PdfDocument(pdf)[0], shown(pdf) < 90
    to_pixels, text = pypdfium2.PdfPosConv(page, (0, 0, *ink.shape[::-1], 0)), page.get_textpage()
    letters = [text.get_charbox(index, loose=True) for index in range(text.count_chars())]
    by_pdfium = [
        (*to_pixels.to_bitmap(*box[:2]), *to_pixels.to_bitmap(*box[2:])) for box in letters
    ]
    listing = subprocess.check_output(["pdftotext", "-tsv", "-cropbox", pdf, "-"], text=True)
    words = [row.split("\t") for row in listing.splitlines() if row.startswith("5\t")]
    assert sorted(word[11] for word in words) == sorted(WORDS)
    places = np.rint(2 * np.array([word[6:10] for word in words], float)).astype(int).tolist()
    for x, y, width, height in places:
        assert (
            max(cv2.boundingRect(ink[y : y + height, x : x + width].astype(np.uint8))[2:])
            >= width - 6
            or width < 30
        )
    for boxes in (by_pdfium, [(x, y, x + width, y + height) for x, y, width, height in places]):
        covered = np.zeros(ink.shape, np.uint8)
        for box in boxes:
            cv2.rectangle(covered, box[:2], box[2:], 1, -1)
        assert covered[ink].mean() > 0.97 and covered.sum() < 15 * ink.sum()


@pytest.mark.parametrize("kind", KINDS)
def test_words_are_right_in_place_and_in_order(searchable, kind):
    page = known_page(kind, TUNING_FACES, seed=106)
    wrong = errors(page.words, next(extracted([searchable(page.file)])))
    assert max(wrong) <= 0.02 * len(page.words)


@pytest.mark.parametrize(
    ("anticlockwise", "rotation"),
    [(0, 0), (90, 90), (182, 180), (-6, 0), (90, 0), (180, 0), (271, 0)],
)
def test_words_lie_on_their_print_however_the_page_is_turned(searchable, anticlockwise, rotation):
    scan = page_of(LINES).rotate(anticlockwise, Image.Resampling.BICUBIC, True, fillcolor=255)
    pdf = searchable(scan, rotation=rotation)
    assert_words_cover_their_print(pdf)
    if abs(anticlockwise - rotation) < 45:
        assert ordered(pdf) == WORDS


def test_a_cropped_page_keeps_its_picture_and_its_bytes_do_not_vary(searchable):
    scan = page_of([*LINES, "", "", "", "", "Cropped away"]).rotate(90, expand=True)
    with pikepdf.open(io.BytesIO(saved(scan, "PDF", resolution=200))) as source:
        source.pages[0].CropBox, source.pages[0].Rotate = [60, 40, 350, 640], 90
        source.save(cropped := io.BytesIO())
        pictures = [one.read_raw_bytes() for one in source.pages[0].get_images().values()]
    first = searchable(cropped.getvalue()).read_bytes()
    pdf = searchable(cropped.getvalue())
    assert pdf.read_bytes() == first
    assert_words_cover_their_print(pdf)
    assert np.array_equal(shown(pdf), shown(cropped.getvalue()))
    with pikepdf.open(pdf) as result:
        assert [one.read_raw_bytes() for one in result.pages[0].get_images().values()] == pictures
        assert result.check_pdf_syntax() == []


def test_pages_that_share_their_resources_each_get_their_own_words(tmp_path):
    first, second = (page_of([line]) for line in LINES[:2])
    scans = saved(first, "PDF", resolution=200, save_all=True, append_images=[second])
    with pikepdf.open(io.BytesIO(scans)) as source:
        shared = source.make_indirect(pikepdf.Dictionary(XObject={}))
        for number, page in enumerate(source.pages):
            (shared.XObject[f"/Scan{number}"],) = page.get_images().values()
            page.Resources = shared
            page.Contents = source.make_stream(b"612 0 0 792 0 0 cm /Scan%d Do" % number)
        source.save(scan := tmp_path / "scan.pdf")
    write_pdf([PageFile(scan, 0), PageFile(scan, 1)], pdf := tmp_path / "out.pdf", PdfOptions(True))
    assert [" ".join(page.ordered) for page in extracted([pdf])] == LINES[:2]


def test_words_in_a_photo_follow_its_perspective(searchable):
    flat = np.float32([(0, 0), (1700, 0), (1700, 2200), (0, 2200)])
    lying = np.float32([(350, 250), (1750, 300), (1900, 2350), (200, 2300)])
    view = cv2.getPerspectiveTransform(flat, lying)
    photo = cv2.warpPerspective(np.asarray(page_of(LINES)), view, (2100, 2600), borderValue=110)
    assert_words_cover_their_print(searchable(Image.fromarray(photo)))


def test_a_title_a_dark_panel_a_tick_box_and_a_margin_are_read(searchable):
    page, margin = page_of(LINES), Image.new("L", (700, 50), 255)
    draw, large = ImageDraw.Draw(page), ImageFont.truetype("LiberationSans-Bold.ttf", 130)
    draw.text((300, 150), "FINAL BILL", 0, large)
    draw.rectangle((280, 900, 1400, 970), 30)
    draw.text((300, 915), "Amount due", 255, FONT)
    draw.rectangle((300, 1050, 340, 1090), None, 0, 2)
    draw.text((350, 1055), "Paid in full", 0, FONT)
    ImageDraw.Draw(margin).text((0, 0), "Registered company in London", 0, FONT)
    page.paste(margin.rotate(90, expand=True), (80, 1000))
    rest = "Amount due Paid in full Registered company in London"
    assert ordered(searchable(page)) == ["FINAL", "BILL", *WORDS, *rest.split()]


@pytest.mark.parametrize(
    ("languages", "font", "lines"),
    [
        ("heb", "DejaVuSans.ttf", ["חשבונית מספר 20417 מיום שלישי", "תודה רבה על המכתב"]),
        ("ara", "DejaVuSans.ttf", ["فاتورة رقم 20417 بتاريخ اليوم", "نشكركم على رسالتكم"]),
        ("rus+eng", "DejaVuSans.ttf", ["Оплата лицензии Microsoft Windows за март"]),
        ("chi_sim", "wqy-microhei.ttc", ["这是一个关于市场发展的报告", "欢迎阅读我们的产品介绍"]),
        ("kor", "wqy-microhei.ttc", ["보내주신 편지에 감사드립니다"]),
    ],
)
def test_other_scripts_come_out_in_the_order_of_reading(searchable, languages, font, lines):
    pdf = searchable(page_of(lines, ImageFont.truetype(font, 36)), languages)
    (found,), words = extracted([pdf]), " ".join(lines).split()
    assert found.ordered == words
    by_poppler = subprocess.check_output(["pdftotext", pdf, "-"], text=True)
    assert all(word in by_poppler for word in words)


def test_hebrew_columns_are_read_from_the_right(searchable):
    page, font = Image.new("L", (1700, 2200), 255), ImageFont.truetype("DejaVuSans.ttf", 30)
    right, left = "תודה רבה על המכתב שלך מיום שלישי", "אנחנו שולחים לך את החשבון של החודש"
    for x, text in ((1500, right), (800, left)):
        for row in range(4):
            ImageDraw.Draw(page).text((x, 400 + 42 * row), text, 0, font, "rs")
    assert ordered(searchable(page, "heb")) == 4 * right.split() + 4 * left.split()


def test_japanese_in_columns_is_read_down_and_from_the_right(searchable):
    page, font = Image.new("L", (1700, 2200), 255), ImageFont.truetype("wqy-microhei.ttc", 40)
    columns = ["本日は東京の会社で新しい計画を話します", "来月の予定は次の手紙でお知らせします"]
    for column, text in enumerate(columns):
        for row, letter in enumerate(text):
            ImageDraw.Draw(page).text((1400 - 80 * column, 300 + 42 * row), letter, 0, font)
    assert fuzz.ratio("".join(ordered(searchable(page, "jpn"))), "".join(columns)) > 90


@pytest.mark.parametrize("size", [(1700, 2200), (4000, 30), (20, 20)])
@pytest.mark.parametrize("shade", [0, 255])
def test_a_page_with_no_print_gets_no_text(searchable, size, shade):
    assert ordered(searchable(Image.new("L", size, shade))) == []


def test_a_page_on_which_reading_fails_is_kept_and_reported(tmp_path, monkeypatch):
    monkeypatch.setattr(text_layer, "read_words", lambda *_: 1 / 0)
    page_of(LINES).save(scan := tmp_path / "scan.png")
    (message,) = write_pdf([PageFile(scan, 0)], pdf := tmp_path / "out.pdf", PdfOptions(True))
    assert "not searchable" in message and shown(pdf).min() < 90
