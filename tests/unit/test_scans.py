"""Files as scanners write them: each reads as the clean page, and leaves in a PDF unharmed."""

import io

import img2pdf
import numpy as np
import pikepdf
import pypdfium2
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageOps
from rapidfuzz import fuzz

from pss_inference.errors import PssError, UnreadableError
from pss_inference.page_data import Blank, Reading, Separator
from pss_inference.reading.page import read_page
from pss_inference.reading.settings import Reader
from pss_inference.scans.folders import scan_files
from pss_inference.scans.opening import count_pages, load_page
from pss_inference.scans.originals import build_pdf, extract_page
from tests.support.pages import saved


def exif(orientation):
    tags = Image.Exif()
    tags[274] = orientation
    return tags


def transparent(grey):
    image = Image.new("RGBA", grey.size, "black")
    image.putalpha(grey.point(lambda value: 255 - value))
    return image


def pdf(grey, turn=0, **options):
    out = io.BytesIO()
    with pikepdf.open(io.BytesIO(saved(grey, "PDF", resolution=200))) as file:
        file.pages[0].Rotate = turn
        file.save(out, **options)
    return out.getvalue()


SAME_PAGE = {
    "group 3": lambda g: saved(g.convert("1"), "TIFF", compression="group3"),
    "white is zero": lambda g: saved(
        g.convert("1"), "TIFF", compression="group4", tiffinfo={262: 0}
    ),
    "lzw": lambda g: saved(g, "TIFF", compression="tiff_lzw"),
    "jpeg in tiff": lambda g: saved(g.convert("RGB"), "TIFF", compression="jpeg"),
    "turned tiff": lambda g: saved(g.rotate(90, expand=True), "TIFF", tiffinfo={274: 6}),
    "16 bits": lambda g: saved(Image.fromarray(np.asarray(g).astype(np.uint16) * 257), "PNG"),
    "cmyk": lambda g: saved(g.convert("CMYK"), "JPEG"),
    "palette": lambda g: saved(g.convert("P"), "PNG"),
    "transparent": lambda g: saved(transparent(g), "PNG"),
    "exif 6": lambda g: saved(g.rotate(90, expand=True), "JPEG", exif=exif(6)),
    "exif 0": lambda g: saved(g, "JPEG", exif=exif(0)),
    "absurd dpi": lambda g: saved(g, "PNG", dpi=(1, 1)),
    "uneven dpi": lambda g: saved(g.resize((g.width * 2, g.height)), "PNG", dpi=(400, 200)),
    "grey paper": lambda g: saved(g.point(lambda value: 30 + value * 0.65), "JPEG"),
    "faded": lambda g: saved(g.point(lambda value: 170 + value / 3), "JPEG"),
    "faded, black edges": lambda g: saved(
        ImageOps.expand(g.point(lambda value: 170 + value / 3), 30, 0), "PNG"
    ),
    "sideways": lambda g: saved(g.rotate(90, expand=True), "PNG"),
    "upside down": lambda g: saved(g.rotate(180), "PNG"),
    "skewed": lambda g: saved(g.rotate(3, Image.Resampling.BILINEAR, fillcolor=255), "PNG"),
    "pdf rotate": lambda g: pdf(g.rotate(90, expand=True), 90),
    "owner password": lambda g: pdf(g, encryption=pikepdf.Encryption(owner="secret")),
}


def read(data, index=0):
    return read_page(data, index, Reader())


def thumbnail(data):
    return np.asarray(load_page(data, 0).resize((60, 80), Image.Resampling.BOX), float)


@pytest.mark.parametrize("kind", SAME_PAGE)
def test_a_page_reads_the_same_however_it_is_saved(sample, kind):
    data = SAME_PAGE[kind](sample.pages[0].convert("L"))
    clean, other = (" ".join(read(one).lines) for one in (sample.path, data))
    assert fuzz.token_set_ratio(clean, other) > 85
    np.testing.assert_array_equal(thumbnail(extract_page(data, 0)), thumbnail(data))
    written = build_pdf([(data, 0)])
    assert np.abs(thumbnail(written) - thumbnail(data)).mean() < 4
    assert written == build_pdf([(data, 0)])


@pytest.mark.parametrize("change", [b"", b"0 g 0 0 200 200 re f"])
def test_a_jpeg_in_a_pdf_looks_as_it_is_rendered(sample, change):
    with pikepdf.open(io.BytesIO(pdf(sample.pages[0].convert("RGB"), 90))) as file:
        file.pages[0].contents_add(change)
        file.save(out := io.BytesIO())
    rendered = pypdfium2.PdfDocument(out.getvalue())[0].render(scale=3).to_pil()
    assert np.abs(thumbnail(out.getvalue()) - thumbnail(saved(rendered, "PNG"))).mean() < 2


def embedded(data):
    with pikepdf.open(io.BytesIO(data)) as file:
        streams = (one for one in file.objects if isinstance(one, pikepdf.Stream))
        return [(s.Filter, s.read_raw_bytes()) for s in streams if s.get("/Subtype") == "/Image"]


def test_scans_are_not_recompressed(sample):
    jpeg = saved(sample.pages[0].convert("L"), "JPEG")
    group4 = saved(sample.pages[1], "TIFF", compression="group4", strip_size=2**30)
    both = build_pdf([(jpeg, 0), (group4, 0)])
    (_, first), (_, second) = embedded(both)
    assert first == jpeg and second in group4
    assert [raw for _, raw in embedded(build_pdf([(both, 1)]))] == [second]


@pytest.mark.parametrize("photometric", [0, 1])
def test_group_4_in_strips_keeps_every_pixel(sample, photometric):
    page = sample.pages[0]
    strips = saved(page, "TIFF", compression="group4", strip_size=9999, tiffinfo={262: photometric})
    (picture,) = pypdfium2.PdfDocument(build_pdf([(strips, 0)]))[0].get_objects()
    assert picture.get_filters() == ["CCITTFaxDecode"]
    assert picture.get_bitmap().to_pil().convert("L").tobytes() == page.convert("L").tobytes()


def test_a_pdf_holds_no_picture_of_another_document(sample):
    two = build_pdf([(sample.path, 0), (sample.path, 1)])
    out = io.BytesIO()
    with pikepdf.open(io.BytesIO(two)) as file:  # Some scanners give all pages one resource list.
        for number, page in enumerate(file.pages):
            (image,) = page.Resources.XObject.values()
            file.pages[0].Resources.XObject[f"/Shared{number}"] = image
        file.save(out)
    assert len(embedded(build_pdf([(out.getvalue(), 0)]))) == 1


def test_a_blank_back_is_blank_but_one_line_is_not(sample):
    back = Image.new("L", (1700, 2200), 255)
    draw = ImageDraw.Draw(back)
    for spot in ((80, 700), (80, 1400)):
        draw.circle(spot, 24, 0)
    draw.point([(400, 400), (900, 1300)], 0)
    assert read(saved(back, "PNG")) == Blank()
    draw.text((300, 300), "Yours sincerely", 0, font_size=30)
    assert read(saved(back, "PNG")).lines == ("Yours sincerely",)


@pytest.mark.parametrize(
    ("name", "kinds"),
    [
        ("patch-code-t-middle.pdf", "RSR"),
        ("patch-code-t-middle-distorted.pdf", "RSR"),
        ("patch-code-t-double.pdf", "RSSR"),
        ("patch-code-t-qr.pdf", "S"),
        ("several-patcht-codes.pdf", "RRSRRSR"),
        ("cardinal.pdf", "RRRR"),
        ("aspect.pdf", "R"),
        ("jbig2.pdf", "R"),
        ("epson.pdf", "R"),
        ("old-style-jpeg-compression.tif", "R"),
    ],
)
def test_real_scanner_files(shared, name, kinds):
    file = shared / "scanner-files" / name
    pages = [(file, index) for index in range(count_pages(file))]
    assert [type(read(*page)) for page in pages] == [
        {"R": Reading, "S": Separator}[k] for k in kinds
    ]
    assert count_pages(build_pdf(pages)) == len(kinds)


def test_a_page_in_four_rotations_reads_as_the_upright_one(shared):
    first, *rest = (read(shared / "scanner-files/cardinal.pdf", index) for index in range(4))
    assert sorted(page.turn for page in (first, *rest)) == [0, 90, 180, 270]
    assert all(fuzz.ratio(" ".join(page.lines), " ".join(first.lines)) > 90 for page in rest)


def test_unreadable_files_name_their_cause(sample):
    locked = pdf(sample.pages[0], encryption=pikepdf.Encryption(user="a", owner="b"))
    huge = saved(Image.new("1", (15_000, 15_000)), "TIFF", compression="group4")
    causes = {b"": "empty", b"text": "not a", locked: "password", huge: "limit"}
    for data, cause in (causes | {img2pdf.convert(huge): "limit"}).items():
        with pytest.raises(UnreadableError, match=cause):
            read(data)


@settings(max_examples=15)
@given(st.floats(0, 0.999))
def test_a_file_cut_short_never_passes_for_whole(sample, share):
    whole = sample.path.read_bytes()
    data = whole[: int(len(whole) * share)]
    with pytest.raises(UnreadableError):
        for index in range(count_pages(data)):
            assert load_page(data, index).tobytes() == load_page(whole, index).tobytes()


def test_a_folder_is_in_natural_order_without_system_files(tmp_path):
    for name in (
        "scan10.JPG",
        "scan2.JPG",
        "Thumbs.db",
        ".DS_Store",
        "scan2.xml",
        "scan10.JPG.txt",
    ):
        (tmp_path / name).touch()
    assert [file.name for file in scan_files(tmp_path)] == ["scan2.JPG", "scan10.JPG"]


def test_subfolders_are_never_passed_over_in_silence(tmp_path, caplog):
    (tmp_path / "box 1").mkdir()
    with pytest.raises(PssError, match="subfolders are not read"):
        scan_files(tmp_path)
    (tmp_path / "cover.txt").touch()
    assert scan_files(tmp_path) == [tmp_path / "cover.txt"]
    assert "subfolders are not read" in caplog.text
