"""`pss train` and `pss evaluate`, as a user runs them."""

import json
import re
import shutil
from dataclasses import replace

import pytest

from pss_inference.models.manifest import SHIPPED, WEIGHTS, read_model
from pss_inference.models.model import load_model
from pss_inference.reading.settings import Reader
from pss_inference.scans.folders import find_files
from pss_inference.scans.opening import count_pages
from tests.support.commands import outline, pss, split_events, starts
from training import synthetic
from training.documents import read_documents
from training.recipes.default.examples import LabelledDocument, make_examples
from training.synthetic.tiff import write_group4


@pytest.fixture(scope="module")
def filed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("filed")
    synthetic.write_documents(synthetic.generate(10, seed=11), folder)
    return folder


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


def scores(*arguments):
    return json.loads(pss("evaluate", *arguments, "--json").stdout)


def test_evaluate_scores_each_source_and_shows_each_mistake(filed, tmp_path):
    first, second, *_ = synthetic.generate(2, seed=11)
    odd = tmp_path / "<b>odd"
    synthetic.write_stack([first, second], odd / "<script>two in one.tif")
    (odd / "notes.txt").write_text("not a scan")
    found = scores(filed, odd, "--report", tmp_path / "report.html")
    assert [source["errors"] for source in found["sources"].values()] == [0, 1]
    assert found["accuracy"] == pytest.approx(1 - 1 / found["pages"])
    assert found["f1"] == pytest.approx(18 / 19)
    html = (tmp_path / "report.html").read_text()
    assert html.count("data:image/jpeg") == 2 and "False cut" in html
    assert "&lt;script&gt;two in one" in html and "<script" not in html and "<b>" not in html


def test_adapting_learns_how_this_office_files(tmp_path):
    """It files each form with the letter that it came with, which the shipped model would cut."""
    mail = list(synthetic.generate(170, seed=12))
    letters, forms = ([one for one in mail if one.kind == kind] for kind in ("letter", "form"))
    cases = [replace(a, pages=a.pages + b.pages[:1]) for a, b in zip(letters, forms, strict=False)]
    synthetic.write_documents(cases[5:], tmp_path / "old")
    synthetic.write_documents(cases[:5], tmp_path / "new")
    printed = pss("train", tmp_path / "old", "--out", tmp_path / "model").stdout
    before, after = map(float, re.findall(r"([\d.]+) errors", printed))
    assert after <= before / 2
    shipped, adapted = (
        scores(tmp_path / "new"),
        scores(tmp_path / "new", "--model", tmp_path / "model"),
    )
    assert adapted["errors"] <= shipped["errors"] / 2 > 0
    assert read_model(tmp_path / "model").weights["labelled.starts"].sum() == len(cases[5:])
    assert read_model(tmp_path / "model").manifest.review_below > read_model().manifest.review_below


def test_adapting_that_does_not_help_writes_the_unadapted_model(filed, tmp_path):
    folder = shutil.copytree(filed, tmp_path / "filed")
    (folder / "notes.txt").write_text("not a scan")
    result = pss("train", folder, "--out", tmp_path / "model")
    assert "does not help" in result.stdout and "notes.txt is left out" in result.stderr
    assert (tmp_path / "model" / WEIGHTS).read_bytes() == (SHIPPED / WEIGHTS).read_bytes()


def test_a_folder_for_each_case_gives_what_one_folder_gives(filed, tmp_path):
    for file in filed.iterdir():
        (case := tmp_path / "cases" / file.stem).mkdir(parents=True)
        shutil.copy(file, case)
        (case / f"{file.stem}.xml").write_text("<case/>")
    (case / "all").symlink_to(tmp_path / "cases")
    flat, nested = scores(filed), scores(tmp_path / "cases")
    assert [*nested["sources"].values()] == [*flat["sources"].values()]
    model = load_model()
    documents = [
        LabelledDocument(one.path, str(one.source), model.encode(one.readings))
        for one in read_documents(find_files([tmp_path / "cases"]), Reader())
    ]
    assert make_examples(documents, 3, 0).starts.sum() == 3 * (len(documents) - 1) == 27


def test_too_few_documents_are_refused(sample, tmp_path):
    assert "at least 6" in pss("train", sample.path, "--out", tmp_path, status=1).stderr


def test_from_scratch_makes_a_working_model(filed, sample, tmp_path):
    pss("train", filed, "--from-scratch", "--out", tmp_path / "model")
    found = starts(split_events(sample.path, "--out", tmp_path, "--model", tmp_path / "model"))
    assert len(set(found) ^ set(sample.starts)) <= 2


@pytest.mark.parametrize("recipe", ["svm", "paper"])
def test_the_papers_models_run_in_split_and_serve(recipe, filed, cache, sample, bus, tmp_path):
    """Whole-page OCR is slow, so they get the fewest pages that will do."""
    model, stack = tmp_path / "model", tmp_path / "stack.tif"
    few = sorted(filed.iterdir(), key=count_pages)[1:7]
    pss("train", *few, "--recipe", recipe, "--out", model, "--cache", cache)
    weights = read_model(model).weights
    if recipe == "paper":
        assert weights["fusion.dense.weight"].shape == (256, 1180)
    else:
        assert len(weights["svm.weight"]) == 2 * (len(weights["topics.vocabulary"]) + 50 + 2)
    write_group4(sample.pages[:3], stack)
    expected = split_events(stack, "--out", tmp_path / "out", "--model", model)
    with bus.worker("--model", model):
        bus.send("s", stack, end="true")
        events = bus.events_once("stream.closed")
    assert outline(events) == outline(expected)
    assert events[-1]["data"]["pages"] == 3
