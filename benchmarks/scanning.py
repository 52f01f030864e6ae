"""Filed documents as one scanner would deliver them, so that no file's own format tells."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from pss_inference.arrays import Array
from pss_inference.reading.sheet import BLACK, LONG, SHORT
from pss_inference.scans.opening import count_pages, load_page
from training.synthetic.sheet import DPI
from training.synthetic.tiff import write_group4


def pages_of(files: Iterable[Path]) -> Iterator[tuple[Path, int]]:
    return ((file, index) for file in files for index in range(count_pages(file)))


def scanned(pages: Iterable[tuple[Path, int]], dpi: int) -> Iterator[Image.Image]:
    for page in pages:
        grey, size = load_page(*page), (SHORT * dpi // DPI, LONG * dpi // DPI)
        yield grey.resize(
            size[::-1] if grey.width > grey.height else size, Image.Resampling.BILINEAR
        )


def scan_to_tiff(pages: Iterable[tuple[Path, int]], stack: Path, dpi: int) -> None:
    greys = scanned(pages, dpi)
    write_group4((Image.fromarray(np.asarray(grey) > BLACK) for grey in greys), stack, dpi)


def scan_as_one(files: Sequence[Path], stack: Path) -> Array:
    """Write one Group 4 TIFF. Gives, for each page, whether it starts a document."""
    pages = list(pages_of(files))
    scan_to_tiff(pages, stack, DPI)
    return np.array([index == 0 for _, index in pages])
