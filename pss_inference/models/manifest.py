"""A model on disk: a folder with `model.json` and `weights.safetensors`."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import safetensors.numpy
from pydantic import BaseModel

from pss_inference.arrays import Arrays
from pss_inference.errors import PssError
from pss_inference.models.feature_groups import FeatureGroup, NetworkInputs, check_available
from pss_inference.models.registry import RECIPES, RecipeName
from pss_inference.storage.files import replacing

FORMAT = 2
SHIPPED = Path(__file__).parents[1] / "shipped"
MANIFEST, WEIGHTS = "model.json", "weights.safetensors"


class Manifest(BaseModel, frozen=True):
    """The contents of `model.json`."""

    format: int = FORMAT
    recipe: RecipeName
    sha256: str  # Of the weights.
    review_below: float
    features: dict[str, tuple[FeatureGroup, ...]]  # What each network takes, in order.

    @property
    def id(self) -> str:
        return self.sha256[:12]


@dataclass(frozen=True)
class StoredModel:
    """A model as data."""

    manifest: Manifest
    weights: Arrays

    @classmethod
    def of(
        cls,
        recipe: RecipeName,
        weights: Arrays,
        review_below: float,
        features: NetworkInputs | None = None,
    ) -> Self:
        """Unless told otherwise, it takes all the features that this release computes."""
        packed = {name: np.ascontiguousarray(array) for name, array in weights.items()}
        manifest = Manifest(
            recipe=recipe,
            sha256=hashlib.sha256(safetensors.numpy.save(packed)).hexdigest(),
            review_below=review_below,
            features={name: (*own,) for name, own in (features or RECIPES[recipe].inputs).items()},
        )
        return cls(manifest, packed)

    def with_weights(
        self, changed: Arrays, least_review_below: float = 0, without: tuple[str, ...] = ()
    ) -> Self:
        """It drops the old weights whose names begin with any of `without`."""
        old = self.manifest
        weights = {k: one for k, one in self.weights.items() if not k.startswith(without)} | changed
        review_below = max(old.review_below, least_review_below)
        return self.of(old.recipe, weights, review_below, old.features)

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        with replacing(folder / MANIFEST) as text, replacing(folder / WEIGHTS) as binary:
            binary.write_bytes(safetensors.numpy.save(self.weights))
            text.write_text(self.manifest.model_dump_json(indent=1) + "\n", encoding="utf-8")


def stored_under(prefix: str, weights: Arrays) -> Arrays:
    """A network's weights as a model keeps them, with the large ones in half precision."""
    return {
        f"{prefix}.{name}": array.astype(np.float16) if array.size > 4096 else array.copy()
        for name, array in weights.items()
    }


def weights_under(prefix: str, weights: Arrays) -> Arrays:
    """Those of one network, by its own names for them."""
    start = f"{prefix}."
    return {
        name.removeprefix(start): one for name, one in weights.items() if name.startswith(start)
    }


def format_1_features(recipe: str) -> Any:
    """Manifests of format 1 list no features. All models of a recipe then took the same ones."""
    return json.loads(Path(__file__).with_name("format_1_features.json").read_bytes())[recipe]


def read_manifest(folder: Path | None) -> Manifest:
    """Refuses a model whose features this release does not compute as the model learnt them."""
    path = (folder or SHIPPED) / MANIFEST
    if not path.is_file():
        raise PssError(f"{path.parent}: no model here ({MANIFEST} is missing)")
    try:
        fields = json.loads(path.read_bytes())
        if fields["format"] > FORMAT:
            raise PssError(f"model format {fields['format']} needs a later release of pss")
        if fields["format"] == 1:
            fields |= {"format": 2, "features": format_1_features(fields["recipe"])}
        manifest = Manifest.model_validate(fields)
        recipe = RECIPES[manifest.recipe]
        check_available(manifest.features, recipe.inputs, recipe.optional)
    except PssError as error:
        raise PssError(f"{path}: {error}") from None
    except (ValueError, LookupError, TypeError):
        raise PssError(f"{path}: not a model's manifest, or a damaged one") from None
    return manifest


def read_model(folder: Path | None = None) -> StoredModel:
    manifest, path = read_manifest(folder), (folder or SHIPPED) / WEIGHTS
    stored = path.read_bytes() if path.is_file() else b""
    if hashlib.sha256(stored).hexdigest() != manifest.sha256:
        raise PssError(f"{path}: the weights are missing, damaged or those of another model")
    return StoredModel(manifest, safetensors.numpy.load(stored))
