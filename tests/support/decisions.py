"""Streams whose decisions are given, so that no page has to be read."""

import numpy as np
from hypothesis import strategies as st

from pss_inference.page_data import Blank, Features, Judgement, Rejected, Separator, Unanalysed
from pss_inference.segmentation.events import (
    DocumentCompleted,
    StreamClosed,
)
from pss_inference.segmentation.step import StreamState, close, step
from streams.kafka.records import parse_record


class FixedModel:
    """A model whose pages carry their own probability."""

    id, review_below = "told", 0.9

    def judge(self, context, page, memory):
        return Judgement(float(page.arrays["p"][0]), page)


def page(kind):
    if isinstance(kind, float):
        return Features(arrays={"p": np.array([kind])})
    if kind == "sticker":
        return page(0.0).model_copy(update={"has_separator_code": True})
    others = {"blank": Blank(), "separator": Separator(), "bad": Rejected("torn")}
    return others.get(kind, Unanalysed("a bug"))


KINDS = st.sampled_from([0.0, 0.3, 0.7, 1.0, "blank", "separator", "bad", "bug", "sticker"])


def run(kinds, between=lambda state: state):
    state, events = StreamState(stream="s", stream_id="x"), []
    for offset, kind in enumerate(kinds):
        state, new = step(FixedModel(), between(state), page(kind), (offset, 0))
        events += new
    return events + close(state, "end")


def documents_of(kinds):
    return [event for event in run(kinds) if isinstance(event, DocumentCompleted)]


def numbers(document):
    return tuple(page.number for page in document.pages)


def record(offset, value=b"scan", key=b"s", **headers):
    named = [(name, str(text).encode()) for name, text in headers.items()]
    return parse_record(0, offset, 0.0, key, value, named)


def closed(events):
    return [event.pages for event in events if isinstance(event, StreamClosed)]
