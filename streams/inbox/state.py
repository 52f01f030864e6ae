"""The files that the watcher has taken, and the streams that their pages go out in."""

import os
import uuid
from collections.abc import Iterable
from pathlib import Path
from typing import Literal
from urllib.parse import quote_from_bytes, unquote_to_bytes

from pydantic import BaseModel, Field, ValidationError

from pss_inference.errors import PssError
from pss_inference.storage.files import HIDDEN, write_whole
from streams.inbox.folder import Version
from streams.kafka.records import MAX_NAME

PROGRESS = Path(HIDDEN, "progress.json")
UNKNOWN: Version = (-1, 0)


def new_id() -> str:
    return uuid.uuid4().hex


class InboxStream(BaseModel):
    """A stream that the watcher sends pages to."""

    name: str = ""  # The path of its file, or that of its subfolder and a slash, as by `key_of`.
    scan: str = Field(default_factory=new_id)
    resent: list[str] = []  # The `scan` headers under which lost pages were sent again.
    pages: int = 0
    closed: bool = False
    may_continue: bool = False  # Its end is a guess, so its last document needs review.
    end: tuple[int, int] | None = None  # The partition and offset of the record that closed it.
    sent: int = 0  # Of a pair's pages. The pair's files count as sent once all of these are.

    @property
    def is_folder(self) -> bool:
        return self.name.endswith("/")


class InboxFile(BaseModel):
    """A file that the watcher has taken a copy of. Its pages go by their indexes in it."""

    name: str = ""  # Its path, as by `key_of`.
    stream: str  # The key of its stream.
    version: Version = UNKNOWN  # That of the original when it was copied.
    digest: str = ""
    copy_name: str = ""
    pages: int = 0
    sent: int = 0
    unsettled: dict[int, int] = {}  # The pages not yet accounted for, with their stream's numbers.
    faults: dict[int, str] = {}  # The pages that will not be delivered, and why.
    fault: str | None = None  # What is wrong with its end.
    resends: int = 0
    marks: tuple[str, str] = ("", "")  # Format 1 kept these of the first and the latest page sent.
    may_grow: bool = False
    is_superseded: bool = False  # Its name has gone to another scan.
    moved: tuple[str, float] | None = None  # Where to, and when.
    # For a file in `double-sided`. No page of it goes out unless it is paired.
    pairing: Literal["waiting", "refused", "paired"] | None = None

    @property
    def is_unpaired(self) -> bool:
        return self.pairing in ("waiting", "refused")

    @property
    def has_failed(self) -> bool:
        return bool(self.faults or self.fault)


class _Line(BaseModel):
    """Entries that have changed. None stands for one that is gone."""

    format: Literal[1, 2] = 2
    files: dict[str, InboxFile | None]
    streams: dict[str, InboxStream | None]


class InboxState:
    """The watcher's progress: a line with every entry, then one a change, so a save is short."""

    def __init__(self, path: Path) -> None:
        self.path, self.copies = path, path.with_name("copies")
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
        # Format 1 had names as keys, and counted a page as accounted for once it was sent.
        for key, file in self.files.items():
            file.name, file.pages = file.name or key, file.pages or file.sent
        for key, stream in self.streams.items():
            stream.name = stream.name or key

    def copy_of(self, file: InboxFile) -> Path:
        return self.copies / (file.copy_name or "none")

    def by_name(self) -> dict[Path, str]:
        """The key of the file that was taken last under each name."""
        return {path_of(one.name): key for key, one in self.files.items() if not one.is_superseded}

    def unfinished(self) -> dict[str, dict[str, InboxFile]]:
        """The files that have not been moved, by their streams' keys and then by their own.

        One that waits to be paired is not among them.
        """
        found: dict[str, dict[str, InboxFile]] = {}
        for key, file in self.files.items():
            if not file.moved and file.pairing != "waiting":
                found.setdefault(file.stream, {})[key] = file
        return found

    def save(self, *keys: str) -> None:
        """The files and streams under these keys, and those files' streams."""
        left, self._lines_left = self._lines_left, 0  # After a failure, all is written again.
        if not (left and self.path.exists()):
            write_whole(self.path, self._line(self.files, self.streams))
            self._lines_left = len(self.files) + 100
            return
        streams = {*keys, *(self.files[key].stream for key in keys if key in self.files)} - {""}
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
    """A stream's name in Kafka. Bytes that are not UTF-8 are spelled out, so names stay apart."""
    name = unquote_to_bytes(key.rstrip("/")).decode(errors="backslashreplace")
    return name.encode()[-MAX_NAME:].decode(errors="ignore")
