"""The bus as another program sees it, through kcat."""

import asyncio
import json
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

import psutil
from aiokafka import AIOKafkaProducer, TopicPartition
from aiokafka.admin import AIOKafkaAdminClient, RecordsToDelete
from jsonschema import Draft7Validator

from pss_inference.reading.page import read_page
from pss_inference.reading.settings import Reader
from streams.wire import EVENTS, MAX_BATCH, PAGES, TABLE


def kcat(broker, *arguments):
    command = ["kcat", "-b", broker, "-m", "30", "-q", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, timeout=90, check=True, input=b"").stdout


def send(broker, stream, *files, **headers):
    """A record for each file."""
    key = ["-k", stream] if stream else []
    named = [part for name, value in headers.items() for part in ("-H", f"{name}={value}")]
    kcat(broker, "-P", "-t", PAGES, "-X", f"message.max.bytes={MAX_BATCH}", *key, *named, *files)


def read(broker, topic):
    lines = kcat(broker, "-C", "-e", "-t", topic, "-X", "fetch.wait.max.ms=20").splitlines()
    messages = [json.loads(line) for line in lines if line]
    if topic != TABLE:
        for message in messages:
            _schema(topic, message.get("type", "letter")).validate(message)
    return messages


@cache
def _schema(topic, name):
    api = json.loads((Path(__file__).parents[1] / "docs/asyncapi.json").read_text())
    payload = api["channels"][topic]["messages"][name]["payload"]
    return Draft7Validator(payload | {"components": api["components"]})


def events(broker):
    """With repeats dropped, which must be exact."""
    unique = {}
    for event in read(broker, EVENTS):
        assert unique.setdefault(event["id"], event) == event
    return list(unique.values())


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.2)
    return result


def events_once(broker, kind, count=1, seconds=120):
    def enough():
        found = events(broker)
        return sum(event["type"] == f"pss.{kind}" for event in found) >= count and found

    return wait_for(enough, seconds)


def repeat_events(broker, events):
    """As a worker does after a crash."""

    async def run():
        async with AIOKafkaProducer(bootstrap_servers=broker) as producer:
            for event in events:
                key = event["data"]["stream"].encode()
                await producer.send(EVENTS, json.dumps(event).encode(), key)

    asyncio.run(run())


def expire(broker, partition, before):
    async def run():
        admin = AIOKafkaAdminClient(bootstrap_servers=broker)
        await admin.start()
        await admin.delete_records({TopicPartition(PAGES, partition): RecordsToDelete(before)})
        await admin.close()

    with ThreadPoolExecutor() as thread:  # Playwright has a loop running in this one.
        thread.submit(asyncio.run, run()).result()


def lines_of(scan):
    return read_page(scan, 0, Reader()).lines


def all_ended(family):
    left = psutil.wait_procs(family, 10)[1]
    return all(not one.is_running() or one.status() == psutil.STATUS_ZOMBIE for one in left)


def outline(events, stream=None):
    """All that does not depend on where the pages lie."""
    placed = ("stream", "stream_id", "document", "source")
    return [
        (event["type"], {key: value for key, value in event["data"].items() if key not in placed})
        for event in events
        if stream in (None, event["data"]["stream"])
    ]
