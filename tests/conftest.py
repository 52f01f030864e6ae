import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings
from PIL import Image

from pss_inference.encoder import Encoder
from pss_inference.originals import extract_page
from streams import processes
from training import synthetic

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
SHARED = Path(__file__).parents[2] / "shared"


def pss(*arguments, status=0, **options):
    command = [*processes.PSS, *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True, timeout=600, **options)
    assert result.returncode == status, result.stderr
    return result


def split_events(*arguments, status=0):
    lines = pss("split", "--events", *arguments, status=status).stdout.splitlines()
    return [json.loads(line) for line in lines]


def of_type(events, kind, stream=None):
    found = [event["data"] for event in events if event["type"] == f"pss.{kind}"]
    return [data for data in found if stream in (None, data["stream"])]


def starts(events, stream=None):
    return [data["page"] for data in of_type(events, "document.started", stream)]


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir() and not os.environ.get("CI"):
        pytest.skip("needs the corpus and scanner files in ../shared")
    return SHARED


@dataclass
class Sample:
    path: Path
    pages: list[Image.Image]
    starts: list[int]


@pytest.fixture(scope="session")
def sample(tmp_path_factory):
    """A stack of synthetic mail."""
    documents = list(synthetic.generate(5, seed=3))
    path = tmp_path_factory.mktemp("sample") / "stack.tif"
    pages = [page for document in documents for page in document.pages]
    return Sample(path, pages, synthetic.write_stack(documents, path))


def page_files(stack, count, folder):
    folder.mkdir()
    files = [folder / f"{index:04}.tif" for index in range(count)]
    for index, file in enumerate(files):
        file.write_bytes(extract_page(stack, index))
    return files


@pytest.fixture
def pages(sample, tmp_path):
    return page_files(sample.path, len(sample.pages), tmp_path / "pages")


@pytest.fixture(scope="session")
def encoder():
    with Encoder() as encoder:
        yield encoder


@pytest.fixture
def broker(tmp_path):
    with processes.broker(tmp_path / "kafka") as address:
        yield address
