"""How often content is taken for a blank page, and how many blank backs are recognised."""

import time
from collections.abc import Iterable
from pathlib import Path

import cv2
import numpy as np
import typer

from benchmarks.page_cases import BLANK, CAPTURES, CONTENT, case
from pss_cli.printing import print_table
from pss_inference.page_data import Blank
from pss_inference.reading.page import read_image
from pss_inference.reading.settings import Reader


def judge(kind: str, capture: str, seed: int, mistakes: Path | None) -> tuple[bool, float]:
    """Whether the page is taken as blank, and the seconds of CPU that reading it took."""
    page, start = case(kind, capture, seed), time.process_time()
    is_blank = read_image(page, Reader()) == Blank()
    seconds = time.process_time() - start
    if mistakes and is_blank != (kind in BLANK):
        mistakes.mkdir(parents=True, exist_ok=True)
        page.save(mistakes / f"{kind}, {capture}, {seed}.png")
    return is_blank, seconds


def report(title: str, kinds: Iterable[str], seeds: range, mistakes: Path | None) -> None:
    rows, blank = [[f"Taken as blank, of {len(seeds)}", *CAPTURES, "ms a page"]], []
    for kind in kinds:
        results = np.array([[judge(kind, one, n, mistakes) for n in seeds] for one in CAPTURES])
        verdicts, seconds = results.T  # Each (seeds, captures).
        counts = (f"{count:.0f}" for count in verdicts.sum(0))
        rows.append([kind, *counts, f"{1000 * np.median(seconds):.0f}"])
        blank += verdicts.ravel().tolist()
    print_table(rows)
    print(f"{title}: {sum(blank):.0f} of {len(blank)}, {np.mean(blank):.1%}\n")


def main(each: int = 10, seed: int = 2000, mistakes: Path | None = None) -> None:
    """Judges EACH synthetic pages of every kind and capture, and saves wrong ones in MISTAKES.

    The thresholds were chosen on seeds below 2000.
    """
    cv2.setNumThreads(1)  # As in the pool.
    seeds = range(seed, seed + each)
    report("Content wrongly dropped", CONTENT, seeds, mistakes)
    report("Blank backs recognised", BLANK, seeds, mistakes)


if __name__ == "__main__":
    typer.run(main)
