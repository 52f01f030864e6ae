"""Documents' records, copied from Kafka to disk, where they cannot expire."""

import asyncio
import os
import shutil
import tempfile
import time
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from pss_inference.segmentation.events import DocumentCompleted
from pss_inference.storage.files import write_whole
from streams.kafka.fetcher import PageFetcher

SPOOL = "spool"  # Its name in a service's folder.
_SHARED_RECORDS, _SHARED_SECONDS = 16, 600


def spooled(spool: Path, document: str) -> Path:
    """The folder of a document's records."""
    return spool / f"d-{document}"


def _link(source: Path, to: Path) -> bool:
    """False if the source is not there, since its owner may drop it at any moment."""
    with suppress(FileNotFoundError):
        os.link(source, to)
        return True
    return False


class PageSpool:
    """A folder for each document, with a file for each record.

    A record can hold hundreds of documents, so the latest are written once and shared by links.
    """

    def __init__(self, folder: Path, fetcher: PageFetcher) -> None:
        self._folder, self._fetcher = folder, fetcher
        self._shared: dict[tuple[str, int], Path] = {}  # By stream and offset, the oldest first.

    def folder(self, document: str) -> Path:
        return spooled(self._folder, document)

    def file(self, document: str, offset: int) -> Path:
        return self.folder(document) / str(offset)

    async def fill(self, document: DocumentCompleted, replaced: Iterable[str] = ()) -> None:
        """Records that the documents it replaces hold are taken from them."""
        # Another service under the same `--data` may have kept a page that has expired since.
        spools = [self._folder, *self._folder.parents[1].glob(f"*-*/{SPOOL}")]
        lenders = [spooled(one, name) for name in (document.document, *replaced) for one in spools]
        for offset in dict.fromkeys(offset for offset, _ in document.source.pages):
            file = self.file(document.document, offset)
            if file.exists():
                continue
            file.parent.mkdir(parents=True, exist_ok=True)
            held = (lender / str(offset) for lender in lenders)
            if not any(_link(lent, file) for lent in held):
                os.link(await self._share(document, offset), file)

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
            partition, digest = document.source.partition, document.digests.get(offset)
            record = await self._fetcher.fetch(document.stream, partition, offset, digest)
            write_whole(file := self._folder / "shared" / f"{key[0]}-{offset}", record)
            self._shared[key] = file
            if len(self._shared) > _SHARED_RECORDS:
                self._shared.pop(next(iter(self._shared))).unlink(missing_ok=True)
        return self._shared[key]

    def release(self, stream_id: str) -> None:
        """The stream has closed, so no further document will share its records."""
        for key in [key for key in self._shared if key[0] == stream_id]:
            self._shared.pop(key).unlink(missing_ok=True)

    async def tidy(self) -> None:
        """For the spool's owner, for ever. It removes the shared copies that are no longer new."""
        while True:
            for path in self._folder.glob("shared/*"):
                with suppress(FileNotFoundError):
                    if time.time() - path.stat().st_mtime > _SHARED_SECONDS:
                        shutil.rmtree(path) if path.is_dir() else path.unlink()
            await asyncio.sleep(_SHARED_SECONDS / 10)

    def drop(self, document: str) -> None:
        shutil.rmtree(self.folder(document), ignore_errors=True)
