import pytest
from hypothesis import given
from hypothesis import strategies as st

from pss_inference.errors import PssError
from pss_inference.segmentation.corrections import correct, undo
from pss_inference.segmentation.events import StreamClosed, parse_event
from streams.kafka.follower_state import FollowerState
from streams.review.store import ReviewStore
from tests.support.decisions import KINDS, documents_of, numbers, run


def shape(documents):
    return [(*numbers(one), one.review_pages) for one in documents]


@pytest.mark.parametrize(
    ("kinds", "verdict", "page", "expected"),
    [
        ([1.0, 0.3, 0.3], "split", 2, [(1, ()), (2, 3, (3,))]),
        ([1.0, 0.7, 0.0], "join", 2, [(1, 2, 3, ())]),
        ([1.0, "separator", 1.0], "join", 3, [(1, 3, ())]),
        ([1.0, 0.7], "accept", 2, [(1, ()), (2, ())]),
        ([1.0, 0.7], "split", 2, [(1, ()), (2, ())]),
        ([1.0, "bad", 0.0], "accept", 2, [(1, 3, (3,))]),
    ],
)
def test_a_verdict_gives_these_documents(kinds, verdict, page, expected):
    correction = correct(before := documents_of(kinds), verdict, page, 1)
    assert shape(correction.documents) == expected
    assert correction.replaces == tuple(one.document for one in before)
    kept = {one.document for one in correction.documents} & set(correction.replaces)
    assert bool(kept) == (correction.action == "accept")


VERDICTS = st.lists(st.tuples(st.sampled_from(["split", "join", "accept"]), st.integers(1, 12)))


@given(st.lists(KINDS, min_size=1, max_size=12), VERDICTS)
def test_corrections_keep_every_page_once_and_undo_restores(tmp_path_factory, kinds, verdicts):
    store = ReviewStore(tmp_path_factory.mktemp("book") / "book.db")
    follower = FollowerState(store.database, "cluster", "pss.events")

    def follow(*events):
        for event in filter(follower.is_new, events):
            store.enter(event, 0)
            follower.remember(event)

    follow(*run(kinds) * 2)
    original = store.documents("x")
    places = [pair for one in original for pair in one.pages]

    def enter(correction):
        rival = correction.model_copy(update={"correction": "late", "documents": ()})
        follow(parse_event(correction.to_json()), correction, rival, *original)
        now = store.documents("x")
        assert [pair for one in now for pair in one.pages] == places
        assert all({*one.review_pages} == {*one.review_reasons} for one in now)
        doubts = {page for one in now for page in one.review_pages}
        assert (store.stream("x").documents, store.stream("x").doubts) == (len(now), len(doubts))

    for verdict, page in verdicts:
        try:
            correction = correct(
                store.documents("x"), verdict, page, store.stream("x").revision + 1
            )
        except PssError:
            continue
        enter(correction)
    while made := store.latest("x"):
        enter(undo(store.documents("x"), made.page, made.before, store.stream("x").revision + 1))
    assert shape(store.documents("x")) == shape(original)


def test_an_event_cannot_name_a_path():
    event = StreamClosed(stream="s", stream_id="x", pages=1, documents=1, reason="end")
    with pytest.raises(ValueError, match="pattern"):
        parse_event(event.to_json().replace('"stream_id":"x"', '"stream_id":"../x"'))
