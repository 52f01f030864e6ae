"""The doubts that a correction raises on the cuts that look like its own."""

import asyncio
from string import ascii_lowercase

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from pss_inference.pdf.builder import PageFile
from pss_inference.segmentation.events import StreamClosed
from streams.review.backend import ReviewBackend
from streams.review.like_cuts import LEAST_LIKENESS, REACH, appearance
from streams.review.like_doubts import LikeDoubts
from streams.review.store import ReviewStore
from streams.review.views import stream_view
from tests.support.decisions import documents_of
from tests.support.given_splits import form_page, numbered_page


class Stack(ReviewBackend):
    """Each page is a letter, and those of one letter look alike. A capital starts a document."""

    follow = files = _scanned = None

    def __init__(self, folder, letters, arrived=None):
        super().__init__(ReviewStore(folder / "review.db"), None)
        self.letters, self.read = letters, []
        self.documents = documents_of([float(letter.isupper()) for letter in letters])
        self.enter(*self.documents[:arrived])

    def enter(self, *events):
        with self.store.database.transaction():
            for event in events:
                self.store.enter(event, 0)

    async def appearance(self, document, page):
        self.read.append(page.number)
        return np.eye(26)[ascii_lowercase.index(self.letters[page.number - 1].lower())]

    async def _record(self, correction):
        self.enter(correction)

    def doubts(self):
        asyncio.run(LikeDoubts(self).catch_up())
        stream = self.store.stream("x")
        doubts = stream_view(self, stream)["doubts"]
        assert stream.doubts == len(doubts)
        return doubts

    def after(self, verdict, page=0):
        asyncio.run(self.decide("x", verdict, page, self.store.stream("x").revision))
        return self.doubts()


def test_a_correction_raises_doubts_that_a_decision_settles_and_an_undo_takes_away(tmp_path):
    stack = Stack(tmp_path, "AbAbcBAbCb")
    assert stack.after("accept", 5) == []
    assert stack.after("split", 2) == [4, 8, 10]  # Page 6 is cut already.
    assert stack.after("accept", 4) == [8, 10]
    assert stack.after("split", 8) == [10]
    assert Stack(tmp_path, stack.letters).doubts() == [10]
    assert stack.after(None) == [8, 10]
    assert stack.after(None) == [4, 8, 10]
    assert stack.after(None) == []
    assert stack.after("join", 3) == [7]  # The first page has no cut to doubt.
    assert stack.after("split", 3) == []


def test_pages_that_come_later_are_doubted_too_but_only_three_in_all(tmp_path):
    stack = Stack(tmp_path, "AbAbAbAbAbAb", arrived=2)
    assert stack.after("split", 2) == [4]
    stack.enter(*stack.documents[2:])
    assert stack.doubts() == [4, 6, 8]
    stack.enter(StreamClosed(stream="s", stream_id="x", pages=12, documents=6, reason="end"))
    assert stack.store.reviewed() == []
    assert [stack.after("accept", page) for page in (4, 6, 8)] == [[6, 8], [8], []]
    assert len(stack.store.reviewed()) == 1


def test_a_page_that_cannot_be_measured_is_passed_over(tmp_path):
    assert Stack(tmp_path, "Ab?b").after("split", 2) == [4]


def test_only_pages_within_reach_are_read(tmp_path):
    stack = Stack(tmp_path, "Ab" + "c" * (REACH - 1) + "bb")
    assert stack.after("split", 2) == [REACH + 2] == [max(stack.read)]


@settings(max_examples=8)
@given(
    st.lists(st.tuples(st.sampled_from(["split", "join", "accept"]), st.integers(2, 9)), max_size=5)
)
def test_each_undo_brings_back_the_doubts_as_they_were(tmp_path_factory, decisions):
    stack = Stack(tmp_path_factory.mktemp("stack"), "AabAaBbAa")
    seen = [[], *(stack.after(*decision) for decision in decisions)]
    assert [stack.after(None) for _ in decisions] == seen[-2::-1]


def test_pages_of_one_form_look_alike_whichever_way_up_they_lay(tmp_path):
    def seen(picture, rotation=0):
        picture.rotate(rotation, expand=True).save(file := tmp_path / "page.tif")
        return appearance(PageFile(file, 0, rotation))

    own = seen(form_page(1, 1))
    assert own @ seen(form_page(1, 2), 90) > LEAST_LIKENESS > own @ seen(form_page(2, 1))
    assert own @ seen(numbered_page(1)) == 0
