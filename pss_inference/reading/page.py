"""From a page in a file to its reading."""

from collections.abc import Iterator
from contextlib import contextmanager

from PIL import Image

from pss_inference.default.preparation import prepare
from pss_inference.features import Blank, ReadPage, Separator
from pss_inference.reading.head_and_foot import read_head_and_foot
from pss_inference.reading.layout import find_glyphs
from pss_inference.reading.markers import is_blank, is_separator
from pss_inference.reading.ocr import line_reader
from pss_inference.reading.settings import Reader
from pss_inference.reading.sheet import is_narrow, to_sheet
from pss_inference.reading.upright import TextLayer, Upright, upright
from pss_inference.reading.whole_page import read_whole_page
from pss_inference.scans import PdfScan, ScanData, decoding, recent_scan


def read_page(data: ScanData, index: int, reader: Reader) -> ReadPage:
    with opened_page(data, index, reader) as sheet:
        return _read(sheet, reader)


def read_image(grey: Image.Image, reader: Reader) -> ReadPage:
    return _read(_examine(grey, reader, None), reader)


@contextmanager
def opened_page(
    data: ScanData, index: int, reader: Reader
) -> Iterator[Upright | Blank | Separator]:
    with decoding():  # Whatever a page provokes, it must not stop the pages after it.
        scan = recent_scan(data)
        if not isinstance(scan, PdfScan):
            yield _examine(scan.grey(index), reader, None)
            return
        with scan.page(index) as page:
            grey = page.grey()
            usable = reader.text_layer and page.has_text and not is_narrow(grey)
            yield _examine(grey, reader, page.text_within if usable else None)


def _examine(
    grey: Image.Image, reader: Reader, layer: TextLayer | None
) -> Upright | Blank | Separator:
    ink = to_sheet(grey, hairlines=reader.kind == "every-line")
    layout = find_glyphs(ink)
    if is_separator(ink, layout.glyphs):
        return Separator()
    if is_blank(ink, layout.lines):
        return Blank()
    return upright(ink, layout, line_reader(reader.languages), layer)


def _read(sheet: Upright | Blank | Separator, reader: Reader) -> ReadPage:
    if not isinstance(sheet, Upright):
        return sheet
    if reader.kind == "whole-page":
        return read_whole_page(sheet, reader.languages)
    return prepare(read_head_and_foot(sheet, every_line=reader.kind == "every-line"))
