"""What encoding makes of a page: its features, or the reason why it has none."""

from base64 import b64decode, b64encode
from dataclasses import dataclass
from typing import Annotated, Any

import safetensors.numpy
from numpy.typing import NDArray
from pydantic import BaseModel, PlainSerializer, PlainValidator

Array = NDArray[Any]
Arrays = dict[str, Array]


def _to_text(arrays: Arrays) -> str:
    return b64encode(safetensors.numpy.save(arrays)).decode()


def _from_text(value: str | Arrays) -> Arrays:
    return safetensors.numpy.load(b64decode(value)) if isinstance(value, str) else value


class Features(BaseModel, frozen=True):
    """All that a model keeps of one page. It survives a trip through JSON bit for bit.

    The networks' arrays include `text` (the text embedding) and `topics` (the topic vector).
    """

    arrays: Annotated[Arrays, PlainValidator(_from_text), PlainSerializer(_to_text)]
    lines: tuple[str, ...] = ()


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


EncodedPage = Features | Blank | Separator | Rejected
