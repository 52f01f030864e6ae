"""Taking a file: once it is whole it is copied, and its new pages get numbers in a stream.

All that follows works on the copy, so nothing that happens to the original can lose a page.
"""

import asyncio
import shutil
from dataclasses import dataclass
from pathlib import Path

from pss_inference.encoding.pool import Pool
from pss_inference.errors import UnreadableError
from pss_inference.storage.files import file_digest, private_folder, replacing
from streams.inbox import checking
from streams.inbox.checking import Contents
from streams.inbox.filing import Filing
from streams.inbox.folder import Inbox, Version
from streams.inbox.pairing import is_double_sided
from streams.inbox.state import InboxFile, InboxState, InboxStream, key_of, new_id, path_of
from streams.service.lifecycle import in_thread

_FEW_PAGES = 10  # A TIFF that first shows with fewer may be growing a page at a time.
_TEMPORARY = {".tmp", ".temp", ".part", ".partial", ".filepart", ".crdownload"}


@dataclass(frozen=True)
class WatchSettings:
    """The times for which a watcher waits for a file."""

    settle_seconds: float
    give_up_seconds: float


@dataclass(frozen=True)
class Wait:
    """Why a version of a file is not taken until it has been quiet for so many seconds."""

    version: Version
    seconds: float
    reason: str
    may_be_scan: bool  # Then the files after it in its subfolder wait too.


class Intake:
    """The part of the watcher that decides what each new or changed file is."""

    def __init__(
        self, inbox: Inbox, state: InboxState, filing: Filing, pool: Pool, settings: WatchSettings
    ) -> None:
        self._inbox, self._state, self._filing = inbox, state, filing
        self._pool, self._settings = pool, settings
        self.waits: dict[Path, Wait] = {}

    async def take(self, name: Path, earlier: str | None) -> str | None:
        """Returns the file's key if it is taken. `earlier` is the key that its name had last."""
        version, wait = self._inbox.versions[name], self.waits.get(name)
        if wait and wait.version == version and self._inbox.quiet(name) < wait.seconds:
            return None
        self.waits.pop(name, None)
        copy = self._state.copies / new_id()  # `Filing.forget_old` removes it if it is not taken.
        try:
            if contents := await self._copy_if_whole(name, copy):
                return await self._enter(name, version, copy, contents, earlier)
        except UnreadableError as error:
            may_be_scan = copy.exists() and checking.may_become_a_scan(copy)
            if self._must_wait(name, self._settings.give_up_seconds, str(error), may_be_scan):
                return None
            if may_be_scan and is_double_sided(name):  # Its other side must not get a wrong match.
                return await self._enter(
                    name, version, copy, Contents(0, False, str(error)), earlier
                )
            self._give_up(name, str(error), earlier, may_be_scan)
        return None

    def _must_wait(self, name: Path, seconds: float, reason: str, may_be_scan: bool = True) -> bool:
        """Whether the file has been quiet for less than that. If so, the wait is noted."""
        if is_early := self._inbox.quiet(name) < seconds:
            self.waits[name] = Wait(self._inbox.versions[name], seconds, reason, may_be_scan)
        return is_early

    async def _copy_if_whole(self, name: Path, copy: Path) -> Contents | None:
        """A file that has been quiet for long enough is as whole as it will get."""
        settle, patience = self._settings.settle_seconds, self._settings.give_up_seconds
        is_temporary = name.suffix.lower() in _TEMPORARY
        if is_temporary and self._must_wait(name, patience, "its name is temporary", False):
            return None
        await in_thread(self._copy, name, copy)
        if self._inbox.version(name) != self._inbox.versions[name]:
            self._must_wait(name, self._inbox.quiet(name) + 1, "it is being written")
            return None
        contents = await asyncio.wrap_future(self._pool.submit(checking.check, copy))
        if contents.fault and self._must_wait(name, patience, contents.fault):
            return None
        if contents.ends_in_zeros and self._must_wait(name, settle, "its end may not be filled"):
            return None
        return contents

    def _copy(self, name: Path, copy: Path) -> None:
        if not self._inbox.is_plain(name):
            raise UnreadableError("it is a link or a device, not a file")
        try:
            original = (self._inbox.folder / name).open("rb")
        except PermissionError:
            raise UnreadableError("there is no permission to read it") from None
        private_folder(copy.parent)
        with original, replacing(copy) as partial, partial.open("wb") as written:
            shutil.copyfileobj(original, written)

    async def _enter(
        self, name: Path, version: Version, copy: Path, contents: Contents, earlier: str | None
    ) -> str:
        state, digest = self._state, await in_thread(file_digest, copy)
        if earlier and await self._is_same_scan(state.files[earlier], copy, digest, contents.pages):
            key = earlier
        else:
            self._supersede(earlier)
            key = new_id()
            state.files[key] = self._new_file(name, digest, contents)
        file = state.files[key]
        stream, old_copy = state.streams[file.stream], state.copy_of(file)
        has_grown = bool(file.digest) and file.pages < contents.pages
        if file.is_unpaired and is_double_sided(name):  # Its pages get numbers once it is paired.
            file.pairing, file.pages, file.sent = "waiting", contents.pages, contents.pages
        elif file.is_unpaired:  # It was moved out of that subfolder.
            file.pairing, file.pages, file.sent = None, 0, 0
        for index in range(file.pages, contents.pages):
            file.unsettled[index] = stream.pages = stream.pages + 1
        # A scanner that writes page by page gives no sign that it has finished.
        stream.may_continue |= has_grown or contents.looks_unfilled or bool(contents.fault)
        file.may_grow |= has_grown or (contents.is_tiff and contents.pages < _FEW_PAGES)
        file.version, file.digest, file.copy_name = version, digest, copy.name
        file.pages, file.fault, file.moved = contents.pages, contents.fault, None
        state.save(key)
        old_copy.unlink(missing_ok=True)
        return key

    async def _is_same_scan(self, file: InboxFile, copy: Path, digest: str, pages: int) -> bool:
        """It is, perhaps grown, if it begins with all the pages that were taken before."""
        if digest == file.digest:
            return not file.moved
        stream, earlier = self._state.streams[file.stream], self._state.copy_of(file)
        if pages < file.pages + bool(file.moved or (stream.closed and file.digest)):
            return False
        if not file.digest:  # It was taken in format 1, which kept no copy.
            if self._inbox.versions.get(path_of(file.name)) == file.version:
                return True
            ends = (0, file.pages - 1) if file.pages else ()
            marks = [self._pool.submit(checking.mark, copy, end) for end in ends]
            return not marks or tuple([await asyncio.wrap_future(m) for m in marks]) == file.marks
        work = checking.begins_with, copy, earlier, file.pages
        return earlier.exists() and await asyncio.wrap_future(
            self._pool.submit(*work, time_scale=file.pages)
        )

    def _new_file(self, name: Path, digest: str, contents: Contents) -> InboxFile:
        file = InboxFile(name=key_of(name), stream=new_id())
        stream = InboxStream(name=file.name)
        if failed := self._filing.take_back(digest):
            # Its good pages are delivered. The audit finds the others missing, and sends them.
            file.pages = file.sent = stream.pages = failed.pages
            file.unsettled = {index: index + 1 for index in sorted(failed.faults)}
            stream.closed = True
        elif is_double_sided(name):
            file.pairing, stream.closed = "waiting", True
        elif contents.pages == 1 and name.parent != Path():
            stream = InboxStream(name=key_of(name.parent) + "/", may_continue=True)
            file.stream = self._stream_named(stream.name) or file.stream
        self._state.streams.setdefault(file.stream, stream)
        return file

    def _stream_named(self, name: str) -> str | None:
        return next((key for key, one in self._state.streams.items() if one.name == name), None)

    def _supersede(self, key: str | None) -> None:
        if key:
            self._state.files[key].is_superseded = True
            self._state.save(key)

    def _give_up(self, name: Path, reason: str, earlier: str | None, may_be_scan: bool) -> None:
        if self._inbox.version(name) != self._inbox.versions[name]:
            return
        self._filing.set_aside(name, reason)
        if earlier:  # The scanner may have died as it added to the file.
            self._state.streams[self._state.files[earlier].stream].may_continue = True
            self._supersede(earlier)
        elif may_be_scan and (key := self._stream_named(key_of(name.parent) + "/")):
            self._state.streams[key].pages += 1  # The documents beside a gap need review.
            self._state.save(key)
