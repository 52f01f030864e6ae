"""What encoding makes of a page: its features or the reason why it has none, and its extras."""

import traceback
from base64 import b64decode, b64encode
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Annotated, Literal, NamedTuple, Self

import numpy as np
import safetensors.numpy
from pydantic import BaseModel, Field, PlainSerializer, PlainValidator

from pss_inference.arrays import Arrays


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
    has_separator_code: bool = False  # It carries one, but may be more than a separator sheet.


class Reading(_PageData, frozen=True):
    """What a reader takes from a page for the networks to work on."""


class Features(_PageData, frozen=True):
    """All that a model keeps of a page, its embedding (`text`) and `topics` among the arrays."""


class Memory(_PageData, frozen=True):
    """What a model keeps of a stream beyond its last two pages. Its size is bounded."""


class Judgement(NamedTuple):
    """A model's answer on a page."""

    probability: float  # That the page starts a document.
    page: Features  # What to keep of the page as context.
    memory: Memory | None = None


def stacked(pages: Sequence[_PageData], names: Iterable[str]) -> Arrays:
    """Each of the named arrays with a row for each page."""
    return {name: np.stack([page.arrays[name] for page in pages]) for name in names}


@dataclass(frozen=True)
class Blank:
    """A page with nothing on it."""


@dataclass(frozen=True)
class Separator:
    """A sheet that was put in the stack to force a boundary."""


@dataclass(frozen=True)
class Rejected:
    """A page that cannot be decoded."""

    reason: str


@dataclass(frozen=True)
class Unanalysed:
    """A page that decodes, but whose analysis failed. The fault is ours, so the page is kept."""

    reason: str
    traceback: str = ""

    @classmethod
    def from_error(cls, error: Exception) -> Self:
        """Leaves out the error's message, which could quote the page and would reach the log."""
        kind, frames = type(error).__name__, "".join(traceback.format_tb(error.__traceback__))
        return cls(
            f"its analysis failed with {kind}",
            f"Traceback (most recent call last):\n{frames}{kind}",
        )


Span = tuple[int, int]  # The first and the last of some pages.


class Extra(BaseModel, frozen=True):
    """Something that came with pages and is not one of them, such as a signature."""

    kind: Literal["signature", "xfa", "tags", "attachments", "link", "member", "page"]
    what: str
    pages: Span = Field(description="The first and last page that it came with")
    needs: Span | None = Field(
        default=None, description="The pages that a document must hold to keep it, if any can"
    )

    def shifted(self, by: int) -> Self:
        pages = self.pages[0] + by, self.pages[1] + by
        needs = self.needs and (self.needs[0] + by, self.needs[1] + by)
        return self.model_copy(update={"pages": pages, "needs": needs})


ReadPage = Reading | Blank | Separator
EncodedPage = Features | Blank | Separator | Rejected | Unanalysed
