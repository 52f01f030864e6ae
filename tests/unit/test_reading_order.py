"""The order of a page's lines, and the dictionary that settles doubtful words."""

import random

import numpy as np
import pytest

from pss_inference.reading.ocr.spelling import Alphabet, Letter
from pss_inference.reading.ocr.tesseract import language_files
from pss_inference.reading.ocr.traineddata import read_dictionary
from pss_inference.reading.words.order import reading_order


def prose(rng, left, top, width, lines):
    lengths = [width * rng.uniform(0.85, 1) for _ in range(lines - 1)] + [width / 3]
    return [(left, top + 50 * n, left + one, top + 50 * n + 40) for n, one in enumerate(lengths)]


def columns(rng, top):
    count, gutter = rng.choice((2, 3)), rng.randint(50, 120)
    pitch = (2000 + gutter) / count
    return [
        line
        for n in range(count)
        for line in prose(
            rng, n * pitch, top + rng.randrange(20), pitch - gutter, rng.randint(5, 12)
        )
    ]


def table(rng, top):
    """With narrow cells in close rows, or with two wide cells in rows that stand apart."""
    pitch, cells = rng.choice(
        [(50, [(0, 200), (300, 900), (1000, 1100), (1700, 2000)]), (90, [(0, 800), (1000, 1900)])]
    )
    tops = [top + pitch * row for row in range(rng.randint(3, 10))]
    return [(left, y, right - rng.randrange(60), y + 40) for y in tops for left, right in cells]


@pytest.mark.parametrize("seed", range(30))
def test_columns_are_read_in_turn_and_tables_by_rows(seed):
    rng = random.Random(seed)
    boxes = [(600, 0, 1400, 80)]
    for part in rng.choices((columns, table, lambda rng, top: prose(rng, 0, top, 2000, 3)), k=4):
        boxes += part(rng, max(box[3] for box in boxes) + 120)
    shuffled = rng.sample(boxes, len(boxes))
    assert [shuffled[index] for index in reading_order(np.array(shuffled))] == boxes


def test_words_and_numbers_are_plausible_with_punctuation_where_it_belongs():
    dictionary = read_dictionary(language_files("eng")[0])
    good = ["several", "(Several),", "SEVERAL", "well-known", "$1,250.00", "09/25/2014"]
    bad = ["severa]", "{several)", "seVeral", "severalq", "0@/25", "12O5", ""]
    assert [*filter(dictionary.is_plausible, good + bad)] == good


def test_other_spellings_come_in_order_of_likelihood():
    alphabet = Alphabet({(code,): Letter(text, "Latin") for code, text in enumerate("abc")}, 3)
    odds = np.array([[0.6, 0.39, 0.01, 0], [0, 0, 0, 1], [0, 0, 0.8, 0.2]])
    assert [*alphabet.other_spellings(odds)] == ["bc", "a", "b"]
