"""A Group 4 picture in a PDF, decoded without drawing its page."""

import pikepdf
from pikepdf import Name, Stream
from PIL import Image

from pss_inference.scans import group4
from pss_inference.scans.formats import check_size
from pss_inference.scans.pdf_objects import dictionaries, dictionary, items

_MASKS_AND_LAYERS = ("/Mask", "/SMask", "/OC")
_PLAIN, _NEGATIVE = [0, 1], [1, 0]


def group_4_picture(page: pikepdf.Page, data: bytes) -> Image.Image | None:
    """The page's picture that has this data, if it is plain and sound Group 4."""
    drawings = dictionary(dictionary(page.obj.get("/Resources")).get("/XObject")).values()
    streams = (one for one in drawings if isinstance(one, Stream))
    found = [s for s in streams if s.get("/Length") == len(data) and s.read_raw_bytes() == data]
    if len(found) != 1:
        return None
    (picture,) = found
    given = picture.get("/DecodeParms")
    settings = next(iter(dictionaries(given)), dictionary(given))
    scheme, width, height = settings.get("/K"), picture.get("/Width"), picture.get("/Height")
    if not (isinstance(scheme, int) and isinstance(width, int) and isinstance(height, int)):
        return None
    values = items(picture.get("/Decode")) or _PLAIN
    is_plain = (
        scheme < 0
        and settings.get("/Columns", 1728) == width
        and settings.get("/Rows", 0) in (0, height)
        and not settings.get("/EncodedByteAlign", False)
        and picture.get("/ColorSpace") == Name.DeviceGray
        and not picture.get("/ImageMask", False)
        and values in (_PLAIN, _NEGATIVE)
        and not any(key in picture for key in _MASKS_AND_LAYERS)
    )
    if not is_plain:
        return None
    check_size(width, height)
    is_negative = (settings.get("/BlackIs1") is True) != (values == _NEGATIVE)
    return group4.decoded(data, width, height, is_negative)
