"""Each work-around, on the app that the worker builds. test_service.py runs them together."""

import asyncio
import time
from types import SimpleNamespace

import pytest
from aiokafka import TopicPartition
from faust.transport.drivers import aiokafka as driver
from faust.types import TP

from pss_inference.errors import PssError
from streams.kafka.connection import Connection
from streams.worker.checkpoint import Checkpoint
from streams.worker.entry import StreamEntry
from streams.worker.faust_fixes import table_key
from streams.worker.housekeeping import PauseGuard, WorkerSettings
from streams.worker.service import build_app

INPUT, CHANGELOG = TP("pss.pages", 0), TP("pss.table", 0)


@pytest.fixture
def on_app(tmp_path):
    """The app is never started, so it connects to nothing."""

    async def run(test):
        app, table = build_app(
            Connection("127.0.0.1:1"), WorkerSettings(300, 86400, 15, 240), 8, str(tmp_path)
        )
        app.finalize()
        return await test(app, table)

    return lambda test: asyncio.run(run(test))


def test_no_input_is_fetched_while_rebalancing_and_polls_are_short(on_app, monkeypatch):
    polls = []

    async def poll(_, partitions, timeout):
        polls.append((partitions, timeout))

    async def test(app, _):
        await app.consumer._getmany(active, 1.0)
        app.rebalancing = True
        await app.consumer._getmany(active, 1.0)
        await app.consumer._getmany({INPUT}, 1.0)

    active = {INPUT, CHANGELOG}
    monkeypatch.setattr(driver.Consumer, "_getmany", poll)
    on_app(test)
    active.clear()  # As a rebalance does, in the middle of a poll.
    assert polls == [({INPUT, CHANGELOG}, 0.1), ({CHANGELOG}, 0.1)]


def test_a_full_buffer_does_not_park_its_partition(on_app):
    async def test(app, _):
        app.consumer._set_active_tps({INPUT})
        app.consumer.on_buffer_full(INPUT)
        return app.consumer._get_active_partitions()

    assert on_app(test) == {INPUT}


def test_the_broker_is_asked_not_to_hold_a_fetch(on_app):
    async def test(app, _):
        consumer = app.consumer._thread._create_worker_consumer(app.transport)
        consumer._closed = True
        return consumer._fetch_max_wait_ms

    assert on_app(test) <= 50


def test_a_partition_that_has_lost_its_position_is_no_crash(on_app):
    async def test(app, _):
        thread = app.consumer._thread
        thread._consumer = thread._create_worker_consumer(app.transport)
        thread._consumer._closed = True
        thread._consumer.assign([TopicPartition(*INPUT)])  # It has none, as after an expiry.
        thread._consumer._fetcher = SimpleNamespace(_subscriptions=thread._consumer._subscription)
        thread._verify_aiokafka_event_path, thread.time_started = lambda *_: False, 0
        with pytest.raises(AssertionError):
            driver.Consumer.verify_event_path(app.consumer, 0, INPUT)
        app.consumer.verify_event_path(0, INPUT)

    on_app(test)


def test_commits_pass_records_that_have_expired(on_app):
    async def test(app, _):
        app.consumer._committed_offset[INPUT] = 1
        app.consumer._acked[INPUT] += [10, 11]
        return app.consumer._new_offset(INPUT), app.consumer._new_offset(INPUT)

    assert on_app(test) == (12, None)


def change(key, offset):
    value = offset and StreamEntry(applied=(offset, 0), state=None).model_dump_json()
    return SimpleNamespace(message=SimpleNamespace(key=key, value=value))


def test_recovery_ignores_a_late_write_and_keeps_only_its_own_partitions(on_app):
    kept, deleted, moved = table_key(0, "a/b"), table_key(0, "b"), table_key(1, "a/b")

    async def test(_, table):
        changes = (kept, 9), (kept, 5), (deleted, 3), (deleted, None), (moved, 1)
        table.apply_changelog_batch(change(*one) for one in changes)
        await table.on_recovery_completed({CHANGELOG}, set())
        return {key: entry.applied for key, entry in table.data.items()}

    assert on_app(test) == {kept: (9, 0)}


def test_a_worker_that_was_stalled_stops_before_it_writes():
    guard = PauseGuard(session_timeout=0.01)
    time.sleep(0.02)
    with pytest.raises(PssError, match="stalled"):
        asyncio.run(Checkpoint(None, None, None, guard.check).commit())
