"""The folder that `pss split` writes: a PDF for each document, and a hidden record of them."""

import datetime
import logging
import uuid
from collections import defaultdict, deque
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from pss_inference.encoding.encoder import Encoder
from pss_inference.errors import UnreadableError
from pss_inference.pdf import DEFAULT_NAME
from pss_inference.pdf.builder import DateAndTitle, PageFile, PdfOptions, left_out, page_files
from pss_inference.pdf.folder import PdfFolder
from pss_inference.pdf.naming import NameTemplate
from pss_inference.segmentation import reasons
from pss_inference.segmentation.corrections import is_from_correction
from pss_inference.segmentation.documents import Page
from pss_inference.segmentation.events import (
    DocumentCompleted,
    DocumentStarted,
    Event,
    PageRejected,
    PageSkipped,
    StreamClosed,
)
from pss_inference.segmentation.extras import LeftOut, doubts, phrase
from pss_inference.splitting.inputs import InputFile, remove_old_copies
from pss_inference.splitting.stacks import Stack, split
from pss_inference.splitting.writing import write_with_heading
from pss_inference.storage.files import HIDDEN

log = logging.getLogger(__name__)

TypeOf = Callable[[Sequence[tuple[Path, int]]], str | None]  # From a document's files and indexes.


@dataclass(frozen=True)
class Problem:
    """A message about input that could not be put into a PDF."""

    message: str


class Naming(BaseModel, frozen=True):
    """All that a PDF's name is made from, besides its document."""

    template: str = DEFAULT_NAME
    type: str | None = None
    scanned: datetime.date | None = None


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
    naming: Naming = Naming()
    skipped: tuple[PageSkipped, ...] = ()  # The stream's separators since the line before.

    def record_in(self, folder: Path, anew: bool = False) -> None:
        path = folder / HIDDEN / f"{self.document.stream_id}.jsonl"
        with path.open("wb" if anew else "ab") as record:
            record.write(self.model_dump_json().encode() + b"\n")

    def line(self, folder: Path) -> str:
        line = f"{folder / self.file}\tpages {self.document.first_page}-{self.document.last_page}"
        if self.document.review_pages:
            line += f"\treview page {', '.join(map(str, self.document.review_pages))}"
        if self.left_out:
            line += f"\t{phrase(self.left_out)}"
        if self.naming.type:
            line += f"\ttype {' '.join(self.naming.type.split())}"
        why = self.document.review_reasons
        return f"{line}\t{reasons.phrase(why)}" if why else line


def _read_record(path: Path) -> list[Written]:
    return [*map(Written.model_validate_json, path.read_bytes().split(b"\n")[:-1])]


class _Staged:
    """A PDF that is built under a hidden name, and then filed under its own."""

    def __init__(
        self,
        pages: Sequence[Page],
        document: DocumentCompleted,
        folder: PdfFolder,
        options: PdfOptions,
        naming: Naming,
    ) -> None:
        self.document, self._folder, self._options, self._naming = document, folder, options, naming
        self._numbers = tuple(page.number for page in pages)
        self._path = folder.hidden / f"{uuid.uuid4().hex}.partial"

    @property
    def work(self) -> tuple[Path, PdfOptions, DateAndTitle, DocumentCompleted | None]:
        """What `write_with_heading` takes after the files."""
        document, is_named = (
            self.document,
            NameTemplate(self._naming.template).uses("date", "title"),
        )
        reads = not document.described and (is_named or is_from_correction(document))
        heading = document.date, document.title
        return self._path, self._options, heading, document if reads else None

    def file(
        self,
        heading: DateAndTitle,
        replaced: Mapping[str, str] | None = None,
        taken: Collection[str] = (),
    ) -> Written:
        document = self.document.model_copy(update={"date": heading[0], "title": heading[1]})
        kind = document.document_type if document.described else self._naming.type
        wanted = NameTemplate(self._naming.template).name(document, kind, self._naming.scanned)
        size = self._path.stat().st_size
        return Written(
            file=self._folder.file(self._path, wanted, replaced=replaced, taken=taken),
            size=size,
            pages=self._numbers,
            document=document,
            left_out=tuple(left_out(document, self._numbers)),
            options=self._options,
            naming=self._naming,
        )


def write_document(
    files: Sequence[PageFile],
    pages: Sequence[Page],
    document: DocumentCompleted,
    folder: PdfFolder,
    options: PdfOptions,
    replaced: Mapping[str, str] | None = None,
    naming: Naming | None = None,
) -> tuple[Written, list[str]]:
    """Build and file a corrected PDF of `pages`, which lie in `files`. Gives its shortcomings."""
    naming = naming or _recorded_naming(folder, document.stream_id, pages[0].number)
    staged = _Staged(pages, document, folder, options, naming)
    heading, shortcomings = write_with_heading(files, *staged.work)
    return staged.file(heading, replaced), shortcomings


def _recorded_naming(folder: PdfFolder, stream_id: str, page: int) -> Naming:
    """That of the PDF that first held the page. A type stays with a document's first page."""
    earlier = _read_record(folder.hidden / f"{stream_id}.jsonl")
    origin = next((one for one in earlier if one.document.page(page)), earlier[0])
    is_first = origin.pages[0] >= page
    return origin.naming if is_first else origin.naming.model_copy(update={"type": None})


@dataclass
class _Pending:
    """A document that the pool is writing."""

    staged: _Staged
    stack: Stack
    result: Future[tuple[DateAndTitle, list[str]]]
    # What was left out after it, once it is known whether it is its stream's last.
    trailing: tuple[LeftOut, ...] | None = None

    @property
    def is_ready(self) -> bool:
        return self.trailing is not None and self.result.done()


def _inputs(
    stack: Stack, document: DocumentCompleted, skipped: Sequence[PageSkipped] = ()
) -> dict[int, InputFile]:
    places = [*document.source.pages, *(stack.pages[one.page - 1] for one in skipped)]
    offsets = dict.fromkeys(offset for offset, _ in places)
    return {at: InputFile.of(stack.files[at], stack.digests[at]) for at in offsets}


def _begin(
    encoder: Encoder,
    stack: Stack,
    document: DocumentCompleted,
    folder: PdfFolder,
    options: PdfOptions,
    name: str,
    type_of: TypeOf | None,
) -> _Pending:
    if doubts(document.source.extras, [page.number for page in document.pages]):
        for file in _inputs(stack, document).values():
            file.keep_copy(folder.path)
    pages = options.included(document)
    files = page_files(document, pages, stack.files.__getitem__)
    kind = type_of([(page.file, page.page_index) for page in files]) if type_of else None
    naming = Naming(template=name, type=kind, scanned=stack.scanned[pages[0].source[0]])
    staged = _Staged(pages, document, folder, options, naming)
    result = encoder.pool.submit(write_with_heading, files, *staged.work, time_scale=len(pages))
    return _Pending(staged, stack, result)


def _corrected(stacks: Sequence[Stack], folder: PdfFolder) -> set[str]:
    """The ids of the stacks whose PDFs in the folder a clerk has changed."""
    found = set()
    for record in folder.hidden.glob("*.jsonl") if (folder.hidden / "review.db").exists() else ():
        try:
            files = _read_record(record)
        except ValidationError:
            continue
        documents = [one.document for one in files]
        if any(
            is_from_correction(d) or folder.withdrawn_path(d.document).exists() for d in documents
        ):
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
    name: str = DEFAULT_NAME,
    type_of: TypeOf | None = None,
) -> Iterator[Event | Written | Problem]:
    """Events as they are decided, and documents as the pool writes them."""
    NameTemplate(name)  # A bad one fails before any work is done.
    folder, options = PdfFolder(Path(out)), options or PdfOptions()
    folder.create()
    remove_old_copies(folder.path)
    corrected = _corrected(stacks, folder)
    for stream in [stack.name for stack in stacks if stack.id in corrected]:
        log.warning(
            "%s has been corrected in review, so its PDFs in %s are not made again", stream, out
        )
    writing: deque[_Pending] = deque()
    recorded: set[str] = set()
    taken: set[str] = set()
    separators: dict[str, list[PageSkipped]] = defaultdict(list)  # By stream, until recorded.

    def finished(wait: bool) -> Iterator[Written | Problem]:
        while writing and (wait or writing[0].is_ready):
            pending = writing.popleft()
            document = pending.staged.document
            try:
                heading, shortcomings = pending.result.result()
            except UnreadableError as error:
                pages = f"pages {document.first_page}-{document.last_page}"
                yield Problem(f"{document.stream}, {pages}: no PDF was written: {error}")
                continue
            # Names are taken here, in order, so that a suffix goes to the same one in every run.
            written = pending.staged.file(heading, taken=taken)
            taken.add(written.file)
            for shortcoming in shortcomings:
                log.error("%s: %s", written.file, shortcoming)
            lacking = written.left_out + (pending.trailing or ())
            skipped = tuple(separators.pop(document.stream_id, ()))
            inputs = _inputs(pending.stack, document, skipped)
            changes = {"inputs": inputs, "left_out": lacking, "skipped": skipped}
            written = written.model_copy(update=changes)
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
            elif isinstance(event, PageSkipped):
                separators[stack.id].append(event)
            elif isinstance(event, DocumentCompleted):
                writing.append(_begin(encoder, stack, event, folder, options, name, type_of))
            elif isinstance(event, DocumentStarted | StreamClosed):
                trailing = event.left_out if isinstance(event, StreamClosed) else ()
                if writing and writing[-1].trailing is None:
                    writing[-1].trailing = trailing
                elif trailing:
                    log.info("%s gives no document: %s", stack.name, phrase(trailing))
        yield from finished(wait=False)
    yield from finished(wait=True)
