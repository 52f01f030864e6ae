import pytest
from hypothesis import given
from hypothesis import strategies as st

from pss_inference.page_data import Features
from pss_inference.segmentation.events import (
    DocumentCompleted,
    DocumentStarted,
    PageRejected,
    PageSkipped,
)
from pss_inference.segmentation.step import StreamState, close, step
from tests.support.decisions import KINDS, FixedModel, documents_of, numbers, page, run


def documents(kinds):
    done = [event for event in run(kinds) if isinstance(event, DocumentCompleted)]
    return [(event.first_page, event.last_page, *event.review_pages) for event in done]


@pytest.mark.parametrize(
    ("kinds", "expected"),
    [
        ([0.0, 0.0, 1.0], [(1, 2), (3, 3)]),
        ([1.0, 1.0, 0.7, 0.0, 1.0], [(1, 1), (2, 2, 3), (3, 4, 3), (5, 5)]),
        ([1.0, 0.3, 0.0, 1.0], [(1, 3, 2), (4, 4)]),
        ([1.0, "separator", "blank", 0.0], [(1, 1), (4, 4)]),
        ([1.0, "separator", "separator", 0.0], [(1, 1), (4, 4)]),
        (["blank", 1.0, "blank", 1.0], [(1, 3), (4, 4)]),
        (["blank", "blank"], [(1, 2, 1)]),
        (["separator"], []),
        (["bad"], []),
        ([1.0, "bad", 0.0], [(1, 3, 2, 3)]),
        ([1.0, "bug", 0.0], [(1, 3, 2, 3)]),
        ([1.0, "sticker", "blank", 0.0], [(1, 1), (2, 4, 2)]),
        (["bug"], [(1, 1, 1)]),
        ([1.0, "separator", "bug", 1.0], [(1, 1), (3, 3, 3, 4), (4, 4, 4)]),
    ],
)
def test_documents_and_the_pages_to_review(kinds, expected):
    assert documents(kinds) == expected


@pytest.mark.parametrize(
    ("kinds", "expected"),
    [
        ([1.0, 0.3], {2: ("unsure whether a document starts here",)}),
        (
            [1.0, "bad", 0.0],
            {2: ("page cannot be read",), 3: ("follows a page that was not read",)},
        ),
        (["bug"], {1: ("page was not analysed",)}),
        (["blank"], {1: ("every page is blank",)}),
        (["sticker"], {1: ("separator code on a page with content",)}),
    ],
)
def test_a_mark_says_why(kinds, expected):
    (document,) = documents_of(kinds)
    assert document.review_reasons == expected


def test_a_start_is_announced_with_its_own_page():
    state = StreamState(stream="s", stream_id="x")
    state, _ = step(FixedModel(), state, page(1.0), (0, 0))
    _, (completed, started) = step(FixedModel(), state, page(0.95), (1, 0))
    assert (completed.last_page, started.page, started.confidence) == (1, 2, 0.95)


def test_an_endless_document_is_ended_and_flagged(monkeypatch):
    monkeypatch.setattr("pss_inference.segmentation.step.MAX_DOCUMENT", 3)
    assert documents([0.0] * 5) == [(1, 3, 4), (4, 5, 4)]


def test_features_of_two_models_are_never_compared():
    events = run([1.0, 0.0], lambda state: state.model_copy(update={"model": "another"}))
    done = [event for event in events if isinstance(event, DocumentCompleted)]
    assert [event.review_pages for event in done] == [(2,), (2,)]


@given(st.lists(KINDS, max_size=25))
def test_every_page_ends_in_exactly_one_place(kinds):
    events, placed = run(kinds), []
    for event in events:
        if isinstance(event, DocumentCompleted):
            placed += set(range(event.first_page, event.last_page + 1)) - set(event.omitted)
        elif isinstance(event, PageSkipped | PageRejected):
            placed.append(event.page)
    assert sorted(placed) == list(range(1, len(kinds) + 1))
    started = [(e.document, e.page) for e in events if isinstance(e, DocumentStarted)]
    assert started == [(e.document, e.first_page) for e in events if type(e) is DocumentCompleted]
    assert (events[-1].pages, events[-1].documents) == (len(kinds), len(started))
    assert len({event.to_cloudevent()["id"] for event in events}) == len(events)


@given(st.lists(KINDS, max_size=25))
def test_a_state_survives_json_and_holds_two_pages_at_most(kinds):
    def stored(state):
        assert len(state.context) <= 2
        return StreamState.model_validate_json(state.model_dump_json())

    assert run(kinds, stored) == run(kinds)


@given(st.lists(KINDS, max_size=10))
def test_step_leaves_its_input_alone(kinds):
    state = StreamState(stream="s", stream_id="x")
    for kind in kinds:
        before = state.model_dump_json()
        after, _ = step(FixedModel(), state, page(kind), (0, 0))
        assert state.model_dump_json() == before
        state = after


def test_a_page_that_the_model_fails_on_is_kept_and_the_stream_goes_on():
    state = StreamState(stream="s", stream_id="x")
    state, _ = step(FixedModel(), state, page(1.0), (0, 0))
    state, (failure,) = step(FixedModel(), state, Features(arrays={}), (1, 0))
    assert (failure.type, failure.page) == ("pss.page.unanalysed", 2)
    assert "in judge" in failure.log_message and "judge" not in failure.to_json()
    state, _ = step(FixedModel(), state, page(0.0), (2, 0))
    document, _ = close(state, "end")
    assert (numbers(document), document.review_pages) == ((1, 2, 3), (2, 3))
