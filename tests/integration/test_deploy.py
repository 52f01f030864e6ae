"""Monitoring with a real Prometheus, the deployment files, and what integrators are given."""

import json
import math
import os
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import httpx
import kubernetes_validate
import yaml

from deploy import services
from streams import asyncapi
from streams.local.broker import free_port
from tests.support.commands import parse_command, wait_for

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"


def run(*command, **options):
    return subprocess.check_output([*map(str, command)], text=True, timeout=120, **options)


def test_the_alerts_fire_when_they_should():
    run("promtool", "check", "config", DEPLOY / "prometheus/prometheus.yml")
    run("promtool", "test", "rules", ROOT / "tests/alerts.test.yml")


def test_every_dashboard_query_has_data_after_a_run(bus, sample, tmp_path):
    def answered(query):
        with suppress(httpx.HTTPError, ValueError):
            asked = {"query": query.replace("$__rate_interval", "5m")}
            answer = httpx.get(f"http://{address}/api/v1/query", params=asked, trust_env=False)
            values = [float(one["value"][1]) for one in answer.json()["data"]["result"]]
            return values and not any(map(math.isnan, values))

    panels = json.loads((DEPLOY / "grafana/dashboards/pss.json").read_text())["panels"]
    queries = [target["expr"] for panel in panels for target in panel["targets"]]
    (inbox := tmp_path / "inbox").mkdir()
    address = f"127.0.0.1:{free_port()}"
    with (
        bus.worker() as worker,
        bus.service("watch", inbox) as watcher,
        bus.service("deliver", "--to", tmp_path / "out", "--data", tmp_path) as last,
    ):
        targets = [f"127.0.0.1:{service.port}" for service in (worker, watcher, last)]
        job = {"job_name": "pss", "scrape_interval": "1s", "static_configs": [{"targets": targets}]}
        (tmp_path / "p.yml").write_text(yaml.dump({"scrape_configs": [job]}))
        command = ["prometheus", "--config.file=p.yml", "--storage.tsdb.path=tsdb"]
        command += [f"--web.listen-address={address}", "--log.level=error"]
        with subprocess.Popen(command, cwd=tmp_path) as prometheus:
            try:
                wait_for(lambda: answered("count(up == 1) == 3"))
                shutil.copy(sample.path, inbox)
                for query in queries:
                    wait_for(lambda: answered(query), 60)  # noqa: B023
            finally:
                prometheus.kill()
        assert sample.path.stem not in worker.get("/metrics") + watcher.get("/metrics")
    assert len(queries) > 20


def test_compose_is_valid_and_opens_ports_on_loopback_only():
    needed = dict.fromkeys(("PSS_INBOX", "PSS_OUT", "PSS_TOKEN", "GRAFANA_PASSWORD"), "/x")
    run("docker-compose", "-f", DEPLOY / "compose.yaml", "config", env=os.environ | needed)
    for service in yaml.safe_load((DEPLOY / "compose.yaml").read_text())["services"].values():
        assert all(port.startswith("127.0.0.1:") for port in service.get("ports", []))
        if service["image"] == "pss":
            parse_command(service["command"])


def test_the_kubernetes_manifests_are_valid(monkeypatch):
    monkeypatch.setenv("PSS_TO", "/out")
    folder = DEPLOY / "kubernetes"
    files = yaml.safe_load((folder / "kustomization.yaml").read_text())["resources"]
    resources = [one for file in files for one in yaml.safe_load_all((folder / file).read_text())]
    for resource in [one for one in resources if one["kind"] != "ScaledObject"]:
        kubernetes_validate.validate(resource, "1.32", strict=True)
        if resource["kind"] == "Deployment":
            (container,) = resource["spec"]["template"]["spec"]["containers"]
            assert {"livenessProbe", "readinessProbe"} <= container.keys()
            parse_command(container["args"])


def test_keda_can_find_the_broker_and_starts_no_idle_worker():
    folder = DEPLOY / "kubernetes"
    (trigger,) = yaml.safe_load((folder / "scaling.yaml").read_text())["spec"]["triggers"]
    (settings,) = yaml.safe_load((folder / "kustomization.yaml").read_text())["configMapGenerator"]
    given = dict(line.split("=") for line in settings["literals"])
    assert ".svc" in given[trigger["metadata"]["bootstrapServersFromEnv"]]
    assert trigger["metadata"]["limitToPartitionsWithLag"] == "true"


def test_the_asyncapi_document_is_current():
    """`bus.read` checks every real event of every test against it."""
    assert json.loads((ROOT / "docs/asyncapi.json").read_text()) == asyncapi.document()


def test_the_example_scanner_and_consumer(bus, sample, pages):
    broker = bus.address
    with services.worker(broker):  # No other test has the default prefix on this broker.
        run(sys.executable, ROOT / "examples/scanner.py", broker, "tray", *pages)
        printed = run(sys.executable, ROOT / "examples/consumer.py", broker, "tray")
    ends = [page - 1 for page in sample.starts[1:]] + [len(pages)]
    assert printed.splitlines() == [
        f"pages {a}-{b}" for a, b in zip(sample.starts, ends, strict=True)
    ]


def test_the_python_example(sample, tmp_path):
    printed = run(sys.executable, ROOT / "examples/python_api.py", sample.path, tmp_path)
    assert printed.count("False") == printed.count("is most like") == len(sample.starts)
