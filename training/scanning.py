"""Filed documents as one scanner would deliver them, so that no file's own format tells."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image
from PIL.TiffImagePlugin import AppendingTiffWriter

from pss_inference.features import Array
from pss_inference.reading.sheet import BLACK, LONG, SHORT
from pss_inference.scans import count_pages, load_page


def scan_as_one(files: Sequence[Path], stack: Path) -> Array:
    """Write one Group 4 TIFF at 200 dpi. Gives, for each page, whether it starts a document."""
    pages = [(file, index) for file in files for index in range(count_pages(file))]
    with AppendingTiffWriter(stack, new=True) as tiff:
        for page in pages:
            grey = load_page(*page)
            size = (LONG, SHORT) if grey.width > grey.height else (SHORT, LONG)
            paper = np.asarray(grey.resize(size, Image.Resampling.BILINEAR)) > BLACK
            Image.fromarray(paper).save(tiff, "TIFF", compression="group4", dpi=(200, 200))
            tiff.newFrame()
    return np.array([index == 0 for _, index in pages])
