"""From a model's folder to the model. This is where torch is first imported."""

from pathlib import Path

from pss_inference.model import Device, Model, StoredModel, read_model


def load_model(
    folder: Path | None = None, device: Device = "auto", batch_size: int | None = None
) -> Model:
    return build_model(read_model(folder), device, batch_size)


def build_model(
    stored: StoredModel, device: Device = "auto", batch_size: int | None = None
) -> Model:
    if stored.manifest.recipe == "svm":
        from pss_inference.paper.svm import SvmModel

        return SvmModel(stored)
    if stored.manifest.recipe == "paper":
        from pss_inference.paper.networks import PaperModel

        return PaperModel(stored, device)
    from pss_inference.default.model import DefaultModel

    return DefaultModel(stored, device, batch_size)
