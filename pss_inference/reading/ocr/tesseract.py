"""The Tesseract program: where its language files are, and what it makes of a whole page."""

import io
import os
import re
import subprocess
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from pss_inference.errors import PssError

if TYPE_CHECKING:
    from PIL import Image

ONE_THREAD = {"OMP_THREAD_LIMIT": "1"}  # Every core has a process of its own.
VERTICAL = "_vert"  # It ends the name of a language that is written in columns.
_ORIENTATION = "osd"  # The file for telling the way up, which is listed among the languages.
_SURE_ORIENTATION = 7  # Tesseract's own `min_orientation_margin`.


@cache
def _installed() -> dict[str, Path]:
    try:
        listing = subprocess.run(["tesseract", "--list-langs"], capture_output=True, text=True)
    except FileNotFoundError:
        raise PssError("Tesseract is missing: install the package tesseract-ocr") from None
    heading, *installed = listing.stdout.splitlines() or [""]
    folder = re.search(r'"(.+)"', heading)
    if not folder:
        raise PssError("Tesseract 5 is needed: install the package tesseract-ocr")
    return {name: Path(folder[1], f"{name}.traineddata") for name in installed}


def language_files(languages: str) -> tuple[Path, ...]:
    """`languages` as Tesseract takes them: `eng`, or `deu+fra`."""
    names = languages.replace(",", "+").split("+")
    for name in names:
        if name not in _installed():
            package = f"tesseract-ocr-{name.lower().replace('_', '-')}"
            raise PssError(f"Tesseract lacks the language {name!r}: install the package {package}")
    return tuple(_installed()[name] for name in dict.fromkeys(names))


def turn_by_shapes(page: "Image.Image", dpi: int) -> int | None:
    """The clockwise degrees that put print of any script upright, if Tesseract is sure of them.

    This test takes the resolution from the file alone, and pytesseract writes none there.
    """
    if _ORIENTATION not in _installed():
        return None
    page.save(tiff := io.BytesIO(), "TIFF", dpi=(dpi, dpi))
    command = ["tesseract", "stdin", "stdout", "-l", _ORIENTATION, "--psm", "0"]
    environment = os.environ | ONE_THREAD
    run = subprocess.run(command, input=tiff.getvalue(), capture_output=True, env=environment)
    # A page with too few characters ends the program with an error, and has no answer.
    found = re.search(rb"Rotate: (\d+)\s+Orientation confidence: ([\d.]+)", run.stdout)
    return int(found[1]) if found and float(found[2]) >= _SURE_ORIENTATION else None


def page_text(page: "Image.Image", languages: str) -> str:
    import pytesseract  # On demand, since the default model has no use for it.

    os.environ.update(ONE_THREAD)
    return str(pytesseract.image_to_string(page, lang=languages))
