"""A page of an image file, with no loss, as a file of its own or as a PDF."""

import io
from itertools import accumulate
from typing import cast

import pikepdf
from pikepdf import Dictionary, Name
from PIL import Image
from PIL.TiffImagePlugin import (
    COMPRESSION,
    FILLORDER,
    IMAGELENGTH,
    PHOTOMETRIC_INTERPRETATION,
    PREDICTOR,
    STRIPBYTECOUNTS,
    STRIPOFFSETS,
    ImageFileDirectory_v2,
    TiffImageFile,
)

from pss_inference.scans import group4
from pss_inference.scans.formats import MAX_PIXELS, ScanData, as_bytes, as_file
from pss_inference.scans.jpeg import from_tiff_strips
from pss_inference.scans.pictures import (
    ORIENTATIONS,
    ImageScan,
    as_shown,
    is_flat,
    orientation,
    resolution,
)

# The tags that say how to decode and show a TIFF page. The rest can point into the old file.
_TIFF_TAGS = (256, 257, 258, 259, 262, 266, 274, 277, 278, 279, 282, 283, 284, 292, 293, 296, 317,
              320, 332, 338, 339, 347, 529, 530, 531, 532)  # fmt: skip
_OLD_JPEG, _JPEG = 6, 7
_DIFFERENCES = 2
_LOW_BIT_FIRST, _BLACK_IS_ZERO = 2, 1
_REVERSED_BITS = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))
_SHORTEST_SIDE, _LONGEST_SIDE = 3, 14_400  # Points. These are the limits of a plain PDF page.


def picture_file(scan: ImageScan, index: int) -> bytes:
    """It decodes to the same pixels as the page."""
    if len(scan) == 1 and scan.format != "TIFF":
        return as_bytes(scan.data)
    frame = scan.frame(index)
    if isinstance(frame, TiffImageFile):
        tags = frame.tag_v2
        if STRIPOFFSETS in tags and tags.get(COMPRESSION) != _OLD_JPEG:
            return _tiff_of(_strips(scan.data, tags), tags)
    return repacked(frame)


def _strips(data: ScanData, tags: ImageFileDirectory_v2) -> list[bytes]:
    strips = []
    with as_file(data) as file:
        for offset, length in zip(tags[STRIPOFFSETS], tags[STRIPBYTECOUNTS], strict=True):
            file.seek(offset)
            strips.append(file.read(length))
    return strips


def _tiff_of(strips: list[bytes], tags: ImageFileDirectory_v2) -> bytes:
    copy = ImageFileDirectory_v2(prefix=tags.prefix)
    for tag in _TIFF_TAGS:
        if tag in tags:
            copy[tag] = tags[tag]
    # Pillow moves these offsets past the directory as it writes it.
    copy[STRIPOFFSETS] = tuple(accumulate(map(len, strips[:-1]), initial=0))
    out = io.BytesIO()
    copy.save(out)
    return out.getvalue() + b"".join(strips)


def repacked(frame: Image.Image, tightly: bool = False) -> bytes:
    """As a TIFF, without loss. Packing `tightly` stores differences, which suits a scan's noise."""
    out, (image, dpi) = io.BytesIO(), as_shown(frame)
    compression = "group4" if image.mode == "1" else "tiff_adobe_deflate"
    # The copy leaves the old file's tags behind. A PDF can take Group 4 data only as one strip.
    tags = {PREDICTOR: _DIFFERENCES} if tightly and image.mode in ("L", "RGB") else {}
    image.copy().save(
        out, "TIFF", compression=compression, dpi=dpi, strip_size=MAX_PIXELS, tiffinfo=tags
    )
    return out.getvalue()


def picture_pdf(scan: ImageScan, index: int) -> pikepdf.Pdf:
    """JPEG and Group 4 data are copied; other pixels are packed without loss."""
    if scan.format == "TIFF" and (pdf := _group_4_pdf(scan.frame(index), scan.data)) is not None:
        return pdf
    file = picture_file(scan, index)
    image = Image.open(io.BytesIO(file))
    if jpeg := _jpeg_data(file, image):
        return _as_pdf(jpeg, resolution(image), orientation(image))
    if _needs_repacking(image):
        image = Image.open(io.BytesIO(file := repacked(image)))
    return _as_pdf(file, resolution(image))


def _group_4_pdf(frame: Image.Image, data: ScanData) -> pikepdf.Pdf | None:
    """The usual page from a scanner, in a fraction of img2pdf's time. None for any other."""
    tags, (width, height) = cast(TiffImageFile, frame).tag_v2, frame.size
    size = [72 * pixels / dpi for pixels, dpi in zip(frame.size, resolution(frame), strict=True)]
    is_group_4 = frame.mode == "1" and tags.get(COMPRESSION) == group4.GROUP_4
    fits = all(_SHORTEST_SIDE <= side <= _LONGEST_SIDE for side in size)
    if not (is_group_4 and fits and STRIPOFFSETS in tags and orientation(frame) == 1):
        return None
    strips = _strips(data, tags)
    if tags.get(FILLORDER) == _LOW_BIT_FIRST:
        strips = [strip.translate(_REVERSED_BITS) for strip in strips]
    if not (coded := strips[0] if len(strips) == 1 else group4.joined(strips, width, height)):
        return None

    pdf, is_negative = pikepdf.new(), tags.get(PHOTOMETRIC_INTERPRETATION) == _BLACK_IS_ZERO
    picture = pdf.make_stream(
        coded,
        Type=Name.XObject,
        Subtype=Name.Image,
        Width=width,
        Height=height,
        ColorSpace=Name.DeviceGray,
        BitsPerComponent=1,
        Filter=Name.CCITTFaxDecode,
        DecodeParms=Dictionary(K=-1, Columns=width, Rows=height, BlackIs1=is_negative),
    )
    across, down = (round(side, 4) for side in size)
    page = pdf.add_blank_page(page_size=(across, down))
    page.obj.Resources = Dictionary(XObject=Dictionary(Im0=picture))
    page.obj.Contents = pdf.make_stream(f"q {across} 0 0 {down} 0 0 cm /Im0 Do Q".encode())
    return pdf


def _jpeg_data(file: bytes, image: Image.Image) -> bytes | None:
    if isinstance(image, TiffImageFile) and (tags := image.tag_v2).get(COMPRESSION) == _JPEG:
        is_plain = image.mode in ("L", "RGB")
        return from_tiff_strips(_strips(file, tags), tags, tags[IMAGELENGTH]) if is_plain else None
    return file if image.format in ("JPEG", "MPO") else None


def _needs_repacking(image: Image.Image) -> bool:
    if image.format not in ("TIFF", "PNG") or orientation(image) != 1 or not is_flat(image):
        return True
    # img2pdf would join the strips too, but takes nearly twice as long over it.
    return image.mode == "1" and len(getattr(image, "tag_v2", {}).get(STRIPOFFSETS, ())) > 1


def _as_pdf(file: bytes, dpi: tuple[float, float], shown: int = 1) -> pikepdf.Pdf:
    import img2pdf  # It is slow to load, and Group 4 pages and PDFs do without it.

    mirrored, turn = ORIENTATIONS[shown]
    converted = img2pdf.convert(
        file,
        layout_fun=img2pdf.get_fixed_dpi_layout_fun(dpi),
        rotation=img2pdf.Rotation[str(turn)],
        first_frame_only=True,
        nodate=True,
        engine=img2pdf.Engine.internal,
    )
    pdf = pikepdf.open(io.BytesIO(converted))
    del pdf.docinfo  # It tells of img2pdf, and nothing of the scan.
    if mirrored:
        page = pdf.pages[0]
        page.contents_add(f"-1 0 0 1 {page.mediabox[2]} 0 cm\n".encode(), prepend=True)
    return pdf
