"""The folder that `pss split` writes: a PDF for each document, and a hidden record of them."""

import logging
import uuid
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from pss_inference.encoding.encoder import Encoder
from pss_inference.errors import UnreadableError
from pss_inference.pdf.builder import PageFile, PdfOptions, left_out, page_files, write_pdf
from pss_inference.pdf.folder import PdfFolder
from pss_inference.pdf.naming import file_name
from pss_inference.segmentation.corrections import is_from_correction
from pss_inference.segmentation.documents import Page
from pss_inference.segmentation.events import (
    DocumentCompleted,
    DocumentStarted,
    Event,
    PageRejected,
    StreamClosed,
)
from pss_inference.segmentation.extras import LeftOut, doubts, phrase
from pss_inference.splitting.inputs import InputFile, remove_old_copies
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
    left_out: tuple[LeftOut, ...] = ()
    # With these, a correction is built as this PDF was. The files go by their offsets.
    options: PdfOptions = PdfOptions()
    inputs: dict[int, InputFile] = {}

    def record_in(self, folder: Path, anew: bool = False) -> None:
        path = folder / HIDDEN / f"{self.document.stream_id}.jsonl"
        with path.open("wb" if anew else "ab") as record:
            record.write(self.model_dump_json().encode() + b"\n")

    def line(self, folder: Path) -> str:
        line = f"{folder / self.file}\tpages {self.document.first_page}-{self.document.last_page}"
        if self.document.review_pages:
            line += f"\treview page {', '.join(map(str, self.document.review_pages))}"
        return f"{line}\t{phrase(self.left_out)}" if self.left_out else line


def write_document(
    files: Sequence[PageFile],
    pages: Sequence[Page],
    document: DocumentCompleted,
    folder: PdfFolder,
    options: PdfOptions,
    replaced: Mapping[str, str] | None = None,
) -> tuple[Written, list[str]]:
    """Build and file the PDF of `pages`, which lie in `files`. Also returns its shortcomings."""
    staged = folder.hidden / f"{uuid.uuid4().hex}.partial"
    shortcomings = write_pdf(files, staged, options)
    size, numbers = staged.stat().st_size, tuple(page.number for page in pages)
    name = folder.file(staged, file_name(document), replaced=replaced)
    lacking = tuple(left_out(document, numbers))
    written = Written(
        file=name, size=size, pages=numbers, document=document, left_out=lacking, options=options
    )
    return written, shortcomings


@dataclass
class _Pending:
    """A document that the pool is writing."""

    document: DocumentCompleted
    inputs: dict[int, InputFile]
    result: Future[tuple[Written, list[str]]]
    # What was left out after it, once it is known whether it is its stream's last.
    trailing: tuple[LeftOut, ...] | None = None

    @property
    def is_ready(self) -> bool:
        return self.trailing is not None and self.result.done()


def _begin(
    encoder: Encoder,
    stack: Stack,
    document: DocumentCompleted,
    folder: PdfFolder,
    options: PdfOptions,
) -> _Pending:
    inputs = {
        offset: InputFile.of(stack.files[offset], stack.digests[offset])
        for offset in dict.fromkeys(offset for offset, _ in document.source.pages)
    }
    if doubts(document.source.extras, [page.number for page in document.pages]):
        for file in inputs.values():
            file.keep_copy(folder.path)
    pages = options.included(document)
    work = page_files(document, pages, stack.files.__getitem__), pages, document, folder, options
    return _Pending(
        document, inputs, encoder.pool.submit(write_document, *work, time_scale=len(pages))
    )


def _corrected(stacks: Sequence[Stack], folder: PdfFolder) -> set[str]:
    """The ids of the stacks whose PDFs in the folder a clerk has changed."""
    found = set()
    for record in folder.hidden.glob("*.jsonl") if (folder.hidden / "review.db").exists() else ():
        try:
            files = [*map(Written.model_validate_json, record.read_bytes().split(b"\n")[:-1])]
        except ValidationError:
            continue
        if any(is_from_correction(one.document) for one in files):
            # A stack's id differs under another model, but its name and its files do not.
            digests = {file.sha256 for one in files for file in one.inputs.values()}
            scanned = files[0].document.stream, digests
            same = (s for s in stacks if (s.name, {*s.digests.values()}) == scanned)
            found |= {record.stem, *(stack.id for stack in same)}
    return found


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
    remove_old_copies(folder.path)
    corrected = _corrected(stacks, folder)
    for name in [stack.name for stack in stacks if stack.id in corrected]:
        log.warning(
            "%s has been corrected in review, so its PDFs in %s are not made again", name, out
        )
    writing: deque[_Pending] = deque()
    recorded: set[str] = set()

    def finished(wait: bool) -> Iterator[Written | Problem]:
        while writing and (wait or writing[0].is_ready):
            pending = writing.popleft()
            document = pending.document
            try:
                written, shortcomings = pending.result.result()
            except UnreadableError as error:
                pages = f"pages {document.first_page}-{document.last_page}"
                yield Problem(f"{document.stream}, {pages}: no PDF was written: {error}")
                continue
            for shortcoming in shortcomings:
                log.error("%s: %s", written.file, shortcoming)
            lacking = written.left_out + (pending.trailing or ())
            written = written.model_copy(update={"inputs": pending.inputs, "left_out": lacking})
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
            elif stack.id in corrected:
                continue
            elif isinstance(event, DocumentCompleted):
                writing.append(_begin(encoder, stack, event, folder, options))
            elif isinstance(event, DocumentStarted | StreamClosed):
                trailing = event.left_out if isinstance(event, StreamClosed) else ()
                if writing and writing[-1].trailing is None:
                    writing[-1].trailing = trailing
                elif trailing:
                    log.info("%s gives no document: %s", stack.name, phrase(trailing))
        yield from finished(wait=False)
    yield from finished(wait=True)
