"""Pages taken out of their files with no loss: one to a file, or several to a PDF."""

import io
from collections.abc import Sequence
from contextlib import ExitStack
from functools import lru_cache
from itertools import accumulate, groupby

import img2pdf
import pikepdf
from PIL import Image, ImageOps, TiffImagePlugin
from PIL.TiffImagePlugin import COMPRESSION, STRIPBYTECOUNTS, STRIPOFFSETS

from pss_inference.scans.opening import (
    MAX_PIXELS,
    ImageScan,
    ScanData,
    as_file,
    as_source,
    decoding,
    exif_rotation,
    flatten,
    recent_scan,
    resolution,
    version_of,
)

# The tags that say how to decode and show a TIFF page. The rest can point into the old file.
_TIFF_TAGS = (256, 257, 258, 259, 262, 266, 274, 277, 278, 279, 282, 283, 284, 292, 293, 296, 317,
              320, 332, 338, 339, 347, 529, 530, 531, 532)  # fmt: skip
_OLD_JPEG = 6


def extract_page(data: ScanData, index: int) -> bytes:
    """The page as a file of its own, which decodes to the same pixels."""
    with decoding():
        scan = recent_scan(data)
        if len(scan) == 1 and (not isinstance(scan, ImageScan) or scan.format != "TIFF"):
            return data if isinstance(data, bytes) else data.read_bytes()
        if not isinstance(scan, ImageScan):
            return build_pdf([(data, index)])
        frame = scan.frame(index)
        if isinstance(frame, TiffImagePlugin.TiffImageFile):
            tags = frame.tag_v2
            if STRIPOFFSETS in tags and tags.get(COMPRESSION) != _OLD_JPEG:
                return _copy_strips(data, tags)
        return _repacked(frame)


def _copy_strips(data: ScanData, tags: TiffImagePlugin.ImageFileDirectory_v2) -> bytes:
    strips = []
    with as_file(data) as file:
        for offset, length in zip(tags[STRIPOFFSETS], tags[STRIPBYTECOUNTS], strict=True):
            file.seek(offset)
            strips.append(file.read(length))
    copy = TiffImagePlugin.ImageFileDirectory_v2(prefix=tags.prefix)
    for tag in _TIFF_TAGS:
        if tag in tags:
            copy[tag] = tags[tag]
    # Pillow moves these offsets past the directory as it writes it.
    copy[STRIPOFFSETS] = tuple(accumulate(map(len, strips[:-1]), initial=0))
    out = io.BytesIO()
    copy.save(out)
    return out.getvalue() + b"".join(strips)


def _repacked(image: Image.Image) -> bytes:
    out, dpi = io.BytesIO(), resolution(image)
    image = flatten(image)
    compression = "group4" if image.mode == "1" else "tiff_adobe_deflate"
    # The copy leaves the old file's tags behind. A PDF can take Group 4 data only as one strip.
    image.copy().save(out, "TIFF", compression=compression, dpi=dpi, strip_size=MAX_PIXELS)
    return out.getvalue()


def build_pdf(pages: Sequence[tuple[ScanData, int]]) -> bytes:
    with decoding(), ExitStack() as sources, pikepdf.new() as pdf:
        add_pages(pdf, pages, sources)
        pdf.save(out := io.BytesIO(), deterministic_id=True)
        return out.getvalue()


def add_pages(pdf: pikepdf.Pdf, pages: Sequence[tuple[ScanData, int]], sources: ExitStack) -> None:
    """PDF pages, JPEG and Group 4 data are copied; other pixels are packed without loss.

    `sources` must stay open until the PDF is saved.
    """
    for data, run in groupby(pages, key=lambda page: page[0]):
        indexes = [index for _, index in run]
        if isinstance(recent_scan(data), ImageScan):
            for index in indexes:
                source = sources.enter_context(_image_as_pdf(extract_page(data, index)))
                pdf.pages.extend(source.pages)
        else:
            source = _recent_pdf(data, version_of(data))
            sources.callback(id, source)  # Holds it open, should the cache let go of it.
            pdf.add_pages_from(source, indexes, outlines="ignore")
    pdf.remove_unreferenced_resources()  # Pages may share one list of every page's scan.


@lru_cache(maxsize=1)
def _recent_pdf(data: ScanData, _version: object) -> pikepdf.Pdf:
    """Opening takes time in proportion to the whole file, which is too long for each document."""
    return pikepdf.open(as_source(data))


def _needs_repacking(image: Image.Image) -> bool:
    if isinstance(image, TiffImagePlugin.TiffImageFile):
        # img2pdf would join the strips too, but takes nearly twice as long over it.
        in_strips = image.mode == "1" and len(image.tag_v2.get(STRIPOFFSETS, ())) > 1
        if in_strips or exif_rotation(image):
            return True
    return flatten(image) is not image


def _image_as_pdf(page: bytes) -> pikepdf.Pdf:
    image = Image.open(io.BytesIO(page))
    dpi = resolution(image)
    if _needs_repacking(image):
        ImageOps.exif_transpose(image, in_place=True)
        page = _repacked(image)
    pdf = img2pdf.convert(
        page,
        layout_fun=img2pdf.get_fixed_dpi_layout_fun(dpi),
        rotation=img2pdf.Rotation.ifvalid,
        first_frame_only=True,
        nodate=True,
        engine=img2pdf.Engine.internal,
    )
    return pikepdf.open(io.BytesIO(pdf))
