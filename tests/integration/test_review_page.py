"""A clerk's decision is what they saw and meant: by keyboard, mouse and touch, and in outages."""

import shutil
import signal
from contextlib import contextmanager
from itertools import combinations

import pytest
from playwright.sync_api import expect

from pss_inference.pdf.builder import PdfOptions
from tests.support.browser import (
    DESKTOP,
    HALF_LAPTOP,
    TABLET,
    look,
    page_in,
    press,
    running_desk,
)
from tests.support.commands import wait_for

DOUBTS = [1.0, 0.7, 0.7, 0.7]


def not_sure(number):
    return f"Not sure: page {number} starts a new document"


@pytest.fixture(scope="module")
def desk(tmp_path_factory):
    with running_desk(tmp_path_factory.mktemp("desk")) as desk:
        yield desk


def button(page, name):
    return page.locator(f"footer [data-action={name}]")


def middle(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


@contextmanager
def held_back(page, method, pattern):
    """Such requests reach the server only when the block ends."""
    waiting = []
    page.route(pattern, lambda r: waiting.append(r) if r.request.method == method else r.fallback())
    yield waiting
    while waiting:
        waiting.pop(0).continue_()
    page.unroute(pattern)


def test_a_double_click_a_double_tap_and_held_keys_decide_one_doubt_each(desk):
    desk.split([1.0, *[0.7] * 6])
    with desk.window(DESKTOP | {"has_touch": True}) as page:
        accept = middle(button(page, "accept"))

        def double_click():
            page.mouse.click(*accept)
            press(page, "", not_sure(3))
            look(page)  # However slow the second click is, the system counts it as one of two.
            page.mouse.down(click_count=2), page.mouse.up(click_count=2)

        def hold(key, then):
            page.keyboard.down(key)
            press(page, "", then)
            look(page)
            page.keyboard.down(key), page.keyboard.up(key)

        double_click()
        hold("Enter", not_sure(4))
        hold("a", not_sure(5))

        # A press that began on one cut does not count when it ends on the next.
        page.mouse.down()
        page.evaluate("document.querySelector('footer [data-action=accept]').click()")
        press(page, "", not_sure(6))
        look(page)
        page.mouse.up()

        page.touchscreen.tap(*accept), page.touchscreen.tap(*accept)
        press(page, "", not_sure(7))
        look(page)
    assert (desk.view()["revision"], desk.view()["doubts"]) == (5, [7])


def test_keys_pressed_while_the_server_hangs_decide_nothing_more(desk):
    desk.split(DOUBTS)
    with desk.window() as page:
        desk.process.send_signal(signal.SIGSTOP)
        try:
            press(page, "j", "Saving…")
            for key in "ajsa":
                page.keyboard.press(key)
            expect(page.locator("#unsaved")).to_contain_text("The join at page 2 is not saved yet")
            expect(page.locator("#outage")).to_have_text("The server does not answer.")
        finally:
            desk.process.send_signal(signal.SIGCONT)
        press(page, "", not_sure(3))
        look(page)
        expect(page.locator("#notices p:visible")).to_have_count(0)
    assert (desk.view()["revision"], desk.pdfs()) == (1, [2, 1, 1])


def test_a_cut_cannot_be_decided_before_its_pictures_are_there(desk):
    desk.split([1.0, 0.0, 0.0, 0.0])
    with desk.window() as page:
        with held_back(page, "GET", "**/large"):
            press(page, "End", "Page 4 continues the document")
            expect(button(page, "split")).to_be_disabled()
            page.wait_for_timeout(600)
            page.keyboard.press("s")
        look(page)
    assert desk.view()["revision"] == 0


def test_a_decision_made_in_an_outage_is_saved_once_and_pictures_come_back(desk):
    desk.split([1.0, 0.7, 0.0, 0.0, 0.0])
    with desk.window() as page:
        desk.stop()
        try:
            press(page, "j", "Saving…")
            expect(page.locator("#unsaved")).to_contain_text("not saved yet")
            with page.expect_event("requestfailed", lambda sent: sent.url.endswith("5/large")):
                page.keyboard.press("End")
        finally:
            desk.start()
        press(page, "", "Page 5 continues the document")
        assert page_in(page.locator("#after img")) == 5 and desk.pdfs() == [5]

        # The server saves this one, and its answer is lost.
        def lose_answer(route):
            route.fetch(), route.abort()

        page.route(lambda url: url.endswith(desk.stream), lose_answer, times=1)
        press(page, "s", "Page 5 starts a new document")
        expect(page.locator("#notices p:visible")).to_have_count(0)
    assert (desk.view()["revision"], desk.pdfs()) == (2, [4, 1])


def test_a_clerk_never_reverses_anothers_decision_unawares(desk):
    desk.split(DOUBTS)
    with desk.window() as first, desk.window() as second:
        with held_back(second, "GET", f"**/{desk.stream}") as refreshes:
            press(first, "j", not_sure(3))
            wait_for(lambda: second.evaluate("1") and refreshes)
            second.keyboard.press("s")
            expect(second.locator("#refusal")).to_contain_text("The split at page 2 of")
        expect(second.locator("#news")).to_contain_text("changed this stack: the join at page 2")
        press(second, "", "Page 2 continues the document")
        assert desk.pdfs() == [2, 1, 1]

        look(second)
        second.keyboard.press("u")
        expect(second.get_by_role("dialog")).to_contain_text("window made the join at page 2")
        second.keyboard.press("Enter")  # The safe answer has the focus.
        button(second, "undo").click()
        assert desk.view()["revision"] == 1
        second.get_by_role("button", name="Take it back").click()
        press(second, "", not_sure(2))
        expect(first.locator("#news")).to_contain_text("the undo at page 2")

        # A reload keeps the place, and whose decision it was.
        press(first, "j", not_sure(4))
        first.reload()
        press(first, "", not_sure(4))
        press(first, "u", not_sure(3))
        expect(first.locator("#notices p:visible")).to_have_count(0)


def test_a_failed_write_is_shown_until_it_succeeds(desk):
    desk.split(DOUBTS)
    shutil.rmtree(in_the_way := desk.out / ".pss/replaced", ignore_errors=True)
    in_the_way.touch()
    with desk.window() as page:
        try:
            press(page, "j", "Page 2 continues the document")
            page.reload()
            expect(page.locator("#trouble")).to_contain_text("the PDFs could not be written")
            expect(page.locator("#streams [aria-current]")).to_contain_text("PDFs not written")
            assert desk.pdfs() == [1] * 4
        finally:
            in_the_way.unlink()
        expect(page.locator("#trouble")).to_be_hidden()
    assert desk.pdfs() == [2, 1, 1]


def test_a_doubt_whose_pdf_was_moved_can_be_accepted_but_not_changed(desk):
    desk.split(DOUBTS)
    (desk.out / f"{desk.stem}-00002.pdf").unlink()
    with desk.window() as page:
        expect(page.locator("#after")).to_contain_text("has been moved or changed")
        press(page, "j", not_sure(2))
        expect(page.locator("#refusal")).to_contain_text("not saved: the PDF that held page 2")
        press(page, "a", not_sure(3))


@pytest.mark.parametrize("drop_blank", [False, True])
def test_a_cut_shows_the_last_printed_page_and_left_out_pages_can_be_seen(desk, drop_blank):
    kinds = ["separator", 1.0, "blank", 0.7, "separator", "blank", 1.0, "separator"]
    desk.split(kinds, options=PdfOptions(drop_blank=drop_blank))
    with desk.window() as page:
        assert [page_in(page.locator(f"#{side} img")) for side in ("before", "after")] == [2, 4]
        expect(page.locator("#between")).to_have_text("Between them: page 3 (blank)")
        press(page, "ArrowRight", "Page 5 is in no document")
        expect(page.locator("#after figcaption")).to_have_text("Page 5 · left out: separator sheet")
        expect(page.locator("footer button:enabled")).to_have_text(["Bring back B"])
        expect(page.locator(".left-out")).to_have_count(4 + drop_blank)
        assert [page_in(tile.locator("img")) for tile in page.locator(".tile").all()] == [
            *range(1, 9)
        ]


def test_the_buttons_say_what_they_do_and_a_finished_stack_leads_to_the_next(desk):
    desk.split([1.0, 0.7], "tray")
    waiting = desk.stream
    desk.split([1.0, 0.0, 0.7, 0.0], "tray")
    with desk.window() as page:
        namesakes = page.locator("#streams button", has_text="tray.tif")
        assert len({*namesakes.locator("small:first-of-type").all_inner_texts()}) == 2
        effects = page.locator("footer button small")
        kept = "Keep pages 3–4 as a new document"
        expect(effects).to_have_text([kept, "Make one document of pages 1–4", kept, ""])
        button(page, "join").click()
        split, kept = "Make two documents: pages 1–2 and pages 3–4", "Keep pages 1–4 together"
        expect(effects).to_have_text([split, kept, kept, "Take back the join at page 3"])
        page.get_by_role("button", name="Next stack").click()
        press(page, "", not_sure(2))
        assert waiting in page.url


def test_a_cut_is_mended_in_the_overview(desk):
    desk.split([1.0, 0.0, 0.0, 1.0])
    with desk.window() as page:
        page.keyboard.press("o")
        assert page.get_by_title("Page 3").bounding_box()["height"] > 250
        for name, after in (("Split before page 3", [2, 1, 1]), ("Join before page 4", [2, 2])):
            page_in(page.get_by_title(f"Page {name[-1]}").locator("img"))
            look(page)
            page.get_by_role("button", name=name).dblclick()
            wait_for(lambda after=after: desk.pdfs() == after)
        expect(page.locator(".document h3")).to_have_text(["Pages 1–2", "Pages 3–4"])
        page.reload()
        page.get_by_title("Page 2").click()
        assert page_in(page.locator("#after img")) == 2
    assert desk.view()["revision"] == 2


@pytest.mark.parametrize("device", [TABLET, HALF_LAPTOP], ids=["tablet", "half a laptop"])
def test_a_small_screen_needs_no_keyboard(desk, device):
    desk.split(DOUBTS)
    with desk.window(device) as page:

        def use(name):
            control = page.get_by_role("button", name=name)
            control.tap() if device is TABLET else control.click()

        parts = page.locator("header button:visible, main, #verdict, footer button").all()
        boxes = [one.bounding_box() for one in parts]
        for axis, size in (("x", "width"), ("y", "height")):
            assert all(box[axis] + box[size] <= device["viewport"][size] for box in boxes)
        assert not any(_overlap(*two) for two in combinations(boxes, 2))
        for name, number in (("Next page", 3), ("Next doubt", 4), ("Previous page", 3)):
            use(name)
            press(page, "", not_sure(number))
        look(page)
        small = page.locator("#after img").bounding_box()["width"]
        use("Zoom")
        assert page.locator("#after img").bounding_box()["width"] > 1.8 * small
        use("Make one document")
        press(page, "", not_sure(4))
    assert desk.pdfs() == [1, 2, 1]


def _overlap(a, b):
    return all(
        a[axis] + 1 < b[axis] + b[size] and b[axis] + 1 < a[axis] + a[size]
        for axis, size in (("x", "width"), ("y", "height"))
    )
