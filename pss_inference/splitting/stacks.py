"""Files to events, with no broker."""

import hashlib
import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from pss_inference.encoding.encoder import Encoder
from pss_inference.page_data import Rejected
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


def open_stacks(inputs: Sequence[Path | str], encoder: Encoder) -> list[Stack]:
    stacks = []
    listed = [(path, scan_files(path)) for path in map(Path, inputs)]  # A missing one fails now.
    for number, (path, files) in enumerate(listed):
        name = stream_name(path)
        identity = hashlib.sha256(f"{encoder.manifest.id} {number} {name}".encode())
        pages, unreadable, contents, digests = [], {}, [], {}
        for offset, file in enumerate(files):
            try:
                digests[offset] = file_digest(file)
                identity.update(bytes.fromhex(digests[offset]))
                held = encoder.contents(file)
            except OSError as error:
                held = Rejected(error.strerror or "it cannot be opened")
            if isinstance(held, Rejected):
                unreadable[offset], held = held, Contents(1)
            contents.append(held)
            pages += [(offset, index) for index in range(held.pages)]
        stream_id = identity.hexdigest()[:20]
        stacks.append(Stack(name, stream_id, files, pages, unreadable, contents, digests))
    return stacks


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
        for place in stack.pages:
            page = stack.unreadable.get(place[0]) or next(encoded)
            extras = stack.contents[place[0]].extras_at(place[1])
            state, events = step(encoder.model, state, page, place, extras=extras)
            for event in events:
                if isinstance(event, PageUnanalysed):
                    log.error("%s", event.log_message)
            yield stack, events + close(state, "end") if place == stack.pages[-1] else events
