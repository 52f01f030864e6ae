"""The libraries that only some users need, and that come with an extra of the distribution."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

from pss_inference.errors import PssError

DISTRIBUTION = "pss-mailroom"


@contextmanager
def needing_extra(extra: Literal["gpu", "train"], purpose: str) -> Iterator[None]:
    """Around imports. A library that is missing gives the command that installs it."""
    try:
        yield
    except ModuleNotFoundError as error:
        command = f"pip install '{DISTRIBUTION}[{extra}]'"
        raise PssError(f"{purpose} needs {error.name}, which comes with: {command}") from None
