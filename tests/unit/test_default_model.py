import numpy as np
import pytest
from gensim.matutils import hellinger
from gensim.models import LdaModel
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageDraw

from pss_inference.models.default import page_numbers, wording
from pss_inference.models.default.preparation import prepare
from pss_inference.models.manifest import SHIPPED
from pss_inference.models.model import load_model
from pss_inference.models.topics import Topics, distances, hashes
from pss_inference.page_data import Features, Reading
from pss_inference.reading.page import read_image
from pss_inference.reading.settings import Reader


def test_the_shipped_model_is_small_and_holds_no_pickle():
    files = list(SHIPPED.iterdir())
    assert {file.suffix for file in files} == {".json", ".safetensors"}
    assert sum(file.stat().st_size for file in files) < 30e6


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("Page 2 of 3", (2, 3)),
        ("Seite 2 von 3", (2, 3)),
        ("Page 2 sur 3", (2, 3)),
        ("Página 2 de 3", (2, 3)),
        ("Pagina 2 van 3", (2, 3)),
        ("Blz. 4", (4, 0)),
        ("Stránka 1 z 4", (1, 4)),
        ("Side 3 af 5", (3, 5)),
        ("2. oldal", (2, 0)),
        ("Claim form [1/2]", (1, 2)),
        ("2 / 3 Page", (2, 3)),
        ("P.02/07", (2, 7)),
        ("from one side to the other", None),
        ("Page Two", (2, 0)),
        ("- 2 -", (2, 0)),
        ("2/3", (2, 3)),
        ("Seite i von 2", (1, 2)),
        ("Page { of 2", (1, 2)),
        ("Page of 2", (1, 2)),
        ("see page 4 for details", None),
        ("Total 1,200.00", None),
    ],
)
def test_printed_page_numbers(line, expected):
    found = page_numbers.parse(line)
    assert (found and found[:2]) == expected


@given(st.text())
def test_any_text_parses(line):
    found = page_numbers.parse(line)
    assert found is None or found.number > 0
    assert len(wording.cues(line)) == len(wording.CUE_NAMES)


def test_topics_are_those_of_gensim_but_the_same_every_time():
    words = sorted("abcdef", key=lambda word: hashes([word])[0])
    bags = [[(0, 5), (1, 4), (2, 6)], [(3, 5), (4, 7), (5, 3)]] * 20
    lda = LdaModel(bags, 2, passes=10, random_state=0)
    topics = Topics(
        {"topics.vocabulary": hashes(words), "topics.log_words": np.log(lda.expElogbeta)}
    )
    page = [words[0]] * 6 + [words[4]] * 2 + ["unknown"]
    gamma = lda.inference([[(0, 6), (4, 2)]])[0][0]
    ours, empty = topics.infer(page), topics.infer([])
    np.testing.assert_allclose(ours, gamma / gamma.sum(), atol=0.01)
    np.testing.assert_array_equal(ours, topics.infer(page))
    assert distances(ours, empty)[0] == pytest.approx(hellinger(ours, empty), abs=1e-6)


@pytest.fixture(scope="module")
def model():
    return load_model(device="cpu")


SHAPES = st.lists(st.tuples(*[st.integers(0, 600)] * 4, st.booleans()), max_size=12)


@settings(max_examples=25)
@given(SHAPES, st.sampled_from([(1, 1), (600, 800), (800, 600), (3000, 40)]), st.booleans())
def test_any_picture_gets_a_probability_that_survives_the_table(model, sample, shapes, size, dark):
    image = Image.new("L", size, 0 if dark else 255)
    for x, y, width, height, is_text in shapes:
        if is_text:
            ImageDraw.Draw(image).text((x, y), str(width), 255 * dark, font_size=8 + height // 9)
        else:
            ImageDraw.Draw(image).rectangle((x, y, x + width, y + height), 255 * dark)
    if isinstance(reading := read_image(image, Reader()), Reading):
        (page,) = model.encode([prepare(reading)])
        stored = Features.model_validate_json(page.model_dump_json())
        assert 0 <= model.judge([page], page, None)[0] == model.judge([stored], page, None)[0] <= 1
