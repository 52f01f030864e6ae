"""The time of a 5-page query after encoding, and the memory, as the index grows tenfold."""

import multiprocessing
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil
import typer

from pss_cli.printing import print_table
from pss_inference.arrays import Array
from pss_inference.retrieval.search import Searcher
from pss_inference.retrieval.store import IndexStore
from pss_inference.retrieval.summary import BUCKETS, Summary, merged

PAGES_EACH = 10  # As in the paper's collection.


def variant(real: list[Summary], pages: int, rng: np.random.Generator) -> Summary:
    """A synthetic document: a real one with a fifth of its words changed, on pages of several."""

    def changed(terms: Array) -> Array:
        others = rng.integers(BUCKETS, size=len(terms))
        return merged(
            np.where(rng.random(len(terms)) < 0.2, others, terms["bucket"]), terms["weight"]
        )

    base, *rest = (real[number] for number in rng.integers(len(real), size=pages))
    drawn = [page for one in (base, *rest) for page in one.pages][:pages]
    numbered = [replace(page, number=number) for number, page in enumerate(drawn, 1)]
    return Summary(changed(base.title), changed(base.body), base.look, numbered)


def measure(folder: Path, queries: list[Summary]) -> tuple[float, float, float]:
    searcher, times = Searcher(IndexStore(folder, create=False)), []
    for query in queries:
        start = time.perf_counter()
        searcher.search(query, 10)
        times.append(time.perf_counter() - start)
    return times[0], float(np.quantile(times[1:], 0.95)), psutil.Process().memory_info().rss / 2**20


def main(documents: Path, pages: int = 70_000, cache: Path | None = None) -> None:
    """DOCUMENTS is a folder of real ones, from which the index's are made."""
    from benchmarks.retrieval import summaries_of  # Not in the process that is measured.

    real, rng, rows = [*summaries_of(documents, cache).values()], np.random.default_rng(0), []
    queries = [variant(real, 5, rng) for _ in range(60)]
    with tempfile.TemporaryDirectory() as name:
        store = IndexStore(folder := Path(name), create=True)
        for size in (pages, 10 * pages):
            with store.writing():
                while store.total * PAGES_EACH < size:
                    store.add(str(store.total), None, "", variant(real, PAGES_EACH, rng))
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
                first, usual, memory = fresh.submit(measure, folder, queries).result()
            rows.append([f"{size:,}", f"{1000 * usual:.0f}", f"{first:.2f}", f"{memory:.0f}"])
    print_table([["Pages", "Query at p95, ms", "First query, s", "MB"], *rows])


if __name__ == "__main__":
    typer.run(main)
