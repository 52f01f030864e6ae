"""How often content is taken for a blank page, and how many blank backs are recognised."""

from collections.abc import Iterable
from pathlib import Path

import typer

from benchmarks.page_cases import BLANK, CAPTURES, CONTENT, case
from pss_cli.printing import print_table
from pss_inference.page_data import Blank
from pss_inference.reading.page import read_image
from pss_inference.reading.settings import Reader


def count_blank(kind: str, capture: str, seeds: range, mistakes: Path | None) -> int:
    count = 0
    for seed in seeds:
        page = case(kind, capture, seed)
        is_blank = read_image(page, Reader()) == Blank()
        count += is_blank
        if mistakes and is_blank != (kind in BLANK):
            mistakes.mkdir(parents=True, exist_ok=True)
            page.save(mistakes / f"{kind}, {capture}, {seed}.png")
    return count


def report(title: str, kinds: Iterable[str], seeds: range, mistakes: Path | None) -> None:
    counts = {kind: [count_blank(kind, one, seeds, mistakes) for one in CAPTURES] for kind in kinds}
    rows = [[kind, *map(str, row)] for kind, row in counts.items()]
    print_table([[f"Taken as blank, of {len(seeds)}", *CAPTURES], *rows])
    blank, pages = sum(map(sum, counts.values())), len(counts) * len(CAPTURES) * len(seeds)
    print(f"{title}: {blank} of {pages}, {blank / pages:.1%}\n")


def main(each: int = 10, seed: int = 1000, mistakes: Path | None = None) -> None:
    """Judges EACH synthetic pages of every kind and capture, and saves wrong ones in MISTAKES.

    The thresholds were chosen on seeds below 100.
    """
    seeds = range(seed, seed + each)
    report("Content wrongly dropped", CONTENT, seeds, mistakes)
    report("Blank backs recognised", BLANK, seeds, mistakes)


if __name__ == "__main__":
    typer.run(main)
