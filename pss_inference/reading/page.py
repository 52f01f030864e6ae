"""From a page in a file to its reading."""

from PIL import Image

from pss_inference.page_data import Blank, ReadPage, Separator
from pss_inference.reading.blank import is_blank, is_faded
from pss_inference.reading.codes import find_codes
from pss_inference.reading.head_and_foot import read_head_and_foot
from pss_inference.reading.layout import find_glyphs
from pss_inference.reading.lighting import evenly_lit
from pss_inference.reading.marks import Surface
from pss_inference.reading.ocr.line_reader import line_reader
from pss_inference.reading.ocr.recogniser import Recognise, recognise_on_processor
from pss_inference.reading.paper import find_paper
from pss_inference.reading.separators import is_separator_sheet
from pss_inference.reading.settings import Reader
from pss_inference.reading.sheet import fitted, is_narrow, to_ink, to_sheet
from pss_inference.reading.upright import upright
from pss_inference.reading.whole_page import read_whole_page
from pss_inference.scans.opening import ScanData, TextLayer, decoded_page


def read_page(
    data: ScanData, index: int, reader: Reader, recognise: Recognise = recognise_on_processor
) -> ReadPage:
    """Raises UnreadableError only if the page cannot be decoded. Any other error is a bug."""
    with decoded_page(data, index) as page:
        return read_image(page.grey, reader, page.text_layer, page.has_comments, recognise)


def read_image(
    grey: Image.Image,
    reader: Reader,
    layer: TextLayer | None = None,
    has_comments: bool = False,
    recognise: Recognise = recognise_on_processor,
) -> ReadPage:
    every_line, ocr = reader.kind == "every-line", line_reader(reader.languages, recognise)
    paper = find_paper(grey)
    pixels, brightness = fitted(evenly_lit(paper.grey))
    ink = to_ink(pixels, brightness, hairlines=every_line)
    layout, codes = find_glyphs(ink), find_codes(pixels, ink)
    # Marks are sought in the light as it was, since evening it out also fades a pale picture.
    surface = Surface(paper.grey)
    if not (has_comments or paper.has_things_beside):
        if codes and is_separator_sheet(pixels, ink, codes, ocr):
            return Separator()
        if not codes and is_blank(surface, layout, ocr):
            return Blank()
    if is_faded(surface, layout):
        ink = to_sheet(Image.fromarray(~surface.deepened()), hairlines=every_line)
        layout = find_glyphs(ink)
    # A text layer is addressed by shares of the whole page, which the sheet must then match.
    if not reader.text_layer or paper.is_cut_out or is_narrow(grey):
        layer = None
    sheet = upright(ink, layout, ocr, layer)
    if reader.kind == "whole-page":
        reading = read_whole_page(sheet, reader.languages)
    else:
        reading = read_head_and_foot(sheet, every_line)
    return reading.model_copy(update={"has_separator_code": bool(codes)})
