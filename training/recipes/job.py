"""`pss train`: from folders of documents to a model's folder."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from pss_inference.models.manifest import StoredModel
from pss_inference.models.registry import RECIPES, RecipeName
from pss_inference.reading.ocr.tesseract import language_files
from pss_inference.reading.settings import Reader
from pss_inference.runtime.devices import Device, choose_gpu
from pss_inference.runtime.extras import needing_extra
from pss_inference.scans.folders import find_files


@dataclass(frozen=True)
class Job:
    """The options of `pss train`."""

    folders: Sequence[Path]
    out: Path
    seed: int
    cache: Path | None
    device: Device
    languages: str
    from_scratch: bool
    base_model: Path | None
    svm_steps: int


class Trained(NamedTuple):
    """What a recipe's `train(job, files, reader)` returns."""

    model: StoredModel
    report: str = ""
    figures: Mapping[str, float] = {}  # Those of the report, for programs.


def run_job(recipe: RecipeName, job: Job) -> Trained:
    """Trains a model, and saves it."""
    # Whatever can fail at once does so before the long work.
    files = find_files(job.folders)
    choose_gpu(job.device)
    language_files(job.languages)
    job.out.mkdir(parents=True, exist_ok=True)
    with needing_extra("train", f"the {recipe} recipe"):
        module = import_module(f"training.recipes.{recipe}")
    trained: Trained = module.train(job, files, Reader(RECIPES[recipe].reader, job.languages))
    trained.model.save(job.out)
    return trained
