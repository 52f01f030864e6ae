"""Storing decisions so that they survive a crash at any point. The order is:

1. store each stream's new state, with the position reached and the events to send;
2. send those events;
3. acknowledge the records, which the agent does once `commit` has returned.

A replay skips earlier positions, and sends the stored events again for the same one.
"""

import asyncio
from collections import defaultdict
from collections.abc import Callable

from faust.types import AppT

from streams.kafka.names import Names
from streams.kafka.records import content_type
from streams.kafka.refusals import writing
from streams.worker.entry import Outbox, StreamEntry
from streams.worker.faust_fixes import StreamTable, split_key


class Checkpoint:
    """The table as it will be after the next commit, and the messages to send with that."""

    def __init__(
        self, app: AppT, table: StreamTable, names: Names, check_owner: Callable[[], None]
    ) -> None:
        self._app, self._table, self._names, self._check_owner = app, table, names, check_owner
        self._changed: dict[bytes, StreamEntry | None] = {}  # None deletes the entry.
        self._outboxes: defaultdict[bytes, Outbox] = defaultdict(tuple)

    def entry(self, key: bytes) -> StreamEntry | None:
        return self._changed[key] if key in self._changed else self._table.data.get(key)

    def put(self, key: bytes, entry: StreamEntry) -> None:
        """The entry is stored with all that its stream has given since the last commit."""
        self.send(key, entry.outbox)
        self._changed[key] = entry.model_copy(update={"outbox": self._outboxes[key]})

    def send(self, key: bytes, messages: Outbox) -> None:
        self._outboxes[key] += messages

    def send_again(self, key: bytes) -> None:
        """The worker that stored the entry may have died before it sent the entry's messages."""
        if key not in self._changed:
            self._outboxes[key] = self._table.data[key].outbox

    def forget_closed(self, partition: int, through_offset: int) -> None:
        for key in {*self._table.closed, *self._changed}:
            entry = self.entry(key) if split_key(key)[0] == partition else None
            if entry and not entry.state and entry.applied[0] <= through_offset:
                self._changed[key] = None

    async def commit(self) -> None:
        self._check_owner()
        with writing():
            await self._store_and_send()
        self._changed.clear()
        self._outboxes.clear()

    async def _store_and_send(self) -> None:
        await asyncio.gather(*(self._table.write(*pair) for pair in self._changed.items()))
        sent = []
        for key, outbox in self._outboxes.items():
            stream = split_key(key)[1].encode() or None
            for kind, text in outbox:
                record = self._names.topic(kind), stream, text.encode(), None, None
                sent.append(await self._app.producer.send(*record, content_type(kind)))
        await asyncio.gather(*sent)
