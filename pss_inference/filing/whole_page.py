"""Every line of a page, for its date and its title."""

import math

import numpy as np
from PIL import Image

from pss_inference.filing.doubtful_lines import with_dates_reread
from pss_inference.filing.printed import UNREAD, Line, lines_of
from pss_inference.filing.written_dates import dates_in
from pss_inference.models.default.description import describe
from pss_inference.page_data import Reading
from pss_inference.reading.ocr.direction import in_reading_order
from pss_inference.reading.ocr.line_reader import line_reader
from pss_inference.reading.page import read_image
from pss_inference.reading.settings import Reader
from pss_inference.reading.words.page import FINEST, PlacedLine, read_words
from pss_inference.scans.opening import DecodedPage

_DESCENT = 0.25  # As a share of the height of tall letters.


def read_lines(page: DecodedPage, languages: str) -> list[Line] | None:
    """None if the page is blank or a separator sheet.

    A PDF's own text is the best. A scan goes to the word reader, which reads boxed and poor print
    better than the reader that cuts the stream.
    """
    reader = Reader(
        "every-line" if page.text_layer else "head-and-foot", languages, text_layer=True
    )
    reading = read_image(page.grey, reader, page.text_layer, page.has_comments)
    if not isinstance(reading, Reading):
        return None
    rows = zip(lines_of(describe(reading)), reading.arrays["read"].tolist(), strict=True)
    lines = [line._replace(sure=sure / 100) for line, (_, sure) in rows]
    if page.text_layer:
        return lines
    grey, zoom = page.grey, math.sqrt(FINEST / math.prod(page.grey.size))
    if zoom < 1:
        size = math.ceil(grey.width * zoom), math.ceil(grey.height * zoom)
        grey = grey.resize(size, Image.Resampling.BOX)
    placed = read_words(grey, languages)
    placed = with_dates_reread(placed, np.asarray(grey), line_reader(languages))
    return with_missed_dates(upright_lines(placed, grey.size), lines)


def with_missed_dates(lines: list[Line], head_and_foot: list[Line]) -> list[Line]:
    """The word reader may lose a line that touches a logo or a box, and the other may have it."""
    for other in head_and_foot:
        if UNREAD not in other.text and dates_in(other.folded):
            same = [line for line in lines if _overlap(line, other)]
            if not any(dates_in(line.folded) for line in same):
                lines = [*(line for line in lines if line not in same), other]
    return sorted(lines, key=lambda line: line.top + line.bottom)


def _overlap(line: Line, other: Line) -> bool:
    is_level = line.top < (other.top + other.bottom) / 2 < line.bottom
    return is_level and line.left < other.right and other.left < line.right


def upright_lines(placed: list[PlacedLine], size: tuple[int, int]) -> list[Line]:
    """From the top down, on a page of this size that is turned as most of its print runs."""
    if not placed:
        return []
    texts = [in_reading_order(" ".join(word.text for word in line.words)) for line in placed]
    lengths = [*map(len, texts)]
    # Points are complex numbers, so that one division turns them.
    axes = np.array([[size[0], size[1] * 1j, 0] @ line.to_page for line in placed])
    along = np.sum(lengths * np.exp(1j * np.angle(axes[:, 0])))
    axes /= along / abs(along)
    paper = np.array([0, size[0], size[1] * 1j, complex(*size)]) / (along / abs(along))
    heights = np.abs(axes[:, 1])
    body = np.median(np.repeat(heights, lengths))
    lines = []
    for text, line, own, height in zip(texts, placed, axes, heights, strict=True):
        start, end = min(one.left for one in line.words), max(one.right for one in line.words)
        corners = own @ [[start, end], [1, -_DESCENT], [1, 1]]
        left, right = (np.sort(corners.real) - paper.real.min()) / np.ptp(paper.real)
        top, bottom = (np.sort(corners.imag) - paper.imag.min()) / np.ptp(paper.imag)
        if own[0].real > abs(own[0].imag):  # Print up the margin is a stamp or a form's number.
            sure = np.average(
                [one.sure for one in line.words], weights=[len(one.text) for one in line.words]
            )
            lines.append(Line(text, *map(float, (left, top, right, bottom, height / body, sure))))
    return sorted(lines, key=lambda line: line.top + line.bottom)
