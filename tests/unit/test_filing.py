"""Dates, titles and page numbers, from lines whose text is given."""

import subprocess
import sys
from datetime import date

import numpy as np
import pytest
from babel.dates import get_month_names
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageFont

from pss_inference.filing.dates import date_of
from pss_inference.filing.doubtful_lines import with_dates_reread
from pss_inference.filing.months import LOCALES, MONTHS
from pss_inference.filing.printed import Line
from pss_inference.filing.sheets import printed_numbers, sheet_faults
from pss_inference.filing.titles import title_of
from pss_inference.filing.whole_page import upright_lines, with_missed_dates
from pss_inference.models.default.wording import fold
from pss_inference.page_data import Features
from pss_inference.pdf.described import with_heading
from pss_inference.reading.ocr.line_reader import line_reader
from pss_inference.reading.ocr.word_reader import Word
from pss_inference.reading.words.page import PlacedLine
from pss_inference.segmentation.corrections import correct, undo
from pss_inference.segmentation.events import DocumentCompleted, parse_event
from pss_inference.segmentation.step import StreamState, close, step
from tests.support.decisions import FixedModel, documents_of, page


def lines(*texts):
    return [Line(text, 0.1, 0.1 + n / 20, 0.5, 0.11 + n / 20) for n, text in enumerate(texts)]


FOURTH_OF_MARCH = (
    "March 4, 2021|Mar. 4th 2021|4 March 2021|04-Mar-21|4 March 2O21|2021-03-04|04.03.21"
    "|Berlin, den 4. Marz 2021|Fait à Nîmes, le 4 mars 2021|4 maart 2021|Datum: 4/3 2021"
    "|Madrid, 4 de marzo de 2021|Fecha: 04/03/2021|V Praze dne 4. bfezna 2021|2021. március 4."
    "|4 марта 2021|2021년 3월 4일|2021年3月4日|4 مارس 2021"
    "|4. Maerz 2021|Mar-04-2021|4 March '21|04,03.2021|Datum: Donnerstag, 4. März 2021"
    "|4º de março de 2021|Marzo 4 de 2021|March the 4th, 2021|2021-Mar-04|4.Mar.21"
    "|Fecha: 04 / 03 / 21|Nr. 1234/04.03.2021|Page 1 of 3- March 4, 2021-1.31"
    "|4 March 2021 - Board Meeting 2021"
)


@pytest.mark.parametrize("text", FOURTH_OF_MARCH.split("|"))
def test_a_date_in_any_language(text):
    assert date_of(lines(text), is_whole_page=True) == date(2021, 3, 4)


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["Due date: 2 May 2021", "Invoice date: 4 March 2021"], date(2021, 3, 4)),
        (["Ihr Schreiben vom 01.02.2021", "Datum: 04.03.2021"], date(2021, 3, 4)),
        (["Date: 03/04/2021", "Springfield, IL 62701"], date(2021, 3, 4)),
        (["Date: 03/04/2021", "Total £20"], date(2021, 4, 3)),
        (["Date: 03/04/2021", "Due 03/25/2021"], date(2021, 3, 4)),
        (["Date: 03/04/2021"], None),
        (["DATE (MM/DD/YYYY) 03/04/2021"], date(2021, 3, 4)),
        (["No 2021-17 | March 4, 2021"], date(2021, 3, 4)),
        (["25/03/2021", "Acme", "Dated: 4 March 2021"], date(2021, 3, 4)),
        (["It is made on the 4th day of", "March, 2021."], date(2021, 3, 4)),
        (["A LOS CUATRO DIAS DEL MES DE MARZO DEL ANO", "DOS MIL VEINTIDOS."], date(2022, 3, 4)),
        (["del día veintitrés de marzo de dos mil", "veintiuno"], date(2021, 3, 23)),
        (["L'an deux mille vingt et un, le premier mars"], date(2021, 3, 1)),
        (["L'anno duemilaventuno, il giorno quattro, del mese di marzo"], date(2021, 3, 4)),
        (["Aos quatro dias do mês de março de dois mil e vinte e um"], date(2021, 3, 4)),
        (["Made this fourth day of March, two thousand and twenty-one"], date(2021, 3, 4)),
        (["Bulletin 12 - 4 March 2021", "Acme", "Acme", "Sale on 9 May 2021"], date(2021, 3, 4)),
        (["Date of filing: 5 March 2021", "Date: Thursday, 4 March 2021"], date(2021, 3, 4)),
        (["Elenco dei contagiati al 04/03/2021"], date(2021, 3, 4)),
        (["duly 2, 1959"], date(1959, 7, 2)),
        (["Lunch is served on June 10-11, 2015"], None),
        (["Date: 03/04/2021", "Los Angeles, CA 90012", "$5 per day"], date(2021, 3, 4)),
        (["21.09.11h - 16h"], None),
        (["Issue 4", "March 2021"], None),
        (["2021-03-04 - 2021-03-31"], None),
        (["04.03.2021 - 05.06.2021", "Acme", "04.03.2021 - 05.06.2021"], None),
        (["4 mars 2021 till och med 5 juni 2021"], None),
        ([*["Entry"] * 6, "4 March 2021", "5 March 2021", "6 March 2021"], None),
        (["3 parts 20", "10 set 25"], None),
        (["Date of birth: 4 March 1970"], None),
        (["Date: 30 February 2021", "Version 1.2.10.4", "Tel. 01.23.45.67.89"], None),
    ],
)
def test_the_documents_own_date_or_none(texts, expected):
    assert date_of(lines(*texts), is_whole_page=True) == expected


def at(text, left, top):
    return Line(text, left, top, left + len(text) / 100, top + 0.01)


@pytest.mark.parametrize(
    ("page_lines", "is_dated"),
    [
        ([at("Public Service Commission", 0.1, 0.1), at("4 March 2021", 0.1, 0.115)], True),
        ([at("Customer Service", 0.1, 0.1), at("4 March 2021", 0.7, 0.1)], True),
        ([at("Payment due", 0.1, 0.1), at("4 March 2021", 0.1, 0.115)], False),
        ([at("Date of birth", 0.1, 0.2), at("4 March 2021", 0.6, 0.2)], False),
        (
            [at("A report on the care of Ann Lee, born", 0.1, 0.1), at("4.3.2021", 0.1, 0.115)],
            False,
        ),
        ([at("Form 12 (2021) Created 4 March 2021", 0.6, 0.95)], False),
        ([at("Form 12 (2021) Created 4 March 2021", 0.6, 0.6)], False),
        ([at("Page 1 - March 4, 2021 - draft", 0.6, 0.95)], True),
        ([at("Date: as of 4 March 2021, binding on none of those named below", 0.1, 0.27)], True),
        ([at("4 March 2021 9 March 2021", 0.5, 0.4)], False),
        ([at("4 March 2021", 0.5, 0.1), at("to 9 May 2021", 0.7, 0.1)], False),
        ([at("4 March 2021", 0.5, 0.4), at("9 May 1970", 0.1, 0.9)], True),
        ([at("Date:", 0.1, 0.2), at("4 March 2021", 0.5, 0.4), at("9 May 1970", 0.1, 0.9)], False),
        ([at("4 March 2021", 0.5, 0.1), at("Date:", 0.1, 0.8)], True),
        (
            [
                at("We write to you about the new law that our council has", 0.1, 0.4),
                at("adopted on 4 March 2021.", 0.1, 0.415),
            ],
            False,
        ),
        (
            [
                *(at("Due date", 0.5, 0.4), at("2 May 2021", 0.7, 0.4)),
                *(at("Date", 0.5, 0.7), at("4 March 2021", 0.7, 0.7)),
            ],
            True,
        ),
    ],
)
def test_a_date_is_judged_by_what_stands_around_it(page_lines, is_dated):
    assert date_of(page_lines, is_whole_page=True) == (date(2021, 3, 4) if is_dated else None)


def test_head_and_foot_leave_a_close_choice_to_the_whole_page():
    assert date_of(lines("4 March 2021"), is_whole_page=False) == date(2021, 3, 4)
    assert date_of(lines("4 March 2021", "9 May 2021"), is_whole_page=False) is None


def test_every_month_of_every_language_is_listed():
    for locale in LOCALES.split():
        for month, name in get_month_names("wide", "format", locale).items():
            assert MONTHS[fold(name)] == month


def test_a_quick_date_loads_no_library_of_languages():
    code = "import sys, pss_inference.filing.heading; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {"babel", "text_to_num"}.isdisjoint(loaded)


@pytest.mark.parametrize(
    ("first", "sure", "expected"),
    [
        ("25.08.2021", 0.4, "25.03.2021"),
        ("25403/2021", 0.4, "25.03.2021"),
        ("25.08.2021", 0.99, "25.08.2021"),
    ],
)
def test_only_a_doubtful_date_is_read_again(first, sure, expected):
    picture, font = Image.new("L", (400, 100), 230), ImageFont.load_default(40)
    ImageDraw.Draw(picture).text((40, 60), "25.03.2021", 40, font, anchor="ls")
    to_page = np.array([[30 / 400, 0, 0.1], [0, -30 / 100, 0.6], [0, 0, 1]])
    placed = PlacedLine([Word(first, 0, font.getlength("25.03.2021") / 30, sure, False)], to_page)
    (line,) = with_dates_reread([placed], np.asarray(picture), line_reader("eng"))
    assert [word.text for word in line.words] == [expected]


def test_a_date_that_the_word_reader_lost_is_taken_from_head_and_foot():
    words = lines("Invoice", "4 Mxxch 2O", "9 May 2021")
    merged = with_missed_dates(words, lines("lnvoice", "4 March 2021", "8 May 2021"))
    assert merged == lines("Invoice", "4 March 2021", "9 May 2021")


def test_an_arabic_line_is_put_in_the_order_of_reading():
    printed = [Word(text, n, n + 1, 1, True) for n, text in enumerate(["2021", "مارس"[::-1], "4"])]
    to_page = np.array([[0.02, 0, 0.1], [0, -0.01, 0.2], [0, 0, 1]])
    (line,) = upright_lines([PlacedLine(printed, to_page)], (1000, 2000))
    assert line.text == "4 مارس 2021"


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["ACME LTD", "Subject: Your leaking roof.", "Dear Sir,"], "Your leaking roof"),
        (["Meier GmbH", "Hauptstr. 4", "Rechnung Nr. 17", "Seite 1"], "Rechnung Nr. 17"),
        (["CITY OF SPRINGFIELD", "Board Meeting", "CALL TO ORDER"], "Board Meeting"),
        (["Invoice", ""], "Invoice"),
        (["Re: The first words of it … and its end"], None),
        (["4 March 2021", "Dear Sir,", "we have read your letter with care."], None),
    ],
)
def test_the_title_or_none(texts, expected):
    assert title_of(lines(*texts), is_whole_page=True) == expected


def test_a_heading_of_several_lines_is_kept_whole():
    texts = "Rules for the", "Annual Meeting of", "Members", "Springfield"
    close = [Line(text, 0.1, 0.1 + n / 70, 0.5, 0.11 + n / 70) for n, text in enumerate(texts)]
    assert title_of(close, is_whole_page=True) == "Rules for the Annual Meeting of Members"


@pytest.mark.parametrize("quarter_turns", range(4))
def test_a_line_has_its_upright_place_whichever_way_up_the_page_is(quarter_turns):
    to_page = np.array([[0.02, 0, 0.1], [0, -0.01, 0.2], [0, 0, 1]])
    turn = np.linalg.matrix_power([[0, -1, 1], [1, 0, 0], [0, 0, 1]], quarter_turns)
    placed = PlacedLine([Word("Invoice", 0, 5, 0.9, True)], turn @ to_page)
    (line,) = upright_lines([placed], (2000, 1000) if quarter_turns % 2 else (1000, 2000))
    assert line == pytest.approx(Line("Invoice", 0.1, 0.19, 0.2, 0.2025, 1, 0.9))


@given(
    st.lists(st.text("0123 ./-:ReA٣²é…\0\n\u202e", max_size=20) | st.just("Word " * 40), max_size=4)
)
def test_any_text_gives_a_short_printable_title_and_no_error(texts):
    date_of(lines(*texts), is_whole_page=True)
    title = title_of(lines(*texts, *(f"Re: {text}" for text in texts)), is_whole_page=True)
    assert title is None or (0 < len(title) <= 80 and title.isprintable())


def documents_with(printed):
    """`2/4` is a number with its total, `2` a bare one, `_` none, and `b` a blank page.

    The model starts a document after each `|`. Every page has a date and a subject of its own.
    """
    state, events = StreamState(stream="s", stream_id="x"), []
    for index, word in enumerate(printed.replace("| ", "|").split()):
        content = page("blank" if word == "b" else float(word[0] == "|"))
        number, _, total = word.strip("|_b").partition("/")
        if word != "b":
            rows = [[int(number), int(total or 0), 4 if total else 2, 0.5, 0.9]] if number else []
            arrays = content.arrays | {"numbers": np.array(rows, float).reshape(-1, 5)}
            text = f"{index + 1} March 2021", f"Subject: Letter {index + 1}"
            content = content.model_copy(update={"arrays": arrays, "lines": text})
        state = StreamState.model_validate_json(state.model_dump_json())
        state, new = step(FixedModel(), state, content, (index, 0))
        events += new
    sent = [parse_event(event.to_json()) for event in events + close(state, "end")]
    return [event for event in sent if isinstance(event, DocumentCompleted)]


def marks(documents):
    return {page: why for one in documents for page, (why,) in one.review_reasons.items()}


@pytest.mark.parametrize(
    ("printed", "expected"),
    [
        ("1/4 2/4 4/4", {3: "sheet missing"}),
        ("1 3 2 4", {2: "sheets out of order"}),
        ("1/3 3/3 2/3", {2: "sheets out of order"}),
        ("1/3 2/3 | 1/1", {2: "last sheet missing"}),
        ("2/3 3/3", {1: "first sheet missing"}),
        ("1 2 3 2 3", {4: "first sheet missing"}),
        ("1/1 2/2", {2: "first sheet missing"}),
        ("_ _ _ 2 3", {4: "first sheet missing"}),
        ("2", {1: "first sheet missing"}),
        ("_ 2 3", {}),
        ("_ 1 2 3", {}),
        ("1 2 3 _ 2", {}),
        ("_ 3 4", {2: "sheet missing"}),
        ("1/4 b 2/4 b 4/4 b", {5: "sheet missing"}),
        ("1/6 2/6 5/6 6/6", {3: "sheet missing"}),
        ("1/2 b", {1: "last sheet missing"}),
        ("1/2 b 2/2 b", {}),
        ("1 2 b 4 5", {}),
        ("1/3 _ _", {}),
        ("1 7 3 4", {}),
        ("1/2 2/2 1/3 2/3 3/3", {}),
        ("_ _ 1 2", {}),
        ("4 4", {}),
        ("2 2/2", {}),
    ],
)
def test_sheets_that_are_missing_or_out_of_order(printed, expected):
    assert marks(documents_with(printed)) == expected


def faults_of(numbers, evidence, last_line):
    """The marks of a document whose every page ends in this full line."""
    found = []
    for index, number in enumerate(numbers, 1):
        arrays = {
            "numbers": np.array([[number, 0, evidence, 0.5, 0.95]]),
            "places": np.array([[0.1, 0.88, 0.9, 0.89, 80, 20]]),
            "style": np.log([1, 1, 20]),
        }
        found += printed_numbers(Features(arrays=arrays, lines=(last_line,)), index)
    return sheet_faults(found, range(1, len(numbers) + 1), [])


def test_a_last_page_that_ends_within_a_sentence_lacks_a_sheet():
    assert faults_of([1, 2], 2, "The parties agree that") == {2: "last sheet missing"}
    assert faults_of([1, 2], 2, "The parties agree.") == {}


def test_numbers_in_a_running_title_count_only_as_a_series():
    assert faults_of([1, 2, 4, 5], 1, "Text.") == {3: "sheet missing"}
    assert faults_of([1, 3], 1, "Text.") == {}


def test_joining_the_halves_of_a_false_cut_settles_both_marks():
    halves = documents_with("1/4 2/4 | 3/4 4/4")
    assert marks(halves) == {2: "last sheet missing", 3: "first sheet missing"}
    (whole,) = correct(halves, "join", 3, 1).documents
    assert (whole.needs_review, whole.review_reasons) == (False, {})
    assert marks(undo([whole], 3, halves, 2).documents) == marks(halves)


def test_a_date_and_a_title_stay_with_the_page_that_they_were_read_on():
    def headings(documents):
        return [(one.date, one.title) for one in documents]

    before, read = documents_with("b _ _ | _"), (date(2021, 3, 2), "Letter 2")
    assert headings(before) == [read, (date(2021, 3, 4), "Letter 4")]
    assert headings(correct(before, "split", 3, 1).documents) == [read, (None, None)]
    assert headings(correct(before, "split", 2, 1).documents) == [(None, None), read]
    assert headings(correct(before, "join", 4, 1).documents) == [read]


def test_a_fault_in_reading_a_heading_costs_only_the_heading(monkeypatch):
    monkeypatch.setattr("pss_inference.pdf.described.read_heading", lambda *_: 1 / 0)
    (document,) = documents_of([1.0])
    assert with_heading([], document, "eng") == document
