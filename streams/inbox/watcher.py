"""Pages go out as soon as their file is whole. Their stream closes once it has stayed quiet.

Progress is saved after Kafka confirms it. Pages sent again after a crash carry the same
numbers, by which a worker counts them once.
"""

import asyncio
import logging
import os
import shutil
import tempfile
import time
import uuid
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

from aiokafka.errors import KafkaError

from pss_inference.encoding.pool import Pool
from pss_inference.errors import PssError, UnreadableError
from pss_inference.storage.files import HIDDEN, locked
from streams.inbox import checking
from streams.inbox.folder import DONE, Inbox, Version
from streams.inbox.state import InboxFile, InboxState, InboxStream, key_of, name_of, path_of
from streams.kafka.connection import Connection
from streams.kafka.file_records import Outgoing, next_records
from streams.kafka.publisher import Publisher, faults
from streams.kafka.topics import ensure_topics
from streams.service.http import ListenAddress, serving_metrics
from streams.service.lifecycle import in_thread, stop_signal, until_first_ends
from streams.service.metrics import WatchMetrics

log = logging.getLogger(__name__)

_POLL, _STILL, _FINISHED = 0.25, 0.5, 2  # Seconds: between looks, before reading, before closing.
_FEW_PAGES = 10  # A TIFF that first shows with fewer may be growing a page at a time.
_TEMPORARY = {".tmp", ".temp", ".part", ".partial", ".filepart", ".crdownload"}


@dataclass(frozen=True)
class WatchSettings:
    """The times for which a watcher waits for a file."""

    settle_seconds: float
    give_up_seconds: float


class Watcher:
    """The service that publishes an inbox's files, and moves them once Kafka has them."""

    def __init__(
        self,
        inbox: Inbox,
        settings: WatchSettings,
        publisher: Publisher,
        pool: Pool,
        work: Path,
    ) -> None:
        self._inbox, self._settings, self._publisher = inbox, settings, publisher
        self._pool, self._work = pool, work
        self._state = InboxState(inbox.folder / HIDDEN / "progress.json")
        self._faults: dict[Path, tuple[Version, str, bool]] = {}  # And whether it may be a scan.
        self.metrics = WatchMetrics()

    async def run(self) -> None:
        while True:
            try:
                await self._round()
            except (TimeoutError, KafkaError):
                log.error("Kafka does not confirm pages; their files stay where they are")
                await asyncio.sleep(2)
            except OSError as error:  # A share comes back, and a file that has gone is no loss.
                log.error("%s", error)
                await asyncio.sleep(2)
            await asyncio.sleep(_POLL)

    async def _round(self) -> None:
        self._recall_moved_files()
        names = await in_thread(self._inbox.look)
        self.metrics.waiting.set(len(names))
        quiet = {name: self._inbox.quiet(name) for name in names}  # Publishing takes time.
        folders = {name.parent: self._inbox.folder_quiet(name.parent) for name in names}
        self._faults = {name: self._faults[name] for name in self._faults.keys() & names}
        blocked: set[Path] = set()
        # A file that a crash interrupted goes first, so that its pages get the same numbers.
        for name in sorted(names, key=lambda name: key_of(name) not in self._state.files):
            in_subfolder = name.parent != Path()
            # Files that are copied to a subfolder together arrive in any order.
            if in_subfolder and (name.parent in blocked or folders[name.parent] < _FINISHED):
                continue
            if quiet[name] >= _STILL and not await self._handle(name, quiet[name]):
                blocked.add(name.parent)
        settled = max(self._settings.settle_seconds, _FINISHED)
        for key in list(self._state.streams):
            name = path_of(key)
            if not key.endswith("/"):
                if name not in quiet:  # Someone else has taken the file away.
                    await self._close(key)
            elif (
                name not in blocked and folders.get(name, self._inbox.folder_quiet(name)) > settled
            ):
                await self._close(key)

    async def _handle(self, name: Path, quiet: float) -> bool:
        """False if the pages after this file's must wait for it."""
        version, known = self._inbox.versions[name], self._state.files.get(key_of(name))
        given_up = quiet >= self._settings.give_up_seconds
        if known and known.version == version and not known.moved:
            if quiet >= (self._settings.settle_seconds if known.may_grow else _FINISHED):
                await self._finish(name, known)
            return True
        if name.suffix.lower() in _TEMPORARY and not given_up:
            return True
        if name not in self._faults or self._faults[name][0] != version:
            copy = self._work / uuid.uuid4().hex
            try:
                return await self._publish(name, version, copy)
            except UnreadableError as error:
                may_be_scan = copy.exists() and checking.may_become_a_scan(copy)
                self._faults[name] = version, str(error), may_be_scan
            finally:
                copy.unlink(missing_ok=True)
        _, reason, may_be_scan = self._faults[name]
        if given_up:
            await self._give_up(name, reason, may_be_scan)
        return given_up or not may_be_scan

    async def _publish(self, name: Path, version: Version, copy: Path) -> bool:
        if not self._inbox.is_plain(name):
            raise UnreadableError("it is a link or a device, not a file")
        try:
            await in_thread(shutil.copyfile, self._inbox.folder / name, copy)
        except PermissionError:
            raise UnreadableError("there is no permission to read it") from None
        if self._inbox.version(name) != version:
            return False
        contents = await asyncio.wrap_future(self._pool.submit(checking.check_whole, copy))
        file = await self._identify(name, copy, contents)
        self._state.save(key_of(name))
        while records := await asyncio.wrap_future(
            self._pool.submit(next_records, copy, file.sent)
        ):
            for message in faults(name, file.sent, records):
                log.error("%s", message)
            latest = await self._mark(copy, file.sent + sum(one.pages for one in records) - 1)
            marks = file.marks[0] or await self._mark(copy, 0), latest
            file.sent += await self._send(file.stream, records)
            file.marks = marks
            self._state.save(key_of(name))
        file.version = version
        self._state.save(key_of(name))
        return True

    async def _mark(self, copy: Path, index: int) -> str:
        return await asyncio.wrap_future(self._pool.submit(checking.mark, copy, index))

    async def _identify(self, name: Path, copy: Path, contents: checking.Contents) -> InboxFile:
        """The same scan, perhaps grown, if it begins with the pages that were sent."""
        files, streams = self._state.files, self._state.streams
        known = files.get(key_of(name))
        if known and contents.pages >= known.sent + bool(known.moved):
            marks = [await self._mark(copy, end) for end in (0, known.sent - 1) if known.sent]
            if not known.sent or tuple(marks) == known.marks:
                known.may_grow |= known.version[0] >= 0
                known.moved = None
                return known
        await self._close(key_of(name))
        streams.pop(key_of(name), None)
        joins_folder = contents.pages == 1 and name.parent != Path()
        stream = key_of(name.parent) + "/" if joins_folder else key_of(name)
        if stream not in streams or streams[stream].closed:
            streams[stream] = InboxStream()
        may_grow = contents.is_tiff and contents.pages < _FEW_PAGES
        files[key_of(name)] = InboxFile(stream=stream, may_grow=may_grow)
        return files[key_of(name)]

    async def _send(self, key: str, records: list[Outgoing]) -> int:
        stream = self._state.streams[key]
        pages = await self._publisher.send_pages(name_of(key), stream.scan, stream.pages, records)
        stream.pages, stream.closed = stream.pages + pages, False
        self.metrics.published.inc(pages)
        return pages

    async def _close(self, key: str) -> None:
        if (stream := self._state.streams.get(key)) and not stream.closed:
            await self._publisher.close_stream(name_of(key), stream.scan)
            stream.closed = True
            self._state.save(key)
            print(f"{name_of(key)}\t{stream.pages} pages", flush=True)

    async def _finish(self, name: Path, file: InboxFile) -> None:
        if self._inbox.version(name) == file.version:
            await self._close(key_of(name))
            file.moved = key_of(self._inbox.move(name, DONE / name)), time.time()
            self._state.save(key_of(name))

    async def _give_up(self, name: Path, reason: str, may_be_scan: bool) -> None:
        if self._inbox.version(name) != self._faults[name][0]:
            return
        keys = key_of(name), key_of(name.parent) + "/"
        for key in keys:
            if may_be_scan and (stream := self._state.streams.get(key)) and not stream.closed:
                await self._send(key, [Outgoing.failed(reason)])
                break
        await self._close(key_of(name))
        moved = self._inbox.set_aside(name, reason)
        self._state.files.pop(key_of(name), None)
        self._state.save(*keys)
        self.metrics.set_aside.inc()
        log.error("%s: %s; it is set aside as %s", name, reason, moved)

    def _recall_moved_files(self) -> None:
        """A scanner that still holds a file open goes on writing to it wherever it has gone."""
        files, streams = self._state.files, self._state.streams
        for key, file in list(files.items()):
            if not file.moved and not os.path.lexists(self._inbox.folder / path_of(key)):
                self._state.path.stat()  # Or the share has gone, and not the file.
                file.moved = key, time.time()
                self._state.save(key)
            if file.moved and time.time() - file.moved[1] > self._settings.give_up_seconds:
                del files[key]
            elif file.moved and file.moved[0] != key:
                with suppress(FileNotFoundError):
                    if self._inbox.version(path_of(file.moved[0])) != file.version:
                        self._recall(key, path_of(file.moved[0]))
        used = {file.stream for file in files.values()}
        for key in [key for key in streams if streams[key].closed and key not in used]:
            del streams[key]

    def _recall(self, key: str, moved: Path) -> None:
        files, streams = self._state.files, self._state.streams
        back = key_of(self._inbox.move(moved, path_of(key)))  # Another name, if its own is taken.
        files[back] = file = files.pop(key)
        if file.stream == key:
            streams[back], file.stream = streams.pop(key), back
        file.moved = None
        self._state.save(key, back)


async def watch(
    connection: Connection, folder: Path, settings: WatchSettings, address: ListenAddress
) -> None:
    if not folder.is_dir():
        raise PssError(f"{folder}: no such folder")
    stop = stop_signal()
    with (
        connection.errors(),
        locked(folder / HIDDEN / "watch.lock", f"{folder}: another pss watch is at work here"),
        closing(Pool(1, preload=checking.__name__)) as pool,
        tempfile.TemporaryDirectory(prefix="pss-") as work,
    ):
        await ensure_topics(connection)
        async with Publisher(connection) as publisher:
            watcher = Watcher(Inbox(folder), settings, publisher, pool, Path(work))
            async with serving_metrics(watcher.metrics, address):
                log.info("watching %s", folder)
                await until_first_ends(watcher.run(), stop.wait())
