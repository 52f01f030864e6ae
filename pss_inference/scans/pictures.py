"""Image files, decoded a page at a time."""

from collections.abc import Iterator
from functools import cache

import numpy as np
from PIL import ExifTags, Image, ImageOps, TiffImagePlugin

from pss_inference.errors import UnreadableError
from pss_inference.scans.formats import (
    MAX_PAGES,
    Format,
    ScanData,
    as_bytes,
    as_source,
    check_size,
)
from pss_inference.scans.jpeg import with_end_marker

_SHORT_SIDE, LONG_SIDE, _READING_DPI = 1700, 2200, 200  # Reading needs no more pixels than this.
# Each orientation as whether to mirror left and right, and the clockwise turn that follows.
ORIENTATIONS = {
    1: (False, 0), 2: (True, 0), 3: (False, 180), 4: (True, 180),
    5: (True, 270), 6: (False, 90), 7: (True, 90), 8: (False, 270),
}  # fmt: skip

Image.MAX_IMAGE_PIXELS = None  # Checked for each page below; Pillow checks only the first.

_NEW_SUBFILE_TYPE, _REDUCED_IMAGE = 254, 1
_OLD_SUBFILE_TYPE, _OLD_REDUCED_IMAGE = 255, 2
_WHITE_IS_ZERO = 0
_BAND = 64  # Rows.
_SCREEN_DPI, _WIDEST_PAPER = 100, 12  # A3 is 11.7 inches wide.


class ImageScan:
    """An image file of one or more pages, open for decoding."""

    def __init__(self, data: ScanData, kind: Format) -> None:
        self.data = with_end_marker(as_bytes(data)) if kind == "JPEG" else data
        self.format = kind
        if kind == "HEIF":
            _load_heif_decoder()
        self._image = self._open()
        self._frames = [0]  # Further pictures in a JPEG or a PNG are previews or animation.
        self._latest: int | None = None
        self._damage: str | None = None
        if isinstance(self._image, TiffImagePlugin.TiffImageFile):
            self._frames = list(self._tiff_pages(self._image))
        elif kind not in ("JPEG", "PNG"):
            self._frames = list(range(getattr(self._image, "n_frames", 1)))

    def _open(self) -> Image.Image:
        return Image.open(as_source(self.data), formats=[self.format])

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
            if not _is_thumbnail(tiff.tag_v2):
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
        check_size(*self._image.size)
        return self._image

    def grey(self, index: int) -> Image.Image:
        image, (x_dpi, y_dpi) = as_shown(drafted(self.frame(index)))
        is_ready = self.format == "JPEG" and image.mode == "L"  # No later frame will overwrite it.
        grey = image if is_ready else in_grey(image, min(x_dpi, y_dpi))
        if x_dpi == y_dpi:
            return grey
        finer = max(x_dpi, y_dpi)  # A fax's pixels are not square.
        size = round(grey.width * finer / x_dpi), round(grey.height * finer / y_dpi)
        return grey.resize(size, Image.Resampling.BILINEAR)


@cache
def _load_heif_decoder() -> None:
    import pi_heif

    pi_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)


def _is_thumbnail(tags: TiffImagePlugin.ImageFileDirectory_v2) -> bool:
    is_reduced = tags.get(_NEW_SUBFILE_TYPE, 0) & _REDUCED_IMAGE
    return bool(is_reduced) or tags.get(_OLD_SUBFILE_TYPE) == _OLD_REDUCED_IMAGE


def drafted(image: Image.Image) -> Image.Image:
    """A JPEG is then decoded straight to grey, and no larger than needed."""
    shrink = max(image.size) // LONG_SIDE or 1
    image.draft("L", (image.width // shrink or 1, image.height // shrink or 1))
    return image


def in_grey(image: Image.Image, dpi: float) -> Image.Image:
    """A copy, at half the size if that still leaves as many pixels as reading needs."""
    short, long = sorted(image.size)
    if dpi < 2 * _READING_DPI or short < 2 * _SHORT_SIDE or long < 2 * LONG_SIDE:
        return image.convert("L")
    import cv2  # Publishing and building PDFs do without it.

    half = np.empty((image.height // 2, image.width // 2), np.uint8)
    for top in range(0, len(half), _BAND):  # A band's copies stay in the processor's cache.
        band = half[top : top + _BAND]
        rows, columns = band.shape
        pixels = np.asarray(image.crop((0, 2 * top, 2 * columns, 2 * (top + rows))).convert("L"))
        band[:] = cv2.resize(pixels, (columns, rows), interpolation=cv2.INTER_AREA)
    return Image.fromarray(half)


def orientation(image: Image.Image) -> int:
    """How the file asks for its pixels to be turned or mirrored, from 1 (not at all) to 8."""
    value = image.getexif().get(ExifTags.Base.Orientation, 1)
    return int(value) if value in ORIENTATIONS else 1


def resolution(image: Image.Image) -> tuple[float, float]:
    """Dots per inch across and down, as stored. Without a credible value, it is 11 inches long."""
    x_dpi, y_dpi = (float(dpi) for dpi in image.info.get("dpi", (0, 0)))
    if 75 <= x_dpi <= 2400 and 75 <= y_dpi <= 2400 and 1 / 3 < x_dpi / y_dpi < 3:
        # Cameras and photo editors write a value that has nothing to do with the paper.
        is_arbitrary = max(x_dpi, y_dpi) < _SCREEN_DPI or _is_photo(image)
        if not (is_arbitrary and min(image.size) / x_dpi > _WIDEST_PAPER):
            return x_dpi, y_dpi
    return max(image.size) / 11, max(image.size) / 11


def _is_photo(image: Image.Image) -> bool:
    exif = image.getexif() if "exif" in image.info else Image.Exif()
    return ExifTags.Base.ExposureTime in exif.get_ifd(ExifTags.IFD.Exif)


def as_shown(image: Image.Image) -> tuple[Image.Image, tuple[float, float]]:
    """A frame's pixels as a viewer shows them, with their resolution across and down."""
    x_dpi, y_dpi = resolution(image)
    is_sideways = ORIENTATIONS[orientation(image)][1] in (90, 270)
    image.load()  # Pillow turns a TIFF here, and removes its tag.
    shown, (mirrored, turn) = _flattened(image), ORIENTATIONS[orientation(image)]
    shown = ImageOps.mirror(shown) if mirrored else shown
    shown = shown.rotate(-turn, expand=True) if turn else shown
    return shown, (y_dpi, x_dpi) if is_sideways else (x_dpi, y_dpi)


def is_flat(image: Image.Image) -> bool:
    """Whether it has at most 8 bits a sample, and no transparency."""
    return not (image.mode.startswith("I") or image.has_transparency_data)


def _flattened(image: Image.Image) -> Image.Image:
    if is_flat(image):
        return image
    if image.mode.startswith("I"):  # A plain conversion clips 16-bit grey to white.
        grey = (np.asarray(image) >> 8).astype(np.uint8)
        # Pillow follows a TIFF's polarity only up to 8 bits.
        polarity = getattr(image, "tag_v2", {}).get(TiffImagePlugin.PHOTOMETRIC_INTERPRETATION)
        return Image.fromarray(~grey if polarity == _WHITE_IS_ZERO else grey)
    paper = Image.new("RGBA", image.size, "white")
    return Image.alpha_composite(paper, image.convert("RGBA")).convert("RGB")
