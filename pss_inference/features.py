"""What encoding makes of a page: its features, or the reason why it has none."""

from base64 import b64decode, b64encode
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray
from pydantic import BaseModel, PlainSerializer, PlainValidator

Array = NDArray[Any]
Arrays = dict[str, Array]


def _to_text(arrays: Arrays) -> str:
    packed = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    return b64encode(safetensors.numpy.save(packed)).decode()


def _from_text(value: str | Arrays) -> Arrays:
    return safetensors.numpy.load(b64decode(value)) if isinstance(value, str) else value


class _PageData(BaseModel, frozen=True):
    """Arrays and lines of text, which survive a trip through JSON bit for bit."""

    arrays: Annotated[Arrays, PlainValidator(_from_text), PlainSerializer(_to_text)]
    lines: tuple[str, ...] = ()
    turn: int = 0  # The clockwise turn, in degrees, that puts the page upright.


class Reading(_PageData, frozen=True):
    """What a reader takes from a page for the networks to work on."""


class Features(_PageData, frozen=True):
    """All that a model keeps of a page, its embedding (`text`) and `topics` among the arrays."""


@dataclass(frozen=True)
class Blank:
    """A page with nothing on it."""


@dataclass(frozen=True)
class Separator:
    """A sheet that was put in the stack to force a boundary."""


@dataclass(frozen=True)
class Rejected:
    """A page that cannot be read."""

    reason: str


ReadPage = Reading | Blank | Separator
EncodedPage = Features | Blank | Separator | Rejected
