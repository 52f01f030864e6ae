"""TLS, SASL, ACLs and a policy for topics, on a real broker."""

import asyncio
import json
import os
import re
import shutil
import subprocess
import uuid
from pathlib import Path

import pytest
import trustme
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.protocol.admin import CreateAclsRequest

from deploy import services
from pss_inference.errors import PssError
from pss_inference.reading.page import read_page
from pss_inference.reading.settings import Reader
from streams.kafka import topics
from streams.kafka.connection import Connection
from streams.kafka.names import Names
from streams.local import processes
from streams.local.broker import fetch_kafka, free_port, java_command, server_properties
from streams.worker.entry import StreamEntry
from tests.support.bus import Bus
from tests.support.commands import pss, wait_for

PASSWORD = "correct-horse-battery"
ROOT = Path(__file__).parents[2]
TOPICS = "pss.pages", "pss.events", "pss.dead-letter", "pss.table"
OPERATIONS = {"Read": 3, "Write": 4, "Create": 5, "Describe": 8, "DescribeConfigs": 10}
_TOPIC, _GROUP, _LITERAL, _ALLOW = 2, 3, 3, 3  # As Kafka's protocol numbers them.


def documented_acls():
    """Each command's operations and the names that they are on. `pss` is the group."""
    shared = {("Describe", topic) for topic in TOPICS}
    shared |= {("DescribeConfigs", "pss.pages"), ("DescribeConfigs", "pss.table")}
    table = (ROOT / "docs/managed-kafka.md").read_text().partition("## ACLs")[2].partition("##")[0]
    found = {}
    for command, read, write, group in re.findall(
        r"^\| `(\w+)` \|(.*)\|(.*)\|(.*)\|$", table, re.M
    ):
        found[command] = shared | {(operation, "pss") for operation in group.split()}
        for operation, cell in (("Read", read), ("Write", write)):
            found[command] |= {(operation, topic) for topic in re.findall("`(.*?)`", cell)}
    return found


ACLS = documented_acls()  # Each command logs in as a user of its own name.


def allow(address, user, acls, prefix="pss"):
    async def run():
        admin = AIOKafkaAdminClient(bootstrap_servers=address)
        await admin.start()
        for operation, name in acls:
            resource = _GROUP if name == "pss" else _TOPIC, name.replace("pss", prefix), _LITERAL
            acl = CreateAclsRequest(*resource, f"User:{user}", "*", OPERATIONS[operation], _ALLOW)
            assert not (await admin._send_request(acl)).creation_responses[0][0]
        await admin.close()

    asyncio.run(run())


def create_topics(address, prefix):
    return asyncio.run(topics.ensure_topics(Connection(address, Names(prefix))))


@pytest.fixture(scope="module")
def secured(tmp_path_factory):
    """One listener asks for a login, and one for a certificate, and on one anything is allowed."""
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
        + "".join(f' user_{user}="{PASSWORD}"' for user in ACLS)
        + ";",
        "ssl.principal.mapping.rules=RULE:^.*$/events/",
        "authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        *("super.users=User:ANONYMOUS", "create.topic.policy.class.name=SizeCap"),
        "message.max.bytes=1000000",
        *(
            f"{prefix}.scram-sha-{bits}.sasl.jaas.config={module}.scram.ScramLoginModule required;"
            for bits in (256, 512)
        ),
    ]
    users = {"serve": 512, "publish": 512, "watch": 256, "review": 256}
    logins = [f"--add-scram=SCRAM-SHA-{n}=[name={u},password={PASSWORD}]" for u, n in users.items()]
    *options, jars = java_command()
    java = *options, f"{jars}:{folder}"
    (clients,) = fetch_kafka().glob("kafka-clients-*.jar")
    compiler = "java", "-m", "jdk.compiler/com.sun.tools.javac.Main", "-proc:none", "-cp", clients
    subprocess.run([*compiler, "-d", folder, ROOT / "tests/support/SizeCap.java"], check=True)
    (folder / "server.properties").write_text("\n".join([*server_properties(0), *settings]))
    tool = "kafka.tools.StorageTool", "format", "--cluster-id=secured", "--config=server.properties"
    subprocess.run([*java, *tool, *logins], cwd=folder, check=True)
    with subprocess.Popen([*java, "kafka.Kafka", "server.properties"], cwd=folder) as kafka:
        processes.wait_for_port(kafka, ports["SASL_SSL"])
        yield folder, *(f"127.0.0.1:{ports[name]}" for name in ("SASL_SSL", "SSL", "PLAINTEXT"))
        kafka.kill()


def login(folder, user, mechanism="PLAIN", password=PASSWORD):
    names = {"TLS_CA": str(folder / "ca.pem"), "SASL": mechanism, "USERNAME": user}
    return os.environ | {f"PSS_{k}": v for k, v in (names | {"PASSWORD": password}).items()}


def test_every_command_works_with_its_acls_and_none_tells_a_secret(secured, sample, tmp_path):
    def as_user(user, mechanism="PLAIN"):
        return {"env": login(folder, user, mechanism), "stderr": log}

    folder, address, by_certificate, unchecked = secured
    for user, acls in ACLS.items():
        allow(unchecked, user, acls)
    allow(unchecked, "serve", [("Create", topic) for topic in TOPICS])
    inbox, out, index = (tmp_path / name for name in ("inbox", "out", "index"))
    inbox.mkdir()
    sample.pages[0].save(inbox / "watched.png")
    data, port = ("--data", tmp_path), free_port()
    with (tmp_path / "log").open("w") as log:
        review, short = ("review", "--broker", address, "--port", port), "SCRAM-SHA-256"
        with (
            services.worker(address, **as_user("serve", "SCRAM-SHA-512")) as worker,
            services.service("watch", address, inbox, **as_user("watch", short)),
            services.service("deliver", address, "--to", out, *data, **as_user("deliver")),
            services.running(*review, *data, **as_user("review", short)) as page,
            services.running("index", "--broker", address, "--index", index, **as_user("index")),
        ):
            pss("publish", sample.path, "--broker", address, env=login(folder, "publish"))
            wait_for((inbox / "pss-done/watched.png").exists)
            wait_for(lambda: len([*out.glob("*.pdf")]) == len(sample.starts) + 1)
            assert len(json.loads(services.Service(page, port).get("/api/streams"))) == 2
            mutual = "--tls-ca", folder / "ca.pem", "--tls-cert", folder / "client.pem"
            follow = "events", "--broker", by_certificate, "--from-beginning", *mutual
            with services.running(*follow, stdout=subprocess.PIPE) as printer:
                assert any(b"pss.document.classified" in line for line in printer.stdout)
            told = worker.get("/metrics")
    told += (tmp_path / "log").read_text()
    assert PASSWORD not in told and "Traceback" not in told and "denied" not in told
    lines = read_page(sample.path, 0, Reader()).lines
    assert not [line for line in lines if len(line) > 12 and line in told]


def test_a_wrong_login_is_one_line_and_sasl_needs_tls(secured, sample):
    folder, address, *_ = secured
    command = "publish", sample.path, "--broker", address
    refused = pss(
        *command, env=login(folder, "publish", "SCRAM-SHA-512", "wrong-secret"), status=1
    ).stderr
    assert refused.count("\n") == 1 and "--sasl" in refused and "wrong-secret" not in refused
    bare = login(folder, "publish")
    del bare["PSS_TLS_CA"]
    assert "without TLS" in pss(*command, env=bare, status=1).stderr


def test_topics_get_the_best_settings_that_the_policy_allows(secured):
    async def settings():
        admin = await topics._connect(Connection(secured[-1]))
        found = await topics._settings(admin, "capped.table")
        await admin.close()
        return found

    assert create_topics(secured[-1], "capped").max_record == 4 * 2**20
    wanted = {"cleanup.policy": "compact", "min.compaction.lag.ms": "3600000"}
    assert wanted.items() < asyncio.run(settings()).items()
    with pytest.raises(PssError, match="that name is not allowed"):
        create_topics(secured[-1], "banned")


@pytest.mark.parametrize(
    ("command", "operation", "name"),
    [
        ("publish", "DescribeConfigs", "pss.table"),
        ("publish", "Describe", "pss.events"),
        ("publish", "Write", "pss.pages"),
        ("deliver", "Read", "pss.events"),
        ("watch", "Write", "pss.pages"),
        ("watch", "Describe", "pss"),
        ("serve", "Read", "pss"),
        ("serve", "Read", "pss.table"),
        ("serve", "Write", "pss.events"),
    ],
)
def test_a_missing_acl_ends_a_command_and_is_named(
    secured, pages, tmp_path, command, operation, name
):
    (folder, address, _, unchecked), prefix = (
        secured,
        uuid.uuid4().hex,
    )
    allow(unchecked, command, ACLS[command] - {(operation, name)}, prefix)
    create_topics(unchecked, prefix)
    (bus := Bus(unchecked, prefix)).send("s", pages[0])
    (tmp_path / "entry").write_text(StreamEntry(applied=(0, 0)).model_dump_json())
    bus.kcat("-P", "-t", bus.topic("table"), "-p", 0, "-k", "0/old", tmp_path / "entry")
    (inbox := tmp_path / "inbox").mkdir()
    shutil.copy(pages[0], inbox)
    arguments = {
        "publish": [pages[0]],
        "deliver": ["--to", tmp_path / "out", "--data", tmp_path / "data"],
        "watch": [inbox, "--settle-seconds", 1],
        "serve": ["--processes", 1],
    }.get(command, [])
    where = "--broker", address, "--prefix", prefix
    options = {"env": login(folder, command), "stderr": subprocess.PIPE, "text": True}
    with services.running(command, *arguments, *where, **options) as process:
        told = process.communicate(timeout=180)[1]
    assert process.returncode == 1, told
    named = name.replace("pss", prefix)
    assert re.search(rf"ACL .*\b{operation}\b.* ({named}|that this command sends to)$", told), told
