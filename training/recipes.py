"""`pss train`: from folders of documents to a model's folder.

Each recipe imports its own libraries, which together take longer to load than adapting takes.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import torch

from pss_inference.errors import PssError
from pss_inference.folders import find_files
from pss_inference.model import Device, read_model
from pss_inference.reading.settings import Reader
from pss_inference.reading.traineddata import language_files
from pss_inference.tensors import choose_device
from training.default import adapting
from training.documents import Document, read_documents


@dataclass(frozen=True)
class Job:
    folders: Sequence[Path]
    out: Path
    seed: int
    cache: Path | None
    device: Device
    languages: str

    def start(self) -> tuple[list[Path], torch.device]:
        """Whatever can fail at once does so before the long work."""
        files, device = find_files(self.folders), choose_device(self.device)
        language_files(self.languages)
        self.out.mkdir(parents=True, exist_ok=True)
        return files, device


def _whole_pages(job: Job, files: Sequence[Path]) -> list[Document]:
    return list(read_documents(files, Reader("whole-page", job.languages), job.cache))


def svm(job: Job, steps: int) -> None:
    from training.paper import prepare, train_svm

    files, _ = job.start()
    train_svm(prepare(_whole_pages(job, files), job.seed), steps).save(job.out)


def paper(job: Job) -> None:
    from pss_inference.paper.networks import Vgg
    from training.paper import prepare, train_networks, vgg_outputs

    files, device = job.start()
    vgg, stream = Vgg(pretrained=True).to(device), prepare(_whole_pages(job, files), job.seed)
    train_networks(stream, vgg_outputs(vgg, stream.readings)).stored(stream, vgg).save(job.out)


def from_scratch(job: Job) -> None:
    from training.default import scratch

    files, device = job.start()
    backbone = scratch.imagenet_backbone().to(device)
    examples = scratch.gather(files, backbone, Reader(languages=job.languages), job.cache, job.seed)
    scratch.train(examples, backbone, job.seed).save(job.out)


def adapt(job: Job, model: Path | None) -> adapting.Trial:
    base = read_model(model)
    if base.manifest.recipe != "default":
        raise PssError(f"{model}: only a model of the default recipe can be adapted")
    files, _ = job.start()
    documents = read_documents(files, Reader(languages=job.languages), job.cache)
    adapted, trial = adapting.adapt(base, documents, job.seed, job.device)
    adapted.save(job.out)
    return trial
