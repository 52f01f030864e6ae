"""Files to events, with no broker."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from pss_inference.encoder import Encoder
from pss_inference.events import Event, Position
from pss_inference.features import Rejected
from pss_inference.folders import scan_files, stream_name
from pss_inference.segmenter import StreamState, close, step


@dataclass(frozen=True)
class Stack:
    """One stream's pages: those of a file, or of a folder's files."""

    name: str
    id: str
    files: list[Path]
    pages: list[Position]
    unreadable: dict[int, Rejected]  # Files that cannot be opened, which count as one page each.


def open_stacks(inputs: Sequence[Path | str], encoder: Encoder) -> list[Stack]:
    stacks = []
    listed = [(path, scan_files(path)) for path in map(Path, inputs)]  # A missing one fails now.
    for number, (path, files) in enumerate(listed):
        name = stream_name(path)
        identity = hashlib.sha256(f"{encoder.manifest.id} {number} {name}".encode())
        pages, unreadable = [], {}
        for offset, file in enumerate(files):
            try:
                with file.open("rb") as content:
                    identity.update(hashlib.file_digest(content, "sha256").digest())
                held = encoder.count(file)
            except OSError as error:
                held = Rejected(error.strerror or "it cannot be opened")
            if isinstance(held, Rejected):
                unreadable[offset], held = held, 1
            pages += [Position(offset=offset, index=index) for index in range(held)]
        stacks.append(Stack(name, identity.hexdigest()[:20], files, pages, unreadable))
    return stacks


def split(encoder: Encoder, stacks: Sequence[Stack]) -> Iterator[tuple[Stack, list[Event]]]:
    """For each page in turn, its stack and the events that it gives."""
    encoded = encoder.encode_all(
        (stack.files[page.offset], page.index)
        for stack in stacks
        for page in stack.pages
        if page.offset not in stack.unreadable
    )
    for stack in stacks:
        state = StreamState(stream=stack.name, stream_id=stack.id)
        for position in stack.pages:
            page = stack.unreadable.get(position.offset) or next(encoded)
            state, events = step(encoder.model, state, page, position)
            yield stack, events + close(state, "end") if position == stack.pages[-1] else events
