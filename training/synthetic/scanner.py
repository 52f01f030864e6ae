"""What a sheet-fed scanner does to a page."""

import random

import cv2
import numpy as np
from PIL import Image


def degrade(page: Image.Image, rng: random.Random, *, tidy: bool = False) -> Image.Image:
    """Return a mode 1 scan, of the same size, of a mode L or 1 page.

    `tidy` stands for a clean scanner and fresh paper: less skew, no holes and no dark edge.
    """
    width, height = page.size
    wear = 0.35 if tidy else 1.0
    # Real scans come at any resolution, so lengths follow the page: 1 is a pixel of A4 at 200 dpi.
    unit = min(width, height) / 1654
    motion = cv2.getRotationMatrix2D(
        (width / 2, height / 2), rng.gauss(0, 0.5) * wear, 1 + rng.uniform(-0.02, 0.015) * wear
    )
    motion[:, 2] += np.array([rng.uniform(-16, 16) * unit * wear for _ in range(2)])
    grey = cv2.warpAffine(np.asarray(page.convert("L")), motion, page.size, borderValue=(255,))
    grey = cv2.GaussianBlur(grey, (3, 3), max(0.1, rng.uniform(0.4, 0.9) * unit))

    for _ in range(int(rng.expovariate(1 / 50) * wear**2)):
        spot = rng.randrange(width), rng.randrange(height)
        cv2.circle(grey, spot, round(rng.choice((0, 1, 1, 1, 2)) * unit), (0,), -1)
    if not tidy and rng.random() < 0.15:
        x, fill = round(rng.uniform(70, 100) * unit), rng.choice((-1, 2))
        for offset in rng.choice(((-315, 315), (-945, -315, 315, 945), (-850, 0, 850))):
            cv2.circle(grey, (x, round(height / 2 + offset * unit)), round(23 * unit), (0,), fill)
    if not tidy and rng.random() < 0.12:
        corners = [(0, 0), (width, 0), (width, height), (0, height)]
        side = rng.randrange(4)
        cv2.line(grey, corners[side - 1], corners[side], (0,), 1 + int(rng.uniform(4, 36) * unit))

    # On blurred edges, a low threshold thins the strokes and a high one thickens them.
    return Image.fromarray(grey > round(150 + rng.uniform(-35, 45) * wear))
