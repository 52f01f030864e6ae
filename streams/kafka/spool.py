"""Documents' records, copied from Kafka to disk, where they cannot expire."""

import os
import shutil
import tempfile
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from pathlib import Path

from pss_inference.segmentation.events import DocumentCompleted
from pss_inference.storage.files import write_whole
from streams.kafka.fetcher import PageFetcher

_SHARED_RECORDS = 16


class PageSpool:
    """A folder for each document, with a file for each record.

    A record can hold hundreds of documents, so the latest are written once and shared by links.
    """

    def __init__(self, folder: Path, fetcher: PageFetcher) -> None:
        self._folder, self._fetcher = folder, fetcher
        self._shared: dict[tuple[str, int], Path] = {}  # By stream and offset, the oldest first.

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
            os.link(
                next(filter(Path.exists, held), None) or await self._share(document, offset), file
            )

    @asynccontextmanager
    async def borrowed(
        self, document: DocumentCompleted, offsets: Iterable[int]
    ) -> AsyncIterator[dict[int, Path]]:
        """A file for each of these records while the block lasts, from the spool or from Kafka."""
        (scratch := self._folder / "shared").mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=scratch) as folder:
            files = {offset: self.file(document.document, offset) for offset in offsets}
            for offset in [offset for offset in files if not files[offset].exists()]:
                files[offset] = Path(folder) / str(offset)
                os.link(await self._share(document, offset), files[offset])
            yield files

    async def _share(self, document: DocumentCompleted, offset: int) -> Path:
        key = document.stream_id, offset
        if not (key in self._shared and self._shared[key].exists()):
            record = await self._fetcher.fetch(document.stream, document.source.partition, offset)
            write_whole(file := self._folder / "shared" / f"{key[0]}-{offset}", record)
            self._shared[key] = file
            if len(self._shared) > _SHARED_RECORDS:
                self._shared.pop(next(iter(self._shared))).unlink(missing_ok=True)
        return self._shared[key]

    def release(self, stream_id: str) -> None:
        """The stream has closed, so no further document will share its records."""
        for key in [key for key in self._shared if key[0] == stream_id]:
            self._shared.pop(key).unlink(missing_ok=True)

    def clear_shared(self) -> None:
        """For the spool's owner as it starts: a crash leaves them behind."""
        shutil.rmtree(self._folder / "shared", ignore_errors=True)

    def drop(self, document: str) -> None:
        shutil.rmtree(self.folder(document), ignore_errors=True)
