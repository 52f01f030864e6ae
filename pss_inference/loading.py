"""From a model's folder to the model. This is where torch is first imported."""

from pathlib import Path

from pss_inference.model import Device, Model, read_manifest, read_weights


def load_model(folder: Path | None = None, device: Device = "auto") -> Model:
    manifest = read_manifest(folder)
    weights = read_weights(folder, manifest)
    if manifest.recipe == "default":
        from pss_inference.default.model import DefaultModel

        return DefaultModel.load(manifest, weights, device)
    from pss_inference.paper.model import PaperModel, SvmModel

    if manifest.recipe == "svm":
        return SvmModel(manifest, weights)
    return PaperModel(manifest, weights, device)
