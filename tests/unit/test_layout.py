"""The quick ways of measuring a page give what the plain ones give."""

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pss_inference.models.default.signature import BITS, PARTS, likeness_table
from pss_inference.models.default.typeface import _squared_distances
from pss_inference.reading.components import find_components
from pss_inference.reading.dirt import Scale, without_borders_and_streaks
from pss_inference.reading.layout import _neighbours, find_glyphs

SEEDS, SIDES = st.integers(0, 999), st.integers(1, 40)


@settings(max_examples=60)
@given(SEEDS, SIDES, SIDES, st.sampled_from([0, 0.2, 0.45, 0.7, 1]))
def test_components_are_those_that_opencv_traces(seed, height, width, density):
    ink = (np.random.default_rng(seed).random((height, width)) < density).astype(np.uint8)
    count, labels = cv2.connectedComponents(ink)
    expected = []
    for label in sorted(range(1, count), key=lambda label: (labels == label).argmax()):
        alone = (labels == label).astype(np.uint8)
        contours, _ = cv2.findContours(alone, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
        area = -sum(cv2.contourArea(contour, oriented=True) for contour in contours)
        expected.append((list(cv2.boundingRect(alone)), area, len(contours) - 1))
    found = find_components(np.packbits(ink, axis=1))
    assert [*zip(*(values.tolist() for values in found), strict=True)] == expected


def test_glyphs_are_print_of_either_colour_but_no_rules_specks_or_arrows():
    ink = np.zeros((400, 300), np.uint8)
    ink[20:40, 30:40] = ink[60:63, 30:33] = ink[80, 30:60] = 255  # A letter, a dot and a scratch.
    cv2.rectangle(ink, (30, 100), (39, 111), 255)  # A nought of hairlines.
    ink[60:75, 100:115] = 255 * np.tri(15)
    ink[150:153, 20:280] = ink[10:140, 250:253] = 255
    ink[200:300, 40:240], ink[240:260, 100:110] = 255, 0
    assert find_glyphs(ink).glyphs.tolist() == [
        [100, 240, 10, 20],
        [30, 100, 10, 12],
        [30, 20, 10, 20],
    ]


@settings(max_examples=10)
@given(SEEDS)
def test_a_glyphs_neighbour_is_the_nearest_even_in_a_far_corner(seed):
    rng = np.random.default_rng(seed)
    glyphs = rng.integers((1600, 2100, 8, 8), (1680, 2180, 20, 20), (150, 4))
    centres = glyphs[:, :2] + glyphs[:, 2:] / 2
    apart = np.square(centres[:, None] - centres).sum(2)
    assert np.square(_neighbours(glyphs)[2]).sum(1).tolist() == np.sort(apart)[:, 1].tolist()


@pytest.mark.parametrize("extra", range(4))
@pytest.mark.parametrize("turns", range(4))
def test_borders_and_streaks_go_and_a_mark_stays_whatever_the_size(extra, turns):
    mark = np.zeros((800 + extra, 600 + extra), np.uint8)
    mark[300:320, 300:320] = 255
    mask = mark.copy()
    mask[:40, 100:200] = mask[43, 95:205] = mask[:, 558:560] = 255
    rest = without_borders_and_streaks(np.rot90(mask, turns).copy(), Scale(4))
    np.testing.assert_array_equal(rest, np.rot90(mark, turns))


def test_the_table_of_likenesses_has_every_pair():
    signatures = np.random.default_rng(0).integers(256, size=(37, PARTS, BITS // 8), dtype=np.uint8)
    differing = np.unpackbits(signatures[:, None] ^ signatures, axis=-1).mean(-1)
    table = likeness_table(signatures)
    np.testing.assert_allclose(table[..., :PARTS], np.cos(np.pi * differing), atol=1e-6)


def test_distances_between_glyphs_are_exact():
    a, b = np.random.default_rng(0).integers(-127, 128, (2, 30, 40))
    np.testing.assert_array_equal(_squared_distances(a, b), np.square(a[:, None] - b).sum(2))
