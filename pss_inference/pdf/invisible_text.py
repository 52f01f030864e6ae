"""Words as PDF text that can be found, selected and copied, and that draws nothing."""

import io
import math
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from functools import cache

import numpy as np
import pikepdf
from fontTools.fontBuilder import FontBuilder  # type: ignore[import-untyped]
from fontTools.pens.ttGlyphPen import TTGlyphPen  # type: ignore[import-untyped]
from pikepdf import Dictionary, Name

from pss_inference.arrays import Array
from pss_inference.reading.words.page import PlacedLine

_FONT = "PssInvisible"
_EM, _ASCENT, _DESCENT, _WIDTH = 1000, 780, -220, 500
_SPACE = 0.25  # The least, in heights of a line. Poppler would join words that are much closer.
_MAP_BLOCK = 100  # The most entries that one block of a character map may have.


def lay_over(pdf: pikepdf.Pdf, pages: Sequence[tuple[pikepdf.Page, list[PlacedLine]]]) -> None:
    """Adds lines to pages of the PDF, over what they show. All of them share one font."""
    words = (word.text for _, lines in pages for line in lines for word in line.words)
    letters = sorted({" ", *"".join(words)})
    codes = {ord(letter): f"{code:04x}" for code, letter in enumerate(letters, 1)}
    resources = Dictionary(Font=Dictionary(F=_font(pdf, letters)))
    for page, lines in pages:
        area = shown_area(page)
        size = (area.height, area.width) if page.rotation % 180 else (area.width, area.height)
        to_points = np.array([[size[0], 0, 0], [0, -size[1], size[1]], [0, 0, 1]])
        shown = (text for line in lines for text in _operators(line, to_points, codes))
        form = pdf.make_stream(
            "\n".join(["BT 3 Tr", *shown, "ET"]).encode(),
            Type=Name.XObject,
            Subtype=Name.Form,
            BBox=[0, 0, *size],
            Resources=resources,
        )
        # Pages may share their resources, so each layer has a name of its own.
        name = page.add_resource(form, Name.XObject, Name(f"/PssText{page.index}"))
        placement = page.calc_form_xobject_placement(
            form, name, area, invert_transformations=True, allow_shrink=True, allow_expand=True
        )
        page.contents_add(b"q\n", prepend=True)
        page.contents_add(b"\nQ\n" + placement)


def shown_area(page: pikepdf.Page) -> pikepdf.Rectangle:
    return pikepdf.Rectangle(page.cropbox) & pikepdf.Rectangle(page.mediabox)


def _operators(line: PlacedLine, to_points: Array, codes: Mapping[int, str]) -> Iterator[str]:
    """Each word is stretched to its print, and each space to its gap.

    Words lie square to the page, and follow a slanting line in steps, since Poppler cuts a
    slanting word in two.
    """
    edges = [edge for word in line.words for edge in (word.left, word.right)]
    edges.append(edges[-1] + _SPACE)
    for end in range(1, len(edges), 2):
        edges[end] = max(min(edges[end], edges[end + 1] - _SPACE), edges[end - 1] + _SPACE)
    along = [(x, 0, 1) for x in edges]
    points = np.array([(edges[0], 1, 1), *along]) @ (to_points @ line.to_page).T
    top, points = points[0, :2] / points[0, 2], points[1:, :2] / points[1:, 2:]
    size = math.dist(top, points[0]) * _EM / _ASCENT
    angle = round(math.atan2(*(points[-1] - points[0])[::-1]) / (math.pi / 2)) * math.pi / 2
    cos, sin = round(math.cos(angle)), round(math.sin(angle))
    middles = (points[:-1] + points[1:]) / 2
    # The last space is level with the first word. If it were level with the start of the next
    # line, PDFium would shuffle the two lines together.
    middles[-1] = middles[0]
    origins = np.where((cos, sin), points[:-1], middles)
    lengths = np.diff(points @ (cos, sin)).tolist()
    yield f"/F {size:.2f} Tf"
    texts = (text for word in line.words for text in (word.text, " "))
    for text, (x, y), length in zip(texts, origins.tolist(), lengths, strict=True):
        stretch = max(100 * length * _EM / (size * sum(map(_width, text))), 1)
        place = f"{cos} {sin} {-sin} {cos} {x:.2f} {y:.2f} Tm"
        yield f"{place} {stretch:.1f} Tz <{text.translate(codes)}> Tj"


@cache
def _width(letter: str) -> int:
    return _EM if unicodedata.east_asian_width(letter) in "WF" else _WIDTH


def _font(pdf: pikepdf.Pdf, letters: Sequence[str]) -> pikepdf.Object:
    """Its codes count the letters from 1, and all have the same empty glyph."""
    descriptor = Dictionary(
        Type=Name.FontDescriptor,
        FontName=Name(f"/{_FONT}"),
        FontFile2=pdf.make_stream(_font_file(), Length1=len(_font_file())),
        FontBBox=[0, _DESCENT, _EM, _ASCENT],
        Flags=4,  # Symbolic: it has letters beyond the standard Latin ones.
        Ascent=_ASCENT,
        CapHeight=_ASCENT,
        Descent=_DESCENT,
        ItalicAngle=0,
        StemV=0,
    )
    glyphs = Dictionary(
        Type=Name.Font,
        Subtype=Name.CIDFontType2,
        BaseFont=descriptor.FontName,
        CIDSystemInfo=Dictionary(Registry="Adobe", Ordering="Identity", Supplement=0),
        FontDescriptor=pdf.make_indirect(descriptor),
        CIDToGIDMap=pdf.make_stream(b"\0\1" * (len(letters) + 1)),
        W=[1, [*map(_width, letters)]],
    )
    font = Dictionary(
        Type=Name.Font,
        Subtype=Name.Type0,
        BaseFont=descriptor.FontName,
        Encoding=Name("/Identity-H"),
        DescendantFonts=[pdf.make_indirect(glyphs)],
        ToUnicode=pdf.make_stream("\n".join(_unicode_map(letters)).encode()),
    )
    return pdf.make_indirect(font)


def _unicode_map(letters: Sequence[str]) -> Iterator[str]:
    yield "/CIDInit /ProcSet findresource begin 12 dict begin begincmap"
    yield "/CIDSystemInfo << /Registry (Adobe) /Ordering (UCS) /Supplement 0 >> def"
    yield "/CMapName /Adobe-Identity-UCS def /CMapType 2 def"
    yield "1 begincodespacerange <0000> <ffff> endcodespacerange"
    entries = [
        f"<{code:04x}> <{one.encode('utf-16-be').hex()}>" for code, one in enumerate(letters, 1)
    ]
    for first in range(0, len(entries), _MAP_BLOCK):
        block = entries[first : first + _MAP_BLOCK]
        yield from (f"{len(block)} beginbfchar", *block, "endbfchar")
    yield "endcmap CMapName currentdict /CMap defineresource pop end end"


@cache
def _font_file() -> bytes:
    """Its glyph is a diagonal with no area, from which viewers take the box to highlight."""
    pen, names = TTGlyphPen(None), [".notdef", "letter"]
    pen.moveTo((0, _DESCENT))
    pen.lineTo((_WIDTH, _ASCENT))
    pen.closePath()
    font = FontBuilder(_EM)
    font.updateHead(created=0, modified=0)  # The same pages must give the same bytes.
    font.setupGlyphOrder(names)
    font.setupCharacterMap({})
    font.setupGlyf(dict.fromkeys(names, pen.glyph()))
    font.setupHorizontalMetrics(dict.fromkeys(names, (_WIDTH, 0)))
    font.setupHorizontalHeader(ascent=_ASCENT, descent=_DESCENT)
    font.setupNameTable({"familyName": _FONT, "styleName": "Regular", "psName": _FONT})
    font.setupPost()
    font.save(file := io.BytesIO())
    return file.getvalue()
