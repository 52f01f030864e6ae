"""Folders of filed documents, one file each, read into what the networks take."""

import gzip
import hashlib
import logging
import random
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote_plus

from pydantic import TypeAdapter

from pss_inference.encoding.pool import Pool, ahead, usable_cores
from pss_inference.errors import PssError, UnreadableError
from pss_inference.models.model import prepare_page
from pss_inference.models.registry import RecipeName
from pss_inference.page_data import Blank, Reading, ReadPage, Separator
from pss_inference.progress import track
from pss_inference.reading.page import read_image
from pss_inference.reading.settings import READER_VERSION, Reader
from pss_inference.scans.opening import count_pages, load_page
from pss_inference.storage.files import private_folder, write_whole

log = logging.getLogger(__name__)

_STORED = TypeAdapter(list[Reading | str])
_MARKERS: dict[str, ReadPage] = {"Blank": Blank(), "Separator": Separator()}
_FILE_TIME_LIMIT = 3600.0


@dataclass(frozen=True, eq=False)
class Document:
    """A filed document, with its pages read."""

    path: Path
    pages: Sequence[ReadPage]

    @property
    def source(self) -> Path:
        return self.path.parent

    @property
    def readings(self) -> list[Reading]:
        return [page for page in self.pages if isinstance(page, Reading)]


def read_documents(
    files: Sequence[Path], reader: Reader, cache: Path | None = None, rescan: int = 0
) -> Iterator[Document]:
    """Read on every core, leaving out unreadable files with a warning.

    A `rescan` other than 0 seeds a simulated pass through a poor scanner.
    """
    read = 0
    with closing(Pool(usable_cores(), _FILE_TIME_LIMIT)) as pool:
        submitted = (pool.submit(_read_and_prepare, file, reader, cache, rescan) for file in files)
        for file, future in zip(track(files, "Reading"), ahead(submitted, 64), strict=True):
            try:
                yield Document(file, future.result())
                read += 1
            except UnreadableError as error:
                log.warning("%s is left out: %s", file, error)
    if not read:
        raise PssError("none of the files can be read")


def _cache_entry(cache: Path, file: Path, reader: Reader, rescan: int) -> Path:
    digest = hashlib.sha256(file.read_bytes()).hexdigest()[:32]
    return (
        cache
        / f"{reader.kind}-{quote_plus(reader.languages)}-{READER_VERSION}"
        / f"{digest}-{rescan}.json.gz"
    )


def _read_and_prepare(
    file: Path, reader: Reader, cache: Path | None, rescan: int
) -> list[ReadPage]:
    """The cache holds the pages as they were read, so a change to the features leaves it valid."""
    recipe: RecipeName = "paper" if reader.kind == "whole-page" else "default"
    return [prepare_page(page, recipe) for page in _read_file(file, reader, cache, rescan)]


def _read_file(file: Path, reader: Reader, cache: Path | None, rescan: int) -> list[ReadPage]:
    entry = _cache_entry(cache, file, reader, rescan) if cache else None
    if entry and entry.exists():
        stored = _STORED.validate_json(gzip.decompress(entry.read_bytes()))
        return [_MARKERS[page] if isinstance(page, str) else page for page in stored]
    pages = []
    for index in range(count_pages(file)):
        image = load_page(file, index)
        if rescan:
            from training.synthetic.scanner import degrade

            image = degrade(image, random.Random(f"{file.name} {index} {rescan}")).convert("L")
        pages.append(read_image(image, reader))
    if entry:
        stored = [page if isinstance(page, Reading) else type(page).__name__ for page in pages]
        private_folder(entry.parent)
        write_whole(entry, gzip.compress(_STORED.dump_json(stored), 1))
    return pages
