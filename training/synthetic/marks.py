"""Ink that is not type: logos, signatures and stamps."""

import math
import random

import cv2
import numpy as np

from training.synthetic.sheet import CENTRE, Font, Sheet


def logo(sheet: Sheet, x: int, y: int, size: int, rng: random.Random) -> None:
    mark = Sheet((size, size))
    half, style = size // 2, rng.randrange(3)
    if style == 0:
        cell = size // rng.randint(2, 4)
        for left in range(0, size - cell + 1, cell):
            for top in range(0, size - cell + 1, cell):
                mark.box(left + 3, top + 3, cell - 8, cell - 8, rng.choice((-1, -1, 3)))
    elif style == 1:
        for radius in range(half - 8, 6, -rng.randint(14, 24)):
            turn, sweep = rng.randrange(360), rng.randint(220, 360)
            cv2.ellipse(mark.ink, (half, half), (radius, radius), turn, 0, sweep, (255,), 8)
    else:
        for radius, shade in ((half, 255), (half * 3 // 5, 0), (half // 4, 255)):
            angles = np.linspace(0, math.tau, rng.choice((3, 4, 5, 6, 40)), endpoint=False)
            corners = half + radius * np.stack([np.sin(angles), -np.cos(angles)], axis=1)
            cv2.fillPoly(mark.ink, [corners.astype(np.int32)], (shade,))
    sheet.paste(mark.ink, x, y)


def signature(sheet: Sheet, x: float, y: float, rng: random.Random) -> None:
    """Scribble along the line `y`: loops of uneven height, with a tall one to start each name."""
    slant, rise, stroke = rng.uniform(0, 0.7), rng.uniform(-0.02, 0.12), rng.choice((1, 2, 2))
    for loops in (rng.randint(1, 4), rng.randint(4, 9)):
        t = np.linspace(0, loops, loops * 24)
        heights = [rng.uniform(28, 42), *(rng.choice((3, 6, 9, 13, 28)) for _ in range(loops))]
        up = np.interp(t, range(loops + 1), heights) * (0.4 - np.cos(t * math.tau))
        along = t * rng.uniform(16, 28) + rng.uniform(5, 14) * np.sin(t * math.tau)
        path = np.stack([x + along + slant * up, y - up - rise * along], axis=1)
        cv2.polylines(sheet.ink, [path.astype(np.int32)], False, (255,), stroke, cv2.LINE_AA)
        x += along[-1] + 25


def stamp(sheet: Sheet, x: float, y: float, lines: list[str], rng: random.Random) -> None:
    """Press a rubber stamp, askew, with its centre at (x, y)."""
    mark = Sheet((400, 300))
    font = Font(rng.choice(("LiberationSans", "DejaVuSerif")), 36, bold=True)
    if rng.random() < 0.7:
        mark.box(40, 85, 320, 130, rng.randint(2, 5))
    else:
        cv2.ellipse(mark.ink, (200, 150), (190, 100), 0, 0, 360, (255,), 4)
    for row, line in enumerate(lines):
        mark.text(200, 108 + 50 * row, line, font.fit(line, 280), CENTRE)
    turn = cv2.getRotationMatrix2D((200, 150), rng.uniform(-16, 16), 1)
    pressure = np.random.default_rng(rng.getrandbits(32)).uniform(0.15, 1, (300, 400))
    ink = cv2.warpAffine(mark.ink, turn, (400, 300)) * pressure
    sheet.paste(ink.astype(np.uint8), round(x) - 200, round(y) - 150)
