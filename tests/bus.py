"""The bus as another program sees it, through kcat."""

import json
import subprocess
import time

from streams.wire import EVENTS, MAX_BATCH, PAGES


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
    return [json.loads(line) for line in lines if line]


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


def outline(events, stream=None):
    """All that does not depend on where the pages lie."""
    placed = ("stream", "stream_id", "document", "source")
    return [
        (event["type"], {key: value for key, value in event["data"].items() if key not in placed})
        for event in events
        if stream in (None, event["data"]["stream"])
    ]
