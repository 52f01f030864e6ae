"""Checking the files that were sent against the account of their pages.

A page that is missing from the account may be on its way. It is lost only if, in this order:

1. the workers have passed the record that closed its stream, and so have sent its events;
2. the account has caught up with all the events that Kafka held after that.

No time-out decides this, so neither a backlog nor an outage makes a page go out twice.
"""

import logging
import math
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path

from streams.inbox.filing import Filing
from streams.inbox.sender import Sender
from streams.inbox.state import InboxFile, InboxState, path_of
from streams.inbox.troubles import Troubles
from streams.kafka.account import Statement, read_statement

log = logging.getLogger(__name__)

_MOST_RESENDS = 10
_ASK_SECONDS = 2


@dataclass
class _Search:
    """How far the search for a closed stream's missing pages has come."""

    end: tuple[int, int] | None  # The closing record that it waits for.
    is_repeat: bool = False  # That record was sent a second time, to make sure.
    passed: float = math.inf  # When the workers were found to have passed it.


class Audit:
    """The part of the watcher that finishes a file, or sends its lost pages again."""

    def __init__(
        self,
        state: InboxState,
        account: Path,
        workers_positions: Callable[[], Awaitable[dict[int, float]]],
        sender: Sender,
        filing: Filing,
        troubles: Troubles,
    ) -> None:
        self._state, self._account, self._workers_positions = state, account, workers_positions
        self._sender, self._filing, self._troubles = sender, filing, troubles
        self._searches: dict[str, _Search] = {}
        self._asked = 0.0

    async def run_once(self) -> None:
        unfinished = self._state.unfinished()
        self._searches = {key: one for key, one in self._searches.items() if key in unfinished}
        for key, files in unfinished.items():
            stream = self._state.streams[key]
            statement = read_statement(self._account, [stream.scan, *stream.resent])
            missing = {own: self._settle(own, file, statement) for own, file in files.items()}
            for own, file in files.items():
                is_over = not file.unsettled and (stream.closed or stream.is_folder)
                if is_over and not self._troubles.must_wait(name := path_of(file.name)):
                    with self._troubles.of(name):
                        self._filing.finish(own)
            if stream.closed and any(missing.values()):
                with self._troubles.of(path_of(stream.name)):
                    await self._search(key, missing, statement)
            else:
                self._searches.pop(key, None)
        await self._follow_workers()

    def _settle(self, key: str, file: InboxFile, statement: Statement) -> list[int]:
        """Returns the pages that have been sent, and that the account knows nothing of."""
        missing, before = [], len(file.unsettled)
        for index, number in [*file.unsettled.items()]:
            fate, reason = statement.fates.get(number, (None, ""))
            if index >= file.sent or fate == "waiting":
                continue
            if fate is None:
                missing.append(index)
                continue
            if fate == "rejected":
                file.faults[index] = f"page {index + 1}: {reason}"
            del file.unsettled[index]
        if len(file.unsettled) < before:
            self._state.save(key)
        return missing

    async def _search(self, key: str, missing: dict[str, list[int]], statement: Statement) -> None:
        stream, search = self._state.streams[key], self._searches.get(key)
        if not search or search.end != stream.end:
            self._searches[key] = _Search(stream.end)
        elif search.passed < statement.complete_until and not self._sender.open_namesakes(stream):
            if search.is_repeat:
                del self._searches[key]
                await self._send_again(key, missing)
            else:
                # If the closing record was among what Kafka lost, a worker may still hold pages.
                await self._sender.close(key, again=True)
                self._searches[key] = _Search(stream.end, is_repeat=True)

    async def _follow_workers(self) -> None:
        waiting = [one for one in self._searches.values() if one.passed == math.inf]
        if waiting and time.monotonic() - self._asked > _ASK_SECONDS:
            positions = await self._workers_positions()
            self._asked = time.monotonic()
            for search in waiting:
                if not search.end or search.end[1] < positions.get(search.end[0], math.inf):
                    search.passed = time.time()

    async def _send_again(self, key: str, missing: dict[str, list[int]]) -> None:
        lost = []
        for own in filter(missing.__getitem__, missing):
            file, indexes = self._state.files[own], missing[own]
            if file.resends < _MOST_RESENDS and self._state.copy_of(file).exists():
                file.resends += 1
                lost.append((file, indexes))
            else:
                for index in indexes:
                    file.faults[index] = f"page {index + 1}: it was lost on the way for good"
                    del file.unsettled[index]
            self._state.save(own)
        if count := sum(len(indexes) for _, indexes in lost):
            name = path_of(self._state.streams[key].name)
            log.warning("%s: sending %d missing pages again", name, count)
        await self._sender.send_again(key, lost)
