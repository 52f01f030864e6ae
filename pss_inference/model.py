"""A model on disk: a folder with `model.json` and `weights.safetensors`."""

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, Protocol

import safetensors.numpy
from pydantic import BaseModel, ValidationError

from pss_inference.atomic import replacing
from pss_inference.errors import PssError
from pss_inference.features import Arrays, Features, Reading
from pss_inference.reading.page import Reader
from pss_inference.segmenter import Judge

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
    settings: dict[str, Any] = {}

    @property
    def id(self) -> str:
        return self.sha256[:12]


class Model(Judge, Protocol):
    def encode(self, readings: Sequence[Reading]) -> list[Features]: ...


def reader_for(recipe: Recipe) -> Reader:
    return "head-and-foot" if recipe == "default" else "whole-page"


def save_model(
    folder: Path, recipe: Recipe, weights: Arrays, review_below: float, **settings: object
) -> None:
    stored = safetensors.numpy.save(weights)
    digest = hashlib.sha256(stored).hexdigest()
    manifest = Manifest(recipe=recipe, sha256=digest, review_below=review_below, settings=settings)
    folder.mkdir(parents=True, exist_ok=True)
    with replacing(folder / MANIFEST) as text, replacing(folder / WEIGHTS) as binary:
        binary.write_bytes(stored)
        text.write_text(manifest.model_dump_json(indent=1) + "\n", encoding="utf-8")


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


def read_weights(folder: Path | None, manifest: Manifest) -> Arrays:
    path = (folder or SHIPPED) / WEIGHTS
    stored = path.read_bytes() if path.is_file() else b""
    if hashlib.sha256(stored).hexdigest() != manifest.sha256:
        raise PssError(f"{path}: the weights are missing, damaged or those of another model")
    return safetensors.numpy.load(stored)
