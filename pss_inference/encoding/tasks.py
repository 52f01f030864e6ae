"""What the pool's processes do with a page. They are forked with this module loaded."""

import time

import numpy as np

import pss_inference.models.default.preparation  # noqa: F401  # Loaded once, before the fork.
from pss_inference.encoding.pool import ask_parent
from pss_inference.errors import PssError
from pss_inference.models.model import prepare_page
from pss_inference.models.registry import RecipeName
from pss_inference.page_data import ReadPage, Unanalysed
from pss_inference.reading.ocr.line_reader import line_reader
from pss_inference.reading.ocr.recogniser import recognise_on_processor
from pss_inference.reading.page import read_page
from pss_inference.reading.settings import Reader
from pss_inference.scans.opening import ScanData, load_page


def warm_up(reader: Reader) -> None:
    line_reader(reader.languages, recognise_on_processor).read(np.zeros((8, 8), np.uint8))


def read_and_prepare(
    data: ScanData, index: int, reader: Reader, recipe: RecipeName, on_gpu: bool = False
) -> tuple[ReadPage | Unanalysed, float]:
    """The page as the recipe's networks take it, and the seconds that this took."""
    start = time.perf_counter()
    recognise = ask_parent if on_gpu else recognise_on_processor  # Only the parent has the card.
    page: ReadPage | Unanalysed
    try:
        page = prepare_page(read_page(data, index, reader, recognise), recipe)
    except PssError:  # The page does not decode, or the installation is at fault.
        raise
    except Exception as error:
        page = Unanalysed.from_error(error)
    return page, time.perf_counter() - start


def decode_only(data: ScanData, index: int) -> None:
    load_page(data, index)
