"""The Tesseract program: where its language files are, and OCR of a whole page."""

import os
import re
import subprocess
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

from pss_inference.errors import PssError

if TYPE_CHECKING:
    from PIL import Image


@cache
def language_files(languages: str) -> tuple[Path, ...]:
    """`languages` as Tesseract takes them: `eng`, or `deu+fra`."""
    try:
        listing = subprocess.run(["tesseract", "--list-langs"], capture_output=True, text=True)
    except FileNotFoundError:
        raise PssError("Tesseract is missing: install the package tesseract-ocr") from None
    heading, *installed = listing.stdout.splitlines() or [""]
    folder = re.search(r'"(.+)"', heading)
    if not folder:
        raise PssError("Tesseract 5 is needed: install the package tesseract-ocr")
    names = languages.replace(",", "+").split("+")
    for name in names:
        if name not in installed:
            package = f"tesseract-ocr-{name.lower().replace('_', '-')}"
            raise PssError(f"Tesseract lacks the language {name!r}: install the package {package}")
    return tuple(Path(folder[1], f"{name}.traineddata") for name in dict.fromkeys(names))


def _pytesseract() -> ModuleType:
    """It is loaded on demand, since the default model never runs the program on a page."""
    import pytesseract

    os.environ["OMP_THREAD_LIMIT"] = "1"  # Every core has a process of its own.
    module: ModuleType = pytesseract
    return module


def page_text(page: "Image.Image", languages: str) -> str:
    return str(_pytesseract().image_to_string(page, lang=languages))


def invisible_text_pdf(page: "Image.Image", languages: str) -> bytes:
    """A PDF of one page that holds only the words of a page at 300 dpi, each in its place."""
    page.format = "PPM"  # pytesseract would spend a tenth of a second packing a PNG.
    config = "--dpi 300 -c textonly_pdf=1"
    return bytes(_pytesseract().image_to_pdf_or_hocr(page, languages, config))
