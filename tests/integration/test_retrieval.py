"""`pss index` and `pss similar`."""

import json
import random
import shutil
import sqlite3

import pytest
from PIL import Image, ImageDraw

from deploy import services
from pss_inference.errors import PssError
from pss_inference.retrieval.library import Library
from tests.support.commands import of_type, pss, wait_for
from training import synthetic
from training.synthetic.scanner import degrade
from training.synthetic.tiff import write_group4


@pytest.fixture(scope="module")
def mail():
    made = [one for one in synthetic.generate(140, seed=21) if one.language == "en"]
    return {kind: [one for one in made if one.kind == kind][:5] for kind in ("letter", "invoice")}


@pytest.fixture(scope="module")
def filed(mail, tmp_path_factory):
    folder = tmp_path_factory.mktemp("filed")
    for kind, documents in mail.items():
        synthetic.write_documents(documents[:-1], folder / "documents" / kind)
    pss("index", folder / "documents", "--index", folder / "index")
    return folder


@pytest.fixture
def index(filed, tmp_path):
    return shutil.copytree(filed / "index", tmp_path / "index")


def similar(*arguments, **options):
    return [*map(json.loads, pss("similar", *arguments, "--json", **options).stdout.splitlines())]


def rescan(document, path):
    write_group4((degrade(page, random.Random(1), tidy=True) for page in document.pages), path)
    return path


def test_a_rescan_and_a_single_page_find_their_document(mail, filed, index, tmp_path):
    number, document = max(enumerate(mail["invoice"][:-1]), key=lambda pair: len(pair[1].pages))
    stored, count = sorted(filed.glob("documents/invoice/*"))[number], len(document.pages)
    document.pages[-1].save(tmp_path / "last.png")
    queries = rescan(document, tmp_path / "again.tif"), tmp_path / "last.png"
    whole, other, single, _ = similar(*queries, "--index", index, "--top", 2)
    assert whole["document"] == single["document"] == str(stored) and count > 1
    assert whole["query"] == str(queries[0]) and whole["score"] > other["score"]
    assert [whole["rescan"], other["rescan"], single["rescan"]] == [True, False, False]
    assert [pair["page"] for pair in whole["pages"]] == [*range(1, count + 1)]
    assert [pair["page"] for pair in single["pages"]] == [count]


def test_adding_twice_changes_nothing_and_documents_can_be_removed(filed, index):
    def dump():
        with sqlite3.connect(index / "index.db") as database:
            return [*database.iterdump()]

    before, letters = dump(), sorted(filed.glob("documents/letter/*"))
    assert pss("index", filed / "documents", "--index", index).stdout == "" and dump() == before
    with Library(index) as reader:
        assert len(reader.similar(letters[0]).matches) == len([*filed.rglob("*.tif")]) - 1
        pss("index", "--remove", letters[1], filed / "documents/invoice", "--index", index)
        assert {one.document for one in reader.similar(letters[0]).matches} == {
            *map(str, letters[2:])
        }
        with pytest.raises(PssError, match="not in the index"):
            reader.remove(letters[1])


def test_an_index_is_readable_while_it_grows_and_after_a_kill(filed, tmp_path):
    command = "index", filed / "documents", "--index", tmp_path
    with services.running(*command) as indexer:
        query = min(filed.glob("documents/invoice/*"))
        wait_for((tmp_path / "index.db").exists)
        with Library(tmp_path) as reader:
            wait_for(lambda: len(reader.store.within("")) >= 2)
            assert reader.similar(query).matches
            indexer.kill()
    pss(*command)
    assert similar(query, "--index", tmp_path) == similar(query, "--index", filed / "index")


def test_bad_input_gets_a_message_and_the_rest_goes_on(mail, tmp_path):
    (folder := tmp_path / "in").mkdir()
    index = "--index", tmp_path / "index"
    assert "no index here" in pss("similar", "x", *index, status=1).stderr
    (folder / "notes.txt").write_text("not a scan")
    assert "notes.txt" in pss("index", folder, *index, status=1).stderr
    assert "is empty" in pss("similar", "x", *index, status=1).stderr
    Image.new("L", (850, 1100), 255).save(folder / "blank.png")
    ImageDraw.Draw(drawing := Image.new("L", (850, 1100), 255)).circle((400, 500), 200, None, 0, 4)
    drawing.save(folder / "drawing.png")
    synthetic.write_stack(mail["letter"][:1], folder / "letter.tif")
    result = pss("index", folder, *index, status=1)
    assert "drawing.png has no text" in result.stderr and "every page is blank" in result.stderr
    found = similar(folder / "notes.txt", folder / "drawing.png", *index, status=1)
    assert [one["document"] for one in found] == [str(folder / "letter.tif")]


@pytest.mark.parametrize(
    ("method", "fusion"), [("text", "early"), ("visual", "early"), ("both", "combmax")]
)
def test_the_papers_methods_find_a_rescan(mail, filed, tmp_path, method, fusion):
    query = rescan(mail["letter"][0], tmp_path / "again.tif")
    options = "--method", method, "--fusion", fusion, "--size", 32
    best = similar(query, "--index", filed / "index", *options)[0]
    assert best["document"] == str(min(filed.glob("documents/letter/*")))


def test_documents_from_the_bus_get_a_type_that_delivery_passes_on(
    bus, mail, filed, index, tmp_path
):
    synthetic.write_stack(mail["invoice"][-1:], tmp_path / "new.tif")
    scans = tmp_path / "new.tif", rescan(mail["letter"][0], tmp_path / "again.tif")
    target = "--to", tmp_path / "out", "--data", tmp_path, "--wait-for-type", 300
    with (
        bus.worker(),
        services.running("index", *bus.options, "--index", index),
        bus.service("deliver", *target),
    ):
        pss("publish", *scans, *bus.options)
        wait_for(lambda: len([*tmp_path.glob("out/*-00001.pdf")]) == 2)
    again, new = (json.loads(f.read_text()) for f in sorted(tmp_path.glob("out/*-00001.json")))
    assert (new["classified"]["suggested_type"], new["classified"]["rescan_of"]) == (
        "invoice",
        None,
    )
    assert again["classified"]["rescan_of"] == str(min(filed.glob("documents/letter/*")))
    assert of_type(bus.events(), "document.classified", "again.tif")[0]["confidence"] > 0.9
    assert similar(again["document"], "--index", index)[0]["rescan"]
