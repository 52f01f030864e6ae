"""PDF files, rendered a page at a time."""

import io
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import cached_property
from itertools import islice

import numpy as np
import pikepdf
import pypdfium2
from PIL import Image
from pypdfium2 import raw

from pss_inference.scans.formats import ScanData, as_source, check_size
from pss_inference.scans.pdf_group4 import group_4_picture
from pss_inference.scans.pdf_source import PdfSource
from pss_inference.scans.pictures import LONG_SIDE, drafted, in_grey

_PAGES_UNTIL_REOPENED = 100  # PDFium keeps what it has parsed until the file is closed.
_UNIT = 10_000  # PDFium converts positions only to and from whole numbers.

Box = tuple[float, float, float, float]  # Left, top, right and bottom, as shares of the page.


class PdfScan:
    """A PDF file, open for rendering. A portfolio's cover is only a part of its file."""

    def __init__(self, data: ScanData, is_cover: bool = False) -> None:
        self.data, self.is_cover = data, is_cover
        self._open()

    def _open(self) -> None:
        self._pdf, self._pages_shown = pypdfium2.PdfDocument(self.data), 0
        self._pdf.init_forms()  # Or filled-in fields are not drawn.

    def __len__(self) -> int:
        return len(self._pdf)

    @cached_property
    def source(self) -> PdfSource:
        """Opening takes time in proportion to the file, which is too long for each document."""
        return PdfSource(pikepdf.open(as_source(self.data)))

    @property
    def is_portfolio(self) -> bool:
        return bool(self._pdf.count_attachments()) and "/Collection" in self.source.pdf.Root

    @contextmanager
    def page(self, index: int) -> Iterator["PdfPage"]:
        if self._pages_shown == _PAGES_UNTIL_REOPENED:
            self._pdf.close()
            self._open()
        self._pages_shown += 1
        with closing(self._pdf[index]) as page:
            yield PdfPage(page)

    def grey_to_read(self, page: "PdfPage", index: int) -> Image.Image:
        """A page that shows one Group 4 picture and nothing else is read as a TIFF's page is.

        That takes about half of PDFium's time.
        """
        if (picture := page.sole_picture("CCITTFaxDecode")) is not None:
            with suppress(Exception):  # PDFium can draw files that cannot be taken apart.
                if pixels := group_4_picture(self.source.pages[index], bytes(picture.get_data())):
                    return page.turned(in_grey(pixels, page.dpi_of(picture)))
        return page.grey()


class PdfPage:
    """A page of a PDF, as pixels and as text."""

    def __init__(self, page: pypdfium2.PdfPage) -> None:
        self._page = page
        self._text = page.get_textpage()
        self.has_text = bool(self._text.count_chars())

    @property
    def has_comments(self) -> bool:
        """Whether it has a note, a stamp, a field or the like that a viewer shows."""
        for index in range(raw.FPDFPage_GetAnnotCount(self._page)):
            annotation = raw.FPDFPage_GetAnnot(self._page, index)
            kind, flags = raw.FPDFAnnot_GetSubtype(annotation), raw.FPDFAnnot_GetFlags(annotation)
            raw.FPDFPage_CloseAnnot(annotation)
            is_hidden = flags & (raw.FPDF_ANNOT_FLAG_HIDDEN | raw.FPDF_ANNOT_FLAG_NOVIEW)
            if not (is_hidden or kind in (raw.FPDF_ANNOT_LINK, raw.FPDF_ANNOT_POPUP)):
                return True
        return False

    @property
    def has_invisible_text(self) -> bool:
        return any(map(_is_invisible_text, self._page.get_objects()))

    @property
    def share_of_pictures(self) -> float:
        """Their area as a share of the page's. It passes 1 if they overlap."""
        area = 0.0
        for picture in self._page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]):
            matrix, form = picture.get_matrix(), picture.container
            while form:
                matrix, form = matrix.multiply(form.get_matrix()), form.container
            area += abs(matrix.a * matrix.d - matrix.b * matrix.c)
        return area / float(np.prod(self._page.get_size()))

    def grey(self, long_side: float = LONG_SIDE) -> Image.Image:
        # PDFium would draw nothing for a picture that it cannot hold. Scans have few objects.
        for picture in islice(self._page.get_objects(), 50):
            if isinstance(picture, pypdfium2.PdfImage):
                check_size(*picture.get_px_size())
        if scanned := self._sole_jpeg():
            return scanned
        bitmap = self._page.render(scale=long_side / max(self._page.get_size()), grayscale=True)
        image: Image.Image = bitmap.to_pil().convert("L")
        return image

    def sole_picture(self, compression: str) -> pypdfium2.PdfImage | None:
        """A picture with square pixels that fills the page, if nothing else shows."""
        page = self._page
        shown = (one for one in page.get_objects(max_depth=1) if not _is_invisible_text(one))
        picture, other = next(shown, None), next(shown, None)
        if not isinstance(picture, pypdfium2.PdfImage) or other or raw.FPDFPage_GetAnnotCount(page):
            return None
        left, bottom, right, top = page.get_bbox()
        width, height = right - left, top - bottom
        across, down = picture.get_px_size()
        square = abs(across * height - down * width) < 0.01 * down * width
        fills = np.allclose(picture.get_matrix().get(), (width, 0, 0, height, left, bottom), atol=1)
        return picture if square and fills and picture.get_filters() == [compression] else None

    def dpi_of(self, picture: pypdfium2.PdfImage) -> float:
        return float(72 * max(picture.get_px_size()) / max(self._page.get_size()))

    def turned(self, picture: Image.Image) -> Image.Image:
        turn = self._page.get_rotation()
        return picture.rotate(-turn, expand=True) if turn else picture

    def _sole_jpeg(self) -> Image.Image | None:
        """A page that shows one JPEG and nothing else decodes in a quarter of PDFium's time."""
        if (picture := self.sole_picture("DCTDecode")) is None:
            return None
        with suppress(OSError):  # PDFium makes the best of a damaged one.
            jpeg = Image.open(io.BytesIO(picture.get_data()), formats=["JPEG"])
            if jpeg.mode in ("L", "RGB") and jpeg.size == picture.get_px_size():
                grey = drafted(jpeg)
                grey = grey if grey.mode == "L" else grey.convert("L")
                # A dark one may be stored as a negative, which the PDF turns back.
                if np.asarray(grey.resize((32, 32), Image.Resampling.NEAREST)).mean() > 128:
                    return self.turned(grey)
        return None

    def text_within(self, left: float, top: float, right: float, bottom: float) -> str:
        """The sides are shares of the page as it is shown."""
        to_page = pypdfium2.PdfPosConv(self._page, (0, 0, _UNIT, _UNIT, 0)).to_page
        shares = (left, top), (right, bottom)
        corners = (to_page(int(x * _UNIT), int(y * _UNIT)) for x, y in shares)
        xs, ys = zip(*corners, strict=True)
        return str(self._text.get_text_bounded(min(xs), min(ys), max(xs), max(ys)))

    def text_boxes(self) -> Iterator[Box]:
        """Where the page's own text lies, as the page is shown."""
        to_bitmap = pypdfium2.PdfPosConv(self._page, (0, 0, _UNIT, _UNIT, 0)).to_bitmap
        for index in range(self._text.count_rects()):
            left, bottom, right, top = self._text.get_rect(index)
            xs, ys = zip(to_bitmap(left, top), to_bitmap(right, bottom), strict=True)
            yield min(xs) / _UNIT, min(ys) / _UNIT, max(xs) / _UNIT, max(ys) / _UNIT


def _is_invisible_text(one: pypdfium2.PdfObject) -> bool:
    return bool(
        one.type == raw.FPDF_PAGEOBJ_TEXT
        and raw.FPDFTextObj_GetTextRenderMode(one) == raw.FPDF_TEXTRENDERMODE_INVISIBLE
    )
