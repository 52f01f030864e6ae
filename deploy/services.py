"""`pss` commands that run for the length of a block, for the demo, the tests and the benchmarks."""

import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from prometheus_client.parser import text_string_to_metric_families

from streams.local.broker import HOST, free_port
from streams.local.processes import Process, start, stop, wait_for_port, wait_until

_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


@contextmanager
def running(*arguments: object, **options: Any) -> Iterator[Process]:
    """The command is stopped when the block ends, however it ends."""
    with start(*arguments, **options) as process:
        try:
            yield process
        finally:
            stop(process)


@contextmanager
def broker(data: Path, port: int = 0) -> Iterator[str]:
    port = free_port(port)
    with running("broker", "--port", port, "--data", data) as process:
        wait_for_port(process, port)
        yield f"{HOST}:{port}"


class Service:
    """A running service, and the port of its metrics."""

    def __init__(self, process: Process, port: int) -> None:
        self.process, self.port = process, port

    def get(self, path: str) -> str:
        with _DIRECT.open(f"http://{HOST}:{self.port}{path}", timeout=10) as response:
            return str(response.read().decode())

    def metrics(self) -> dict[str, float]:
        """Summed over their labels."""
        totals: dict[str, float] = {}
        for family in text_string_to_metric_families(self.get("/metrics")):
            for sample in family.samples:
                totals[sample.name] = totals.get(sample.name, 0) + sample.value
        return totals


@contextmanager
def service(command: str, address: str, *arguments: object, **options: Any) -> Iterator[Service]:
    """A command that takes `--broker` and serves metrics, once it is ready."""
    port = free_port()
    shared = "--broker", address, "--metrics-port", port
    with running(command, *shared, *arguments, **options) as process:
        started = Service(process, port)
        wait_until(lambda: started.get("/readyz"), process, f"pss {command}")
        yield started


worker = partial(service, "serve")
