"""One node of Apache Kafka in KRaft mode, on loopback, from Kafka's own Maven artifacts."""

import base64
import hashlib
import logging
import os
import re
import shutil
import socket
import subprocess
import tempfile
import uuid
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from platformdirs import user_cache_path

from pss_inference.errors import PssError
from pss_inference.storage.files import locked, private_folder
from streams.kafka.records import MAX_BATCH, PARTITIONS

log = logging.getLogger(__name__)

HOST, USUAL_PORT = "127.0.0.1", 9092
_POM = Path(__file__).with_name("kafka.pom.xml")


def free_port(port: int = 0) -> int:
    """The given port if it is free, or with 0 any free one."""
    try:
        with socket.create_server((HOST, port)) as probe:
            return int(probe.getsockname()[1])
    except OSError:
        raise PssError(f"port {port} is in use or not allowed: choose another") from None


def _run(command: Sequence[str], package: str) -> None:
    program = command[0]
    if not shutil.which(program):
        raise PssError(f"{program} is missing: install the package {package}")
    result = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if result.returncode:
        lines = (result.stdout + result.stderr).splitlines() or [""]
        cause = next((line for line in lines if "error" in line.lower()), lines[0])
        raise PssError(f"{program} failed: {cause}")


def fetch_kafka() -> Path:
    """The folder of Kafka's jars, which Maven fills on first use."""
    version = hashlib.sha256(_POM.read_bytes()).hexdigest()[:12]
    jars = user_cache_path("pss", ensure_exists=True) / f"kafka-{version}"
    if not jars.exists():
        log.info("fetching Apache Kafka with Maven")
        with tempfile.TemporaryDirectory(dir=jars.parent) as folder:
            pom, fetched = shutil.copy(_POM, folder), Path(folder, "jars")
            goal = "dependency:copy-dependencies", f"-DoutputDirectory={fetched}"
            _run(["mvn", "-B", "-q", "-f", pom, *goal], "maven")
            with suppress(OSError):  # Another process got there first.
                fetched.rename(jars)
    return jars


def java_command() -> list[str]:
    """What goes before the name of one of Kafka's classes to run it."""
    return [
        *("java", "-Xmx768m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"),
        *("-Dorg.slf4j.simpleLogger.defaultLogLevel=error", "-cp", f"{fetch_kafka()}/*"),
    ]


def cluster_id(data: Path) -> str | None:
    """That of the Kafka whose data is in the folder."""
    with suppress(FileNotFoundError):
        found = re.search(r"^cluster\.id=(.*)", (data / "log/meta.properties").read_text(), re.M)
        return found[1] if found else None
    return None


def run_broker(port: int, data: Path, cluster: str | None = None) -> NoReturn:
    """This process becomes Kafka's, so signals reach it and no child can be left behind."""
    port, data = free_port(port), data.absolute()
    with locked(data / "lock", f"{data}: another broker is using this folder") as lock:
        os.set_inheritable(lock.fileno(), True)
        java = java_command()
        os.chdir(data)
        private_folder(Path("log"))
        Path("server.properties").write_text("\n".join(server_properties(port)))
        if not Path("log/meta.properties").exists():
            cluster = cluster or base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")
            tool = "kafka.tools.StorageTool", "format", f"--cluster-id={cluster}"
            _run([*java, *tool, "--config=server.properties"], "default-jre-headless")
        log.info("Apache Kafka is starting on %s:%d, with its data in %s", HOST, port, data)
        os.execvp(java[0], [*java, "kafka.Kafka", "server.properties"])


def server_properties(port: int) -> list[str]:
    controller = next(other for other in iter(free_port, None) if other != port)
    settings = {
        "process.roles": "broker,controller",
        "node.id": 1,
        "controller.quorum.voters": f"1@{HOST}:{controller}",
        "controller.listener.names": "CONTROLLER",
        "listeners": f"PLAINTEXT://{HOST}:{port},CONTROLLER://{HOST}:{controller}",
        "log.dirs": "log",  # Relative, since this file's syntax cannot hold every path.
        # A scanner may publish before anything has created the topics.
        "num.partitions": PARTITIONS,
        "message.max.bytes": MAX_BATCH,
        "log.message.timestamp.type": "LogAppendTime",
        "offsets.topic.replication.factor": 1,
        "offsets.topic.num.partitions": 1,
        "transaction.state.log.replication.factor": 1,
        "transaction.state.log.min.isr": 1,
        "transaction.state.log.num.partitions": 1,
        "share.coordinator.state.topic.replication.factor": 1,
        "share.coordinator.state.topic.min.isr": 1,
        "group.initial.rebalance.delay.ms": 0,
    }
    return [f"{name}={value}" for name, value in settings.items()]
