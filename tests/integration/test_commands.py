"""The commands that need no running service, and the demo."""

import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from pss_inference.models.manifest import MANIFEST, SHIPPED, WEIGHTS
from pss_inference.scans.opening import count_pages
from tests.support.commands import all_ended, of_type, pss, split_events, starts


def lengths(sample):
    ends = [*sample.starts[1:], len(sample.pages) + 1]
    return [end - start for start, end in zip(sample.starts, ends, strict=True)]


def test_split_writes_one_pdf_per_document_and_can_be_run_again(sample, tmp_path):
    events = split_events(sample.path, "--out", tmp_path)
    assert starts(events) == sample.starts
    assert {event["specversion"] for event in events} == {"1.0"}
    listing = pss("split", sample.path, env=os.environ | {"PSS_OUT": str(tmp_path)}).stdout
    files = sorted(tmp_path.glob("*.pdf"))
    assert [line.split("\t")[0] for line in listing.splitlines()] == list(map(str, files))
    assert [count_pages(file) for file in files] == lengths(sample)


def test_a_bad_file_is_named_and_the_rest_goes_on(sample, tmp_path):
    folder = tmp_path / "tray [é] 1"
    folder.mkdir()
    sample.pages[0].save(folder / "scan1.png")
    (folder / "scan2.png").write_text("not a scan")
    result = pss("split", folder, "--out", tmp_path / "out", status=1)
    assert result.stderr.count("\n") == 1 and "scan2.png, page 1: not a TIFF" in result.stderr
    assert "review page 2" in result.stdout
    assert [count_pages(file) for file in tmp_path.glob("out/*.pdf")] == [1]


def test_two_scans_of_one_name_keep_their_documents_apart(sample, tmp_path):
    scans = [tmp_path / folder / "scan.png" for folder in "ab"]
    for scan, page in zip(scans, sample.pages, strict=False):
        scan.parent.mkdir()
        page.save(scan)
    events = split_events(*scans, "--out", tmp_path / "out")
    assert len({data["document"] for data in of_type(events, "document.completed")}) == 2
    assert len(list(tmp_path.glob("out/*.pdf"))) == 2


def fails_in_one_line(cause, *arguments):
    result = pss(*arguments, status=1)
    assert result.stdout == "" and result.stderr.count("\n") == 1 and cause in result.stderr


def test_a_missing_file_or_model_is_one_line(sample, tmp_path):
    missing = tmp_path / "missing"
    fails_in_one_line("no such file", "split", missing, "--out", tmp_path)
    fails_in_one_line("no such file", "publish", missing)
    fails_in_one_line("no such file", "evaluate", missing)
    fails_in_one_line("no such file", "train", missing, "--out", tmp_path)
    fails_in_one_line("no model here", "split", sample.path, "--out", tmp_path, "--model", missing)
    fails_in_one_line("ocr-tir", "split", sample.path, "--out", tmp_path, "--languages", "eng+tir")
    fails_in_one_line("a prefix must", "events", "--prefix", "../x")
    fails_in_one_line("no model here", "serve", "--model", missing)


def test_a_damaged_or_later_model_is_refused(sample, tmp_path):
    model = shutil.copytree(SHIPPED, tmp_path / "model")
    command = "split", sample.path, "--out", tmp_path / "out", "--model", model
    (model / WEIGHTS).write_bytes(b"")
    fails_in_one_line("damaged", *command)
    (model / MANIFEST).write_text('{"format": 99}')
    fails_in_one_line("later release", *command)


@pytest.mark.parametrize("command", ["serve", "events", "publish"])
def test_a_missing_broker_is_one_line(command, sample):
    with socket.socket() as held:  # Bound but not listening, so it refuses.
        held.bind(("127.0.0.1", 0))
        files = [sample.path] if command == "publish" else []
        address = f"127.0.0.1:{held.getsockname()[1]}"
        fails_in_one_line("no Kafka broker", command, *files, "--broker", address)


def test_help_and_the_pool_import_neither_torch_nor_faust():
    code = """import sys, pss_cli.main, pss_inference.encoding.tasks, pss_inference.pdf.builder
try:
    pss_cli.main.app(["serve", "--help"])
finally:
    print({'torch', 'faust'} & {*sys.modules})"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).endswith("set()\n")


def test_a_script_without_a_guard_is_told_so_and_no_page_gets_the_blame(sample, tmp_path):
    (script := tmp_path / "script.py").write_text(f"""from pss_inference.api import *
with Encoder() as encoder:
    open_stacks([{str(sample.path)!r}], encoder)""")
    result = subprocess.run([sys.executable, script], capture_output=True, text=True, timeout=120)
    assert result.returncode == 1 and '`if __name__ == "__main__":`' in result.stderr


def test_the_demo_leaves_pdfs_and_no_process(sample, tmp_path):
    scan, out = shutil.copy(sample.path, tmp_path / "my $scan's.tif"), tmp_path / "out"
    command = ["make", "demo", f"SCAN={scan}", f"OUT={out}"]
    root = Path(__file__).parents[2]
    with subprocess.Popen(command, cwd=root, stdout=subprocess.PIPE, text=True) as demo:
        next(line for line in demo.stdout if "new document" in line)
        started = psutil.Process(demo.pid).children(recursive=True)
        assert "java" in [process.name() for process in started if process.is_running()]
        assert f"made {len(sample.starts)} documents" in demo.stdout.read()
    assert demo.returncode == 0
    assert [count_pages(file) for file in sorted(out.glob("*.pdf"))] == lengths(sample)
    assert all_ended(started)
