"""Filed documents as one stack, in the forms that scanners write."""

import io
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

import img2pdf
from PIL import Image
from PIL.TiffImagePlugin import AppendingTiffWriter

from benchmarks.baseline import Pages
from pss_inference.folders import find_files
from pss_inference.reading.sheet import BLACK
from pss_inference.scans import count_pages, load_page

Form = Literal["group4", "group4-600", "jpeg", "pdf"]
_DPI = {"group4": 200, "group4-600": 600, "jpeg": 300, "pdf": 300}
_CREAM = (1.0, 0.98, 0.93)


def _scanned(pages: Pages, dpi: int) -> Iterator[Image.Image]:
    for page in pages:
        grey, size = load_page(*page), (int(8.5 * dpi), 11 * dpi)
        yield grey.resize(
            size[::-1] if grey.width > grey.height else size, Image.Resampling.BILINEAR
        )


def _jpeg(grey: Image.Image) -> bytes:
    bands = [grey.point([int(value * tint) for value in range(256)]) for tint in _CREAM]
    Image.merge("RGB", bands).save(out := io.BytesIO(), "JPEG", quality=85, dpi=(300, 300))
    return out.getvalue()


def make_stack(documents: Path, form: Form, count: int, folder: Path) -> Path:
    """A TIFF, a PDF of colour JPEGs, or a folder of them, from the first `count` pages."""
    pages: list[tuple[Path, int]] = []
    for file in find_files([documents]):
        if len(pages) < count:
            pages += [(file, index) for index in range(count_pages(file))]
    images, dpi = _scanned(pages[:count], _DPI[form]), _DPI[form]
    stack = folder / {"jpeg": "stack", "pdf": "stack.pdf"}.get(form, "stack.tif")
    folder.mkdir(parents=True, exist_ok=True)
    if form == "pdf":
        stack.write_bytes(img2pdf.convert([*map(_jpeg, images)]))
    elif form == "jpeg":
        stack.mkdir()
        for number, image in enumerate(images):
            (stack / f"{number}.jpg").write_bytes(_jpeg(image))
    else:
        with AppendingTiffWriter(stack, new=True) as tiff:
            for image in images:
                paper = image.point([255 * (value > BLACK) for value in range(256)], "1")
                paper.save(tiff, "TIFF", compression="group4", dpi=(dpi, dpi))
                tiff.newFrame()
    return stack
