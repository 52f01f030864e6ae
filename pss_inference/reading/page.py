"""From a page in a file to its reading."""

from PIL import Image

from pss_inference.page_data import Blank, ReadPage, Separator
from pss_inference.reading.head_and_foot import read_head_and_foot
from pss_inference.reading.layout import find_glyphs
from pss_inference.reading.markers import is_blank, is_separator
from pss_inference.reading.ocr.line_reader import line_reader
from pss_inference.reading.settings import Reader
from pss_inference.reading.sheet import is_narrow, to_sheet
from pss_inference.reading.upright import upright
from pss_inference.reading.whole_page import read_whole_page
from pss_inference.scans.opening import ScanData, TextLayer, decoded_page


def read_page(data: ScanData, index: int, reader: Reader) -> ReadPage:
    """Raises UnreadableError only if the page cannot be decoded. Any other error is a bug."""
    with decoded_page(data, index) as page:
        return read_image(page.grey, reader, page.text_layer)


def read_image(grey: Image.Image, reader: Reader, layer: TextLayer | None = None) -> ReadPage:
    every_line = reader.kind == "every-line"
    ink = to_sheet(grey, hairlines=every_line)
    layout = find_glyphs(ink)
    if is_separator(ink, layout.glyphs):
        return Separator()
    if is_blank(ink, layout.lines):
        return Blank()
    if not reader.text_layer or is_narrow(grey):
        layer = None
    sheet = upright(ink, layout, line_reader(reader.languages), layer)
    if reader.kind == "whole-page":
        return read_whole_page(sheet, reader.languages)
    return read_head_and_foot(sheet, every_line)
