"""`pss` commands as child processes, for the demo, the tests and the benchmarks."""

import socket
import subprocess
import sys
import time
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from pss_inference.errors import PssError
from streams.broker import HOST, free_port

PSS = str(Path(sys.executable).with_name("pss"))
Process = subprocess.Popen[bytes]
_START_SECONDS = 180
_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


@contextmanager
def running(*arguments: object, **options: Any) -> Iterator[Process]:
    """The command is stopped when the block ends, however it ends."""
    with subprocess.Popen([PSS, *map(str, arguments)], **options) as process:
        try:
            yield process
        finally:
            process.terminate()
            try:
                process.wait(20)
            except subprocess.TimeoutExpired:
                process.kill()


def _wait_until(answers: Callable[[], object], process: Process, name: str) -> None:
    deadline = time.monotonic() + _START_SECONDS
    while process.poll() is None and time.monotonic() < deadline:
        with suppress(OSError):
            answers()
            return
        time.sleep(0.1)
    raise PssError(f"{name} did not start")


@contextmanager
def broker(data: Path) -> Iterator[str]:
    port = free_port()
    with running("broker", "--port", port, "--data", data) as process:
        _wait_until(lambda: socket.create_connection((HOST, port)).close(), process, "Kafka")
        yield f"{HOST}:{port}"


class Worker:
    def __init__(self, process: Process, port: int) -> None:
        self.process, self._port = process, port

    def get(self, path: str) -> str:
        with _DIRECT.open(f"http://{HOST}:{self._port}{path}", timeout=10) as response:
            return str(response.read().decode())


@contextmanager
def worker(address: str, *options: object) -> Iterator[Worker]:
    port = free_port()
    with running("serve", "--broker", address, "--metrics-port", port, *options) as process:
        started = Worker(process, port)
        _wait_until(lambda: started.get("/readyz"), process, "the worker")
        yield started
