"""Our line recogniser, against Tesseract."""

import numpy as np
import pytesseract
import pytest
from PIL import Image, ImageDraw, ImageOps

from pss_inference.encoding.encoder import Encoder, Encoding
from pss_inference.errors import PssError
from pss_inference.reading.ocr.line_reader import line_reader
from tests.support.pages import FONT, LINES


def printed(text):
    image = Image.new("L", (900, 60))
    ImageDraw.Draw(image).text((5, 5), text, 255, FONT)
    return image.crop(image.getbbox())


@pytest.mark.parametrize("text", LINES[:2])
def test_a_line_reads_as_tesseract_reads_it(text):
    paper = ImageOps.expand(ImageOps.invert(printed(text)), 8, 255)
    theirs = pytesseract.image_to_string(paper, config="--psm 7").strip()
    ours = line_reader("eng").read(np.asarray(printed(text)))
    assert ours.text == theirs == text and ours.confidence > 85


def test_languages_are_a_setting_and_a_missing_one_names_its_package():
    ink = np.asarray(printed(text := "Größere Straßen für Müller"))
    assert line_reader("eng").read(ink).text != text == line_reader("eng+deu").read(ink).text
    with pytest.raises(PssError, match="install the package tesseract-ocr-tir"):
        Encoder(Encoding(languages="eng+tir"))
