"""The type that a document gets from an archive that has its class, and from one that lacks it."""

import tempfile
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path

import typer

from benchmarks.retrieval import summaries_of
from pss_cli.printing import print_table
from pss_inference.retrieval.search import Searcher
from pss_inference.retrieval.store import IndexStore
from pss_inference.retrieval.summary import Summary

Documents = Mapping[Path, Summary]


def outcomes(filed: Documents, queries: Documents) -> Iterator[tuple[str, str]]:
    """Each query's class, and what it got. A query is never compared with itself."""
    with tempfile.TemporaryDirectory() as folder:
        searcher = Searcher(store := IndexStore(Path(folder), create=True))
        with store.writing():
            for file, summary in filed.items():
                store.add(str(file), file.parent.name, "", summary)
        for file, summary in queries.items():
            kind, own = searcher.search(summary, 1, str(file)).suggested_type, file.parent.name
            yield own, "right" if kind == own else "wrong" if kind else "none"


def table(found: Documents) -> list[list[str]]:
    classes = sorted({file.parent.name for file in found})
    known, left_out = [*outcomes(found, found)], list[tuple[str, str]]()
    for name in classes:
        own = {file: one for file, one in found.items() if file.parent.name == name}
        left_out += outcomes({file: one for file, one in found.items() if file not in own}, own)
    rows = [["", "Documents", "Right", "Wrong", "None", "None, with its class left out"]]
    groups = {name: [name] for name in classes} | {"Every other class": classes[::2]}
    for name, group in (groups | {"The rest": classes[1::2], "All": classes}).items():
        a, b = (Counter(got for own, got in one if own in group) for one in (known, left_out))
        counts = a["right"], a["wrong"], a["none"], b["none"]
        rows.append([name, str(a.total()), *(f"{count / a.total():.1%}" for count in counts)])
    return rows


def main(documents: Path, cache: Path | None = None) -> None:
    """DOCUMENTS holds one folder for each class."""
    print_table(table(summaries_of(documents, cache)))


if __name__ == "__main__":
    typer.run(main)
