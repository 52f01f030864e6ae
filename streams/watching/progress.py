"""What has been sent of each file. A subfolder's stream has its path and a slash as its key."""

import os
import uuid
from pathlib import Path
from typing import Literal, Self
from urllib.parse import quote_from_bytes, unquote_to_bytes

from pydantic import BaseModel, Field, ValidationError

from pss_inference.errors import PssError
from streams.watching.inbox import Version


class Outgoing(BaseModel):
    scan: str = Field(default_factory=lambda: uuid.uuid4().hex)
    pages: int = 0
    closed: bool = False


class Taken(BaseModel):
    stream: str
    version: Version = (-1, 0)  # That of which every page has been sent.
    sent: int = 0
    marks: tuple[str, str] = ("", "")  # Of the first and the latest page sent.
    may_grow: bool = False
    moved: tuple[str, float] | None = None  # Where to, and when.


class Progress(BaseModel):
    format: Literal[1] = 1
    files: dict[str, Taken] = {}
    streams: dict[str, Outgoing] = {}

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            return cls.model_validate_json(path.read_bytes()) if path.exists() else cls()
        except ValidationError:
            raise PssError(f"{path}: damaged, or from a later release of pss") from None


def key_of(name: Path) -> str:
    """Any file name, even one that is not UTF-8, as text."""
    return quote_from_bytes(os.fsencode(name))


def path_of(key: str) -> Path:
    return Path(os.fsdecode(unquote_to_bytes(key)))


def name_of(key: str) -> str:
    return unquote_to_bytes(key.rstrip("/"))[-300:].decode(errors="replace")
