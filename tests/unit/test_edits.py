"""Corrections of pages and of details, through the review store and without any PDF."""

import datetime
from pathlib import Path

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from pss_inference.errors import PssError
from pss_inference.filing import sheets
from pss_inference.segmentation import reasons
from pss_inference.segmentation.edits import REMOVED, Describe, Move, Remove, Restore, Rotate
from pss_inference.segmentation.events import DocumentCompleted, parse_event
from streams.review import server
from streams.review.backend import next_correction
from streams.review.store import ReviewStore
from tests.support.decisions import KINDS, numbers, run


class Stack:
    def __init__(self, kinds):
        self.store = ReviewStore(Path(":memory:"), on_local_disk=False)
        self._enter(*run(kinds))

    def _enter(self, *events):
        with self.store.database.transaction():
            for event in events:
                self.store.enter(event, 0)

    @property
    def documents(self):
        return self.store.documents("x")

    def decide(self, verdict, page=0):
        revision = self.store.stream("x").revision + 1
        made = next_correction(self.store, "x", verdict, getattr(verdict, "page", page), revision)
        self._enter(parse_event(made.to_json()))
        return made


def move(page, side, to):
    return Move(page=page, side=side, to=to)


@pytest.mark.parametrize(
    ("edits", "expected"),
    [
        ([move(3, "before", 2)], [(1, 3, 2), (5,), (6, 7)]),
        ([move(7, "after", 1)], [(1, 7, 2, 3), (5,), (6,)]),
        ([move(5, "after", 7)], [(1, 2, 3), (6, 7, 5)]),
        ([Remove(page=6)], [(1, 2, 3), (5,), (7,)]),
        ([Remove(page=6), Restore(page=6)], [(1, 2, 3), (5,), (6, 7)]),
        ([Remove(page=5), Restore(page=5)], [(1, 2, 3), (5,), (6, 7)]),
        ([Remove(page=2), Remove(page=3), Restore(page=3)], [(1, 3), (5,), (6, 7)]),
        (
            [Remove(page=6), Remove(page=7), Restore(page=7), Restore(page=6)],
            [(1, 2, 3), (5,), (6, 7)],
        ),
        ([Restore(page=4)], [(1, 2, 3, 4), (5,), (6, 7)]),
    ],
)
def test_edits_give_these_documents(edits, expected):
    stack = Stack([1.0, 0.0, 0.0, "separator", 1.0, 1.0, 0.0])
    for edit in edits:
        stack.decide(edit)
    assert [*map(numbers, stack.documents)] == expected
    noted = {lost.page for one in stack.documents for lost in one.left_out}
    assert noted == {*range(1, 8)}.difference(*expected)


def test_a_consumer_that_ignores_the_order_still_finds_each_page():
    stack = Stack([1.0, 0.0, 1.0, 0.0])
    data = stack.decide(move(4, "before", 1)).to_cloudevent()["data"]["documents"][0]
    assert (data["first_page"], data["last_page"], data["omitted"]) == (1, 4, [3])
    assert (data["source"]["pages"], data["order"]) == ([[0, 0], [1, 0], [3, 0]], [4, 1, 2])
    with pytest.raises(ValueError, match="order must name each page"):
        DocumentCompleted.model_validate(data | {"order": [4, 1, 1]})


def test_details_keep_the_id_and_stay_with_their_document():
    stack = Stack([1.0, 1.0, 0.0, 0.0])
    made = stack.decide(Describe(page=3, document_type=" bill\n", date="2024-02-29", title="a\0b"))
    assert made.replaces == (made.documents[0].document,)
    stack.decide(Remove(page=2))
    stack.decide("join", 3)
    stack.decide("split", 4)
    details = [(one.document_type, one.date, one.title) for one in stack.documents]
    assert details == [("bill", datetime.date(2024, 2, 29), "a b"), (None, None, None)]


def test_a_stream_with_a_removed_page_is_never_forgotten():
    stack = Stack([1.0, 0.0])
    stack.decide(Remove(page=2))
    assert not stack.store.forget_settled(0) and stack.store.left_out("x") == {2: REMOVED}
    stack.decide(Restore(page=2))
    assert stack.store.forget_settled(0)


PAGES = st.integers(1, 7)
DECISIONS = st.one_of(
    st.tuples(st.sampled_from(["split", "join", "accept", None]), PAGES),
    *(st.tuples(st.builds(kind, page=PAGES)) for kind in (Rotate, Remove, Restore)),
    st.tuples(st.builds(Move, page=PAGES, to=PAGES)),
    st.tuples(st.builds(Describe, page=PAGES, title=st.text(max_size=3))),
)


@seed(21)
@settings(max_examples=40)
@given(st.lists(KINDS, min_size=4, max_size=7), st.lists(DECISIONS, min_size=6, max_size=16))
def test_each_page_stays_in_one_document_or_in_sight_and_undo_gives_back_the_start(
    kinds, decisions
):
    def state():
        documents = [one.model_dump(exclude={"document", "source"}) for one in stack.documents]
        return documents, [one.pages for one in stack.documents]

    stack = Stack(kinds)
    start = state()
    for decision in decisions:
        try:
            stack.decide(*decision)
        except PssError:
            continue
        held = [page for one in stack.documents for page in one.pages]
        taken = {page.number for page in held}
        out = [one.pages[0] for n, one in stack.store.restorable("x").items() if n not in taken]
        readable = [(n, (n - 1, 0)) for n, kind in enumerate(kinds, 1) if kind != "bad"]
        assert sorted(page[:2] for page in held + out) == readable
        assert taken.isdisjoint(lost.page for one in stack.documents for lost in one.left_out)
        assert all({*one.review_pages} == {*one.review_reasons} for one in stack.documents)
    while stack.store.latest("x"):
        stack.decide(None)
    assert state() == start


def test_the_page_has_words_for_every_reason():
    script = (Path(server.__file__).parent / "static/reasons.js").read_text()
    constants = (vars(reasons) | vars(sheets)).items()
    known = [text for name, text in constants if name.isupper() and isinstance(text, str)]
    assert known and [text for text in known if f'"{text}":' not in script] == []
