import os
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings
from PIL import Image

from pss_inference.encoding.encoder import Encoder
from tests.support.pages import page_files
from training import synthetic

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
SHARED = Path(__file__).parents[2] / "shared"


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


@pytest.fixture
def pages(sample, tmp_path):
    return page_files(sample.path, len(sample.pages), tmp_path / "pages")


@pytest.fixture(scope="session")
def encoder():
    with Encoder() as encoder:
        yield encoder
