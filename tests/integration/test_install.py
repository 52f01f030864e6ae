"""The install without extras."""

import os

import pytest

from pss_inference.models.manifest import StoredModel
from tests.support.commands import pss
from training import synthetic

EXTRAS = "gensim", "huggingface_hub", "onnxscript", "timm", "torch", "torchvision"


@pytest.fixture
def lean(tmp_path):
    """An environment in which the extras' libraries are not found, in child processes too."""
    (folder := tmp_path / "hidden").mkdir()
    for name in EXTRAS:
        (folder / f"{name}.py").write_text(f"raise ModuleNotFoundError(name={name!r})")
    path = os.pathsep.join([str(folder), *filter(None, [os.environ.get("PYTHONPATH")])])
    return os.environ | {"PYTHONPATH": path}


def test_adapting_splitting_scoring_and_indexing_need_no_extra(lean, sample, tmp_path):
    filed, model = tmp_path / "filed", tmp_path / "model"
    synthetic.write_documents(synthetic.generate(6, seed=11), filed)
    pss("train", filed, "--out", model, env=lean)
    pss("split", sample.path, "--out", tmp_path / "out", "--model", model, env=lean)
    assert len([*(tmp_path / "out").glob("*.pdf")]) == len(sample.starts)
    pss("evaluate", sample.path, "--report", tmp_path / "report.html", env=lean)
    pss("index", sample.path, "--index", tmp_path / "index", env=lean)


def test_what_needs_an_extra_names_its_install_command(lean, sample, tmp_path):
    StoredModel.of("paper", {}, 0.9).save(tmp_path / "paper")
    for command in (
        ("train", sample.path, "--from-scratch"),
        ("train", sample.path, "--recipe", "svm"),
        ("split", sample.path, "--model", tmp_path / "paper"),
    ):
        result = pss(*command, "--out", tmp_path / "out", env=lean, status=1)
        assert result.stderr.endswith("which comes with: pip install 'pss-mailroom[train]'\n")
