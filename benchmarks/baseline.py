"""The paper's pipeline: whole-page pytesseract and float32 VGG-16, one process per core."""

import multiprocessing
import os
import sys
import time
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.scanning import pages_of
from pss_inference.encoding.pool import single_threaded, usable_cores
from pss_inference.scans.folders import scan_files
from pss_inference.scans.opening import load_page

Pages = Sequence[tuple[Path, int]]


def pages_in(scan: Path) -> list[tuple[Path, int]]:
    return list(pages_of(scan_files(scan)))


@cache
def _vgg() -> Any:
    os.environ["OMP_THREAD_LIMIT"] = "1"
    import torch

    from pss_inference.models.paper.networks import Vgg
    from training.recipes.imagenet import imagenet_weights
    from training.recipes.paper import VGG

    single_threaded()
    torch.set_num_threads(1)
    return Vgg(imagenet_weights(VGG)).requires_grad_(False)


def _one_page(place: tuple[Path, int]) -> None:
    import cv2
    import pytesseract
    import torch
    from PIL import Image

    paper = cv2.threshold(np.asarray(load_page(*place)), 0, 255, cv2.THRESH_OTSU)[1]
    pytesseract.image_to_string(Image.fromarray(paper > 0))
    _vgg()(torch.tensor(cv2.resize(paper, (224, 224), interpolation=cv2.INTER_AREA))[None])


def _pool() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(usable_cores(), multiprocessing.get_context("spawn"), _vgg)


def _timed(place: tuple[Path, int]) -> float:
    start = time.perf_counter()
    _one_page(place)
    return time.perf_counter() - start


def seconds_per_page(pages: Pages, sample: int) -> float:
    """For one page on one core, with every core at work. Loading is left out."""
    chosen = [pages[i] for i in np.linspace(0, len(pages) - 1, min(sample, len(pages)), dtype=int)]
    with _pool() as pool:
        list(pool.map(_one_page, chosen[:1] * usable_cores()))
        return float(np.mean(list(pool.map(_timed, chosen))))


if __name__ == "__main__":
    with _pool() as cold:
        list(cold.map(_one_page, pages_in(Path(sys.argv[1]))))
