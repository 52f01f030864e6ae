"""`pss up`: every service on one machine, each started again if it ends."""

import logging
import os
import signal
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from pss_inference.errors import PssError
from pss_inference.storage.files import write_whole
from streams.local import processes
from streams.local.broker import HOST, USUAL_PORT, cluster_id, free_port

log = logging.getLogger(__name__)

# So many ends in a row, each within so many seconds of its start, stop it all.
_SHORT_LIVES, _SHORT_LIFE = 3, 20
# Settings for another broker, or that the services cannot share.
_NOT_INHERITED = (
    "PSS_PREFIX",
    "PSS_TLS",
    "PSS_SASL",
    "PSS_USERNAME",
    "PSS_PASSWORD",
    "PSS_METRICS_PORT",
    "PSS_PORT",
)


def _broker_port(port: int | None) -> int:
    with suppress(PssError):
        return free_port(USUAL_PORT if port is None else port)
    return free_port(port or 0)


def inbox_of(data: Path) -> Path | None:
    """The inbox with which `pss up` last used the folder."""
    kept = data / "inbox-path"
    return Path(os.fsdecode(kept.read_bytes())) if kept.exists() else None


def _same_cluster(data: Path) -> list[str]:
    """The review page keeps its records under Kafka's id, which must outlast Kafka's folder."""
    kept = data / "cluster-id"
    return [f"--cluster-id={kept.read_text()}"] if kept.exists() else []


def _stop_all(running: dict[str, processes.Process]) -> None:
    """The broker is the first of them, and stops last."""
    for process in list(running.values())[1:]:
        process.terminate()
    while running:
        processes.stop(running.popitem()[1])


def prepare_folders(inbox: Path, out: str, data: Path) -> None:
    for folder in (Path(out), data):
        if folder.resolve().is_relative_to(inbox.resolve()):
            raise PssError(f"{folder} lies in the inbox, so its files would be taken for scans")
    inbox.mkdir(parents=True, exist_ok=True)
    data.mkdir(mode=0o700, parents=True, exist_ok=True)
    write_whole(data / "inbox-path", os.fsencode(inbox.absolute()))


def supervise(
    data: Path, port: int | None, commands: Callable[[], Mapping[str, Sequence[object]]]
) -> None:
    """Runs until SIGINT or SIGTERM.

    `commands` gives each service's own arguments. One whose arguments change is started anew.
    """
    port, stop = _broker_port(port), threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())

    def wanted() -> dict[str, list[object]]:
        return {"broker": ["--port", port, "--data", data / "kafka"]} | {
            name: ["--broker", f"{HOST}:{port}", *own] for name, own in commands().items()
        }

    every = wanted()
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(_NOT_INHERITED)}
    running: dict[str, processes.Process] = {}
    started: dict[str, float] = {}
    failures = dict.fromkeys(every, 0)
    try:
        while not stop.wait(0.2):
            earlier, every = every, wanted()
            for name, arguments in every.items():
                if name in running and arguments != earlier[name]:
                    log.info("pss %s is started again, since its options have changed", name)
                    processes.stop(running[name])
                elif name in running:
                    if (status := running[name].poll()) is None:
                        continue
                    failed = status > 0 and time.monotonic() - started[name] < _SHORT_LIFE
                    failures[name] = failures[name] + 1 if failed else 0
                    if failures[name] == _SHORT_LIVES:
                        raise PssError(f"pss {name} keeps failing")
                    log.error("pss %s has ended, and is started again", name)
                if name == "broker":
                    # It may come back empty, and then what the others hold in memory is wrong.
                    _stop_all(running)
                    arguments = [*arguments, *_same_cluster(data)]
                # In a group of its own, so that Ctrl-C reaches only us and the broker stops last.
                running[name] = processes.start(name, *arguments, env=inherited, process_group=0)
                started[name] = time.monotonic()
                if name == "broker":
                    processes.wait_for_port(running[name], port)
                    write_whole(data / "cluster-id", cluster_id(data / "kafka") or "")
    finally:
        _stop_all(running)
