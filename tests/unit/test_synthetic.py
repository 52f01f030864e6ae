import os
import random
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytesseract
import pytest
from PIL import Image, ImageSequence

from pss_inference.errors import PssError
from training.synthetic import Document, generate, write_documents, write_stack
from training.synthetic.scanner import degrade
from training.synthetic.sheet import Font
from training.synthetic.wording import LANGUAGES, Wording, phrases


@pytest.fixture(scope="module")
def mail() -> list[Document]:
    return list(generate(4, seed=1))


def test_a_seed_gives_the_same_pages_in_another_process(tmp_path: Path) -> None:
    script = (
        "import sys, pathlib, training.synthetic as s;"
        "s.write_stack(s.generate(3, 5, hard=True), pathlib.Path(sys.argv[1]))"
    )
    path, root = tmp_path / "stack.tif", Path(__file__).parents[2]
    env = {**os.environ, "PYTHONHASHSEED": "7"}
    subprocess.run([sys.executable, "-c", script, path], check=True, cwd=root, env=env)
    with Image.open(path) as stack:
        theirs = [page.tobytes() for page in ImageSequence.Iterator(stack)]
    assert theirs == [page.tobytes() for doc in generate(3, 5, hard=True) for page in doc.pages]
    assert theirs[0] != next(generate(1, 6, hard=True)).pages[0].tobytes()


def test_tesseract_reads_an_invoice_as_one() -> None:
    word = {"en": "invoice", "de": "rechnung", "fr": "facture", "es": "factura", "nl": "factuur"}
    invoice = next(doc for doc in generate(30, seed=1) if doc.kind == "invoice")
    top = invoice.pages[0].crop((0, 0, 1654, 1100))
    assert word[invoice.language] in pytesseract.image_to_string(top).lower()


def test_a_stack_holds_each_document_at_its_reported_page(
    mail: list[Document], tmp_path: Path
) -> None:
    starts = write_stack(mail, tmp_path / "stack.tif")
    with Image.open(tmp_path / "stack.tif") as stack:
        assert sum(1 for _ in ImageSequence.Iterator(stack)) == sum(len(d.pages) for d in mail)
        for start, document in zip(starts, mail, strict=True):
            stack.seek(start - 1)
            assert stack.tobytes() == document.pages[0].tobytes()
            assert (stack.info["compression"], stack.info["dpi"]) == ("group4", (200, 200))


def test_document_files_sort_in_stack_order(mail: list[Document], tmp_path: Path) -> None:
    assert write_documents(mail, tmp_path) == sorted(tmp_path.iterdir())


@pytest.mark.parametrize("language", LANGUAGES)
def test_every_phrase_can_be_filled(language: str) -> None:
    assert phrases(language).keys() == phrases("en").keys()
    words = Wording(language, phrases(language)["locales"][0], random.Random(0))
    given = dict.fromkeys(
        ("p", "of", "i", "name", "rate", "sender", "day", "month", "year", "number"), 1
    )
    for key, choices in phrases(language).items():
        for _ in choices:
            assert not set(words.say(key, **given)) & set("{}[]|")


@pytest.mark.parametrize("mode", ["1", "L"])
def test_degrade_keeps_size_ink_and_paper(mode: str) -> None:
    page = Image.new(mode, (827, 1170), 255)
    page.paste(0, (300, 300, 500, 500))
    scan = degrade(page, random.Random(0))
    assert (scan.mode, scan.size) == ("1", page.size)
    assert np.asarray(scan)[330:470, 330:470].mean() == 0
    assert np.asarray(scan).mean() > 0.9


def test_a_missing_font_names_its_package() -> None:
    with pytest.raises(PssError, match="fonts-liberation"):
        Font("LiberationAbsent", 20).width("x")
