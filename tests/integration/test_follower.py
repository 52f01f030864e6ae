"""The event follower that delivery, review and the index share."""

import asyncio
import sqlite3
from contextlib import aclosing, suppress

import pytest

from pss_inference.segmentation.corrections import correct
from pss_inference.segmentation.events import DocumentCompleted, DocumentCorrected
from pss_inference.storage.database import open_database
from streams.kafka.follower import EventFollower
from streams.kafka.follower_state import FollowerState
from streams.kafka.topics import ensure_topics
from streams.service.lifecycle import until_first_ends
from tests.support.commands import wait_for
from tests.support.decisions import documents_of, run

A, B, C, D = documents_of([1.0] * 4)


@pytest.fixture
def cluster(bus):
    return asyncio.run(ensure_topics(bus.connection))


@pytest.fixture
def database(tmp_path):
    return open_database(tmp_path / "db", [])


def send(bus, *events):
    bus.send_events([event.to_cloudevent() for event in events], partition=0)


def follow(bus, cluster, database, last, work=lambda event: None):
    """The events that a new follower hands over up to `last`, and the losses that it reports."""

    async def until_last():
        follower = EventFollower(bus.connection, cluster, database, lost.append)
        async with aclosing(follower.events(DocumentCompleted, DocumentCorrected)) as events:
            async for received in events:
                with follower.handling(received):
                    work(received.event)
                found.append(received.event)
                if received.event == last:
                    return

    found, lost = [], []
    asyncio.run(asyncio.wait_for(until_last(), 60))
    return found, lost


def test_each_event_comes_once_across_restarts_and_a_rival_correction_never(bus, cluster, database):
    def crash(event):
        raise KeyError

    first, rival = (correct([A, B], verdict, 2, 1) for verdict in ("join", "accept"))
    send(bus, A, A, B, first, first, rival, A, C)
    assert follow(bus, cluster, database, B) == ([A, B], [])
    with pytest.raises(KeyError):
        follow(bus, cluster, database, C, crash)
    assert follow(bus, cluster, database, C) == ([first, C], [])


def test_expired_events_are_reported_once(bus, cluster, database):
    send(bus, A, B, B, C, D)
    follow(bus, cluster, database, A)
    bus.expire(0, 3, "events")
    assert follow(bus, cluster, database, C) == ([C], [2])
    assert follow(bus, cluster, database, D) == ([D], [])


def test_a_quiet_partition_whose_events_were_all_read_and_expire_is_no_loss(bus, cluster, database):
    async def until_caught_up():
        follower = EventFollower(bus.connection, cluster, database, pytest.fail)
        async for received in follower.events(DocumentCompleted):
            with follower.handling(received):
                pass

    async def has_read_all():
        while FollowerState(database, cluster.id, bus.topic("events")).offsets().get(0) != 3:
            await asyncio.sleep(0.05)

    send(bus, *run([1.0]))  # The last is the stream's close, which this follower passes over.
    asyncio.run(asyncio.wait_for(until_first_ends(until_caught_up(), has_read_all()), 60))
    bus.expire(0, 3, "events")
    send(bus, B)
    assert follow(bus, cluster, database, B) == ([B], [])


@pytest.mark.parametrize(("expired", "lost"), [(3, []), (5, [3])])
def test_the_release_stopped_before_a_close_whose_expiry_is_no_loss(
    bus, cluster, database, expired, lost
):
    with database:
        database.execute("CREATE TABLE offsets (cluster TEXT, part INTEGER, next INTEGER)")
        database.execute("INSERT INTO offsets VALUES (?, 0, 2)", [cluster.id])
    with FollowerState(database, cluster.id, "pss.events").database:
        database.execute("UPDATE event_offsets SET topic = ?", [bus.topic("events")])
    send(bus, *run([1.0]), B, C, D)
    bus.expire(0, expired, "events")
    assert follow(bus, cluster, database, D)[1] == lost


def test_a_correction_waits_for_a_lost_one_before_it(bus, cluster, database):
    join = correct([A, B], "join", 2, 1)
    split = correct(join.documents, "split", 2, 2)
    send(bus, A, B, split, C, join, split, D)
    assert follow(bus, cluster, database, D) == ([A, B, C, join, split, D], [1])


def test_a_topic_that_is_shorter_than_it_was_is_read_again(bus, cluster, database):
    with (state := FollowerState(database, cluster.id, bus.topic("events"))).database:
        state.advance(0, 10)
        state.remember(A)
    send(bus, A, B)
    assert follow(bus, cluster, database, B) == ([B], [8])


@pytest.mark.parametrize("command", ["deliver", "review", "index"])
def test_every_follower_counts_the_events_that_it_missed(bus, command, tmp_path):
    def has_started():
        name = {"deliver": "journal.db", "review": "book.db", "index": "index.db"}[command]
        reader = sqlite3.connect(next(tmp_path.rglob(name)))
        with suppress(sqlite3.OperationalError):
            return reader.execute("SELECT count(*) FROM event_offsets").fetchone()[0] == 8

    arguments = {
        "deliver": ("--to", tmp_path / "out", "--data", tmp_path),
        "review": ("--port", 0, "--data", tmp_path),
        "index": ("--index", tmp_path),
    }[command]
    with bus.service(command, *arguments):
        wait_for(has_started)
    send(bus, *run([1.0]))
    bus.expire(0, 3, "events")
    with bus.service(command, *arguments) as follower:
        assert wait_for(lambda: follower.metrics()["pss_events_lost_total"]) == 3


def test_a_topic_that_was_made_anew_and_is_longer_is_read_again(bus, cluster, database):
    send(bus, A)
    follow(bus, cluster, database, A)
    bus.remake("events")
    send(bus, B, C, D)
    assert follow(bus, cluster, database, D)[0] == [B, C, D]
