"""`pss train`: from folders of documents to a model's folder."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import torch

from pss_inference.errors import PssError
from pss_inference.folders import find_files
from pss_inference.model import Device, read_model
from pss_inference.paper.networks import Vgg
from pss_inference.reading.settings import Reader
from pss_inference.reading.traineddata import language_files
from pss_inference.tensors import choose_device
from training import paper as papers
from training.default import adapting, scratch
from training.documents import read_documents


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


def _paper_stream(job: Job, files: Sequence[Path]) -> papers.Stream:
    reader = Reader("whole-page", job.languages)
    return papers.prepare(list(read_documents(files, reader, job.cache)), job.seed)


def svm(job: Job, steps: int) -> None:
    files, _ = job.start()
    papers.train_svm(_paper_stream(job, files), steps).save(job.out)


def paper(job: Job) -> None:
    files, device = job.start()
    vgg, stream = Vgg(pretrained=True).to(device), _paper_stream(job, files)
    networks = papers.train_networks(stream, papers.vgg_outputs(vgg, stream.readings))
    networks.stored(stream, vgg).save(job.out)


def from_scratch(job: Job) -> None:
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
