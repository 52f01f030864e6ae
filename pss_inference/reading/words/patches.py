"""The connected patches of ink in a picture."""

from typing import NamedTuple

import cv2
import numpy as np

from pss_inference.arrays import Array

INK = 80  # Of 255. What is paler may be the other side showing through.


class Patches(NamedTuple):
    """The first patch is the paper, whose box and area are 0."""

    labels: Array  # Each pixel's patch.
    boxes: Array  # (patches, 4): left, top, width and height.
    areas: Array


def black_and_white(ink: Array) -> Array:
    return cv2.threshold(ink, INK, 255, cv2.THRESH_BINARY)[1]


def find_patches(ink: Array) -> Patches:
    """Measuring the runs of ink in each row is much faster than OpenCV's statistics."""
    black = black_and_white(ink)
    count, labels = cv2.connectedComponents(black)
    padded = cv2.copyMakeBorder(black, 0, 0, 1, 1, cv2.BORDER_CONSTANT).ravel()
    edges = np.flatnonzero(padded[1:] != padded[:-1])
    (y, x), lengths = np.divmod(edges[::2], black.shape[1] + 2), edges[1::2] - edges[::2]
    patch, sides = labels[y, x].astype(int), np.zeros((4, count), int)
    sides[:2, 1:] = max(black.shape)
    np.minimum.at(sides[0], patch, x)
    np.minimum.at(sides[1], patch, y)
    np.maximum.at(sides[2], patch, x + lengths)
    np.maximum.at(sides[3], patch, y + 1)
    sides[2:] -= sides[:2]
    return Patches(labels, sides.T, np.bincount(patch, lengths, count))
