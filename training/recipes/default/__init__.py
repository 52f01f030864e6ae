"""Training the default model, from scratch or by adapting one."""

from collections.abc import Sequence
from pathlib import Path

from pss_inference.errors import PssError
from pss_inference.models.manifest import read_model
from pss_inference.reading.settings import Reader
from pss_inference.runtime.extras import needing_extra
from training.documents import read_documents
from training.recipes.default.adapting import adapt
from training.recipes.job import Job, Trained


def train(job: Job, files: Sequence[Path], reader: Reader) -> Trained:
    if job.from_scratch:
        with needing_extra("train", "training from scratch"):
            from pss_inference.models.tensors import choose_device
            from training.recipes.default import scratch

        backbone = scratch.imagenet_backbone().to(choose_device(job.device))
        documents = scratch.gather(job.folders, backbone, reader, job.cache, job.seed)
        return Trained(scratch.train(documents, backbone, job.seed))
    base = read_model(job.base_model)
    if base.manifest.recipe != "default":
        raise PssError(f"{job.base_model}: only a model of the default recipe can be adapted")
    model, trial = adapt(base, read_documents(files, reader, job.cache), job.seed, job.device)
    return Trained(model, str(trial), trial.figures)
