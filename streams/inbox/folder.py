"""The watched folder. It is polled, since network shares send no notice of changes."""

import os
import shutil
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from natsort import natsorted, ns

from pss_inference.scans.folders import is_system_file
from pss_inference.scans.formats import version_of
from pss_inference.storage.files import HIDDEN, free_name, replacing, write_whole

DONE, FAILED = "pss-done", "pss-failed"
REASON = ".reason.txt"
UNREADABLE = "pss may not read this folder, so it takes no scans from it"

Version = tuple[int, int]


class Inbox:
    """The watched folder as it was last seen. Files go by their paths within it."""

    def __init__(self, folder: Path) -> None:
        self.folder, self._device = folder, folder.stat().st_dev
        self.versions: dict[Path, Version] = {}
        self.unreadable: set[Path] = set()  # Subfolders, in which scans may be waiting.
        self._changed: dict[Path, float] = {}  # By our clock: a scanner's may be anything.
        self._folder_changed: dict[Path, float] = {}
        self._looked = time.monotonic()

    def look(self) -> list[Path]:
        """In natural order."""
        if not (self.folder / HIDDEN).exists() and self.folder.stat().st_dev != self._device:
            raise OSError(f"{self.folder} is no longer mounted")
        now, versions, unreadable = time.monotonic(), {}, set[Path]()
        for name in self._walk(Path(), unreadable):
            with suppress(FileNotFoundError):
                versions[name] = self.version(name)
                if versions[name] != self.versions.get(name):
                    self._changed[name] = self._folder_changed[name.parent] = now
        self.versions, self.unreadable, self._looked = versions, unreadable, now
        self._changed = {name: self._changed[name] for name in versions}
        return natsorted(versions, alg=ns.IGNORECASE | ns.PATH)

    def _walk(self, within: Path, unreadable: set[Path]) -> Iterator[Path]:
        for entry in list(os.scandir(self.folder / within)):
            name = within / entry.name
            if is_system_file(name) or str(name) in (DONE, FAILED):
                continue
            if not entry.is_dir(follow_symlinks=False):
                yield name
                continue
            try:
                with suppress(FileNotFoundError):
                    yield from self._walk(name, unreadable)
            except PermissionError:
                unreadable.add(name)

    def is_plain(self, name: Path) -> bool:
        """A link could lead to any file on this machine."""
        return (self.folder / name).is_file() and not (self.folder / name).is_symlink()

    def version(self, name: Path) -> Version:
        if not self.is_plain(name):
            return 0, (self.folder / name).lstat().st_mtime_ns
        with suppress(PermissionError):  # Opening makes an NFS client ask the server again.
            (self.folder / name).open("rb").close()
        return version_of(self.folder / name)

    def quiet(self, name: Path) -> float:
        """Seconds for which the file had not changed when it was last seen."""
        return self._looked - self._changed[name]

    def folder_quiet(self, folder: Path) -> float:
        return self._looked - self._folder_changed.setdefault(folder, self._looked)

    def move(self, name: Path, to: Path, reason: str | None = None) -> Path:
        """To that name or one like it, never over another file. A reason is put beside it."""
        target = self._prepare(to, reason)
        (self.folder / name).rename(target)
        self.versions.pop(name, None)
        return target.relative_to(self.folder)

    def put(self, copy: Path, to: Path, reason: str | None = None) -> Path:
        """As `move`, for a file that lies elsewhere and stays there."""
        with replacing(target := self._prepare(to, reason)) as partial:
            shutil.copyfile(copy, partial)
        return target.relative_to(self.folder)

    def _prepare(self, to: Path, reason: str | None) -> Path:
        """The reason comes first, so that neither a crash nor a full disk leaves a file without."""
        target = free_name(self.folder / to)
        if reason:
            write_whole(reason_file(target), f"{reason}\n".encode(errors="replace"))
        return target


def reason_file(failed: Path) -> Path:
    return failed.with_name(os.fsdecode(os.fsencode(failed.name)[:230]) + REASON)
