"""A PDF's own text in the place of OCR."""

from pss_inference.reading.page import read_page
from pss_inference.reading.settings import Reader
from tests.support.pages import LINES, with_layer


def test_a_sound_text_layer_is_used_and_a_garbled_one_is_not():
    def lines(layer, used=True):
        return list(read_page(with_layer(layer), 0, Reader(text_layer=used)).lines)

    marked = [line.replace("20417", "20418") for line in LINES]
    assert lines(marked) == marked
    assert lines(marked, used=False) == lines([line[::-1] for line in LINES]) == LINES
