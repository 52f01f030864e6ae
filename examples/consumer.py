"""A consumer in a few lines, which ends with a stream: python consumer.py HOST:PORT STREAM"""

import asyncio
import json
import sys

from aiokafka import AIOKafkaConsumer


async def consume(broker: str, stream: str) -> None:
    seen = set()  # An event can come twice. A real consumer keeps these ids in its database.
    async with AIOKafkaConsumer(
        "pss.events", bootstrap_servers=broker, auto_offset_reset="earliest"
    ) as consumer:
        async for message in consumer:
            event = json.loads(message.value)
            data = event["data"]
            if data["stream"] != stream or event["id"] in seen:
                continue
            seen.add(event["id"])
            if event["type"] == "pss.document.completed":
                print(f"pages {data['first_page']}-{data['last_page']}", flush=True)
            elif event["type"] == "pss.stream.closed":
                return


asyncio.run(consume(*sys.argv[1:]))
