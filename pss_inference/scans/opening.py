"""TIFF, JPEG, PNG and PDF files, read a page at a time. The content decides, not the name."""

import io
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pypdfium2
from PIL import ExifTags, Image, TiffImagePlugin, UnidentifiedImageError

from pss_inference.errors import PssError, UnreadableError

MAX_PAGES = 50_000
MAX_PIXELS = 200_000_000  # A0 at 300 dpi is 140 million.
PDF_LONG_SIDE = 2200
Image.MAX_IMAGE_PIXELS = None  # Checked for each page below; Pillow checks only the first.

_PAGES_UNTIL_REOPENED = 100  # PDFium keeps what it has parsed until the file is closed.
_NEW_SUBFILE_TYPE, _REDUCED_IMAGE = 254, 1

ScanData = Path | bytes
# A PDF's own text within left, top, right and bottom, given as shares of the page.
TextLayer = Callable[[float, float, float, float], str]


@dataclass(frozen=True)
class DecodedPage:
    """A page in grey with square pixels, and its own text if it has any."""

    grey: Image.Image
    text_layer: TextLayer | None = None
    has_comments: bool = False  # A PDF's notes and the like, which may show as little or nothing.


class PdfScan:
    """A PDF file, open for rendering."""

    def __init__(self, data: ScanData) -> None:
        self._data = data
        self._open()

    def _open(self) -> None:
        self._pdf, self._pages_shown = pypdfium2.PdfDocument(self._data), 0
        self._pdf.init_forms()  # Or filled-in fields are not drawn.

    def __len__(self) -> int:
        return len(self._pdf)

    @contextmanager
    def page(self, index: int) -> Iterator["PdfPage"]:
        if self._pages_shown == _PAGES_UNTIL_REOPENED:
            self._pdf.close()
            self._open()
        self._pages_shown += 1
        with closing(self._pdf[index]) as page:
            yield PdfPage(page)


class PdfPage:
    """A page of a PDF, as pixels and as text."""

    def __init__(self, page: pypdfium2.PdfPage) -> None:
        self._page = page
        self._text = page.get_textpage()
        self.has_text = bool(self._text.count_chars())

    def grey(self, long_side: int = PDF_LONG_SIDE) -> Image.Image:
        # PDFium would draw nothing for a picture that it cannot hold. Scans have few objects.
        for picture in islice(self._page.get_objects(), 50):
            if isinstance(picture, pypdfium2.PdfImage):
                _check_size(*picture.get_px_size())
        if scanned := self._sole_jpeg():
            return scanned
        bitmap = self._page.render(scale=long_side / max(self._page.get_size()), grayscale=True)
        image: Image.Image = bitmap.to_pil().convert("L")
        return image

    def _sole_jpeg(self) -> Image.Image | None:
        """A page that shows one JPEG and nothing else decodes in a quarter of PDFium's time."""
        raw, page = pypdfium2.raw, self._page
        shown = (
            one
            for one in page.get_objects(max_depth=1)
            if one.type != raw.FPDF_PAGEOBJ_TEXT
            or raw.FPDFTextObj_GetTextRenderMode(one) != raw.FPDF_TEXTRENDERMODE_INVISIBLE
        )
        picture, other = next(shown, None), next(shown, None)
        if not isinstance(picture, pypdfium2.PdfImage) or other or raw.FPDFPage_GetAnnotCount(page):
            return None
        left, bottom, right, top = page.get_bbox()
        width, height = right - left, top - bottom
        across, down = picture.get_px_size()
        square = abs(across * height - down * width) < 0.01 * down * width
        fills = np.allclose(picture.get_matrix().get(), (width, 0, 0, height, left, bottom), atol=1)
        if not (square and fills and picture.get_filters() == ["DCTDecode"]):
            return None
        with suppress(OSError):  # PDFium makes the best of a damaged one.
            jpeg = Image.open(io.BytesIO(picture.get_data()), formats=["JPEG"])
            if jpeg.mode in ("L", "RGB") and jpeg.size == (across, down):
                grey = _drafted(jpeg).convert("L")
                # A dark one may be stored as a negative, which the PDF turns back.
                if np.asarray(grey.resize((32, 32), Image.Resampling.NEAREST)).mean() > 128:
                    return _turned(grey, page.get_rotation())
        return None

    def text_within(self, left: float, top: float, right: float, bottom: float) -> str:
        """The sides are shares of the page as it is shown."""
        unit = 10_000
        to_page = pypdfium2.PdfPosConv(self._page, (0, 0, unit, unit, 0)).to_page
        corners = (to_page(int(x * unit), int(y * unit)) for x, y in ((left, top), (right, bottom)))
        xs, ys = zip(*corners, strict=True)
        return str(self._text.get_text_bounded(min(xs), min(ys), max(xs), max(ys)))


def _drafted(image: Image.Image) -> Image.Image:
    """A JPEG is then decoded straight to grey, and no larger than needed."""
    shrink = max(image.size) // PDF_LONG_SIDE or 1
    image.draft("L", (image.width // shrink or 1, image.height // shrink or 1))
    return image


def _turned(image: Image.Image, clockwise: int) -> Image.Image:
    return image.rotate(-clockwise, expand=True) if clockwise else image


def _check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise UnreadableError(f"{width} x {height} pixels is past the limit of {MAX_PIXELS:,}")


class ImageScan:
    """An image file of one or more pages, open for decoding."""

    def __init__(self, data: ScanData) -> None:
        self._data = data
        self._image = self._open()
        self._frames = [0]
        self._latest: int | None = None
        self.format = self._image.format
        self._damage: str | None = None
        if isinstance(self._image, TiffImagePlugin.TiffImageFile):
            self._frames = list(self._tiff_pages(self._image))

    def _open(self) -> Image.Image:
        return Image.open(as_source(self._data), formats=["TIFF", "JPEG", "PNG"])

    def _tiff_pages(self, tiff: TiffImagePlugin.TiffImageFile) -> Iterator[int]:
        for frame in range(2 * MAX_PAGES + 2):
            try:
                tiff.seek(frame)
            except EOFError:
                return
            except Exception:
                # A file cut short keeps its whole pages; what is lost counts as one more.
                self._damage = "the file is cut short or damaged from this page on"
                self._image = self._open()
                yield frame
                return
            if not tiff.tag_v2.get(_NEW_SUBFILE_TYPE, 0) & _REDUCED_IMAGE:
                yield frame

    def __len__(self) -> int:
        return len(self._frames)

    def frame(self, index: int) -> Image.Image:
        """The page as stored, not yet decoded. It is valid until the next call."""
        if self._damage and index == len(self) - 1:
            raise UnreadableError(self._damage)
        if index == self._latest:  # Decoding changes an image's size and tags.
            if index:
                self._image.seek(0)  # Opening it again would walk all the pages before this one.
            else:
                self._image = self._open()
        self._latest = index
        self._image.seek(self._frames[index])
        _check_size(*self._image.size)
        return self._image

    def grey(self, index: int) -> Image.Image:
        image = _drafted(self.frame(index))
        x_dpi, y_dpi = resolution(image)
        grey = flatten(image).convert("L")
        if x_dpi != y_dpi:  # A fax's pixels are not square.
            finer = max(x_dpi, y_dpi)
            size = round(grey.width * finer / x_dpi), round(grey.height * finer / y_dpi)
            grey = grey.resize(size, Image.Resampling.BILINEAR)
        # Pillow has turned a TIFF already, and removed its tag.
        return _turned(grey, exif_rotation(image))


def exif_rotation(image: Image.Image) -> int:
    """The clockwise turn, in degrees, that the file asks for."""
    return {3: 180, 6: 90, 8: 270}.get(image.getexif().get(ExifTags.Base.Orientation, 1), 0)


def resolution(image: Image.Image) -> tuple[float, float]:
    """Dots per inch across and down. A missing or absurd value gives a page 11 inches long."""
    x_dpi, y_dpi = (float(dpi) for dpi in image.info.get("dpi", (0, 0)))
    if 75 <= x_dpi <= 2400 and 75 <= y_dpi <= 2400 and 1 / 3 < x_dpi / y_dpi < 3:
        return x_dpi, y_dpi
    return max(image.size) / 11, max(image.size) / 11


def flatten(image: Image.Image) -> Image.Image:
    """The image with at most 8 bits a sample, and white paper behind any transparency."""
    if image.mode.startswith("I"):  # A plain conversion clips 16-bit grey to white.
        return Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.has_transparency_data:
        paper = Image.new("RGBA", image.size, "white")
        return Image.alpha_composite(paper, image.convert("RGBA")).convert("RGB")
    return image


@contextmanager
def decoding() -> Iterator[None]:
    """Report whatever a decoder raises on bad input as an UnreadableError."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except PssError:
        raise
    except MemoryError:
        raise UnreadableError("decoding it takes too much memory") from None
    except UnidentifiedImageError as error:
        raise UnreadableError("not a TIFF, JPEG, PNG or PDF file, or a damaged one") from error
    except Exception as error:
        if "password" in str(error).lower():
            raise UnreadableError("the PDF needs a password") from error
        raise UnreadableError(f"cannot be decoded: {error}") from error


def as_source(data: ScanData) -> Path | BinaryIO:
    """For a library that opens and closes a path itself."""
    return io.BytesIO(data) if isinstance(data, bytes) else data


def as_file(data: ScanData) -> BinaryIO:
    return io.BytesIO(data) if isinstance(data, bytes) else data.open("rb")


def open_scan(data: ScanData) -> PdfScan | ImageScan:
    with decoding():
        with as_file(data) as file:
            start = file.read(1024)
        if not start:
            raise UnreadableError("the file is empty")
        is_pdf = b"%PDF-" in start and not is_single_picture(start)
        scan = PdfScan(data) if is_pdf else ImageScan(data)
        if not 0 < len(scan) <= MAX_PAGES:
            raise UnreadableError(f"a file must hold between 1 and {MAX_PAGES:,} pages")
        return scan


@lru_cache(maxsize=2)
def _kept_open(data: ScanData, _version: object) -> PdfScan | ImageScan:
    return open_scan(data)


def recent_scan(data: ScanData) -> PdfScan | ImageScan:
    """The file stays open for its next pages."""
    return _kept_open(data, version_of(data))


def version_of(data: ScanData) -> tuple[int, int]:
    """It changes when the file does."""
    if isinstance(data, bytes):
        return len(data), 0
    status = data.stat()
    return status.st_size, status.st_mtime_ns


def is_single_picture(data: ScanData) -> bool:
    """Whether it is a JPEG or a PNG, which needs no decoder to tell."""
    with as_file(data) as file:
        return file.read(4).startswith((b"\xff\xd8\xff", b"\x89PNG"))


def count_pages(data: ScanData) -> int:
    return len(open_scan(data))


@contextmanager
def decoded_page(data: ScanData, index: int) -> Iterator[DecodedPage]:
    """A page, from 0. Errors in the caller's block are its own, and do not blame the file."""
    with ExitStack() as opened:
        with decoding():
            scan = recent_scan(data)
            if isinstance(scan, PdfScan):
                shown = opened.enter_context(scan.page(index))
                page = DecodedPage(shown.grey(), shown.text_within if shown.has_text else None)
            else:
                page = DecodedPage(scan.grey(index))
        yield page


def load_page(data: ScanData, index: int) -> Image.Image:
    with decoded_page(data, index) as page:
        return page.grey
