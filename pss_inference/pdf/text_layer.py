"""Invisible text over scanned pages, which makes a PDF searchable."""

import io
from contextlib import ExitStack

import pikepdf

from pss_inference.page_data import Unanalysed
from pss_inference.reading.ocr.tesseract import invisible_text_pdf
from pss_inference.scans.opening import PdfScan

_OCR_LONG_SIDE = 3300


def add_text(pdf: pikepdf.Pdf, languages: str, sources: ExitStack) -> list[str]:
    """Adds it to each page that has no text of its own. `sources` must outlive the PDF's saving.

    A page on which OCR fails stays as it is, and gives a message.
    """
    pdf.save(saved := io.BytesIO())
    scan, failures = PdfScan(saved.getvalue()), []
    for index, page in enumerate(pdf.pages):
        try:
            with scan.page(index) as shown:
                if shown.has_text:
                    continue
                text = invisible_text_pdf(shown.grey(_OCR_LONG_SIDE), languages)
        except Exception as error:
            failure = Unanalysed.from_error(error)
            failures.append(f"a page is not searchable: {failure.reason}\n{failure.traceback}")
        else:
            _overlay(pdf, page, sources.enter_context(pikepdf.open(io.BytesIO(text))).pages[0])
    return failures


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
