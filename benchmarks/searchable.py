"""`pss split --searchable` beside OCRmyPDF. It needs the packages ocrmypdf and poppler-utils."""

import ctypes
import html
import os
import random
import re
import resource
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pypdfium2
import typer
from rapidfuzz.distance import Levenshtein

from benchmarks.known_pages import KINDS, REPORTING_FACES, TUNING_FACES, KnownWord, known_page
from pss_cli.printing import print_table
from pss_inference.encoding.pool import usable_cores
from pss_inference.scans.folders import find_files
from pss_inference.scans.opening import count_pages
from pss_inference.scans.originals import build_pdf
from streams.local.processes import PSS

app = typer.Typer(help=__doc__, add_completion=False)

_LONGEST_DOCUMENT = 4  # Pages taken from one file, so that the stack has many sources.
_PR_SET_CHILD_SUBREAPER = 36
_PLAIN_QUOTES = str.maketrans("‘’“”", "''\"\"")


class Run(NamedTuple):
    """The PDFs that a program made of a stack, and the seconds that it took."""

    pdfs: list[Path]
    wall: float
    cpu: float


class Extracted(NamedTuple):
    """A page's words with their boxes by pdftotext, and in their order by PDFium."""

    placed: list[KnownWord]
    ordered: list[str]


def _run(command: Sequence[object], out: Path) -> Run:
    # The pool's processes outlive their parents, and count only if this process adopts them.
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    out.mkdir()
    cpu, start = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]), time.perf_counter()
    subprocess.run([*map(str, command)], check=True, stdout=subprocess.DEVNULL)
    wall = time.perf_counter() - start
    with suppress(ChildProcessError):
        while os.wait():
            pass
    cpu = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - cpu
    return Run(sorted(out.glob("*.pdf")), wall, cpu)


def side_by_side(pages: Sequence[tuple[bytes | Path, int]], folder: Path) -> dict[str, Run]:
    """Both programs get the pages as one PDF, and every core. It prints their times."""
    (stack := folder / "stack.pdf").write_bytes(build_pdf(pages))
    ours, theirs, cores = folder / "pss", folder / "ocrmypdf", usable_cores()
    options = "-O0", "--output-type=pdf", "--quiet", f"--jobs={cores}"
    runs = {
        "pss": _run([*PSS, "split", stack, "--searchable", "--out", ours], ours),
        "OCRmyPDF": _run(["ocrmypdf", *options, stack, theirs / "stack.pdf"], theirs),
    }
    rows = [[f"{len(pages)} pages, {cores} cores", *runs, "Ratio"]]
    for name, (one, other) in (
        ("Wall seconds", [run.wall for run in runs.values()]),
        ("CPU seconds", [run.cpu for run in runs.values()]),
    ):
        rows.append([name, f"{one:.1f}", f"{other:.1f}", f"{other / one:.1f}x"])
    print_table(rows)
    return runs


def extracted(pdfs: Sequence[Path]) -> Iterator[Extracted]:
    for pdf in pdfs:
        listing = subprocess.check_output(["pdftotext", "-bbox", pdf, "-"], text=True)
        pages = listing.translate(_PLAIN_QUOTES).split("<page ")[1:]
        for listed, page in zip(pages, pypdfium2.PdfDocument(pdf), strict=True):
            placed = [
                KnownWord(html.unescape(text), np.array(re.findall(r'"(.+?)"', box), float))
                for box, text in re.findall(r"<word (.+?)>(.+?)</word>", listed)
            ]
            text = page.get_textpage().get_text_range()
            yield Extracted(placed, text.translate(_PLAIN_QUOTES).split())


def errors(truth: Sequence[KnownWord], found: Extracted) -> tuple[int, int, int]:
    """Wrong words: in any order; with those out of place; and with those out of order.

    In any order, it is the greater of the words missing and the words added. A word is in
    place if its box covers the middle of its print.
    """
    texts, most = [word.text for word in truth], max(len(truth), len(found.placed))
    right = Counter(texts) & Counter(word.text for word in found.placed)
    in_place = sum(any(_is_at(word, other) for other in found.placed) for word in truth)
    return most - right.total(), most - in_place, Levenshtein.distance(texts, found.ordered)


def _is_at(word: KnownWord, found: KnownWord) -> bool:
    if word.text != found.text:
        return False
    middle = (word.box[:2] + word.box[2:]) / 2
    return bool(((found.box[:2] < middle) & (middle < found.box[2:])).all())


@app.command()
def words(count: int = 7, seed: int = 1000, tuning: bool = False) -> None:
    """Word errors on `count` pages of each kind. Tune only with --tuning, and seeds under 1000."""
    faces = TUNING_FACES if tuning else REPORTING_FACES
    kinds = [kind for kind in KINDS for _ in range(count)]
    pages = [known_page(kind, faces, seed + number) for number, kind in enumerate(kinds)]
    with tempfile.TemporaryDirectory() as folder:
        runs = side_by_side([(page.file, 0) for page in pages], Path(folder))
        wrong = [
            [errors(page.words, one) for page, one in zip(pages, extracted(run.pdfs), strict=True)]
            for run in runs.values()
        ]
    rows = [["pss, OCRmyPDF", "Words", "Wrong", "Or out of place", "Or out of order"]]
    for kind in (*KINDS, "All"):
        chosen = [number for number, one in enumerate(kinds) if kind in (one, "All")]
        total = sum(len(pages[number].words) for number in chosen)
        shares = np.array(wrong)[:, chosen].sum(1).T / total
        rows.append([kind, str(total), *(f"{ours:.2%}, {theirs:.2%}" for ours, theirs in shares)])
    print_table(rows)


@app.command()
def speed(documents: Path, pages: int = 100, seed: int = 0) -> None:
    """Times on a stack that is drawn at random from the TIFF files in DOCUMENTS."""
    files = [file for file in find_files([documents]) if file.suffix == ".tif"]
    random.Random(seed).shuffle(files)
    drawn = [
        (file, index)
        for file in files[:pages]
        for index in range(min(count_pages(file), _LONGEST_DOCUMENT))
    ]
    with tempfile.TemporaryDirectory() as folder:
        runs = side_by_side(drawn[:pages], Path(folder))
        ours, theirs = (
            [Counter(word.text for word in page.placed) for page in extracted(run.pdfs)]
            for run in runs.values()
        )
    same = sum((one & other).total() for one, other in zip(ours, theirs, strict=True))
    counts = [sum(page.total() for page in found) for found in (ours, theirs)]
    print(f"pss found {counts[0]} words and OCRmyPDF {counts[1]}; {same} are the same")


if __name__ == "__main__":
    app()
