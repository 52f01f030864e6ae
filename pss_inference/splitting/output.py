"""The folder that `pss split` writes: a PDF for each document, and a hidden record of them."""

import logging
import uuid
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from pss_inference.encoding.encoder import Encoder
from pss_inference.errors import UnreadableError
from pss_inference.pdf.builder import PageFile, PdfOptions, page_files, write_pdf
from pss_inference.pdf.folder import PdfFolder
from pss_inference.pdf.naming import file_name
from pss_inference.segmentation.documents import Page
from pss_inference.segmentation.events import DocumentCompleted, Event, PageRejected
from pss_inference.splitting.stacks import Stack, split
from pss_inference.storage.files import HIDDEN

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Problem:
    """A message about input that could not be put into a PDF."""

    message: str


class Written(BaseModel, frozen=True):
    """A line of `.pss/STREAM_ID.jsonl`."""

    format: Literal[1] = 1
    file: str
    size: int
    pages: tuple[int, ...]  # Those in the file, by number in the stream.
    document: DocumentCompleted

    def record_in(self, folder: Path, anew: bool = False) -> None:
        path = folder / HIDDEN / f"{self.document.stream_id}.jsonl"
        with path.open("wb" if anew else "ab") as record:
            record.write(self.model_dump_json().encode() + b"\n")

    def line(self, folder: Path) -> str:
        line = f"{folder / self.file}\tpages {self.document.first_page}-{self.document.last_page}"
        doubts = ", ".join(map(str, self.document.review_pages))
        return f"{line}\treview page {doubts}" if doubts else line


def write_document(
    files: Sequence[PageFile],
    pages: Sequence[Page],
    document: DocumentCompleted,
    folder: PdfFolder,
    options: PdfOptions,
) -> tuple[Written, list[str]]:
    """Build and file the PDF of `pages`, which lie in `files`. Also returns its shortcomings."""
    staged = folder.hidden / f"{uuid.uuid4().hex}.partial"
    shortcomings = write_pdf(files, staged, options)
    size, numbers = staged.stat().st_size, tuple(page.number for page in pages)
    name = folder.file(staged, file_name(document))
    return Written(file=name, size=size, pages=numbers, document=document), shortcomings


def split_to_folder(
    encoder: Encoder,
    stacks: Sequence[Stack],
    out: Path | str,
    options: PdfOptions | None = None,
    on_page: Callable[[], None] = lambda: None,
) -> Iterator[Event | Written | Problem]:
    """Events as they are decided, and documents as the pool writes them."""
    folder, options = PdfFolder(Path(out)), options or PdfOptions()
    folder.create()
    writing: deque[tuple[DocumentCompleted, Future[tuple[Written, list[str]]]]] = deque()
    recorded: set[str] = set()

    def finished(wait: bool) -> Iterator[Written | Problem]:
        while writing and (wait or writing[0][1].done()):
            document, future = writing.popleft()
            try:
                written, shortcomings = future.result()
            except UnreadableError as error:
                pages = f"pages {document.first_page}-{document.last_page}"
                yield Problem(f"{document.stream}, {pages}: no PDF was written: {error}")
                continue
            for shortcoming in shortcomings:
                log.error("%s: %s", written.file, shortcoming)
            written.record_in(folder.path, anew=document.stream_id not in recorded)
            recorded.add(document.stream_id)
            yield written

    for stack, events in split(encoder, stacks):
        on_page()
        for event in events:
            yield event
            if isinstance(event, PageRejected):
                offset, index = stack.pages[event.page - 1]
                yield Problem(f"{stack.files[offset]}, page {index + 1}: {event.reason}")
            elif isinstance(event, DocumentCompleted):
                pages = options.included(event.pages)
                files = page_files(pages, stack.files.__getitem__)
                future = encoder.pool.submit(
                    write_document, files, pages, event, folder, options, time_scale=len(pages)
                )
                writing.append((event, future))
        yield from finished(wait=False)
    yield from finished(wait=True)
