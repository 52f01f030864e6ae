"""The docs' commands and links."""

import re
import shlex
from pathlib import Path

import pytest

from conftest import pss
from pss_inference.originals import build_pdf
from test_deploy import parse
from training import synthetic

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def commands(page):
    blocks = "".join(re.findall(r"```(?:sh|console)\n(.*?)```", page.read_text(), re.DOTALL))
    lines = re.findall(r"^(?:\$ |\w+=… )?pss (.*?)(?: &)?$", blocks, re.MULTILINE)
    return [shlex.split(line, comments=True) for line in lines]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_parse_and_links_lead_somewhere(page):
    for arguments in commands(page):
        parse(arguments)
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            assert f"# {anchor.replace('-', ' ')}\n" in target.read_text().lower()


def test_the_examples_that_need_no_server_run(sample, tmp_path):
    for name, pages in (("stack.pdf", 4), ("monday.pdf", 3), ("new.pdf", 1)):
        (tmp_path / name).write_bytes(build_pdf([(sample.path, index) for index in range(pages)]))
    mail = [*synthetic.generate(9, seed=5)]
    for name, documents in (("filed/old", mail[:3]), ("filed/new", mail[3:7]), ("tray", mail[7:])):
        synthetic.write_documents(documents, tmp_path / name)
    (tmp_path / "held-out").symlink_to("tray")
    pages = [ROOT / name for name in ("docs/commands.md", "docs/training.md", "docs/retrieval.md")]
    for arguments in [line for page in pages for line in commands(page)]:
        assert pss(*arguments, cwd=tmp_path).stdout
    assert (tmp_path / "report.html").exists()
