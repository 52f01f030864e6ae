"""How often a document gets the date that its publisher put in its file's name.

That name is not always the document's own date, so 100% is out of reach. Every other family of
sources, in sorted order, was used to design the rules, and the rest were not.
"""

import csv
import re
from collections import Counter, defaultdict
from contextlib import suppress
from datetime import date
from pathlib import Path, PurePath

import typer

from pss_cli.printing import print_table
from pss_inference.encoding.pool import single_threaded
from pss_inference.filing.heading import quick_heading, read_heading
from pss_inference.models.default.description import describe
from pss_inference.page_data import Reading
from pss_inference.reading.page import read_page
from pss_inference.reading.settings import LANGUAGES, Reader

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


def dated_files(wide: Path) -> dict[PurePath, tuple[date, bool]]:
    """For each file with a date in its name, that date and whether its family is held out."""
    english = {row["source"] for row in _rows(wide / "SOURCES.tsv") if row["language"] == "en"}
    found = {}
    for row in _rows(wide / "MANIFEST.tsv"):
        file = PurePath(row["file"]).with_suffix(".tif")
        if day := date_in_name(PurePath(row["original"]).name, file.parent.name in english):
            found[file] = day
    held_out = sorted({file.parts[0] for file in found})[1::2]
    return {file: (day, file.parts[0] in held_out) for file, day in found.items()}


def main(wide: Path, unpacked: Path, languages: str = LANGUAGES) -> None:
    """WIDE holds the corpus's manifests, and UNPACKED its pages."""
    single_threaded()
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for file, (day, is_held_out) in dated_files(wide).items():
        page = read_page(unpacked / file, 0, Reader(languages=languages))
        glanced = quick_heading(describe(page)).date if isinstance(page, Reading) else None
        found = glanced or read_heading([(unpacked / file, 0)], languages).date
        for group in (file.parent.name, "~ held out" if is_held_out else "~ designed on"):
            counts[group].update(["all", *_outcome(found, day), *_outcome(glanced, day, " quick")])
    columns = "right", "other", "none", "right quick", "other quick"
    rows = [
        [name, str(own["all"]), *(f"{own[column] / own['all']:.0%}" for column in columns)]
        for name, own in sorted(counts.items())
    ]
    print_table([["Source", "Files", *columns], *rows])


def _outcome(found: date | None, truth: date, suffix: str = "") -> list[str]:
    return [("right" if found == truth else "other" if found else "none") + suffix]


if __name__ == "__main__":
    typer.run(main)
