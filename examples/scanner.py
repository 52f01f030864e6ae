"""A scanner in a few lines: python scanner.py HOST:PORT STREAM PAGE_FILE..."""

import asyncio
import sys
import uuid
from pathlib import Path

from aiokafka import AIOKafkaProducer


async def scan(broker: str, stream: str, *files: str) -> None:
    this_scan = uuid.uuid4().hex.encode()
    async with AIOKafkaProducer(
        bootstrap_servers=broker, enable_idempotence=True, max_request_size=33 * 2**20
    ) as producer:
        for number, file in enumerate(files, 1):
            # With numbers, a page that is sent twice counts once, and a lost one is noticed.
            end = b"true" if number == len(files) else b"false"
            headers = [("page", b"%d" % number), ("end", end), ("scan", this_scan)]
            page = Path(file).read_bytes()
            await producer.send_and_wait("pss.pages", page, stream.encode(), headers=headers)


asyncio.run(scan(*sys.argv[1:]))
