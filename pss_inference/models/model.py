"""What every recipe's model does, and loading one."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from pkgutil import resolve_name

from pss_inference.models.manifest import StoredModel, read_model
from pss_inference.models.registry import RECIPES, RecipeName
from pss_inference.page_data import Features, Judgement, Memory, Reading, ReadPage
from pss_inference.runtime.devices import Device
from pss_inference.runtime.extras import needing_extra


class Model(ABC):
    """A model that is ready to run. It encodes pages, and is a `BoundaryModel` for `step`."""

    batch_size, on_gpu = 1, False

    def __init__(self, stored: StoredModel, device: Device, batch_size: int | None) -> None:
        self.id = stored.manifest.id
        self.review_below = stored.manifest.review_below

    def encode(self, readings: Sequence[Reading]) -> list[Features]:
        """A page's features never depend on the other pages, since a replay must be exact."""
        pages: list[Features] = []
        for first in range(0, len(readings), self.batch_size):
            pages += self._encode_batch(readings[first : first + self.batch_size])
        return [
            page.model_copy(update=reading.model_dump(include={"turn", "has_separator_code"}))
            for page, reading in zip(pages, readings, strict=True)
        ]

    @abstractmethod
    def _encode_batch(self, readings: Sequence[Reading]) -> list[Features]: ...

    @abstractmethod
    def judge(
        self, context: Sequence[Features], page: Features, memory: Memory | None
    ) -> Judgement: ...


def prepare_page(page: ReadPage, recipe: RecipeName) -> ReadPage:
    """The part of a recipe's encoding that needs no weights, and so can run in the pool."""
    prepare = RECIPES[recipe].prepare
    return resolve_name(prepare)(page) if prepare and isinstance(page, Reading) else page


def load_model(
    folder: Path | None = None, device: Device = "auto", batch_size: int | None = None
) -> Model:
    return build_model(read_model(folder), device, batch_size)


def build_model(
    stored: StoredModel, device: Device = "auto", batch_size: int | None = None
) -> Model:
    recipe = stored.manifest.recipe
    with needing_extra("train", f"a model of the {recipe} recipe"):
        model_class: type[Model] = resolve_name(RECIPES[recipe].model_class)
    return model_class(stored, device, batch_size)
