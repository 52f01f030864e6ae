"""From a page in a file to its reading."""

from typing import Literal

from PIL import Image

from pss_inference.features import Blank, ReadPage, Separator
from pss_inference.reading.head_and_foot import line_reader, read_head_and_foot
from pss_inference.reading.layout import find_glyphs, find_lines
from pss_inference.reading.markers import is_blank, is_separator
from pss_inference.reading.sheet import to_sheet
from pss_inference.reading.whole_page import read_whole_page
from pss_inference.scans import ScanData, decoding, load_page

Reader = Literal["head-and-foot", "whole-page"]
READER_VERSION = 1  # Raise it when a reading changes: caches of readings are keyed by it.


def read_page(data: ScanData, index: int, reader: Reader) -> ReadPage:
    with decoding():  # Whatever a page provokes, it must not stop the pages after it.
        return read_image(load_page(data, index), reader)


def warm_up(_: object) -> None:
    line_reader()


def read_image(grey: Image.Image, reader: Reader) -> ReadPage:
    ink = to_sheet(grey)
    layout = find_glyphs(ink)
    if is_separator(ink, layout.glyphs):
        return Separator()
    if is_blank(ink, find_lines(layout)):
        return Blank()
    return read_whole_page(ink) if reader == "whole-page" else read_head_and_foot(ink, layout)
