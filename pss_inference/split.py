"""Files to events and PDFs, with no broker."""

import hashlib
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from pathlib import Path

from pss_inference.atomic import replacing
from pss_inference.encoder import Encoder
from pss_inference.errors import UnreadableError
from pss_inference.events import DocumentCompleted, Event, PageRejected, Position
from pss_inference.originals import build_pdf
from pss_inference.scans import scan_files, stream_name
from pss_inference.segmenter import StreamState, close, step


@dataclass(frozen=True)
class Stack:
    """One stream's pages: those of a file, or of a folder's files."""

    name: str
    id: str
    files: list[Path]
    pages: list[Position]

    def locate(self, page: int) -> tuple[Path, int]:
        """The file that holds a page (from 1), and its index there (from 0)."""
        position = self.pages[page - 1]
        return self.files[position.offset], position.index

    def pages_of(self, document: DocumentCompleted) -> list[tuple[Path, int]]:
        pages, omitted = range(document.first_page, document.last_page + 1), set(document.omitted)
        return [self.locate(page) for page in pages if page not in omitted]


def open_stacks(inputs: Sequence[Path], count_pages: Callable[[Path], int]) -> list[Stack]:
    stacks = []
    for number, (path, files) in enumerate([(path, scan_files(path)) for path in inputs]):
        name = stream_name(path)
        identity = hashlib.sha256(f"{number} {name}".encode())
        pages = []
        for offset, file in enumerate(files):
            with file.open("rb") as content:
                identity.update(hashlib.file_digest(content, "sha256").digest())
            pages += [Position(offset=offset, index=i) for i in range(count_pages(file))]
        stacks.append(Stack(name, identity.hexdigest()[:20], files, pages))
    return stacks


def split(encoder: Encoder, stacks: Sequence[Stack]) -> Iterator[tuple[Stack, list[Event]]]:
    """For each page in turn, its stack and the events that it gives."""
    encoded = encoder.encode_all(
        (stack.files[page.offset], page.index) for stack in stacks for page in stack.pages
    )
    for stack in stacks:
        state = StreamState(stream=stack.name, stream_id=stack.id)
        for position, page in zip(stack.pages, encoded, strict=False):
            state, events = step(encoder.model, state, page, position)
            yield stack, events + close(state, "end") if position == stack.pages[-1] else events


@dataclass(frozen=True)
class Problem:
    message: str


@dataclass(frozen=True)
class Written:
    path: Path
    document: DocumentCompleted

    def __str__(self) -> str:
        line = f"{self.path}\tpages {self.document.first_page}-{self.document.last_page}"
        doubts = ", ".join(map(str, self.document.review_pages))
        return f"{line}\treview page {doubts}" if doubts else line


def split_to_folder(
    encoder: Encoder, stacks: Sequence[Stack], folder: Path, on_page: Callable[[], None]
) -> Iterator[Event | Written | Problem]:
    """Events as they are decided, and documents as the pool writes them."""
    folder.mkdir(parents=True, exist_ok=True)
    writing: deque[tuple[DocumentCompleted, Future[Path]]] = deque()

    def finished(wait: bool) -> Iterator[Written | Problem]:
        while writing and (wait or writing[0][1].done()):
            document, future = writing.popleft()
            try:
                yield Written(future.result(), document)
            except UnreadableError as error:
                pages = f"pages {document.first_page}-{document.last_page}"
                yield Problem(f"{document.stream}, {pages}: no PDF was written: {error}")

    for stack, events in split(encoder, stacks):
        on_page()
        for event in events:
            yield event
            if isinstance(event, PageRejected):
                file, index = stack.locate(event.page)
                yield Problem(f"{file}, page {index + 1}: {event.reason}")
            elif isinstance(event, DocumentCompleted):
                pages = stack.pages_of(event)
                future = encoder.pool.submit(
                    write_document, pages, folder, event, time_scale=len(pages)
                )
                writing.append((event, future))
        yield from finished(wait=False)
    yield from finished(wait=True)


def write_document(
    pages: Sequence[tuple[Path, int]], folder: Path, document: DocumentCompleted
) -> Path:
    """Named for its stream and first page. Another document's file is never overwritten."""
    pdf = build_pdf(pages)
    name = Path(document.stream).stem.encode()[:180].decode(errors="ignore")
    stem = f"{name}-{document.first_page:05}"
    path, copy = folder / f"{stem}.pdf", 1
    while True:
        try:
            path.touch(exist_ok=False)  # Claims the name against other writers.
            break
        except FileExistsError:
            if path.read_bytes() == pdf:
                return path
            copy += 1
            path = folder / f"{stem}_{copy}.pdf"
    with replacing(path) as partial:
        partial.write_bytes(pdf)
    return path
