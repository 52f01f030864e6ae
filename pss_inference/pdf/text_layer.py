"""Invisible text over scanned pages, which makes a PDF searchable."""

import io
import tempfile
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pikepdf
from PIL import Image, ImageDraw

from pss_inference.page_data import Unanalysed
from pss_inference.reading.ocr.tesseract import invisible_text_pdf
from pss_inference.scans.originals import Draft
from pss_inference.scans.pdf_pages import PdfPage, PdfScan

_OCR_LONG_SIDE = 3300
_MARGIN = 4  # Pixels around a box of text, which its glyphs' soft edges reach into.
_SMALLEST_SCAN = 0.25  # As a share of the page. A smaller picture beside text is an illustration.


def add_text(draft: Draft, languages: str, sources: ExitStack) -> tuple[bool, list[str]]:
    """Adds it wherever print has no text of its own, and says whether there was any such print.

    `sources` must outlive the PDF's saving. A page on which OCR fails stays as it is, and gives
    a message.
    """
    saved = Path(sources.enter_context(tempfile.TemporaryDirectory())) / "pages.pdf"
    draft.save(saved)
    scan, is_changed, failures = PdfScan(saved), False, []
    for index, page in enumerate(draft.pdf.pages):
        try:
            with scan.page(index) as shown:
                text = _missing_text(shown, languages)
        except Exception as error:
            failure = Unanalysed.from_error(error)
            failures.append(f"a page is not searchable: {failure.reason}\n{failure.traceback}")
            continue
        if text:
            is_changed, layer = True, sources.enter_context(pikepdf.open(io.BytesIO(text)))
            _overlay(draft.pdf, page, layer.pages[0])
    return is_changed, failures


def _missing_text(page: PdfPage, languages: str) -> bytes | None:
    """As a PDF of one page."""
    if (grey := _print_without_text(page)) is None:
        return None
    text = invisible_text_pdf(grey, languages)
    with PdfScan(text).page(0) as found:
        return text if found.text_within(0, 0, 1, 1).strip() else None


def _print_without_text(page: PdfPage) -> Image.Image | None:
    """A scan may have a little real text, such as a stamp. It is hidden, lest OCR double it."""
    if not page.has_text:
        return page.grey(_OCR_LONG_SIDE)
    if page.has_invisible_text or page.share_of_pictures < _SMALLEST_SCAN:
        return None
    grey = page.grey(_OCR_LONG_SIDE)
    paper = int(np.median(np.asarray(grey.reduce(8))))
    ink, draw = _ink(grey, paper), ImageDraw.Draw(grey)
    for box in page.text_boxes():
        corners = np.reshape(box, (2, 2)) * grey.size + [[-_MARGIN], [_MARGIN]]
        draw.rectangle(corners.ravel().tolist(), paper)
    # Text that covers most of the print is the page's own, or OCR that lies under the picture.
    return grey if _ink(grey, paper) > ink / 2 else None


def _ink(grey: Image.Image, paper: int) -> int:
    return sum(grey.histogram()[: paper * 3 // 4])


def _overlay(pdf: pikepdf.Pdf, page: pikepdf.Page, layer: pikepdf.Page) -> None:
    # `add_overlay` would give the layer a random name.
    form = pdf.copy_foreign(layer.as_form_xobject())
    name = page.add_resource(form, pikepdf.Name.XObject, pikepdf.Name.PssText)
    area = pikepdf.Rectangle(page.cropbox)
    placement = page.calc_form_xobject_placement(
        form, name, area, invert_transformations=True, allow_shrink=True, allow_expand=True
    )
    page.contents_add(b"q\n", prepend=True)
    page.contents_add(b"\nQ\n" + placement)
