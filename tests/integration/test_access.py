"""TLS and SASL, on real listeners."""

import json
import os
import subprocess

import pytest
import trustme

from deploy import services
from pss_inference.reading.page import read_page
from pss_inference.reading.settings import Reader
from streams.local import processes
from streams.local.broker import free_port, java_command, server_properties
from tests.support.commands import pss, wait_for

PASSWORD = "correct-horse-battery"


@pytest.fixture(scope="module")
def secured(tmp_path_factory):
    """One listener asks for a login, and one for a certificate."""
    folder, authority = tmp_path_factory.mktemp("secured"), trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    for name in ("server", "client"):
        issued = authority.issue_cert("127.0.0.1")
        issued.private_key_and_cert_chain_pem.write_to_path(folder / f"{name}.pem")
    export = "openssl pkcs12 -export -passout pass:store -in server.pem -out p"
    subprocess.run(export.split(), cwd=folder, check=True)
    ports = {name: free_port() for name in ("PLAINTEXT", "CONTROLLER", "SASL_SSL", "SSL")}
    module, prefix = "org.apache.kafka.common.security", "listener.name.sasl_ssl"
    settings = [
        "listeners=" + ",".join(f"{name}://127.0.0.1:{port}" for name, port in ports.items()),
        f"controller.quorum.voters=1@127.0.0.1:{ports['CONTROLLER']}",
        *("ssl.keystore.type=PKCS12", f"ssl.keystore.location={folder}/p"),
        *("ssl.keystore.password=store", "listener.name.ssl.ssl.client.auth=required"),
        *("ssl.truststore.type=PEM", f"ssl.truststore.location={folder}/ca.pem"),
        "listener.security.protocol.map=CONTROLLER:PLAINTEXT,"
        + ",".join(f"{name}:{name}" for name in ("PLAINTEXT", "SASL_SSL", "SSL")),
        "sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512",
        f"{prefix}.plain.sasl.jaas.config={module}.plain.PlainLoginModule required"
        f' user_u="{PASSWORD}";',
        *(
            f"{prefix}.scram-sha-{bits}.sasl.jaas.config={module}.scram.ScramLoginModule required;"
            for bits in (256, 512)
        ),
    ]
    logins = [f"--add-scram=SCRAM-SHA-{bits}=[name=u,password={PASSWORD}]" for bits in (256, 512)]
    (folder / "server.properties").write_text("\n".join([*server_properties(0), *settings]))
    tool = "kafka.tools.StorageTool", "format", "--cluster-id=secured", "--config=server.properties"
    subprocess.run([*java_command(), *tool, *logins], cwd=folder, check=True)
    with subprocess.Popen(
        [*java_command(), "kafka.Kafka", "server.properties"], cwd=folder
    ) as kafka:
        processes.wait_for_port(kafka, ports["SASL_SSL"])
        yield folder, *(f"127.0.0.1:{ports[name]}" for name in ("SASL_SSL", "SSL"))
        kafka.kill()


def login(folder, mechanism, password=PASSWORD):
    names = {"TLS_CA": str(folder / "ca.pem"), "SASL": mechanism, "USERNAME": "u"}
    return os.environ | {f"PSS_{k}": v for k, v in (names | {"PASSWORD": password}).items()}


def test_every_command_logs_in_and_none_tells_a_secret(secured, sample, tmp_path):
    folder, address, by_certificate = secured
    inbox, out, index = (tmp_path / name for name in ("inbox", "out", "index"))
    inbox.mkdir()
    sample.pages[0].save(inbox / "watched.png")
    data, port = ("--data", tmp_path), free_port()
    with (tmp_path / "log").open("w") as log:
        plain, short, long = (
            {"env": login(folder, mechanism), "stderr": log}
            for mechanism in ("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512")
        )
        with (
            services.worker(address, **long) as worker,
            services.service("watch", address, inbox, **short),
            services.service("deliver", address, "--to", out, *data, **plain),
            services.running("review", "--broker", address, "--port", port, *data, **short) as page,
            services.running("index", "--broker", address, "--index", index, **plain),
        ):
            pss("publish", sample.path, "--broker", address, env=plain["env"])
            wait_for(lambda: len([*out.glob("*.pdf")]) == len(sample.starts) + 1)
            assert len(json.loads(services.Service(page, port).get("/api/streams"))) == 2
            mutual = "--tls-ca", folder / "ca.pem", "--tls-cert", folder / "client.pem"
            follow = "events", "--broker", by_certificate, "--from-beginning", *mutual
            with services.running(*follow, stdout=subprocess.PIPE) as printer:
                assert any(b"pss.document.classified" in line for line in printer.stdout)
            told = worker.get("/metrics")
    told += (tmp_path / "log").read_text()
    assert PASSWORD not in told and "Traceback" not in told
    lines = read_page(sample.path, 0, Reader()).lines
    assert not [line for line in lines if len(line) > 12 and line in told]


def test_a_wrong_login_is_one_line_and_sasl_needs_tls(secured, sample):
    folder, address, _ = secured
    command = "publish", sample.path, "--broker", address
    refused = pss(*command, env=login(folder, "SCRAM-SHA-512", "wrong-secret"), status=1).stderr
    assert refused.count("\n") == 1 and "--sasl" in refused and "wrong-secret" not in refused
    bare = login(folder, "PLAIN")
    del bare["PSS_TLS_CA"]
    assert "without TLS" in pss(*command, env=bare, status=1).stderr
