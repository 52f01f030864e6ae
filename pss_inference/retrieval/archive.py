"""The user's own folder of filed documents, from which new documents take their types."""

import hashlib
import logging
import os
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from platformdirs import user_cache_path

from pss_inference.encoding.encoder import Encoding
from pss_inference.errors import PssError, UnreadableError
from pss_inference.models.manifest import read_model
from pss_inference.pdf.naming import NO_TYPE, PLACEHOLDERS
from pss_inference.retrieval.library import Library, summary_of
from pss_inference.retrieval.summary import encoder_id
from pss_inference.scans.folders import stream_name, walk_files
from pss_inference.scans.formats import ScanData, version_of
from pss_inference.storage.files import private_folder

log = logging.getLogger(__name__)

_MOST_PAGES = 20  # Of a new document. Every line of them is read, and more would tell little.
_SHARE_FOR_LISTING = 0.1  # Of the time of a service that follows the folder.


class Archive(Library):
    """An index of a folder. It lies in `cache`, by default the user's, for the next run."""

    def __init__(
        self, filed: Path | str, encoding: Encoding | None = None, cache: Path | None = None
    ) -> None:
        self.path, encoding = Path(filed).resolve(), encoding or Encoding()
        if not self.path.is_dir():
            raise PssError(f"{filed}: no such folder of filed documents")
        key = f"{self.path}\0{encoding.languages}\0{encoder_id(read_model())}"
        name = hashlib.sha256(os.fsencode(key)).hexdigest()[:20]
        index = private_folder((cache or user_cache_path("pss")) / "filed") / name
        super().__init__(index, encoding=encoding)
        self._seen: dict[Path, tuple[int, int]] | None = None  # The version of each file.
        self._due = 0.0

    @property
    def is_due(self) -> bool:
        """Whether a service should `refresh` it. A large folder is listed less often."""
        return time.monotonic() >= self._due

    def refresh(self) -> None:
        """Read the files that are new or changed, and forget those that are gone."""
        start, versions, seen = time.monotonic(), self._versions(), self._seen
        self._due = start + (time.monotonic() - start) / _SHARE_FOR_LISTING
        if versions == seen:
            return
        if seen is None or seen.keys() - versions.keys():
            present = {*map(str, versions)}
            with self.store.writing():
                for known in self.store.within(str(self.path).rstrip(os.sep) + os.sep):
                    if known.name not in present:
                        self.store.remove(known.name)
        changed = [file for file in versions if not seen or seen.get(file) != versions[file]]
        self.add_files(changed, partial(type_in, self.path))
        self._seen = versions
        if not self.store.has_types():
            log.warning("%s needs documents in two folders or more to give types", self.path)

    def _versions(self) -> dict[Path, tuple[int, int]]:
        versions = {}
        for file in walk_files(self.path):
            with suppress(FileNotFoundError):  # Someone is moving it.
                if type_in(self.path, file):
                    versions[file] = version_of(file)
        return versions

    def type_of(self, pages: Sequence[tuple[ScanData, int]]) -> str | None:
        """For any pages, each a file and an index. None if they are unlike every filed document."""
        if not self.store.has_types():
            return None
        try:
            summary = summary_of("a document", self.encoder.encode_all(pages[:_MOST_PAGES]))
        except UnreadableError:  # It is blank, or splitting has reported the page.
            return None
        return self.searcher.search(summary, 1).suggested_type


def type_in(archive: Path, file: Path) -> str | None:
    """The nearest folder that is named with a word, so `invoices/2020/03/a.pdf` is an invoice."""
    folders = map(stream_name, map(Path, reversed(file.relative_to(archive).parts[:-1])))
    words = (name for name in folders if any(map(str.isalpha, name)))
    name = next((name for name in words if name != PLACEHOLDERS["date"]), None)
    return None if name == NO_TYPE else name
