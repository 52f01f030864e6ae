"""The stream's memory and labelled pages, and the second stage that reads them."""

import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageDraw

from pss_inference.models.default.attention_input import attention_input
from pss_inference.models.default.inputs import INPUTS
from pss_inference.models.default.labelled import LabelledPages, labelled_features
from pss_inference.models.default.memory import SLOTS, SURE, as_memory, extended, recall, trimmed
from pss_inference.models.default.memory_features import memory_features
from pss_inference.models.default.signature import BITS, PARTS, _signs, likeness
from pss_inference.page_data import Memory
from pss_inference.segmentation.events import DocumentStarted
from pss_inference.segmentation.step import StreamState, step
from pss_inference.segmentation.takeover import places_to_encode_again, taken_over
from streams.worker.entry_formats import read_entry
from tests.support.pages import FONT, saved
from tests.support.released import STACK, unpacked


def random_stream(pages, seed):
    rng = np.random.default_rng(seed)
    signatures = rng.integers(256, size=(5, PARTS, BITS // 8), dtype=np.uint8)
    logits = np.append(SURE, rng.normal(-2, 3, pages - 1))
    return as_memory(signatures[rng.integers(5, size=pages)], logits, rng.normal(size=(pages, 4)))


def inputs(memory, pages):
    past = recall(memory, np.array(pages))
    slots, _, page = attention_input(past)
    return memory_features(past) | {"attention.slots": slots, "attention.page": page}


@settings(max_examples=6)
@given(st.sampled_from([2, 3, SLOTS + 9]), st.integers(0, 99))
def test_a_bounded_memory_gives_page_by_page_what_training_computes_at_once(pages, seed):
    whole = random_stream(pages, seed)
    expected, kept = inputs(whole, range(1, pages)), {k: rows[:1] for k, rows in whole.items()}
    for page in range(1, pages):
        kept = extended(kept, {name: rows[page : page + 1] for name, rows in whole.items()})
        for name, values in inputs(kept, [len(kept["logit"]) - 1]).items():
            np.testing.assert_allclose(values[0], expected[name][page - 1], atol=1e-4, err_msg=name)
        stored = Memory(arrays=trimmed(kept)).model_dump_json()
        assert len(stored) < 70_000
        kept = Memory.model_validate_json(stored).arrays


@pytest.mark.parametrize("starts", [[True], [True, False, False], [False, True, True]])
def test_each_group_is_finite_and_of_the_size_that_the_manifest_says(starts):
    memory, pages = random_stream(4, 0), np.arange(1, 4)
    labelled = LabelledPages(
        memory["signature"][: len(starts)], np.array(starts), np.zeros(len(starts))
    )
    found = inputs(memory, pages) | labelled_features(labelled, memory, pages, pages)
    sizes = {group.name: group.size for groups in INPUTS.values() for group in groups}
    for name, values in found.items():
        assert np.isfinite(values).all() and np.column_stack([values]).shape[-1] == sizes[name]


def test_a_mistake_on_a_labelled_page_counts_for_the_pages_that_are_like_it():
    signatures = np.random.default_rng(0).integers(256, size=(3, PARTS, BITS // 8), dtype=np.uint8)
    # The fusion was right about the first page, cut falsely at the second, and missed the third.
    labelled = LabelledPages(signatures, np.array([True, False, True]), np.array([SURE, 4, -4]))
    memory = as_memory(signatures[[0, 0, 1, 2]], np.zeros(4), np.zeros((4, 4)))
    found = labelled_features(labelled, memory, np.arange(1, 4), np.zeros(3))
    by_sharp_kernel = found["labelled.mistakes"][:, -5]
    np.testing.assert_allclose(by_sharp_kernel, np.array([0, -0.98, 0.98]) / 1.3, atol=0.02)


@pytest.mark.parametrize("cosine", [-0.2, 0.0, 0.5, 0.95])
def test_signatures_keep_the_angle_between_vectors(cosine):
    a, other = np.linalg.qr(np.random.default_rng(0).normal(size=(1100, 2)))[0].T
    b = cosine * a + (1 - cosine**2) ** 0.5 * other
    one, two = (np.packbits([_signs([vector])], axis=1) for vector in (a, b))
    assert likeness(one, two)[0] == pytest.approx(cosine, abs=0.08)


def started(model, state, pages):
    found = []
    for offset, page in enumerate(pages, state.pages):
        state = StreamState.model_validate_json(state.model_dump_json())
        state, events = step(model, state, page, (offset, 0))
        found += [event.page for event in events if isinstance(event, DocumentStarted)]
    return found


def monthly_report(number):
    """One page under a letterhead, with no page number, salutation or closing."""
    page, rng = Image.new("L", (1700, 2200), 255), random.Random(number)
    lines = ["HOLLINGWORTH PARISH WATER BOARD", "Office of the Engineer", "", "Readings"]
    for thing in ("Meters read", "Leaks mended", "Hydrants flushed", "New connections") * 2:
        lines.append(f"{thing} in the district during the month came to {rng.randint(10, 999)}")
    ImageDraw.Draw(page).text((200, 150), "\n".join(lines), 0, FONT, spacing=30)
    return saved(page, "TIFF"), 0


def test_a_pile_of_one_form_is_cut_at_each_page(encoder):
    pages = encoder.encode_all(map(monthly_report, range(8)))
    assert started(encoder.model, StreamState(stream="s", stream_id="x"), pages) == [*range(1, 9)]


def test_the_shipped_model_takes_over_a_stream_that_the_release_left_open(encoder, tmp_path):
    state = read_entry(unpacked("0.1.0/table-entry.json", tmp_path / "entry").read_bytes()).state
    assert places_to_encode_again(state) == [(0, 0), (2, 0)]
    pages = [*encoder.encode_all((STACK, index) for index in range(10))]
    fresh = started(encoder.model, StreamState(stream="s", stream_id="x"), pages)
    # The open stream has had a blank page and a rejected one besides the first two.
    later = started(encoder.model, taken_over(encoder.model, state, pages[:2]), pages[2:])
    assert later == [page + 2 for page in fresh[1:]] != []
