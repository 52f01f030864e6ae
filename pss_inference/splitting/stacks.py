"""Files to events, with no broker."""

import datetime
import hashlib
import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pss_inference.encoding.encoder import Encoder
from pss_inference.errors import PssError
from pss_inference.page_data import Extra, Rejected
from pss_inference.scans.collating import collated
from pss_inference.scans.contents import Contents
from pss_inference.scans.folders import scan_files, stream_name
from pss_inference.segmentation.documents import Place
from pss_inference.segmentation.events import Event, PageUnanalysed
from pss_inference.segmentation.step import StreamState, close, step
from pss_inference.storage.files import file_digest

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Stack:
    """One stream's pages: those of a file, or of a folder's files."""

    name: str
    id: str
    files: list[Path]
    pages: list[Place]
    unreadable: dict[int, Rejected]  # Files that cannot be opened, which count as one page each.
    contents: list[Contents]
    digests: dict[int, str]  # The SHA-256 of each file that can be opened.
    scanned: list[datetime.date | None]  # The day on which each file was last changed.
    is_collated: bool = False

    def extras_at(self, number: int) -> list[Extra]:
        """Those that concern a page, which counts from 1, with their pages counted from it."""
        offset, index = self.pages[number - 1]
        extras = self.contents[offset].extras_at(index)
        if not self.is_collated:
            return extras
        # A file's pages no longer follow one another, so no document can keep what spans them.
        whole = 1 - number, len(self.pages) - number
        spans = ((0, 0) if one.kind in ("link", "member") else whole for one in extras)
        pairs = zip(extras, spans, strict=True)
        return [Extra(kind=one.kind, what=one.what, pages=span) for one, span in pairs]


def open_stacks(
    inputs: Sequence[Path | str], encoder: Encoder, collate: bool = False
) -> list[Stack]:
    """With `collate`, the inputs come in pairs of fronts and backs, and each pair is one stack."""
    if collate and len(inputs) % 2:
        raise PssError("to collate, give the inputs in pairs: the fronts, and then the backs")
    stacks = []
    listed = [(path, scan_files(path)) for path in map(Path, inputs)]  # A missing one fails now.
    for number, (path, files) in enumerate(listed):
        name = stream_name(path)
        identity = hashlib.sha256(f"{encoder.manifest.id} {number} {name}".encode())
        pages, unreadable, contents, digests, scanned = [], {}, [], {}, []
        for offset, file in enumerate(files):
            day = None
            try:
                day = datetime.date.fromtimestamp(file.stat().st_mtime)
                digests[offset] = file_digest(file)
                identity.update(bytes.fromhex(digests[offset]))
                held = encoder.contents(file)
            except OSError as error:
                held = Rejected(error.strerror or "it cannot be opened")
            if isinstance(held, Rejected):
                unreadable[offset], held = held, Contents(1)
            contents.append(held)
            scanned.append(day)
            pages += [(offset, index) for index in range(held.pages)]
        stream_id = identity.hexdigest()[:20]
        stacks.append(Stack(name, stream_id, files, pages, unreadable, contents, digests, scanned))
    return [*map(_collated, stacks[::2], stacks[1::2])] if collate else stacks


def _collated(fronts: Stack, backs: Stack) -> Stack:
    for stack in (fronts, backs):
        for offset, rejected in stack.unreadable.items():
            raise PssError(f"cannot collate: {stack.files[offset]}: {rejected.reason}")
    shift = len(fronts.files)
    behind = [(offset + shift, index) for offset, index in backs.pages]
    return replace(
        fronts,
        id=hashlib.sha256(f"{fronts.id} {backs.id}".encode()).hexdigest()[:20],
        files=fronts.files + backs.files,
        pages=collated(fronts.pages, behind, (fronts.name, backs.name)),
        contents=fronts.contents + backs.contents,
        digests=fronts.digests | {at + shift: digest for at, digest in backs.digests.items()},
        scanned=fronts.scanned + backs.scanned,
        is_collated=True,
    )


def split(encoder: Encoder, stacks: Sequence[Stack]) -> Iterator[tuple[Stack, list[Event]]]:
    """For each page in turn, its stack and the events that it gives."""
    encoded = encoder.encode_all(
        (stack.files[offset], index)
        for stack in stacks
        for offset, index in stack.pages
        if offset not in stack.unreadable
    )
    for stack in stacks:
        state = StreamState(stream=stack.name, stream_id=stack.id)
        for number, place in enumerate(stack.pages, 1):
            page = stack.unreadable.get(place[0]) or next(encoded)
            state, events = step(encoder.model, state, page, place, extras=stack.extras_at(number))
            for event in events:
                if isinstance(event, PageUnanalysed):
                    log.error("%s", event.log_message)
            yield stack, events + close(state, "end") if place == stack.pages[-1] else events
