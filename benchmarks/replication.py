"""The mailroom on three brokers, of which one is killed for good, with 1 MB records of pages.

The run fails unless each page's QR code is in exactly one PDF.
"""

import asyncio
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import cycle, islice, pairwise
from pathlib import Path
from typing import Any

import typer
from aiokafka.admin import AIOKafkaAdminClient, NewTopic

from benchmarks.mailroom_faults import numbered, numbers_in
from benchmarks.traffic import wait_for
from deploy import services
from pss_inference.pdf.builder import PdfOptions
from streams.delivery.queue import JOURNAL
from streams.delivery.settings import DeliverySettings
from streams.kafka.connection import Connection
from streams.kafka.names import Names
from streams.kafka.records import PARTITIONS
from streams.kafka.topics import ensure_topics
from streams.local import processes
from streams.local.broker import HOST, free_port, java_command, server_properties
from training import synthetic

_NODES, _LIMIT, _FILE_PAGES = (1, 2, 3), 1_000_000, 5


@contextmanager
def cluster(folder: Path) -> Iterator[tuple[str, dict[int, processes.Process]]]:
    """The brokers' addresses, and their processes by id. Each is a controller too."""
    ports = {node: (free_port(), free_port()) for node in _NODES}
    voters = ",".join(f"{node}@{HOST}:{port}" for node, (_, port) in ports.items())
    with ExitStack() as started:
        brokers = {}
        for node, (port, controller) in ports.items():
            (home := folder / f"kafka-{node}").mkdir()
            own = [
                *(f"node.id={node}", f"controller.quorum.voters={voters}"),
                f"listeners=PLAINTEXT://{HOST}:{port},CONTROLLER://{HOST}:{controller}",
                *("offsets.topic.replication.factor=3", "min.insync.replicas=2"),
                f"message.max.bytes={_LIMIT}",
            ]
            (home / "server.properties").write_text("\n".join([*server_properties(0), *own]))
            tool = "kafka.tools.StorageTool", "format", "--cluster-id=three"
            formatting = [*java_command(), *tool, "--config=server.properties"]
            subprocess.run(formatting, cwd=home, check=True, stdout=subprocess.DEVNULL)
        for node in _NODES:
            command = [*java_command(), "kafka.Kafka", "server.properties"]
            kafka = subprocess.Popen(
                command, cwd=folder / f"kafka-{node}", stderr=subprocess.DEVNULL
            )
            brokers[node] = started.enter_context(kafka)
            started.callback(kafka.kill)
        for node, (port, _) in ports.items():
            processes.wait_for_port(brokers[node], port)
        yield ",".join(f"{HOST}:{port}" for port, _ in ports.values()), brokers


async def create_topics(address: str) -> int:
    """The topic of pages keeps the brokers' limit. Returns the broker that leads most of it."""
    admin = AIOKafkaAdminClient(bootstrap_servers=address.split(","))
    await admin.start()
    try:
        while len((await admin.describe_cluster())["brokers"]) < len(_NODES):
            await asyncio.sleep(0.1)
        clock = {"message.timestamp.type": "LogAppendTime"}
        await admin.create_topics([NewTopic("pss.pages", PARTITIONS, 3, None, clock)])
        if (await ensure_topics(Connection(address))).max_record != _LIMIT:
            raise RuntimeError("the topic of pages has another limit")
        topics = {one["topic"]: one["partitions"] for one in await admin.describe_topics()}
    finally:
        await admin.close()
    if {len(one["replicas"]) for partitions in topics.values() for one in partitions} != {3}:
        raise RuntimeError("a topic does not have three replicas")
    return int(Counter(one["leader"] for one in topics["pss.pages"]).most_common(1)[0][0])


def scan(inbox: Path, pages: int, seed: int) -> Iterator[int]:
    """Every fifth file is grey and uncompressed, at 3.7 MB a page. Gives the pages so far."""
    mail = cycle([page for one in synthetic.generate(20, seed) for page in one.pages])
    for count, start in enumerate(range(0, pages, _FILE_PAGES)):
        mode, compression = ("1", "group4") if count % 5 else ("L", "raw")
        own = enumerate(islice(mail, min(_FILE_PAGES, pages - start)), start)
        first, *rest = (numbered(page, number).convert(mode) for number, page in own)
        form: dict[str, Any] = {"compression": compression, "dpi": (200, 200)}
        first.save(inbox / f"{start}.tif", save_all=True, append_images=rest, **form)
        yield start + 1 + len(rest)


def main(pages: int = 150, seed: int = 0) -> None:
    restarts = 0

    def keep_running() -> None:
        nonlocal restarts
        for name, arguments in commands.items():
            if name not in running or running[name].poll() is not None:
                restarts += name in running
                command = name, "--broker", address, *arguments
                quiet = subprocess.DEVNULL
                running[name] = stack.enter_context(services.running(*command, stdout=quiet))

    def has_at_most(waiting: int) -> bool:
        keep_running()
        return len([*inbox.glob("*.tif")]) <= waiting

    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        address, brokers = stack.enter_context(cluster(folder))
        victim = brokers[asyncio.run(create_topics(address))]
        inbox, out, data = (folder / name for name in ("inbox", "out", "data"))
        inbox.mkdir()
        journal = DeliverySettings(str(out), data, PdfOptions()).folder(Names()) / JOURNAL
        commands: dict[str, list[object]] = {
            "serve": [],
            "watch": [inbox, "--settle-seconds", 3, "--journal", journal],
            "deliver": ["--to", out, "--data", data],
        }
        running: dict[str, processes.Process] = {}
        killed = 0.0
        for scanned in scan(inbox, pages, seed):
            wait_for(lambda: has_at_most(8))
            if not killed and scanned >= pages / 2:
                victim.kill()
                killed = time.time()
        wait_for(lambda: has_at_most(0))
        pdfs = [*out.glob("*.pdf")]
        found = Counter(number for pdf in pdfs for number in numbers_in(pdf))
        wanted: Counter[int | None] = Counter(range(pages))
        if found != wanted:
            raise RuntimeError(f"missing: {[*wanted - found]}; too often: {[*found - wanted]}")
        times = sorted([killed, *(t for pdf in pdfs if (t := pdf.stat().st_mtime) > killed)])
    pause = max(later - earlier for earlier, later in pairwise(times))
    print(
        f"{pages} pages, each once in {len(pdfs)} PDFs, {len(times) - 1} of them after the kill;"
        f" the longest pause was {pause:.0f} s, and services were restarted {restarts} times"
    )


if __name__ == "__main__":
    typer.run(main)
