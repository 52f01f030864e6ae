"""The files that a folder's PDFs were cut from, found again when a clerk corrects a cut."""

import os
import shutil
import time
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Self
from urllib.parse import quote_from_bytes, unquote_to_bytes

from pydantic import BaseModel, Field

from pss_inference.scans.formats import version_of
from pss_inference.storage.files import HIDDEN, file_digest, replacing

_COPY_SECONDS = 30 * 86400


class InputFile(BaseModel, frozen=True):
    """A file that `pss split` has read."""

    path: str  # Quoted as in a URL, since it need not be UTF-8.
    sha256: Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]

    @classmethod
    def of(cls, path: Path, sha256: str) -> Self:
        return cls(path=quote_from_bytes(os.fsencode(path.absolute())), sha256=sha256)

    def keep_copy(self, folder: Path) -> None:
        """For a file that has lost something by a cut, which only the file can bring back."""
        if not (copy := self._copy(folder)).exists():
            copy.parent.mkdir(mode=0o700, exist_ok=True)
            with suppress(FileNotFoundError), replacing(copy) as partial:
                shutil.copyfile(self._original, partial)

    def find(self, folder: Path) -> Path | None:
        """The file or its copy, if either is there and unchanged."""
        for path in (self._copy(folder), self._original):
            is_there = os.access(path, os.R_OK) and path.is_file()
            if is_there and _digest(path, version_of(path)) == self.sha256:
                return path
        return None

    @property
    def _original(self) -> Path:
        return Path(os.fsdecode(unquote_to_bytes(self.path)))

    def _copy(self, folder: Path) -> Path:
        return folder / HIDDEN / "originals" / self.sha256


def remove_old_copies(folder: Path) -> None:
    """Of scans, and of PDFs that an interrupted run built and never filed."""
    for copy in [*folder.glob(f"{HIDDEN}/originals/*"), *folder.glob(f"{HIDDEN}/*.partial")]:
        with suppress(FileNotFoundError):
            if time.time() - copy.stat().st_mtime > _COPY_SECONDS:
                copy.unlink()


@lru_cache
def _digest(path: Path, _version: object) -> str:
    return file_digest(path)
