"""Which files in a folder are scans, and in what order."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from natsort import natsorted, ns

from pss_inference.errors import PssError

_SYSTEM_FILES = {"thumbs.db", "desktop.ini"}


def scan_files(path: Path) -> list[Path]:
    """The file itself, or a folder's files with scan2 before scan10, less the system's own."""
    if not path.exists():
        raise PssError(f"{path}: no such file or folder")
    if not path.is_dir():
        return [path]
    files = [file for file in path.iterdir() if file.is_file() and not is_system_file(file)]
    if not files:
        raise PssError(f"{path}: the folder holds no files")
    return natsorted(files, key=lambda file: file.name, alg=ns.IGNORECASE)


def find_files(folders: Sequence[Path]) -> list[Path]:
    """Each folder's files in sorted order, then those of its subfolders."""

    def walk(folder: Path) -> Iterator[Path]:
        entries = sorted(entry for entry in folder.iterdir() if not is_system_file(entry))
        yield from (entry for entry in entries if entry.is_file())
        for entry in entries:
            if entry.is_dir():
                yield from walk(entry)

    files: list[Path] = []
    for folder in folders:
        found = list(walk(folder)) if folder.is_dir() else scan_files(folder)
        if not found:
            raise PssError(f"{folder}: the folder holds no files")
        files += found
    return list(dict.fromkeys(files))


def is_system_file(path: Path) -> bool:
    return path.name.startswith(".") or path.name.lower() in _SYSTEM_FILES


def stream_name(path: Path) -> str:
    """A file's or folder's name, as text that any consumer can take."""
    return os.fsencode(path.absolute().name).decode(errors="replace") or "scan"
