"""The recipes: for each, how its pages are read, what runs it and what features it takes.

Code is named as text and imported on demand, since the command line and the pool's processes use
this table and need few of the libraries. `pss train` finds a recipe's training code under its name
in `training.recipes`.
"""

from dataclasses import dataclass
from typing import Literal

from pss_inference.models.default import inputs as default_inputs
from pss_inference.models.feature_groups import FeatureGroup, NetworkInputs
from pss_inference.reading.settings import ReaderKind

RecipeName = Literal["default", "paper", "svm"]
FEWEST_DOCUMENTS = 6  # That any recipe can learn from.


@dataclass(frozen=True)
class Recipe:
    """One kind of model."""

    reader: ReaderKind
    model_class: str
    inputs: NetworkInputs  # All that this release computes for it. A new model takes them all.
    prepare: str | None = None  # A function from Reading to Reading, which the pool runs.
    optional: frozenset[str] = frozenset()  # Networks that a model has all of, or none.


_STEMS = (FeatureGroup("stems", version=1, size=0),)

RECIPES: dict[RecipeName, Recipe] = {
    "default": Recipe(
        reader="head-and-foot",
        model_class="pss_inference.models.default.model:DefaultModel",
        inputs=default_inputs.INPUTS,
        prepare="pss_inference.models.default.preparation:prepare",
        optional=default_inputs.SECOND_STAGE,
    ),
    "paper": Recipe(
        reader="whole-page",
        model_class="pss_inference.models.paper.networks:PaperModel",
        inputs={"text": _STEMS, "vgg": (FeatureGroup("image", version=1, size=224),)},
    ),
    "svm": Recipe(
        reader="whole-page",
        model_class="pss_inference.models.paper.svm:SvmModel",
        inputs={"svm": _STEMS},
    ),
}
