"""Filed documents as one scanner would deliver them, so that no file's own format tells."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
from PIL import Image
from PIL.TiffImagePlugin import AppendingTiffWriter

from pss_inference.features import Array
from pss_inference.reading.sheet import BLACK, LONG, SHORT
from pss_inference.scans import count_pages, load_page

DPI = 200


def pages_of(files: Iterable[Path]) -> Iterator[tuple[Path, int]]:
    return ((file, index) for file in files for index in range(count_pages(file)))


def scanned(pages: Iterable[tuple[Path, int]], dpi: int) -> Iterator[Image.Image]:
    for page in pages:
        grey, size = load_page(*page), (SHORT * dpi // DPI, LONG * dpi // DPI)
        yield grey.resize(
            size[::-1] if grey.width > grey.height else size, Image.Resampling.BILINEAR
        )


def write_group4(pages: Iterable[tuple[Path, int]], stack: Path, dpi: int) -> None:
    with AppendingTiffWriter(stack, new=True) as tiff:
        for grey in scanned(pages, dpi):
            paper = Image.fromarray(np.asarray(grey) > BLACK)
            paper.save(tiff, "TIFF", compression="group4", dpi=(dpi, dpi))
            tiff.newFrame()


def scan_as_one(files: Sequence[Path], stack: Path) -> Array:
    """Write one Group 4 TIFF. Gives, for each page, whether it starts a document."""
    pages = list(pages_of(files))
    write_group4(pages, stack, DPI)
    return np.array([index == 0 for _, index in pages])
