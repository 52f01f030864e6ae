"""`pss` commands as child processes of `pss up`."""

import ctypes
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from pss_inference.errors import PssError
from streams.local.broker import HOST

PSS = [sys.executable, "-P", "-m", "pss_cli"]
Process = subprocess.Popen[bytes]
_START_SECONDS = 180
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
        process.wait()


def wait_until(answers: Callable[[], object], process: Process, name: str) -> None:
    deadline = time.monotonic() + _START_SECONDS
    while process.poll() is None and time.monotonic() < deadline:
        with suppress(OSError):
            answers()
            return
        time.sleep(0.1)
    raise PssError(f"{name} did not start")


def wait_for_port(process: Process, port: int) -> None:
    wait_until(
        lambda: socket.create_connection((HOST, port)).close(),
        process,
        f"the server on port {port}",
    )
