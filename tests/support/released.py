"""The samples of what releases have stored. Add to them, and never change one."""

import gzip
import json
import shutil
import tarfile
from pathlib import Path

import safetensors.numpy

from pss_inference.models.manifest import MANIFEST, WEIGHTS, read_model

FORMATS = Path(__file__).parents[1] / "formats"
RELEASE = FORMATS / "0.1.0"
STACK = RELEASE / "stack.tif"
RESULTS = json.loads((RELEASE / "results.json").read_text())


def unpacked(name, path):
    path.write_bytes(gzip.decompress((FORMATS / f"{name}.gz").read_bytes()))
    return path


def extract(name, folder):
    with tarfile.open(RELEASE / f"{name}.tar.xz") as archive:
        archive.extractall(folder, filter="data")


def adapted_model(folder):
    """The sample leaves out ImageNet's weights. The manifest's checksum proves the whole."""
    stored = RELEASE / "adapted-model"
    weights = safetensors.numpy.load_file(stored / "weights-less-backbone.safetensors")
    weights |= {name: one for name, one in read_model().weights.items() if "backbone." in name}
    (folder / WEIGHTS).write_bytes(safetensors.numpy.save(weights))
    shutil.copy(stored / MANIFEST, folder)
    return folder
