"""How many double feeds and swapped sheets are marked for review, and how many intact documents.

A document is numbered if two of its pages or more, and at least half, were read with their
position as their number. Each of its pages is left out in turn, as a double feed does, and one
pair of neighbours is swapped. The model cuts each such stream, between the documents that stand
before and after it in its source. Only marks for a sheet count, only in a document that had none
when it was intact, and only on the page after the fault or on one of that page's two neighbours.
"""

import random
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path

import typer

from pss_cli.printing import print_table
from pss_inference.filing import sheets
from pss_inference.models.model import Model, load_model
from pss_inference.page_data import EncodedPage, Features, Reading
from pss_inference.reading.settings import Reader
from pss_inference.scans.folders import find_files
from pss_inference.segmentation.events import DocumentCompleted, Event
from pss_inference.segmentation.step import StreamState, close, step
from training.documents import Document, read_documents

FAULTS = {sheets.FIRST_MISSING, sheets.MISSING, sheets.LAST_MISSING, sheets.OUT_OF_ORDER}
Pages = Sequence[EncodedPage]


def _encoded(model: Model, document: Document) -> Pages:
    return [model.encode([one])[0] if isinstance(one, Reading) else one for one in document.pages]


def _advanced(model: Model, state: StreamState, pages: Pages) -> tuple[StreamState, list[Event]]:
    events = []
    for page in pages:
        state, new = step(model, state, page, (0, state.pages))
        events += new
    return state, events


def marks(model: Model, state: StreamState, pages: Pages, following: Pages) -> set[int]:
    """The indexes of those `pages`, which come next in a stream, that get a mark for a sheet."""
    after, events = _advanced(model, state, [*pages, *following])
    return {
        page - state.pages - 1
        for event in events + close(after, "end")
        if isinstance(event, DocumentCompleted)
        for page, reasons in event.review_reasons.items()
        if state.pages < page <= state.pages + len(pages) and FAULTS.intersection(reasons)
    }


def _faulty(pages: Pages) -> Iterator[tuple[str, int, Pages]]:
    """Each kind of fault, the index of the page that follows it, and the pages."""
    printed = {n: page for n, page in enumerate(pages) if isinstance(page, Features)}
    numbers = {n: page.arrays["numbers"] for n, page in printed.items()}
    right = [rows[rows[:, 0] == n + 1] for n, rows in numbers.items()]
    if sum(map(bool, map(len, right))) < max(2, len(pages) / 2):
        return
    total = "with" if any(rows[:, 1].any() for rows in right) else "without"
    for n in printed:
        place = "first" if n == 0 else f"last, {total} a total" if n == max(printed) else "middle"
        yield f"Double feed: {place}", n, [*pages[:n], *pages[n + 1 :]]
    n = random.Random(len(pages)).randrange(len(pages) - 1)
    yield "Swapped", n, [*pages[:n], pages[n + 1], pages[n], *pages[n + 2 :]]


def main(corpus: Path, cache: Path | None = None, held_out: bool = False) -> None:
    """HELD_OUT takes every other folder of CORPUS: those that the rules were not designed on."""
    folders = sorted(filter(Path.is_dir, corpus.iterdir()))
    read = read_documents(find_files(folders[1::2] if held_out else folders), Reader(), cache)
    model, tried, marked = load_model(), Counter[str](), Counter[str]()
    for _, group in groupby(read, key=lambda document: document.source):
        documents = [_encoded(model, document) for document in group]
        state = StreamState(stream="", stream_id="")
        for pages, following in zip(documents, [*documents[1:], []], strict=True):
            cases = [*_faulty(pages)]
            is_false = bool(marks(model, state, pages, following[:1]))
            results = [("Intact", is_false), *[("Intact and numbered", is_false)] * bool(cases)]
            for name, place, faulty in () if is_false else cases:
                found = any(abs(n - place) <= 1 for n in marks(model, state, faulty, following[:1]))
                results += [(name, found), *[("Double feed", found)] * (name != "Swapped")]
            tried.update(name for name, _ in results)
            marked.update(name for name, found in results if found)
            state, _ = _advanced(model, state, pages)
    rows = [[name, str(tried[name]), f"{marked[name] / tried[name]:.1%}"] for name in sorted(tried)]
    print_table([["", "Cases", "Marked"], *rows])


if __name__ == "__main__":
    typer.run(main)
