"""`pss` commands as child processes, for `pss up`, the tests and the benchmarks."""

import ctypes
import signal
import socket
import subprocess
import sys
import time
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

from prometheus_client.parser import text_string_to_metric_families

from pss_inference.errors import PssError
from streams.broker import HOST, free_port

PSS = [sys.executable, "-P", "-m", "pss_cli"]
Process = subprocess.Popen[bytes]
_START_SECONDS = 180
_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))
_PR_SET_PDEATHSIG = 1


def start(*arguments: object, **options: Any) -> Process:
    """It is told to stop if this process dies."""
    prctl = ctypes.CDLL(None).prctl
    return subprocess.Popen(
        [*PSS, *map(str, arguments)],
        preexec_fn=lambda: prctl(_PR_SET_PDEATHSIG, signal.SIGTERM),
        **options,
    )


def stop(process: Process) -> None:
    process.terminate()
    try:
        process.wait(20)
    except subprocess.TimeoutExpired:
        process.kill()


@contextmanager
def running(*arguments: object, **options: Any) -> Iterator[Process]:
    """The command is stopped when the block ends, however it ends."""
    with start(*arguments, **options) as process:
        try:
            yield process
        finally:
            stop(process)


def _wait_until(answers: Callable[[], object], process: Process, name: str) -> None:
    deadline = time.monotonic() + _START_SECONDS
    while process.poll() is None and time.monotonic() < deadline:
        with suppress(OSError):
            answers()
            return
        time.sleep(0.1)
    raise PssError(f"{name} did not start")


def wait_for_port(process: Process, port: int) -> None:
    _wait_until(
        lambda: socket.create_connection((HOST, port)).close(),
        process,
        f"the server on port {port}",
    )


@contextmanager
def broker(data: Path, port: int = 0) -> Iterator[str]:
    port = free_port(port)
    with running("broker", "--port", port, "--data", data) as process:
        wait_for_port(process, port)
        yield f"{HOST}:{port}"


class Service:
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
    """`serve`, `watch` or `deliver`, once it is ready."""
    port = free_port()
    shared = "--broker", address, "--metrics-port", port
    with running(command, *shared, *arguments, **options) as process:
        started = Service(process, port)
        _wait_until(lambda: started.get("/readyz"), process, f"pss {command}")
        yield started


worker = partial(service, "serve")
