"""The docs' commands and links."""

import json
import os
import re
import shlex
import subprocess
import sys
from itertools import islice
from pathlib import Path

import pytest

from deploy import services
from pss_inference.scans.originals import build_pdf, extract_page
from streams.local import processes
from streams.local.broker import free_port
from tests.support.bus import Bus
from tests.support.commands import parse_command, pss
from training import synthetic

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return "".join(re.findall(rf"```(?:{language})\n(.*?)```", page.read_text(), re.DOTALL))


def commands(page):
    lines = re.findall(
        r"^(?:\$ |\w+=… )?pss (.*?)(?: &)?$", blocks(page, "sh|console"), re.MULTILINE
    )
    return [shlex.split(line, comments=True) for line in lines]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_parse_and_links_lead_somewhere(page):
    for arguments in commands(page):
        parse_command(arguments)
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            assert f"# {anchor.replace('-', ' ')}\n" in target.read_text().lower()


@pytest.fixture
def desk(sample, tmp_path):
    """A folder with the files that the docs name."""
    for name, pages in (("stack.pdf", 4), ("monday.pdf", 3), ("new.pdf", 1)):
        (tmp_path / name).write_bytes(build_pdf([(sample.path, index) for index in range(pages)]))
    (tmp_path / "page.tif").write_bytes(extract_page(sample.path, 0))
    mail = [*synthetic.generate(9, seed=5)]
    for name, documents in (("filed/old", mail[:3]), ("filed/new", mail[3:7]), ("tray", mail[7:])):
        synthetic.write_documents(documents, tmp_path / name)
    (tmp_path / "held-out").symlink_to("tray")
    return tmp_path


def test_the_examples_that_need_no_server_run(desk):
    pages = [ROOT / name for name in ("docs/commands.md", "docs/training.md", "docs/retrieval.md")]
    for arguments in [line for page in pages for line in commands(page)]:
        assert pss(*arguments, cwd=desk).stdout
    assert (desk / "report.html").exists()


def test_the_python_example_runs(desk):
    (desk / "example.py").write_text(blocks(ROOT / "docs/python.md", "python"))
    printed = subprocess.check_output([sys.executable, "example.py"], cwd=desk, text=True)
    written = sorted(pdf.name for pdf in desk.glob("documents/*.pdf"))
    assert [line.split()[0] for line in printed.splitlines()] == written != []


def test_the_service_example_runs(desk):
    port = free_port()
    address, page = f"127.0.0.1:{port}", ROOT / "docs/service.md"
    settings = {"PSS_PORT": str(port), "PSS_BROKER": address, "PSS_METRICS_PORT": "0"}
    options = {"cwd": desk, "env": os.environ | settings}
    broker, serve, events, publish = commands(page)
    kcat = blocks(page, "sh").splitlines()[-1].replace("127.0.0.1:9092", address)
    with services.running(*broker, **options) as kafka:
        processes.wait_for_port(kafka, port)
        with (
            services.running(*serve, **options),
            services.running(*events, stdout=subprocess.PIPE, **options) as listener,
        ):
            pss(*publish, **options)
            subprocess.run(shlex.split(kcat), check=True, **options)
            Bus(address).events_once("stream.closed", 2)
            closed = (json.loads(line)["data"] for line in listener.stdout if b".closed" in line)
            pages = {data["stream"]: data["pages"] for data in islice(closed, 2)}
    assert pages == {"stack.pdf": 4, "tray-1": 1}
