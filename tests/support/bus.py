"""The bus as another program sees it, through kcat."""

import asyncio
import json
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from aiokafka import AIOKafkaProducer, TopicPartition
from aiokafka.admin import AIOKafkaAdminClient, NewTopic, RecordsToDelete
from jsonschema import Draft7Validator

from deploy import services
from streams.kafka.connection import Connection
from streams.kafka.names import Names
from streams.kafka.records import MAX_BATCH
from streams.kafka.topics import ensure_topics
from tests.support.commands import wait_for


@dataclass(frozen=True)
class Bus:
    """One installation's topics on a broker."""

    address: str
    prefix: str = "pss"

    @property
    def options(self):
        return "--broker", self.address, "--prefix", self.prefix

    @property
    def connection(self):
        return Connection(self.address, Names(self.prefix))

    def topic(self, kind):
        return f"{self.prefix}.{kind}"

    def service(self, command, *arguments, **options):
        prefix = "--prefix", self.prefix
        return services.service(command, self.address, *prefix, *arguments, **options)

    def worker(self, *arguments, **options):
        return self.service("serve", *arguments, **options)

    def kcat(self, *arguments):
        command = ["kcat", "-b", self.address, "-m", "30", "-q", *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, timeout=90, check=True, input=b"")
        return done.stdout

    def send(self, stream, *files, **headers):
        """A record for each file."""
        key = ["-k", stream] if stream else []
        named = [part for name, value in headers.items() for part in ("-H", f"{name}={value}")]
        large = "-X", f"message.max.bytes={MAX_BATCH}"
        self.kcat("-P", "-t", self.topic("pages"), *large, *key, *named, *files)

    def read(self, kind):
        lines = self.kcat("-C", "-e", "-t", self.topic(kind), "-X", "fetch.wait.max.ms=20")
        messages = [json.loads(line) for line in lines.splitlines() if line]
        if kind != "table":
            for message in messages:
                _schema(f"pss.{kind}", message.get("type", "letter")).validate(message)
        return messages

    def events(self):
        """With repeats dropped, which must be exact."""
        unique = {}
        for event in self.read("events"):
            assert unique.setdefault(event["id"], event) == event
        return list(unique.values())

    def events_once(self, kind, count=1, seconds=300):
        def enough():
            found = self.events()
            return sum(event["type"] == f"pss.{kind}" for event in found) >= count and found

        return wait_for(enough, seconds)

    def send_events(self, events, partition=None):
        async def run():
            async with AIOKafkaProducer(bootstrap_servers=self.address) as producer:
                for event in events:
                    record = json.dumps(event).encode(), event["data"]["stream"].encode()
                    await producer.send(self.topic("events"), *record, partition)

        _run(run())

    def create_small_topics(self, limit=1_000_000):
        """As an operator of a managed cluster would."""

        async def run():
            admin = AIOKafkaAdminClient(bootstrap_servers=self.address)
            await admin.start()
            for kind in ("pages", "events", "table"):
                policy = "compact" if kind == "table" else "delete"
                settings = {"max.message.bytes": str(limit), "cleanup.policy": policy}
                await admin.create_topics([NewTopic(self.topic(kind), 1, 1, None, settings)])
            await admin.close()

        _run(run())

    def remake(self, kind):
        async def run():
            admin = AIOKafkaAdminClient(bootstrap_servers=self.address)
            await admin.start()
            await admin.delete_topics([self.topic(kind)])
            while self.topic(kind) in await admin.list_topics():
                await asyncio.sleep(0.05)
            await admin.close()
            await ensure_topics(self.connection)

        _run(run())

    def expire(self, partition, before, kind="pages"):
        async def run():
            admin = AIOKafkaAdminClient(bootstrap_servers=self.address)
            await admin.start()
            where = TopicPartition(self.topic(kind), partition)
            await admin.delete_records({where: RecordsToDelete(before)})
            await admin.close()

        _run(run())


def _run(coroutine):
    with ThreadPoolExecutor() as thread:  # Playwright has a loop running in this one.
        thread.submit(asyncio.run, coroutine).result()


@cache
def _schema(topic, name):
    api = json.loads((Path(__file__).parents[2] / "docs/asyncapi.json").read_text())
    payload = api["channels"][topic]["messages"][name]["payload"]
    return Draft7Validator(payload | {"components": api["components"]})
