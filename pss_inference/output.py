"""The folder that `pss split` writes: a PDF for each document, and a hidden record of them."""

import filecmp
import uuid
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from pss_inference.assembly import Page, PdfOptions, file_name, write_pdf
from pss_inference.atomic import locked, names_like
from pss_inference.encoder import Encoder
from pss_inference.errors import UnreadableError
from pss_inference.events import DocumentCompleted, Event, PageRejected
from pss_inference.split import Stack, split

HIDDEN = ".pss"
REPLACED = Path(HIDDEN, "replaced")  # Where PDFs go that a correction has replaced.


@dataclass(frozen=True)
class Problem:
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
    pages: dict[int, Page], folder: Path, document: DocumentCompleted, options: PdfOptions
) -> Written:
    """Another document's file is never overwritten, and the same one is not written twice."""
    (folder / HIDDEN).mkdir(parents=True, exist_ok=True)
    staged = folder / HIDDEN / f"{uuid.uuid4().hex}.partial"
    write_pdf([*pages.values()], staged, options)
    size = staged.stat().st_size
    with locked(folder / HIDDEN / "lock"):
        names = names_like(folder / file_name(document))
        path = next(n for n in names if not n.exists() or filecmp.cmp(n, staged, shallow=False))
        staged.replace(path)
    return Written(file=path.name, size=size, pages=(*pages,), document=document)


def split_to_folder(
    encoder: Encoder,
    stacks: Sequence[Stack],
    out: Path | str,
    options: PdfOptions | None = None,
    on_page: Callable[[], None] = lambda: None,
) -> Iterator[Event | Written | Problem]:
    """Events as they are decided, and documents as the pool writes them."""
    folder, options = Path(out), options or PdfOptions()
    (folder / HIDDEN).mkdir(parents=True, exist_ok=True)
    writing: deque[tuple[DocumentCompleted, Future[Written]]] = deque()
    recorded: set[str] = set()

    def finished(wait: bool) -> Iterator[Written | Problem]:
        while writing and (wait or writing[0][1].done()):
            document, future = writing.popleft()
            try:
                written = future.result()
            except UnreadableError as error:
                pages = f"pages {document.first_page}-{document.last_page}"
                yield Problem(f"{document.stream}, {pages}: no PDF was written: {error}")
                continue
            written.record_in(folder, anew=document.stream_id not in recorded)
            recorded.add(document.stream_id)
            yield written

    for stack, events in split(encoder, stacks):
        on_page()
        for event in events:
            yield event
            if isinstance(event, PageRejected):
                at = stack.pages[event.page - 1]
                yield Problem(f"{stack.files[at.offset]}, page {at.index + 1}: {event.reason}")
            elif isinstance(event, DocumentCompleted):
                pages = options.pages(event, stack.files.__getitem__)
                future = encoder.pool.submit(
                    write_document, pages, folder, event, options, time_scale=len(pages)
                )
                writing.append((event, future))
        yield from finished(wait=False)
    yield from finished(wait=True)
