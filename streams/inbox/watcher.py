"""The watcher's round. A file goes from `intake` to `pairing`, `sender`, `audit` and `filing`."""

import asyncio
import json
import logging
import sqlite3
import tempfile
import time
from collections.abc import Awaitable
from contextlib import closing
from functools import partial
from pathlib import Path

from aiokafka.errors import KafkaError

from pss_inference.encoding.pool import Pool
from pss_inference.errors import PssError
from pss_inference.storage.files import HIDDEN, locked, private_folder, write_whole
from streams.inbox import checking
from streams.inbox.audit import Audit
from streams.inbox.filing import Filing
from streams.inbox.folder import UNREADABLE, Inbox
from streams.inbox.intake import Intake, WatchSettings
from streams.inbox.own_account import keep_account
from streams.inbox.pairing import Pairing
from streams.inbox.sender import Sender
from streams.inbox.state import PROGRESS, UNKNOWN, InboxFile, InboxState, key_of, path_of
from streams.inbox.status import WAITS
from streams.inbox.troubles import Troubles
from streams.kafka.connection import Connection
from streams.kafka.follower import STALL_SECONDS
from streams.kafka.publisher import PagePublisher
from streams.kafka.refusals import refusal
from streams.kafka.topics import Cluster, ensure_topics, workers_positions
from streams.service.http import ListenAddress, serving_metrics
from streams.service.lifecycle import in_thread, stop_signal, until_first_ends
from streams.service.metrics import WatchMetrics

log = logging.getLogger(__name__)

_POLL, _STILL, _FINISHED = 0.25, 0.5, 2  # Seconds: between looks, before reading, before closing.
_AUDIT_SECONDS = 1


class Watcher:
    """The service that publishes an inbox's files, and moves each once it is accounted for."""

    def __init__(
        self,
        inbox: Inbox,
        settings: WatchSettings,
        account: Path,
        connection: Connection,
        cluster: Cluster,
        publisher: PagePublisher,
        pool: Pool,
    ) -> None:
        self.metrics, self._troubles = WatchMetrics(), Troubles()
        self._inbox, self._settings, self._group = inbox, settings, connection.names.group
        self._state = state = InboxState(inbox.folder / PROGRESS)
        self._filing = Filing(inbox, state, self.metrics, settings.give_up_seconds)
        self._intake = Intake(inbox, state, self._filing, pool, settings)
        self._pairing = Pairing(inbox, state, settings.give_up_seconds)
        self._sender = Sender(state, publisher, pool, self.metrics)
        positions = partial(workers_positions, connection, cluster)
        self._audit = Audit(state, account, positions, self._sender, self._filing, self._troubles)
        self._audited = time.monotonic()
        self._reported: dict[str, str] | None = None

    def healthy(self) -> bool:
        """Whether no file is held up, and it has lately finished a round or sent a page."""
        since = time.monotonic() - max(self._audited, self._sender.progressed)
        return since < STALL_SECONDS and not self._troubles.causes

    async def run(self) -> None:
        while True:
            try:
                await self._round()
            except (TimeoutError, KafkaError) as error:
                if refusal(error, self._group):  # Its producer may be of no more use.
                    raise
                log.error("the files wait for Kafka (%s)", type(error).__name__)
                await asyncio.sleep(2)
            except (OSError, sqlite3.Error) as error:  # A share comes back, and a disk is cleared.
                log.error("%s", error)
                await asyncio.sleep(2)
            await asyncio.sleep(_POLL)

    async def _round(self) -> None:
        for key, file in [*self._state.files.items()]:
            if file.moved:
                with self._troubles.of(path_of(file.name)):
                    self._filing.recall_if_changed(key)
            elif file.sent < file.pages:  # It goes first, since its pages have the lower numbers.
                with self._troubles.of(path_of(file.name)):
                    await self._sender.send(key)
        known, names = self._inbox.unreadable, await in_thread(self._inbox.look)
        for folder in self._inbox.unreadable - known:  # Not a trouble, since no restart mends it.
            log.error("%s: %s", folder, UNREADABLE)
        self.metrics.waiting.set(len(names))
        self._follow_renames()
        blocked = await self._take_files(names)
        await self._close_quiet_streams(blocked)
        self._pair_files(blocked)
        if time.monotonic() - self._audited > _AUDIT_SECONDS:
            self._filing.forget_old()
            await self._audit.run_once()
            self._report_waits()
            self._audited = time.monotonic()

    def _follow_renames(self) -> None:
        """A new name with the version of a file that has gone is that file, if its content is."""
        files, versions, keys = self._state.files, self._inbox.versions, self._state.by_name()
        gone = {
            files[k].version: k for n, k in keys.items() if not (n in versions or files[k].moved)
        }
        for name in [name for name in versions if versions[name] in gone]:
            if not self._is_taken(name, keys.get(name)) and (key := gone.pop(versions[name], None)):
                if earlier := keys.get(name):
                    files[earlier].is_superseded = True
                files[key].name, files[key].version = key_of(name), UNKNOWN
                self._state.save(key, earlier or key)

    def _is_taken(self, name: Path, key: str | None) -> bool:
        if not key or (file := self._state.files[key]).moved:
            return False
        return file.version == self._inbox.versions[name] and self._state.copy_of(file).exists()

    async def _take_files(self, names: list[Path]) -> set[Path]:
        """Returns the folders in which a file is not ready, so that those after it must wait."""
        blocked: set[Path] = set()
        keys = self._state.by_name()
        for name in names:
            if self._is_taken(name, keys.get(name)):
                continue
            # Files that are copied to a subfolder together arrive in any order.
            if name.parent != Path() and (
                name.parent in blocked or self._inbox.folder_quiet(name.parent) < _FINISHED
            ):
                continue
            if self._inbox.quiet(name) >= _STILL and not self._troubles.must_wait(name):
                with self._troubles.of(name):
                    key = await self._intake.take(name, keys.get(name))
                    if key and self._state.files[key].sent < self._state.files[key].pages:
                        await self._sender.send(key)
            wait = self._intake.waits.get(name)
            if (wait and wait.may_be_scan) or self._troubles.must_wait(name):
                blocked.add(name.parent)
        return blocked

    async def _close_quiet_streams(self, blocked: set[Path]) -> None:
        unfinished, settle = self._state.unfinished(), max(self._settings.settle_seconds, _FINISHED)
        for key, stream in [pair for pair in self._state.streams.items() if not pair[1].closed]:
            if stream.is_folder:
                folder = path_of(stream.name)
                is_over = folder not in blocked and self._inbox.folder_quiet(folder) > settle
            else:
                is_over = all(map(self._is_finished, unfinished.get(key, {}).values()))
            if is_over:
                await self._sender.close(key)

    def _pair_files(self, blocked: set[Path]) -> None:
        """Only where every scan has been taken, since one that is missing would shift the pairs."""
        for folder, keys in self._pairing.waiting().items():
            if folder not in blocked and self._inbox.folder_quiet(folder) >= _FINISHED:
                self._pairing.pair(keys, self._is_finished)

    def _is_finished(self, file: InboxFile) -> bool:
        name = path_of(file.name)
        if file.is_superseded or name not in self._inbox.versions:
            return True
        wanted = self._settings.settle_seconds if file.may_grow else _FINISHED
        return self._inbox.versions[name] == file.version and self._inbox.quiet(name) >= wanted

    def _report_waits(self) -> None:
        """For `pss status`, which is another process."""
        waits = self._intake.waits
        for name in waits.keys() - self._inbox.versions.keys():
            del waits[name]
        reasons = {name: wait.reason for name, wait in waits.items()} | self._troubles.causes
        if (found := {key_of(name): why for name, why in reasons.items()}) != self._reported:
            write_whole(self._inbox.folder / WAITS, json.dumps(found))
            self._reported = found


async def watch(
    connection: Connection,
    folder: Path,
    settings: WatchSettings,
    address: ListenAddress,
    account: Path | None = None,
) -> None:
    """`account` is the journal of the deliverer that its files wait for, if it can read one."""
    if not folder.is_dir():
        raise PssError(f"{folder}: no such folder")
    stop, hidden = stop_signal(), private_folder(folder / HIDDEN)
    with (
        connection.errors(),
        locked(hidden / "watch.lock", f"{folder}: another pss watch is at work here"),
        closing(Pool(1, preload=checking.__name__)) as pool,
        tempfile.TemporaryDirectory(prefix="pss-") as work,
    ):
        cluster, path = await ensure_topics(connection), account or Path(work, "account.db")
        async with PagePublisher(connection, cluster) as publisher:
            watcher = Watcher(Inbox(folder), settings, path, connection, cluster, publisher, pool)
            async with serving_metrics(watcher.metrics, address, watcher.healthy):
                log.info("watching %s", folder)
                jobs: list[Awaitable[object]] = [watcher.run(), stop.wait()]
                if not account:
                    jobs.append(keep_account(connection, cluster, path))
                await until_first_ends(*jobs)
