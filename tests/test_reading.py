"""OCR, text layers, separators, and pages as they come off a sheet feeder."""

import io
from concurrent.futures import Future
from contextlib import closing

import numpy as np
import pikepdf
import pytesseract
import pytest
import zxingcpp
from PIL import Image, ImageDraw, ImageFont, ImageOps
from PIL.TiffImagePlugin import AppendingTiffWriter
from rapidfuzz import fuzz

import bus
from conftest import of_type, pss, split_events, starts
from pss_inference.batching import Batcher
from pss_inference.encoder import Encoder, Encoding
from pss_inference.features import Blank, Reading, Separator
from pss_inference.reading.ocr import line_reader
from pss_inference.reading.page import read_image, read_page
from pss_inference.reading.settings import Reader
from pss_inference.scans import PdfScan, count_pages, load_page
from streams import processes
from test_scans import saved

FONT = ImageFont.truetype("LiberationSerif-Regular.ttf", 32)
LINES = ["Dear Mr Whitfield, thank you for writing", "Invoice 20417 of 3 March, page 2 of 3"] * 3


def printed(text):
    image = Image.new("L", (900, 60))
    ImageDraw.Draw(image).text((5, 5), text, 255, FONT)
    return image.crop(image.getbbox())


@pytest.mark.parametrize("text", LINES[:2])
def test_a_line_reads_as_tesseract_reads_it(text):
    paper = ImageOps.expand(ImageOps.invert(printed(text)), 8, 255)
    theirs = pytesseract.image_to_string(paper, config="--psm 7").strip()
    ours = line_reader("eng").read(np.asarray(printed(text)))
    assert ours.text == theirs == text and ours.confidence > 85


def test_languages_are_a_setting_and_a_missing_one_names_its_package(sample, tmp_path):
    ink = np.asarray(printed(text := "Größere Straßen für Müller"))
    assert line_reader("eng").read(ink).text != text == line_reader("eng+deu").read(ink).text
    result = pss("split", sample.path, "--out", tmp_path, "--languages", "eng+chi_tra", status=1)
    assert "install the package tesseract-ocr-chi-tra" in result.stderr


def with_layer(layer):
    """A scan of LINES under invisible text."""
    page = Image.new("L", (1700, 2200), 255)
    for row, text in enumerate(LINES):
        ImageDraw.Draw(page).text((200, 300 + 100 * row), text, 0, FONT, "ls")
    with pikepdf.open(io.BytesIO(saved(page, "PDF", resolution=200))) as pdf:
        font = {"/Type": "/Font", "/Subtype": "/Type1", "/BaseFont": "/Times-Roman"}
        names = {key: pikepdf.Name(value) for key, value in font.items()}
        pdf.pages[0].Resources.Font = pikepdf.Dictionary(F=pikepdf.Dictionary(names))
        for row, text in enumerate(layer):
            shown = f"BT /F 11.52 Tf 3 Tr 72 {684 - 36 * row} Td ({text}) Tj ET"
            pdf.pages[0].contents_add(shown.encode())
        pdf.save(out := io.BytesIO())
    return out.getvalue()


def test_a_sound_text_layer_is_used_and_a_garbled_one_is_not():
    def lines(layer, used=True):
        return list(read_page(with_layer(layer), 0, Reader(text_layer=used)).lines)

    marked = [line.replace("20417", "20418") for line in LINES]
    assert lines(marked) == marked
    assert lines(marked, used=False) == lines([line[::-1] for line in LINES]) == LINES


def sheet_with(code):
    sheet = Image.new("L", (1700, 2200), 255)
    if isinstance(code, str):  # Bars: narrow and wide.
        left = 700
        for bar in code:
            width = {"n": 16, "w": 40}[bar]
            ImageDraw.Draw(sheet).rectangle((left, 500, left + width - 1, 950), 0)
            left += width + 16
    else:
        picture = zxingcpp.create_barcode("PATCHT", code).to_image(scale=6)
        sheet.paste(Image.fromarray(np.asarray(picture)), (400, 800))
    return sheet


@pytest.mark.parametrize("angle", [0, 3, 90, 180])
@pytest.mark.parametrize(
    "code", ["nwnw", *map(zxingcpp.BarcodeFormat.__members__.get, ("Code39", "Code128", "QRCode"))]
)
def test_separator_sheets(code, angle):
    sheet = sheet_with(code).rotate(angle, Image.Resampling.BILINEAR, angle == 90, fillcolor=255)
    assert read_image(sheet, Reader()) == Separator()


@pytest.mark.parametrize("bars", ["wnnw", "wwnn", "nnnn", "nwn", "nwnwnw"])
def test_other_bars_are_no_separator(bars):
    assert read_image(sheet_with(bars), Reader()) != Separator()


def back_of(page):
    """With show-through, punch holes, specks and a black edge."""
    back = ImageOps.mirror(page.convert("L")).point(lambda value: 205 + value * 0.17)
    draw = ImageDraw.Draw(back)
    for y in (700, 1400):
        draw.circle((90, y), 24, 0)
    for x, y in np.random.default_rng(0).integers(0, 1600, (40, 2)).tolist():
        draw.circle((x, y), 1.5, 0)
    draw.rectangle((0, 0, back.width, 30), 0)
    return back


def test_a_back_is_blank_but_a_signature_is_not(sample):
    back = back_of(sample.pages[0])
    assert read_image(back, Reader()) == Blank()
    ImageDraw.Draw(back).line([(400 + 18 * n, 900 + 50 * (n % 3)) for n in range(12)], 40, 3)
    assert isinstance(read_image(back, Reader()), Reading)


def test_small_print_at_the_very_top_is_not_blank():
    page, font = (
        Image.new("L", (1700, 2200), 255),
        ImageFont.truetype("LiberationSans-Bold.ttf", 12),
    )
    ImageDraw.Draw(page).text((300, 50), LINES[0].upper(), 0, font)
    assert isinstance(read_image(page, Reader()), Reading)


def test_a_note_in_pencil_is_not_blank():
    note = Image.new("L", (1700, 2200), 250)
    ImageDraw.Draw(note).text((300, 300), LINES[0], 165, FONT)
    assert fuzz.ratio(read_image(note, Reader()).lines[0], LINES[0]) > 90


def scaled(page, across, down):
    return page.resize(
        (page.width * across // 200, page.height * down // 200), Image.Resampling.BOX
    )


STACKS = {
    "fax": lambda g, n: (scaled(g, 204, 98).point(lambda v: 255 * (v > 150), "1"), (204, 98)),
    "150 dpi": lambda g, n: (scaled(g, 150, 150), (150, 150)),
    "600 dpi": lambda g, n: (scaled(g, 600, 600).convert("1"), (600, 600)),
    "coloured": lambda g, n: (ImageOps.colorize(g, (30, 30, 60), (160, 205, 235)), (0, 0)),
    "borders": lambda g, n: (ImageOps.expand(g, 40, 0), (200, 200)),
    "skewed": lambda g, n: (
        g.rotate(3 * (-1) ** n, Image.Resampling.BILINEAR, fillcolor=255),
        (9, 9),
    ),
    "turned": lambda g, n: (g.rotate(90 * n, expand=True), (200, 200)),
}


def test_stacks_as_scanners_write_them_cut_alike_in_split_and_serve(broker, sample, tmp_path):
    def write(name, frames):
        with AppendingTiffWriter(tmp_path / name, new=True) as tiff:
            for image, dpi, tags in frames:
                kind = "group4" if image.mode == "1" else "tiff_lzw"
                image.save(tiff, "TIFF", compression=kind, dpi=dpi, tiffinfo=tags)
                tiff.newFrame()
        return tmp_path / name

    greys, usual = [page.convert("L") for page in sample.pages], (200, 200)
    files = [
        write(name, [(*change(grey, n), {}) for n, grey in enumerate(greys)])
        for name, change in STACKS.items()
    ]
    small = greys[0].reduce(10), usual, {254: 1}
    files.append(write("thumbnails é.pdf", [f for g in greys for f in ((g, usual, {}), small)]))
    fronts = [sheet_with("nwnw"), *greys]
    duplex = write("duplex", [(side, usual, {}) for g in fronts for side in (g, back_of(g))])
    expected = split_events(*files, duplex, "--out", tmp_path / "out", "--drop-blank")
    assert {file.name: starts(expected, file.name) for file in files} == {
        file.name: sample.starts for file in files
    }
    assert starts(expected, "duplex") == [2 * page + 1 for page in sample.starts]
    assert [data["page"] for data in of_type(expected, "page.skipped")] == [1, 2]
    assert sum(map(count_pages, (tmp_path / "out").glob("duplex*"))) == len(greys)
    righted = sorted((tmp_path / "out").glob("turned*"))
    shown = [load_page(file, i) for file in righted for i in range(count_pages(file))]
    for page, grey in zip(shown, greys, strict=True):
        a, b = (
            np.asarray(one.resize((40, 50), Image.Resampling.BOX)).ravel() for one in (page, grey)
        )
        assert np.corrcoef(a, b)[0, 1] > 0.95
    with processes.worker(broker):
        pss("publish", *files, duplex, "--broker", broker)
        events = bus.events_once(broker, "stream.closed", len(files) + 1)
    for file in (*files, duplex):
        assert bus.outline(events, file.name) == bus.outline(expected, file.name)


def test_searchable_puts_the_words_where_they_are_printed(tmp_path):
    load_page(with_layer([]), 0).rotate(90, expand=True).save(scan := tmp_path / "scan.png")
    for _ in range(2):
        pss("split", scan, "--out", tmp_path / "out", "--searchable")
    (pdf,) = (tmp_path / "out").glob("*.pdf")
    with PdfScan(pdf).page(0) as page:
        assert fuzz.ratio(page.text_within(0, 0.12, 1, 0.145).strip(), LINES[0]) > 95


def test_a_batch_fills_across_callers_and_a_lone_item_does_not_wait_for_ever():
    def work(items):
        return [(item, len(items)) for item in items]

    futures = [Future() for _ in range(5)]
    with closing(Batcher()) as batcher:
        for item, future in enumerate(futures):
            batcher.submit(item, future)
        batcher.start(work, 4, 2)
        assert [future.result(10) for future in futures] == [(0, 4), (1, 4), (2, 4), (3, 4), (4, 1)]


def test_a_pages_features_do_not_depend_on_its_batch(sample):
    places = [(sample.path, index) for index in range(len(sample.pages))]
    with Encoder(Encoding(device="cpu", batch_size=4)) as encoder:
        together = [page.model_dump_json() for page in encoder.encode_all(places)]
        assert [encoder.submit(*place).result().model_dump_json() for place in places] == together
        readings = [encoder.pool.submit(read_page, *place, Reader()).result() for place in places]
        backwards = encoder.model.encode(readings[::-1])
    assert [page.model_dump_json() for page in backwards[::-1]] == together
