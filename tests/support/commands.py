"""Running `pss`, and reading the events that it gives."""

import json
import subprocess
import time
from contextlib import contextmanager, suppress

import httpx
import psutil
import typer

from deploy import services
from pss_cli.main import app
from streams.local import processes
from streams.local.broker import free_port


def pss(*arguments, status=0, **options):
    command = [*processes.PSS, *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True, timeout=600, **options)
    assert result.returncode == status, result.stderr
    return result


def split_events(*arguments, status=0):
    lines = pss("split", "--events", *arguments, status=status).stdout.splitlines()
    return [json.loads(line) for line in lines]


def of_type(events, kind, stream=None):
    found = [event["data"] for event in events if event["type"] == f"pss.{kind}"]
    return [data for data in found if stream in (None, data["stream"])]


def starts(events, stream=None):
    return [data["page"] for data in of_type(events, "document.started", stream)]


def outline(events, stream=None):
    """All that does not depend on where the pages lie."""
    placed = ("stream", "stream_id", "document", "source", "scan", "digests")
    return [
        (event["type"], {key: value for key, value in event["data"].items() if key not in placed})
        for event in events
        if stream in (None, event["data"]["stream"])
    ]


def wait_for(condition, seconds=300):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.2)
    return result


def all_ended(family):
    left = psutil.wait_procs(family, 10)[1]
    return all(not one.is_running() or one.status() == psutil.STATUS_ZOMBIE for one in left)


def parse_command(arguments):
    """Raises if `pss` would not take them."""
    command = typer.main.get_command(app).commands[arguments[0]]
    command.make_context(arguments[0], arguments[1:])


@contextmanager
def review_client(port):
    """An HTTP client, once the review page answers on that port."""

    def answers():
        with suppress(httpx.TransportError):
            return client.get("/")

    with httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=60) as client:
        wait_for(answers)
        yield client


@contextmanager
def review(*arguments, **options):
    port = free_port()
    with (
        services.running("review", "--port", port, *arguments, **options),
        review_client(port) as client,
    ):
        yield client
