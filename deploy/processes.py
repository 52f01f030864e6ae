"""`pss` commands as child processes, for the demo, the tests and the benchmarks."""

import subprocess
import sys
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from pss_inference.errors import PssError
from streams.broker import HOST, free_port

PSS = str(Path(sys.executable).with_name("pss"))
_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


@contextmanager
def running(*arguments: object, **options: Any) -> Iterator["subprocess.Popen[bytes]"]:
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


@contextmanager
def broker(data: Path) -> Iterator[str]:
    """Gives its address at once: the commands wait for a broker that is starting."""
    port = free_port()
    with running("broker", "--port", port, "--data", data):
        yield f"{HOST}:{port}"


class Worker:
    def __init__(self, process: "subprocess.Popen[bytes]", port: int) -> None:
        self.process, self._port = process, port

    def get(self, path: str) -> str:
        with _DIRECT.open(f"http://{HOST}:{self._port}{path}", timeout=10) as response:
            return str(response.read().decode())

    def wait_until_ready(self, seconds: float = 120) -> None:
        deadline = time.monotonic() + seconds
        while self.process.poll() is None and time.monotonic() < deadline:
            with suppress(OSError):
                self.get("/readyz")
                return
            time.sleep(0.1)
        raise PssError("the worker did not start")


@contextmanager
def worker(address: str, *options: object) -> Iterator[Worker]:
    port = free_port()
    with running("serve", "--broker", address, "--metrics-port", port, *options) as process:
        started = Worker(process, port)
        started.wait_until_ready()
        yield started
