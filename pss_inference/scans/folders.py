"""Which files in a folder are scans, and in what order."""

import logging
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path, PurePath
from typing import TypeVar

from pss_inference.errors import PssError

log = logging.getLogger(__name__)

T = TypeVar("T")
_SYSTEM_FILES = {"thumbs.db", "desktop.ini"}
_SIDECARS = {".json", ".xml", ".txt", ".csv", ".hocr", ".md5"}  # Beside a file of the same name.


def scan_files(path: Path) -> list[Path]:
    """A stream: the file itself, or a folder's files with scan2 before scan10."""
    if not path.exists():
        raise PssError(f"{path}: no such file or folder")
    if not path.is_dir():
        return [path]
    files, folders = _listing(path)
    if folders:
        advice = f"{path}: subfolders are not read; to make each a stream, give {path / '*'}/"
        if not files:
            raise PssError(advice)
        log.warning("%s", advice)
    if not files:
        raise PssError(f"{path}: the folder holds no files")
    return in_natural_order(files, lambda file: file.name)


def in_natural_order(files: Iterable[T], name: Callable[[T], str]) -> list[T]:
    from natsort import natsorted, ns  # It is slow to load, and a single file does without it.

    return natsorted(files, key=name, alg=ns.IGNORECASE)


def find_files(folders: Sequence[Path]) -> list[Path]:
    """Filed documents: each folder's in sorted order, then those of its subfolders."""
    documents: list[Path] = []
    for folder in folders:
        found = list(walk_files(folder)) if folder.is_dir() else scan_files(folder)
        if not found:
            raise PssError(f"{folder}: the folder holds no files")
        documents += found
    return list(dict.fromkeys(documents))


def walk_files(folder: Path, above: frozenset[Path] = frozenset()) -> Iterator[Path]:
    if folder.resolve() not in above:  # A link can lead back up.
        files, subfolders = _listing(folder)
        yield from files
        for subfolder in subfolders:
            yield from walk_files(subfolder, above | {folder.resolve()})


def _listing(folder: Path) -> tuple[list[Path], list[Path]]:
    """Its files and its subfolders, sorted, less the system's own and less sidecars."""
    entries = sorted(entry for entry in folder.iterdir() if not is_system_file(entry))
    files = [entry for entry in entries if entry.is_file()]
    scans = [file for file in files if file.suffix.lower() not in _SIDECARS]
    described = {name for scan in scans for name in (scan.stem, scan.name)}
    kept = [f for f in files if not (f.suffix.lower() in _SIDECARS and f.stem in described)]
    return kept, [entry for entry in entries if entry.is_dir()]


def is_system_file(path: PurePath) -> bool:
    return path.name.startswith(".") or path.name.lower() in _SYSTEM_FILES


def stream_name(path: Path) -> str:
    """A file's or folder's name, as text that any consumer can take."""
    return os.fsencode(path.absolute().name).decode(errors="replace") or "scan"
