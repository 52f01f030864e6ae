"""Filed documents as one stack, in the forms that scanners write."""

import io
from itertools import islice
from pathlib import Path
from typing import Literal

import img2pdf
from PIL import Image

from benchmarks.scanning import pages_of, scan_to_tiff, scanned
from pss_inference.scans.folders import find_files

Form = Literal["group4", "group4-600", "jpeg", "pdf"]
_DPI = {"group4": 200, "group4-600": 600, "jpeg": 300, "pdf": 300}
_CREAM = (1.0, 0.98, 0.93)


def _jpeg(grey: Image.Image) -> bytes:
    bands = [grey.point([int(value * tint) for value in range(256)]) for tint in _CREAM]
    Image.merge("RGB", bands).save(out := io.BytesIO(), "JPEG", quality=85, dpi=(300, 300))
    return out.getvalue()


def make_stack(documents: Path, form: Form, count: int, folder: Path) -> Path:
    """A TIFF, a PDF of colour JPEGs, or a folder of them, from the first `count` pages."""
    pages, dpi = islice(pages_of(find_files([documents])), count), _DPI[form]
    stack = folder / {"jpeg": "stack", "pdf": "stack.pdf"}.get(form, "stack.tif")
    folder.mkdir(parents=True, exist_ok=True)
    if form == "pdf":
        stack.write_bytes(img2pdf.convert([*map(_jpeg, scanned(pages, dpi))]))
    elif form == "jpeg":
        stack.mkdir()
        for number, image in enumerate(scanned(pages, dpi)):
            (stack / f"{number}.jpg").write_bytes(_jpeg(image))
    else:
        scan_to_tiff(pages, stack, dpi)
    return stack
