"""A document's pages as one upright PDF. `pss split`, `deliver` and `review` all build it here."""

import io
import os
import re
import tempfile
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import pikepdf

from pss_inference.atomic import replacing
from pss_inference.events import DocumentCompleted
from pss_inference.originals import add_pages
from pss_inference.reading.settings import LANGUAGES
from pss_inference.scans import PdfScan, decoding

_PAGES_IN_MEMORY = 100
_OCR_LONG_SIDE = 3300


class Page(NamedTuple):
    file: Path
    number: int  # In the file, from 0.
    turn: int = 0


@dataclass(frozen=True)
class PdfOptions:
    searchable: bool = False
    drop_blank: bool = False
    languages: str = LANGUAGES

    def pages(self, document: DocumentCompleted, file_at: Callable[[int], Path]) -> dict[int, Page]:
        """Those to write, by number in the stream. A document of blank pages keeps them all."""
        places, blank = document.places, set(document.blank)
        return {
            number: Page(file_at(offset), index, document.turned.get(number, 0))
            for number, (offset, index) in places.items()
            if not (self.drop_blank and number in blank and len(blank) < len(places))
        }


def file_name(document: DocumentCompleted) -> str:
    """From its stream and first page. Whatever the stream's name, it is a plain file name."""
    name = re.sub(r'[\x00-\x1f\x7f/\\:*?"<>|]', "_", document.stream)
    name = re.sub(r"(?i)\.(tiff?|jpe?g|png|pdf)$", "", name)
    stem = name.encode()[:180].decode(errors="ignore").lstrip(". ")
    return f"{stem or 'scan'}-{document.first_page:05}.pdf"


def write_pdf(pages: Sequence[Page], path: Path, options: PdfOptions) -> None:
    """The same pages always give the same bytes."""
    with replacing(path) as partial, ExitStack() as opened:
        if len(pages) <= _PAGES_IN_MEMORY:
            _write_part(pages, partial, options)
            return
        folder, parts = Path(opened.enter_context(tempfile.TemporaryDirectory())), []
        for first in range(0, len(pages), _PAGES_IN_MEMORY):
            _write_part(pages[first : first + _PAGES_IN_MEMORY], folder / str(first), options)
            parts.append(opened.enter_context(pikepdf.open(folder / str(first))))
        with pikepdf.new() as pdf:
            for part in parts:
                pdf.add_pages_from(part)
            pdf.save(partial, deterministic_id=True)


def _write_part(pages: Sequence[Page], path: Path, options: PdfOptions) -> None:
    with ExitStack() as sources, pikepdf.new() as pdf:
        with decoding():
            add_pages(pdf, [(page.file, page.number) for page in pages], sources)
            for copy, page in zip(pdf.pages, pages, strict=True):
                if page.turn:
                    copy.rotate(page.turn, relative=True)
            if options.searchable:
                _add_text(pdf, options.languages, sources)
        with path.open("wb") as file:  # A full disk is not a fault of the pages.
            pdf.save(file, deterministic_id=True)


def _add_text(pdf: pikepdf.Pdf, languages: str, sources: ExitStack) -> None:
    """Tesseract's invisible text, over each page that has no text of its own."""
    import pytesseract

    os.environ["OMP_THREAD_LIMIT"] = "1"
    pdf.save(saved := io.BytesIO())
    scan = PdfScan(saved.getvalue())
    for index, page in enumerate(pdf.pages):
        with scan.page(index) as shown:
            if shown.has_text:
                continue
            grey = shown.grey(_OCR_LONG_SIDE)
        grey.format = "PPM"  # pytesseract would spend a tenth of a second packing a PNG.
        config = "--dpi 300 -c textonly_pdf=1"
        text = pytesseract.image_to_pdf_or_hocr(grey, languages, config)
        layer = sources.enter_context(pikepdf.open(io.BytesIO(text))).pages[0]
        # `add_overlay` would give the layer a random name.
        name = page.add_resource(
            form := pdf.copy_foreign(layer.as_form_xobject()),
            pikepdf.Name.XObject,
            pikepdf.Name.PssText,
        )
        area = pikepdf.Rectangle(page.cropbox)
        placement = page.calc_form_xobject_placement(
            form, name, area, invert_transformations=True, allow_shrink=True, allow_expand=True
        )
        page.contents_add(b"q\n", prepend=True)
        page.contents_add(b"\nQ\n" + placement)
