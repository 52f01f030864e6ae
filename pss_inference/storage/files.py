"""Files that appear whole or not at all, and never in the place of another."""

import fcntl
import hashlib
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import IO

from pss_inference.errors import PssError

HIDDEN = ".pss"  # The subfolder for our own records, in a folder that belongs to the user.


def make_private(path: Path) -> None:
    """Some shares have no permissions to set, and another user's file is for that user to set."""
    with suppress(OSError):
        path.chmod(path.stat().st_mode & 0o700)


def private_folder(path: Path) -> Path:
    """Makes the folder if it is missing, and closes it to all but its owner."""
    path.mkdir(mode=0o700, parents=True, exist_ok=True)
    make_private(path)
    return path


def file_digest(path: Path) -> str:
    with path.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A hidden name to write to, which becomes `path` if the block ends well."""
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        yield partial
        with partial.open("rb") as file:
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_whole(path: Path, content: bytes | str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as partial:
        partial.write_bytes(content.encode() if isinstance(content, str) else content)


def names_like(path: Path) -> Iterator[Path]:
    """The name itself, then with _2, _3 and so on."""
    yield path
    stem = os.fsdecode(os.fsencode(path.stem)[:200])
    yield from (path.with_name(f"{stem}_{copy}{path.suffix}") for copy in count(2))


def free_name(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    return next(name for name in names_like(path) if not os.path.lexists(name))


@contextmanager
def locked(path: Path, refusal: str | None = None) -> Iterator[IO[str]]:
    """Waits for other processes, or with a `refusal` raises that. Death releases it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | (fcntl.LOCK_NB if refusal else 0))
        except BlockingIOError:
            raise PssError(refusal) from None
        yield file
