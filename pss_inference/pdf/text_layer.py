"""Invisible text over scanned pages, which makes a PDF searchable."""

import math
import tempfile
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pikepdf
from PIL import Image, ImageDraw

from pss_inference.page_data import Unanalysed
from pss_inference.pdf.invisible_text import lay_over, shown_area
from pss_inference.reading.words.page import COARSEST, FINEST, read_words
from pss_inference.scans.originals import Draft
from pss_inference.scans.pdf_pages import PdfPage, PdfScan

_LONGEST = 50  # Widths. A longer strip is given no more pixels along it.
_MARGIN = 4  # Pixels around a box of text, which its glyphs' soft edges reach into.
_SMALLEST_SCAN = 0.25  # As a share of the page. A smaller picture beside text is an illustration.


def add_text(draft: Draft, languages: str, sources: ExitStack) -> tuple[bool, list[str]]:
    """Adds it wherever print has no text of its own, and says whether there was any such print.

    `sources` must outlive the PDF's saving. A page on which OCR fails stays as it is, and gives
    a message.
    """
    saved = Path(sources.enter_context(tempfile.TemporaryDirectory())) / "pages.pdf"
    draft.save(saved)
    scan, found, failures = PdfScan(saved), [], []
    for index, page in enumerate(draft.pdf.pages):
        try:
            with scan.page(index) as shown:
                grey = _print_without_text(shown, _long_side(page))
            if grey and (lines := read_words(grey, languages)):
                found.append((page, lines))
        except Exception as error:
            failure = Unanalysed.from_error(error)
            failures.append(f"a page is not searchable: {failure.reason}\n{failure.traceback}")
    if found:
        lay_over(draft.pdf, found)
    return bool(found), failures


def _long_side(page: pikepdf.Page) -> float:
    """In pixels: those of the scan, if it has a usual number, since resampling blurs small print.

    A page's stated size may be arbitrary, so its shape alone counts.
    """
    area = shown_area(page)
    shape = max(area.width, area.height) / min(area.width, area.height)
    for picture in page.get_images().values():
        short, long = sorted((int(picture.Width), int(picture.Height)))
        if COARSEST <= short * long <= FINEST and math.isclose(long / short, shape, rel_tol=0.01):
            return long - 0.01  # PDFium's sides are rounded up.
    return math.sqrt(FINEST * min(shape, _LONGEST))


def _print_without_text(page: PdfPage, long_side: float) -> Image.Image | None:
    """A scan may have a little real text, such as a stamp. It is hidden, lest OCR double it."""
    if page.has_text and (page.has_invisible_text or page.share_of_pictures < _SMALLEST_SCAN):
        return None
    grey = page.grey(long_side)
    if not page.has_text:
        return grey
    paper = int(np.median(np.asarray(grey.reduce(8))))
    ink, draw = _ink(grey, paper), ImageDraw.Draw(grey)
    for box in page.text_boxes():
        corners = np.reshape(box, (2, 2)) * grey.size + [[-_MARGIN], [_MARGIN]]
        draw.rectangle(corners.ravel().tolist(), paper)
    # Text that covers most of the print is the page's own, or OCR that lies under the picture.
    return grey if _ink(grey, paper) > ink / 2 else None


def _ink(grey: Image.Image, paper: int) -> int:
    return sum(grey.histogram()[: paper * 3 // 4])
