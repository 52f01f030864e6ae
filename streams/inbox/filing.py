"""Where a file goes when the watcher has finished with it, and how long it is remembered."""

import logging
import time
from contextlib import suppress
from pathlib import Path

from streams.inbox.folder import DONE, FAILED, Inbox
from streams.inbox.state import InboxFile, InboxState, key_of, path_of
from streams.service.metrics import WatchMetrics

log = logging.getLogger(__name__)

_FAILED_SECONDS = 400 * 86400  # For so long, a failed file's good pages are not sent twice.
_NAMED_FAULTS = 100


def _reason(file: InboxFile) -> str | None:
    if not file.faults:
        return file.fault
    faults = [file.faults[index] for index in sorted(file.faults)[:_NAMED_FAULTS]]
    others = ["its other pages went through"] if len(file.faults) < file.pages else []
    return "; ".join(faults + others)


class Filing:
    """The part of the watcher that moves files to `pss-done` and `pss-failed`, and back."""

    def __init__(
        self, inbox: Inbox, state: InboxState, metrics: WatchMetrics, remember_seconds: float
    ) -> None:
        self._inbox, self._state, self._metrics = inbox, state, metrics
        self._remember_seconds = remember_seconds

    def finish(self, key: str) -> None:
        """For a file whose pages are all accounted for. Its copy stands in if it is gone."""
        file = self._state.files[key]
        name, copy = path_of(file.name), self._state.copy_of(file)
        reason = _reason(file)
        to = (FAILED if reason else DONE) / name
        if not file.is_superseded and name in self._inbox.versions:
            if self._inbox.version(name) != file.version:  # It has to be taken again first.
                return
            moved = self._inbox.move(name, to, reason)
        else:
            moved = self._inbox.put(copy, to, reason) if copy.exists() else name
            file.is_superseded = True
        file.moved = key_of(moved), time.time()
        file.is_superseded |= file.has_failed
        if reason:
            self._report(name, moved, reason)
        self._state.save(key)

    def set_aside(self, name: Path, reason: str) -> None:
        """For a file of which no page can be read."""
        self._report(name, self._inbox.move(name, FAILED / name, reason), reason)

    def _report(self, name: Path, moved: Path, reason: str) -> None:
        self._metrics.set_aside.inc()
        log.error("%s: %s; it is set aside as %s", name, reason, moved)

    def take_back(self, digest: str) -> InboxFile | None:
        """What is known of the failed file with that content, which is now back in the inbox."""
        failed = (one for one in self._state.files.values() if one.moved and one.has_failed)
        same = [one for one in failed if one.digest == digest and not one.is_unpaired]
        return same[-1] if same else None

    def recall_if_changed(self, key: str) -> None:
        """A scanner that still holds a file open goes on writing to it wherever it has gone."""
        file = self._state.files[key]
        if file.moved and file.moved[0] != file.name and not file.is_superseded:
            with suppress(FileNotFoundError):
                if self._inbox.version(moved := path_of(file.moved[0])) != file.version:
                    file.name = key_of(self._inbox.move(moved, path_of(file.name)))
                    file.moved = None
                    self._state.save(key)

    def forget_old(self) -> None:
        """It also removes the copies that no entry needs."""
        files, streams = self._state.files, self._state.streams
        for key, file in [*files.items()]:
            age = time.time() - file.moved[1] if file.moved else 0
            if age > (_FAILED_SECONDS if file.has_failed else self._remember_seconds):
                del files[key]
                self._state.save(key)
            elif age > self._remember_seconds:
                file.stream = file.copy_name = ""
        used = {file.stream for file in files.values()}
        for key in [key for key in streams if streams[key].closed and key not in used]:
            del streams[key]
        needed = {file.copy_name for file in files.values()}
        for copy in self._state.copies.glob("*"):
            if copy.name not in needed:
                copy.unlink()
