"""How often a document gets the right date.

`dates.tsv` is model-labelled from pictures of random first pages. Those whose date is unclear do
not count. The table has rows for three references:

- "Held out" has up to two pages from each source, which were labelled without the program's
  answers. It is for reporting only: do not study its errors or fit a rule to it.
- "Design" has the other labelled pages, on which the rules were designed.
- "Named" has the wide files with a date in their original name, which also served for the design.
  That date is often the day of an upload, or of a meeting that the file was attached to.
"""

import csv
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from pathlib import Path, PurePath

import typer

from pss_cli.printing import print_table
from pss_inference.encoding.pool import single_threaded
from pss_inference.filing.dates import date_of
from pss_inference.filing.heading import quick_heading
from pss_inference.filing.whole_page import read_lines
from pss_inference.page_data import Features
from pss_inference.reading.settings import LANGUAGES, Reader
from pss_inference.scans.opening import DecodedPage, load_page
from training.documents import read_documents

_SAMPLES = {"held-out": "Held out", "design": "Design"}
_YEAR_FIRST = re.compile(r"(?<!\d)((?:19|20)\d\d)[-_. ]?([01]\d)[-_. ]?([0-3]\d)(?![\dX])")
_YEAR_LAST = re.compile(r"(?<!\d)(\d\d?)[-_. ](\d\d?)[-_. ](?:20)?(\d\d)(?!\d)")


def date_in_name(name: str, is_american: bool) -> date | None:
    with suppress(ValueError):
        if match := _YEAR_FIRST.search(name):
            return date(*map(int, match.groups()))
        if match := _YEAR_LAST.search(name):
            first, second, year = map(int, match.groups())
            return date(2000 + year, *((first, second) if is_american else (second, first)))
    return None


def _rows(path: Path) -> list[dict[str, str]]:
    return [*csv.DictReader(path.read_text().splitlines(), delimiter="\t")]


def dated_files(wide: Path) -> dict[PurePath, date]:
    english = {row["source"] for row in _rows(wide / "SOURCES.tsv") if row["language"] == "en"}
    found = {}
    for row in _rows(wide / "MANIFEST.tsv"):
        file = PurePath(row["file"]).with_suffix(".tif")
        if day := date_in_name(PurePath(row["original"]).name, file.parent.name in english):
            found[file] = day
    return found


def _references(corpus: Path, unpacked: Path) -> Iterator[tuple[Path, date | None, list[str]]]:
    """Each file, its date, and the rows of the table in which it counts."""
    for row in _rows(Path(__file__).with_suffix(".tsv")):
        folder, _, rest = row["file"].partition("/")
        if row["date"] == "unclear":
            continue
        day = None if row["date"] == "none" else date.fromisoformat(row["date"])
        file = unpacked / rest if folder == "wide" else corpus / row["file"]
        yield file, day, [f"{_SAMPLES[row['sample']]}, with {'a date' if day else 'none'}"]
    for name, day in dated_files(corpus / "wide").items():
        yield unpacked / name, day, ["Named", f"Named: {name.parent.name}"]


def main(corpus: Path, unpacked: Path, cache: Path | None = None) -> None:
    """UNPACKED holds the pages of CORPUS/wide. "Quick" is without reading the whole page."""
    single_threaded()
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    references = [*_references(corpus, unpacked)]
    documents = read_documents([file for file, _, _ in references], Reader(), cache)
    for (file, day, groups), document in zip(references, documents, strict=True):
        first = (Features(arrays=page.arrays, lines=page.lines) for page in document.readings)
        quick = next((quick_heading(page).date for page in first), None)
        found = quick or _date_on_picture(file)
        for group in groups:
            counts[group].update(["Files", _outcome(found, day), f"Quick: {_outcome(quick, day)}"])
    outcomes = "right", "other", "none"
    columns = "Files", *outcomes, *(f"Quick: {outcome}" for outcome in outcomes)
    rows = [[name, *(str(own[one]) for one in columns)] for name, own in sorted(counts.items())]
    print_table([["", *columns], *rows])


def _date_on_picture(file: Path) -> date | None:
    """A PDF's own text is not used, since a scan has none."""
    lines = read_lines(DecodedPage(load_page(file, 0)), LANGUAGES)
    return date_of(lines or [], is_whole_page=True)


def _outcome(found: date | None, truth: date | None) -> str:
    return "none" if found is None else "right" if found == truth else "other"


if __name__ == "__main__":
    typer.run(main)
