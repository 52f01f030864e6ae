"""What has been sent of each file. A subfolder's stream has its path and a slash as its key."""

import os
import uuid
from collections.abc import Iterable
from pathlib import Path
from typing import Literal
from urllib.parse import quote_from_bytes, unquote_to_bytes

from pydantic import BaseModel, Field, ValidationError

from pss_inference.errors import PssError
from pss_inference.storage.files import write_whole
from streams.inbox.folder import Version


class InboxStream(BaseModel):
    """A stream that the watcher has sent pages to."""

    scan: str = Field(default_factory=lambda: uuid.uuid4().hex)
    pages: int = 0
    closed: bool = False


class InboxFile(BaseModel):
    """A file that the watcher has begun to send."""

    stream: str
    version: Version = (-1, 0)  # That of which every page has been sent.
    sent: int = 0
    marks: tuple[str, str] = ("", "")  # Of the first and the latest page sent.
    may_grow: bool = False
    moved: tuple[str, float] | None = None  # Where to, and when.


class _Line(BaseModel):
    """Entries that have changed. None stands for one that is gone."""

    format: Literal[1] = 1
    files: dict[str, InboxFile | None]
    streams: dict[str, InboxStream | None]


class InboxState:
    """The watcher's progress: a line with every entry, then one a change, so a save is short."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lines_left = 0  # Until the file is written whole again.
        files: dict[str, InboxFile | None] = {}
        streams: dict[str, InboxStream | None] = {}
        lines = path.read_bytes().split(b"\n") if path.exists() else []
        for number, text in enumerate(lines, 1):
            try:
                line = _Line.model_validate_json(text)
            except ValidationError:
                if 1 < number == len(lines):  # A crash cut it short.
                    break
                raise PssError(f"{path}: damaged, or from a later release of pss") from None
            files |= line.files
            streams |= line.streams
        self.files = {key: file for key, file in files.items() if file}
        self.streams = {key: stream for key, stream in streams.items() if stream}

    def save(self, *keys: str) -> None:
        """The files and streams under these keys, and those files' streams."""
        left, self._lines_left = self._lines_left, 0  # After a failure, all is written again.
        if not (left and self.path.exists()):
            write_whole(self.path, self._line(self.files, self.streams))
            self._lines_left = len(self.files) + 100
            return
        streams = {*keys, *(self.files[key].stream for key in keys if key in self.files)}
        with self.path.open("ab") as file:
            file.write(b"\n" + self._line(keys, streams))
            file.flush()
            os.fsync(file.fileno())
        self._lines_left = left - 1

    def _line(self, files: Iterable[str], streams: Iterable[str]) -> bytes:
        line = _Line(
            files={key: self.files.get(key) for key in files},
            streams={key: self.streams.get(key) for key in streams},
        )
        return line.model_dump_json().encode()


def key_of(name: Path) -> str:
    """Any file name, even one that is not UTF-8, as text."""
    return quote_from_bytes(os.fsencode(name))


def path_of(key: str) -> Path:
    return Path(os.fsdecode(unquote_to_bytes(key)))


def name_of(key: str) -> str:
    return unquote_to_bytes(key.rstrip("/"))[-300:].decode(errors="replace")
