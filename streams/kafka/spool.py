"""Documents' records, copied from Kafka to disk, where they cannot expire."""

import os
import shutil
from collections.abc import Iterable
from pathlib import Path

from pss_inference.segmentation.events import DocumentCompleted
from pss_inference.storage.files import write_whole
from streams.kafka.fetcher import PageFetcher


class PageSpool:
    """A folder for each document, with a file for each record."""

    def __init__(self, folder: Path, fetcher: PageFetcher) -> None:
        self._folder, self._fetcher = folder, fetcher

    def folder(self, document: str) -> Path:
        return self._folder / f"d-{document}"

    def file(self, document: str, offset: int) -> Path:
        return self.folder(document) / str(offset)

    async def fill(self, document: DocumentCompleted, replaced: Iterable[str] = ()) -> None:
        """Records that the documents it replaces hold are taken from them."""
        lenders = list(replaced)
        for offset in dict.fromkeys(offset for offset, _ in document.source.pages):
            file = self.file(document.document, offset)
            if file.exists():
                continue
            file.parent.mkdir(parents=True, exist_ok=True)
            held = (self.file(lender, offset) for lender in lenders)
            if lent := next(filter(Path.exists, held), None):
                os.link(lent, file)
            else:
                write_whole(file, await self._fetch(document, offset))

    async def locate(self, document: DocumentCompleted, offset: int, scratch: Path) -> Path:
        """The record's file in the spool, or else a copy that it fetches into `scratch`."""
        file = self.file(document.document, offset)
        if not file.exists():
            (file := scratch / str(offset)).write_bytes(await self._fetch(document, offset))
        return file

    async def _fetch(self, document: DocumentCompleted, offset: int) -> bytes:
        return await self._fetcher.fetch(document.stream, document.source.partition, offset)

    def drop(self, document: str) -> None:
        shutil.rmtree(self.folder(document), ignore_errors=True)
