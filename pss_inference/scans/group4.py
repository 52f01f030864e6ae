"""Group 4 fax data (ITU-T T.6): joining a TIFF's strips, and decoding only data that is sound.

Each row is coded by its differences from the row above, and a strip's first row by those from an
imaginary white one. Only the horizontal mode, which gives two runs outright, looks at no other row.
"""

import io
import struct
import zlib
from collections.abc import Sequence
from contextlib import suppress
from itertools import zip_longest

import numpy as np
from PIL import Image
from PIL import TiffImagePlugin as tiff

from pss_inference.scans.fax_codes import BLACK, WHITE

GROUP_4 = 4  # A TIFF's number for this compression.

_HORIZONTAL, _END = "001", "000000000001" * 2
# Under a white row, the vertical modes put a change of colour this far from the right edge.
_VERTICAL = {"1": 0, "010": 1, "000010": 2, "0000010": 3}
_MARK_WIDTH = 128


def joined(strips: Sequence[bytes], width: int, height: int) -> bytes | None:
    """A page's strips as one, which is all that a PDF can take. None if any is odd or damaged.

    Only the end of each strip's first row is coded anew, in horizontal mode. Damage would then
    spread from one strip to the rest of the page, so the result is checked.
    """
    with suppress(ValueError, OSError):
        rows = "".join(_under_any_row(_rows(strip), width) for strip in strips)
        _checked(rows, width, height, columns=_MARK_WIDTH)
        return _packed(rows)
    return None


def decoded(data: bytes, width: int, height: int, is_negative: bool) -> Image.Image | None:
    """None if the data is odd or damaged. In a negative, the runs coded as white are black."""
    with suppress(ValueError, OSError):
        image = _checked(_rows(data), width, height, width, is_negative)
        return image.crop((0, 0, width, height))
    return None


def _rows(data: bytes) -> str:
    """The bits before the code that ends the data."""
    bits = f"{int.from_bytes(data):0{8 * len(data)}b}".rstrip("0")
    if not bits.endswith(_END):
        raise ValueError("the data has no end")
    return bits.removesuffix(_END)


def _packed(rows: str) -> bytes:
    return np.packbits(np.frombuffer((rows + _END).encode(), np.uint8) & 1).tobytes()


def _under_any_row(rows: str, width: int) -> str:
    """The same pixels, coded so that it does not matter what lies above them."""
    bits, at, column = rows + _END, 0, 0
    while column < width and bits.startswith(_HORIZONTAL, at):
        white, at = WHITE.read(bits, at + len(_HORIZONTAL))
        black, at = BLACK.read(bits, at)
        column += white + black
    kept, runs = rows[:at], []
    while column < width:
        code = next((code for code in _VERTICAL if bits.startswith(code, at)), None)
        if code is None or (run := width - _VERTICAL[code] - column) < 0:
            raise ValueError("the first row is not coded as usual")
        runs.append(run)
        at, column = at + len(code), column + run
    return kept + _horizontal(runs) + rows[at:]


def _horizontal(runs: Sequence[int]) -> str:
    """The runs are white and black in turn."""
    pairs = zip_longest(runs[::2], runs[1::2], fillvalue=0)
    return "".join(_HORIZONTAL + WHITE.write(white) + BLACK.write(black) for white, black in pairs)


def _checked(
    rows: str, width: int, height: int, columns: int, is_negative: bool = False
) -> Image.Image:
    """The first columns of the picture, and under them a mark that shows the data to be sound.

    libtiff passes over damage in silence, but loses count of the rows, and so moves the mark. Rows
    that it never reaches may hold an earlier picture, so each picture has a mark of its own.
    """
    if width <= _MARK_WIDTH:
        raise ValueError("there is no room for the mark")
    runs = [int(digit, 16) + 1 for digit in f"{zlib.crc32(rows.encode()):08x}"]
    data = _packed(rows + _horizontal([*runs, width - sum(runs)]))
    image = tiff.TiffImageFile(io.BytesIO(_one_tile(data, width, height + 1, columns, is_negative)))
    mark = np.asarray(image.crop((0, height, sum(runs), height + 1)))[0]
    if not np.array_equal(mark, np.repeat([not is_negative, is_negative] * 4, runs)):
        raise ValueError("the data is damaged")
    return image


def _one_tile(data: bytes, width: int, height: int, columns: int, is_negative: bool) -> bytes:
    """A TIFF may be narrower than its tile. That saves unpacking, which takes most of the time."""
    tags = {
        tiff.IMAGEWIDTH: columns,
        tiff.IMAGELENGTH: height,
        tiff.COMPRESSION: GROUP_4,
        tiff.PHOTOMETRIC_INTERPRETATION: int(is_negative),
        tiff.TILEWIDTH: width,
        tiff.TILELENGTH: height,
        tiff.TILEOFFSETS: 8,
        tiff.TILEBYTECOUNTS: len(data),
    }
    header = b"II*\0" + struct.pack("<I", 8 + len(data))
    entries = (struct.pack("<HHII", tag, 4, 1, value) for tag, value in tags.items())  # One LONG.
    return b"".join([header, data, struct.pack("<H", len(tags)), *entries, bytes(4)])
