"""A picture is read as a viewer shows it, and looks the same in its PDF."""

import io

import numpy as np
import pypdfium2
import pytest
from PIL import Image, ImageOps

from pss_inference.errors import UnreadableError
from pss_inference.scans.opening import count_pages, load_page
from pss_inference.scans.originals import build_pdf, extract_page
from tests.support.files import looks_like, pdf_of, picture, rendered, small
from tests.support.pages import saved

PAGE = picture(1)
T = Image.Transpose
# What each orientation stores of an upright page, from the TIFF specification.
STORED = {
    2: T.FLIP_LEFT_RIGHT, 3: T.ROTATE_180, 4: T.FLIP_TOP_BOTTOM, 5: T.TRANSPOSE,
    6: T.ROTATE_90, 7: T.TRANSVERSE, 8: T.ROTATE_270,
}  # fmt: skip


def shows(data, page=PAGE, index=0):
    record = extract_page(data, index)
    seen = load_page(data, index), load_page(record, 0), *rendered(build_pdf([(record, 0)]))
    return [looks_like(one, page) for one in seen] == [True] * 3


@pytest.mark.parametrize("orientation", STORED)
@pytest.mark.parametrize(
    ("kind", "mode", "compression"),
    [
        *[("JPEG", "L", None), ("PNG", "RGBA", None)],
        *[("TIFF", "1", "group4"), ("TIFF", "L", "jpeg"), ("TIFF", "L", "raw")],
    ],
)
def test_every_orientation_with_pixels_that_are_not_square(kind, mode, compression, orientation):
    (exif := Image.Exif())[274] = orientation
    stored = picture(1, (320, 220)).transpose(STORED[orientation]).convert(mode)
    dpi = (100, 200) if orientation >= 5 else (200, 100)
    assert shows(saved(stored, kind, exif=exif, dpi=dpi, compression=compression))


@pytest.mark.parametrize("kind", ["WEBP", "BMP", "GIF"])
@pytest.mark.parametrize("mode", ["1", "L", "RGB", "RGBA"])
def test_other_formats(kind, mode):
    assert shows(saved(PAGE.convert(mode), kind))


@pytest.mark.parametrize("kind", ["WEBP", "GIF"])
def test_each_frame_is_a_page(kind):
    data = saved(picture(0), kind, save_all=True, append_images=[PAGE])
    assert count_pages(data) == 2 and shows(data, index=1) and shows(data, picture(0))


@pytest.mark.parametrize("compression", ["raw", "tiff_lzw"])
def test_16_bits_with_white_as_zero(compression):
    negative = Image.fromarray(np.asarray(ImageOps.invert(PAGE)).astype(np.uint16) * 257)
    data = saved(negative, "TIFF", compression=compression)
    black_is_zero = b"\x06\x01\x03\0\x01\0\0\0\x01"
    assert shows(data.replace(black_is_zero, black_is_zero[:-1] + b"\0"))


@pytest.mark.parametrize("strip_size", [2000, 2**30])
@pytest.mark.parametrize("mode", ["L", "RGB", "YCbCr"])
def test_jpeg_in_a_tiff_is_copied_with_its_colours(mode, strip_size):
    noise = np.random.default_rng(0).integers(0, 40, (221, 163, 3), np.uint8)
    page = Image.fromarray(noise + np.array([200, 100, 20], np.uint8)).convert(mode)
    tiff = saved(page, "TIFF", compression="jpeg", strip_size=strip_size)
    pdf = build_pdf([(tiff, 0)])
    (copy,) = pypdfium2.PdfDocument(pdf)[0].get_objects()
    pixels = (
        one.convert("RGB") for one in (copy.get_bitmap().to_pil(), Image.open(io.BytesIO(tiff)))
    )
    assert np.abs(np.subtract(*map(np.asarray, pixels), dtype=float)).mean() < 0.5
    assert len(pdf) < len(tiff) + 1500


@pytest.mark.parametrize("progressive", [False, True])
def test_a_jpeg_may_lack_its_end_marker_but_no_pixels(progressive):
    jpeg = saved(PAGE, "JPEG", progressive=progressive)
    assert extract_page(jpeg[:-2], 0) == jpeg and shows(jpeg[:-2])
    with pytest.raises(UnreadableError):
        load_page(jpeg[:-200], 0)


@pytest.mark.parametrize(
    ("size", "dpi", "is_photo", "inches"),
    [
        *[((1500, 2000), 96, False, 11), ((3000, 4000), 180, True, 11)],
        *[((768, 1152), 96, False, 12), ((3000, 4000), 200, False, 20)],
    ],
)
def test_a_cameras_resolution_does_not_make_a_poster(size, dpi, is_photo, inches):
    exif = Image.Exif()
    if is_photo:
        exif[0x8769] = {0x829A: 0.01}
    pdf = build_pdf([(saved(Image.new("L", size), "JPEG", dpi=(dpi, dpi), exif=exif), 0)])
    assert pypdfium2.PdfDocument(pdf)[0].get_height() == pytest.approx(72 * inches, abs=1)


@pytest.mark.parametrize("stray", [3, 1019, 1020, 1024, 1025, 5000])
def test_a_pdf_after_stray_bytes(stray):
    assert shows(b"\1" * stray + pdf_of([picture(0), PAGE]), index=1)


@pytest.mark.parametrize("name", ["orient2.tif", "orient6-fax.tif", "jpeg-in-tiff.tif"])
def test_real_tiffs_come_out_as_the_plain_page(shared, name):
    file, plain = (shared / "scanner-files/made" / one for one in (name, "pdfa.pdf"))
    pdf = build_pdf([(file, 0), (file, 1)])
    first, expected = (small(rendered(one)[0]).ravel() for one in (pdf, plain))
    assert np.corrcoef(first, expected)[0, 1] > 0.95
    assert pypdfium2.PdfDocument(pdf)[0].get_size() == pytest.approx((595, 842), rel=0.03)
    assert len(pdf) < 1.1 * file.stat().st_size
