"""Files in and answers out: `pss index` and `pss similar`, and the same from Python."""

import hashlib
import logging
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import astuple, replace
from functools import cached_property
from itertools import islice, tee
from pathlib import Path
from typing import Self

from pss_inference.encoding.encoder import Encoder, Encoding
from pss_inference.errors import PssError, UnreadableError
from pss_inference.models.manifest import read_model
from pss_inference.page_data import EncodedPage, Features, Rejected, Unanalysed
from pss_inference.progress import track
from pss_inference.retrieval.baseline import BaselineSearcher, Method
from pss_inference.retrieval.search import Answer, Searcher
from pss_inference.retrieval.store import IndexedDocument, IndexStore
from pss_inference.retrieval.summary import Summary, encoder_id, summarise
from pss_inference.scans.folders import find_files, stream_name

log = logging.getLogger(__name__)

Report = Callable[[str], None]


def summary_of(name: object, pages: Iterable[EncodedPage]) -> Summary:
    numbered = dict(enumerate(pages, 1))
    for number, page in numbered.items():
        if isinstance(page, Rejected):
            raise UnreadableError(f"{name}, page {number}: {page.reason}")
        if isinstance(page, Unanalysed):
            log.error("%s, page %d is not searched: %s\n%s", name, number, *astuple(page))
    content = {number: page for number, page in numbered.items() if isinstance(page, Features)}
    if not content:
        failed = any(isinstance(page, Unanalysed) for page in numbered.values())
        cause = "no page could be analysed" if failed else "every page is blank"
        raise UnreadableError(f"{name}: {cause}")
    summary = summarise(content)
    if len(summary.body) < 3:
        log.warning("%s has no text, so it is compared by its look alone", name)
    return summary


def _digest(file: Path) -> str:
    try:
        with file.open("rb") as content:
            return hashlib.file_digest(content, "sha256").hexdigest()
    except OSError as error:
        raise UnreadableError(f"{file}: {error.strerror}") from None


class Library:
    """An index. Files go by their absolute paths, and their folders are their types."""

    def __init__(
        self, folder: Path | str, create: bool = True, encoding: Encoding | None = None
    ) -> None:
        self._folder = Path(folder)
        self.store = IndexStore(self._folder, create)
        self.searcher = Searcher(self.store)
        self._encoding = replace(encoding or Encoding(), model=None, every_line=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if "encoder" in vars(self):
            self.encoder.close()
        self.store.database.close()

    @cached_property
    def encoder(self) -> Encoder:
        self.store.use_encoder(encoder_id(read_model()))
        return Encoder(self._encoding)

    def _summaries(self, files: Sequence[Path]) -> Iterator[Summary | UnreadableError]:
        if not files:
            return
        counts, again = tee((file, self.encoder.count(file)) for file in files)
        pages = self.encoder.encode_all(
            (file, index) for file, n in again if isinstance(n, int) for index in range(n)
        )
        for file, count in counts:
            try:
                yield summary_of(file, islice(pages, count) if isinstance(count, int) else [count])
            except UnreadableError as error:
                yield error

    def add(self, *paths: Path | str, report: Report = log.warning) -> list[Path]:
        """Files, and folders with all that is in them. Gives those that were new or changed."""
        files = find_files([Path(path).resolve() for path in paths])
        return self.add_files(files, lambda file: stream_name(file.parent), report)

    def add_files(
        self,
        files: Sequence[Path],
        type_of: Callable[[Path], str | None],
        report: Report = log.warning,
    ) -> list[Path]:
        digests, own = {}, self._folder.resolve()
        for file in files:
            known = self.store.named(str(file))
            try:
                if file.parent != own and (digest := _digest(file)) != (known and known.digest):
                    digests[file] = digest
            except UnreadableError as error:
                report(str(error))
        added, files = [], [*digests]
        for file, summary in zip(track(files, "Indexing"), self._summaries(files), strict=True):
            if isinstance(summary, UnreadableError):
                report(str(summary))
                continue
            with self.store.writing():
                self.store.add(str(file), type_of(file), digests[file], summary)
            added.append(file)
        return added

    def remove(self, document: Path | str) -> list[str]:
        """A file, all the files in a folder, or a document from the bus by its id."""
        path = str(Path(document).resolve())
        with self.store.writing():
            inside = [one.name for one in self.store.within(path.rstrip(os.sep) + os.sep)]
            removed = [name for name in (str(document), path, *inside) if self.store.remove(name)]
        if not removed:
            raise PssError(f"{document}: not in the index")
        return removed

    def _stored(self, document: Path | str) -> IndexedDocument | None:
        """An indexed document is not read again, unless its file has changed."""
        file = Path(document).resolve()
        known = self.store.named(str(file)) or self.store.named(str(document))
        if known and not (file.is_file() and _digest(file) != known.digest):
            return known
        if not file.is_file():
            raise UnreadableError(f"{document}: no such file, and no such document in the index")
        return None

    def answers(
        self, documents: Sequence[Path | str], top: int, method: Method | None = None
    ) -> Iterator[Answer | UnreadableError]:
        """One for each document, by the default or by one of the paper's methods."""
        if not self.store.database.value("SELECT total FROM words"):
            raise PssError(f"{self._folder}: the index is empty; `pss index` adds documents")
        queries: list[IndexedDocument | Path | UnreadableError] = []
        for document in documents:
            try:
                queries.append(self._stored(document) or Path(document).absolute())
            except UnreadableError as error:
                queries.append(error)
        # New files are read side by side, ahead of their turn.
        summaries = self._summaries([query for query in queries if isinstance(query, Path)])
        searcher = (
            BaselineSearcher(self.store, method, lambda: self.encoder.pool)
            if method
            else self.searcher
        )
        for query in queries:
            if isinstance(query, IndexedDocument):
                yield searcher.search(self.store.with_pages(query), top, query.name)
            elif isinstance(query, UnreadableError):
                yield query
            elif isinstance(summary := next(summaries), UnreadableError):
                yield summary
            else:
                yield searcher.search(summary, top, str(query.resolve()))

    def similar(self, document: Path | str, top: int = 10) -> Answer:
        """For a file or an indexed document, which is itself left out of the answer."""
        (answer,) = self.answers([document], top)
        if isinstance(answer, UnreadableError):
            raise answer
        return answer
