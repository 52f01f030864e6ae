"""One broker serves the whole run, and each test has topics of its own on it."""

import os
import tempfile
import uuid
from contextlib import ExitStack
from pathlib import Path

import pytest

from deploy import services
from tests.support.browser import chromium
from tests.support.bus import Bus

_ADDRESS = "TEST_BROKER"
_SLOWEST = ("test_training", "test_guarantees", "test_service", "test_retrieval", "test_delivery")


def pytest_configure(config):
    if _ADDRESS not in os.environ:  # The workers of pytest-xdist inherit it.
        config.add_cleanup((started := ExitStack()).close)
        folder = Path(started.enter_context(tempfile.TemporaryDirectory()))
        os.environ[_ADDRESS] = started.enter_context(services.broker(folder))


def pytest_collection_modifyitems(items):
    """The slowest files start first, so that no core is left idle at the end."""
    items.sort(key=lambda item: item.path.stem not in _SLOWEST)


@pytest.fixture(scope="session")
def new_bus():
    return lambda: Bus(os.environ[_ADDRESS], f"test-{uuid.uuid4().hex[:8]}")


@pytest.fixture
def bus(new_bus):
    return new_bus()


@pytest.fixture(scope="module")
def browser():
    """It holds the thread's event loop, so it must not outlive the file that uses it."""
    with chromium() as browser:
        yield browser
