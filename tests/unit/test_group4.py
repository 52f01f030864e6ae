"""Black and white scans keep every pixel on the quick ways into a PDF and to the reader."""

import io
import random
import subprocess

import numpy as np
import pikepdf
import pypdfium2
import pytest
from pikepdf import Name
from PIL import Image, ImageOps

from pss_inference.reading.sheet import fitted
from pss_inference.scans import group4, pdf_pages, picture_copies
from pss_inference.scans.opening import load_page
from pss_inference.scans.originals import build_pdf
from tests.support.files import picture
from tests.support.pages import saved

PAGE = picture(1, (240, 330)).convert("1")


def in_strips(page, rows, photometric=1, fill_order=1):
    tags = {278: rows, 262: photometric, 266: fill_order}
    return saved(page, "TIFF", compression="group4", dpi=(200, 200), tiffinfo=tags)


def strips_of(tiff):
    tags = Image.open(io.BytesIO(tiff)).tag_v2
    return [tiff[at : at + length] for at, length in zip(tags[273], tags[279], strict=True)]


def random_rows(seed, width):
    """Runs of any length, and every way to end a row, since a strip's first row is coded anew."""
    rng = np.random.default_rng(seed)
    changes = rng.random((96, width)) < rng.choice([0, 0.0005, 0.01, 0.1, 0.5], (96, 1))
    changes[:, [0, -4, -3, -2, -1]] = rng.random((96, 5)) < 0.4
    return Image.fromarray(np.cumsum(changes, axis=1) % 2 == 0)


def in_pdfium(pdf):
    (only,) = pypdfium2.PdfDocument(pdf)[0].get_objects()
    return only.get_bitmap().to_pil()


def in_poppler(pdf, folder):
    (folder / "in.pdf").write_bytes(pdf)
    subprocess.run(["pdfimages", "-png", folder / "in.pdf", folder / "out"], check=True)
    return Image.open(folder / "out-000.png")


def is_same(image, other):
    return np.array_equal(image.convert("L"), other.convert("L"))


@pytest.mark.parametrize(
    ("width", "rows", "photometric", "fill_order"),
    [(129, 1, 0, 1), (1700, 1, 1, 1), (1728, 5, 0, 2), (5203, 1, 0, 1), (300, 96, 1, 2)],
)
def test_strips_are_joined_without_packing_them_again(
    monkeypatch, tmp_path, width, rows, photometric, fill_order
):
    monkeypatch.delattr(picture_copies, "repacked")
    page = random_rows(width, width)
    pdf = build_pdf([(in_strips(page, rows, photometric, fill_order), 0)])
    assert is_same(in_pdfium(pdf), page) and is_same(in_poppler(pdf, tmp_path), page)
    assert pypdfium2.PdfDocument(pdf)[0].get_size() == pytest.approx((0.36 * width, 0.36 * 96))


def test_every_length_of_run_is_read_as_libtiff_writes_it():
    lengths = np.array([*range(64), *range(64, 2700, 64)])
    columns = np.arange(5600)
    page = Image.fromarray((columns >= lengths[:, None]) & (columns < 2 * lengths[:, None]))
    joined = group4.joined(strips_of(in_strips(page, 1)), *page.size)
    assert is_same(group4.decoded(joined, *page.size, is_negative=True), page)


@pytest.mark.parametrize("seed", range(8))
def test_damage_in_one_strip_does_not_spread_to_the_others(seed):
    page, rng = random_rows(seed, 400), random.Random(seed)
    strip = strips_of(tiff := in_strips(page, 32))[1]
    at = rng.randrange(len(strip) - 8)
    damaged = strip[:at] + (rng.randbytes(8) if seed % 2 else bytes(8)) + strip[at + 8 :]
    shown = in_pdfium(build_pdf([(tiff.replace(strip, damaged), 0)]))
    for others in ((0, 0, 400, 32), (0, 64, 400, 96)):
        assert is_same(shown.crop(others), page.crop(others))


def test_strips_with_too_few_or_too_many_rows_are_not_joined():
    strips = strips_of(in_strips(PAGE, 100))
    assert group4.joined(strips, 240, 330)
    assert not any(group4.joined(strips, 240, height) for height in (329, 331, 400))


def changed_pdf(change):
    with pikepdf.open(io.BytesIO(build_pdf([(in_strips(PAGE, 100), 0)]))) as pdf:
        (only,) = pdf.pages[0].Resources.XObject.values()
        change(pdf.pages[0], only)
        pdf.save(out := io.BytesIO())
    return out.getvalue()


def set_keys(**keys):
    return lambda _, only: [setattr(only, key, value) for key, value in keys.items()]


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (set_keys(), PAGE),
        (set_keys(Decode=[1, 0]), ImageOps.invert(PAGE)),
        (lambda _, only: setattr(only.DecodeParms, "BlackIs1", False), ImageOps.invert(PAGE)),
        (lambda page, _: page.rotate(90, relative=True), PAGE.rotate(-90, expand=True)),
    ],
)
def test_a_pdfs_picture_is_read_with_its_own_pixels(change, expected):
    assert is_same(load_page(changed_pdf(change), 0), expected)


def cut_short(_, only):
    only.write(only.read_raw_bytes()[:60], filter=only.Filter, decode_parms=only.DecodeParms)


@pytest.mark.parametrize(
    "change",
    [
        cut_short,
        set_keys(ImageMask=True),
        set_keys(ColorSpace=[Name.Indexed, Name.DeviceGray, 1, b"\xff\x00"]),
        lambda _, only: setattr(only.DecodeParms, "K", 0),
        lambda page, _: page.contents_add(b"0 g 0 0 20 20 re f"),
    ],
)
def test_any_other_page_is_drawn_as_a_viewer_draws_it(change):
    pdf = changed_pdf(change)
    page = pypdfium2.PdfDocument(pdf)[0]
    drawn = page.render(pdf_pages.LONG_SIDE / page.get_height(), grayscale=True).to_pil()
    assert is_same(load_page(pdf, 0), drawn)


@pytest.mark.parametrize(("dpi", "size"), [(400, (1700, 2201)), (300, (3401, 4403))])
def test_only_a_fine_scan_is_halved_and_its_sheet_stays_the_same(dpi, size):
    page = random_rows(0, 3401).resize((3401, 4403))
    grey = load_page(saved(page, "TIFF", dpi=(dpi, dpi)), 0)
    assert grey.size == size
    np.testing.assert_array_equal(fitted(grey)[0], fitted(page.convert("L"))[0])
