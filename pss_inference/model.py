"""A model on disk: a folder with `model.json` and `weights.safetensors`."""

import hashlib
import json
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

import numpy as np
import safetensors.numpy
from pydantic import BaseModel, ValidationError

from pss_inference.atomic import replacing
from pss_inference.errors import PssError
from pss_inference.features import Arrays, Features, Reading
from pss_inference.reading.settings import ReaderKind

FORMAT = 1
SHIPPED = Path(__file__).parent / "shipped"
MANIFEST, WEIGHTS = "model.json", "weights.safetensors"

Recipe = Literal["default", "paper", "svm"]
Device = Literal["auto", "cpu", "cuda"]


class Manifest(BaseModel, frozen=True):
    format: int = FORMAT
    recipe: Recipe
    sha256: str  # Of the weights.
    review_below: float

    @property
    def id(self) -> str:
        return self.sha256[:12]


@dataclass(frozen=True)
class StoredModel:
    manifest: Manifest
    weights: Arrays

    @classmethod
    def of(cls, recipe: Recipe, weights: Arrays, review_below: float) -> Self:
        packed = {name: np.ascontiguousarray(array) for name, array in weights.items()}
        digest = hashlib.sha256(safetensors.numpy.save(packed)).hexdigest()
        return cls(Manifest(recipe=recipe, sha256=digest, review_below=review_below), packed)

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        with replacing(folder / MANIFEST) as text, replacing(folder / WEIGHTS) as binary:
            binary.write_bytes(safetensors.numpy.save(self.weights))
            text.write_text(self.manifest.model_dump_json(indent=1) + "\n", encoding="utf-8")


class Model(ABC):
    """What every recipe's model does. It is a `segmenter.Judge`."""

    batch_size, on_gpu = 1, False

    def __init__(self, stored: StoredModel) -> None:
        self.id = stored.manifest.id
        self.review_below = stored.manifest.review_below

    def encode(self, readings: Sequence[Reading]) -> list[Features]:
        """A page's features never depend on the other pages, since a replay must be exact."""
        pages: list[Features] = []
        for first in range(0, len(readings), self.batch_size):
            pages += self._encode_batch(readings[first : first + self.batch_size])
        turns = ({"turn": reading.turn} for reading in readings)
        return [page.model_copy(update=turn) for page, turn in zip(pages, turns, strict=True)]

    @abstractmethod
    def _encode_batch(self, readings: Sequence[Reading]) -> list[Features]: ...

    @abstractmethod
    def judge(self, context: Sequence[Features], page: Features) -> tuple[float, Features]: ...


def reader_for(recipe: Recipe) -> ReaderKind:
    return "head-and-foot" if recipe == "default" else "whole-page"


def read_manifest(folder: Path | None) -> Manifest:
    path = (folder or SHIPPED) / MANIFEST
    if not path.is_file():
        raise PssError(f"{path.parent}: no model here ({MANIFEST} is missing)")
    try:
        fields = json.loads(path.read_bytes())
        if fields["format"] != FORMAT:
            raise PssError(f"{path}: model format {fields['format']} needs a later release of pss")
        return Manifest.model_validate(fields)
    except (ValidationError, ValueError, LookupError, TypeError):
        raise PssError(f"{path}: not a model's manifest, or a damaged one") from None


def read_model(folder: Path | None = None) -> StoredModel:
    manifest, path = read_manifest(folder), (folder or SHIPPED) / WEIGHTS
    stored = path.read_bytes() if path.is_file() else b""
    if hashlib.sha256(stored).hexdigest() != manifest.sha256:
        raise PssError(f"{path}: the weights are missing, damaged or those of another model")
    return StoredModel(manifest, safetensors.numpy.load(stored))
