import pytest
from hypothesis import given
from hypothesis import strategies as st

from pss_inference.segmentation.events import DocumentCompleted
from streams.kafka.records import parse_record
from streams.worker.entry import apply
from tests.support.decisions import FixedModel, closed, page, record


def run(*records):
    entry, events = None, []
    for offset, fields in enumerate(records):
        one = record(offset, **fields)
        encoded = page(0.0) if one.holds_pages else None
        entry, new = apply(FixedModel(), entry, one, 0, encoded, True)
        events += new
    return events


def test_a_resent_page_counts_once_even_after_the_close():
    last = {"value": b"two", "page": 2, "end": "true"}
    assert closed(run({"page": 1}, {"page": 1}, last, last)) == [2]


def test_another_page_under_a_used_number_starts_a_stream():
    events = run({"page": 1}, {"value": b"other", "page": 1}, {"value": b"", "end": "true"})
    assert closed(events) == [1, 1]
    assert len({event.stream_id for event in events}) == 2


def test_the_same_scan_sent_on_purpose_is_a_new_stream():
    whole = {"page": 1, "end": "true", "scan": "a"}
    assert closed(run(whole, whole, whole | {"scan": "b"})) == [1, 1]


@pytest.mark.parametrize(
    ("close", "then", "continues"),
    [
        ({"pss-idle-since": 0}, {}, True),
        ({"pss-idle-since": 0}, {"page": 2}, True),
        ({"pss-idle-since": 0}, {"page": 1}, False),
        ({"end": "true"}, {}, False),
    ],
)
def test_a_stream_that_resumes_says_so(close, then, continues):
    events = run({"page": 1}, {"value": b"", **close}, {"value": b"b", "end": "true", **then})
    first, second = (event for event in events if isinstance(event, DocumentCompleted))
    assert second.continues == (first.stream_id if continues else None)
    assert second.needs_review == continues


@given(st.lists(st.tuples(st.integers(1, 5), st.sampled_from([b"a", b"b"]), st.booleans())))
def test_a_page_is_dropped_only_if_it_has_come_before(sent):
    records = [{"page": n, "value": value, "end": end} for n, value, end in sent]
    events = run(*records, {"value": b"", "end": "true"})
    done = [event for event in events if isinstance(event, DocumentCompleted)]
    kept = [offset for document in done for offset, _ in document.source.pages]
    assert len(kept) == len(set(kept)) == sum(closed(events))
    for offset, (number, value, _) in enumerate(sent):
        assert any(sent[other][:2] == (number, value) for other in kept if other <= offset)


def test_a_gap_flags_its_document():
    events = run({"page": 1}, {"value": b"b", "page": 4, "end": "true"})
    (document,) = (event for event in events if isinstance(event, DocumentCompleted))
    assert (document.omitted, document.needs_review) == ((2, 3), True)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [({"page": 0}, "page"), ({"page": "x"}, "page"), ({"end": "y"}, "end"), ({"key": None}, "key")],
)
def test_a_bad_record_names_its_fault(fields, cause):
    assert cause in record(0, **fields).fault


@given(
    st.none() | st.binary(),
    st.lists(st.tuples(st.sampled_from(["page", "end", "x"]), st.none() | st.binary())),
)
def test_any_record_parses(key, headers):
    parsed = parse_record(0, 0, 0.0, key, b"scan", headers)
    assert parsed.fault or (parsed.stream and (parsed.page is None or parsed.page > 0))


@pytest.mark.parametrize(
    ("close", "needs_review"),
    [
        ({"end": "true"}, False),
        ({"pss-idle-since": 0}, True),
        ({"end": "true", "pss-may-continue": "true"}, True),
    ],
)
def test_the_last_document_needs_review_unless_the_scanner_ended_it(close, needs_review):
    (document,) = (e for e in run({}, {"value": b"", **close}) if isinstance(e, DocumentCompleted))
    assert document.needs_review == needs_review
