"""JPEG data that is not quite a JPEG file, as one. The compressed pixels are never changed."""

import io
import struct
from collections.abc import Sequence
from math import ceil

import simplejpeg
from PIL import JpegImagePlugin
from PIL.TiffImagePlugin import (
    JPEGTABLES,
    PHOTOMETRIC_INTERPRETATION,
    PLANAR_CONFIGURATION,
    ImageFileDirectory_v2,
)

_START, _END = b"\xff\xd8", b"\xff\xd9"
_BASELINE_FRAME, _SCAN, _RESTART_INTERVAL = b"\xff\xc0", b"\xff\xda", b"\xff\xdd"
_FIRST_RESTART = 0xD0
# Adobe's marker says whether three channels are RGB or YCbCr, as a TIFF does in a tag.
_ADOBE = b"\xff\xee\x00\x0eAdobe\x00\x64\x00\x00\x00\x00"
_COLOUR_MARKERS = {1: b"", 2: _ADOBE + b"\x00", 6: _ADOBE + b"\x01"}

_Segments = list[tuple[bytes, bytes]]  # Each marker, with its length and its content.


def with_end_marker(jpeg: bytes) -> bytes:
    """A file that lacks only its end marker gets one. One that lacks pixels stays as it is.

    Pillow's own setting for this would also pass a file that is cut short, so libjpeg-turbo is
    asked, in strict mode, whether all the pixels are there.
    """
    if jpeg.find(_SCAN, max(jpeg.rfind(_END), 0)) < 0:
        return jpeg
    try:
        simplejpeg.decode_jpeg(jpeg + _END, "GRAY", min_height=1, min_width=1, strict=True)
    except ValueError:
        return jpeg
    return jpeg + _END


def from_tiff_strips(
    strips: Sequence[bytes], tags: ImageFileDirectory_v2, height: int
) -> bytes | None:
    """The strips of a JPEG-compressed TIFF page as one JPEG, if they can be joined.

    Each strip is a JPEG that shares the tables in a tag (TIFF Technical Note 2). Strips with the
    same headers follow one another as restart intervals, as in libtiff's tiff2pdf.
    """
    colour = _COLOUR_MARKERS.get(tags.get(PHOTOMETRIC_INTERPRETATION, 0))
    if colour is None or tags.get(PLANAR_CONFIGURATION, 1) != 1:
        return None
    start: bytes = _START + colour + tags.get(JPEGTABLES, b"")[len(_START) : -len(_END)]
    first = start + strips[0][len(_START) :]
    picture = JpegImagePlugin.JpegImageFile(io.BytesIO(first))
    if picture.height == height:
        return first

    headers, scans = zip(*(_divided(strip, height) for strip in strips), strict=True)
    across, down = (8 * max(layer[side] for layer in picture.layer) for side in (1, 2))
    blocks = ceil(picture.width / across) * (picture.height // down)
    markers = {marker for marker, _ in headers[0]}
    is_plain = _BASELINE_FRAME in markers and _RESTART_INTERVAL not in markers
    is_regular = picture.height % down == 0 and all(one == headers[0] for one in headers)
    if not (is_plain and is_regular and blocks < 2**16):
        return None
    parts = [start, _RESTART_INTERVAL, struct.pack(">HH", 4, blocks), *map(b"".join, headers[0])]
    for number, scan in enumerate(scans):
        parts += [scan, bytes([0xFF, _FIRST_RESTART + number % 8])]
    return b"".join(parts[:-1]) + _END


def _divided(strip: bytes, height: int) -> tuple[_Segments, bytes]:
    """A strip's headers, with the height of the whole page, and its compressed pixels."""
    headers: _Segments = []
    at = len(_START)
    while not headers or headers[-1][0] != _SCAN:
        marker, length = struct.unpack_from(">2sH", strip, at)
        content = strip[at + 2 : at + 2 + length]
        if marker == _BASELINE_FRAME:
            content = content[:3] + struct.pack(">H", height) + content[5:]
        headers.append((marker, content))
        at += 2 + length
    return headers, strip[at:].partition(_END)[0]
