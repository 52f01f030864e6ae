"""How pages are to be read."""

from dataclasses import dataclass
from typing import Literal

READER_VERSION = 5  # Raise it when a reading changes: caches of readings are keyed by it.
LANGUAGES = "eng"  # Its Latin letters serve for other languages too: accents are dropped anyway.

ReaderKind = Literal["head-and-foot", "every-line", "whole-page"]


@dataclass(frozen=True)
class Reader:
    """The settings that say how much of a page is read, and from what."""

    kind: ReaderKind = "head-and-foot"
    languages: str = LANGUAGES
    # Never in training or scoring, where having one would tell filed documents apart.
    text_layer: bool = False
