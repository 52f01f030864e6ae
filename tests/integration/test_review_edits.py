"""A clerk rotates, removes, restores and moves pages and sets details, and the PDFs follow."""

import pikepdf
import pytest
from playwright.sync_api import expect

from pss_inference.pdf.builder import PdfOptions
from tests.support.browser import TABLET, look, page_in, press, running_desk
from tests.support.given_splits import contents

MARKUP = "<img src=x onerror=alert(1)> ../é"


@pytest.fixture(scope="module")
def desk(tmp_path_factory):
    with running_desk(tmp_path_factory.mktemp("desk")) as desk:
        yield desk


def saved(page, decision):
    expect(page.locator("[data-action=undo]")).to_contain_text(f"Take back the {decision}")
    look(page)


def test_pages_are_rotated_moved_removed_and_restored_by_keyboard(desk):
    desk.split([1.0, 0.3, 0.0, 1.0, 0.0])
    with desk.window() as page:
        expect(page.locator("#why")).to_contain_text("could be a first page")
        page.keyboard.press("r")
        saved(page, "rotation of page 2")
        assert page.locator("#after img").evaluate("i => i.naturalWidth > i.naturalHeight")
        press(page, "ArrowRight m Enter", "Page 3 continues the document")
        saved(page, "move of page 3")
        assert contents(desk.out, desk.stem) == {"1": [1, 3, (2, 90)], "4": [4, 5]}
        press(page, "End m 1 Enter", "Page 5 starts a new document")
        expect(page.locator(".document h3")).to_have_text(["Pages 5, 1, 3, 2", "Page 4"])
        assert contents(desk.out, desk.stem) == {"1": [5, 1, 3, (2, 90)], "4": [4]}

        press(page, "End x", "Page 4 is in no document")
        expect(page.locator("#after figcaption")).to_contain_text("left out: removed by a clerk")
        assert page_in(page.locator("#after img")) == 4
        assert [*contents(desk.out, desk.stem)] == ["1"]
        press(page, "b", "Page 4 starts a new document")
        assert contents(desk.out, desk.stem)["4"] == [4]


def test_separators_and_dropped_blank_pages_are_brought_back_by_touch(desk):
    desk.split([1.0, "blank", "separator", 1.0], options=PdfOptions(drop_blank=True))
    with desk.window(TABLET) as page:
        for number in (2, 3):
            press(page, "", f"Page {number} is in no document")
            look(page)
            page.get_by_role("button", name="Bring back").tap()
            saved(page, f"return of page {number}")
            page.get_by_role("button", name="Next page").tap()
        assert contents(desk.out, desk.stem) == {"1": [1, 2, 3], "4": [4]}
        look(page)
        page.get_by_role("button", name="Undo").tap()
        expect(page.locator("#after figcaption")).to_contain_text("left out: separator sheet")
    assert contents(desk.out, desk.stem) == {"1": [1, 2], "4": [4]}


def test_details_are_set_by_mouse_and_stay_text(desk):
    desk.split([1.0, 0.0, 1.0])
    with desk.window() as page:
        before = desk.view()["documents"][0]["id"]
        page.get_by_role("button", name="Move…").click()
        page.get_by_role("button", name="Cancel").click()
        page.get_by_role("button", name="Details…").click()
        for label, text in (("Type", "bill"), ("Date", "2024-02-29"), ("Title", MARKUP)):
            page.get_by_label(label).fill(text)
        page.get_by_role("button", name="Save").click()
        for shown in (page.locator("#details"), page.locator("aside .details").first):
            expect(shown).to_have_text(f"bill · 2024-02-29 · {MARKUP}")
    assert (desk.view()["documents"][0]["id"], desk.view()["revision"]) == (before, 1)
    with pikepdf.open(desk.out / f"{desk.stem}-00001.pdf") as pdf:
        assert pdf.docinfo["/Title"] == MARKUP

    path = f"/api/streams/{desk.stream}"
    for status, decision in (
        (400, {"action": "describe", "date": "2023-02-29"}),
        (400, {"action": "describe", "title": "x" * 129}),
        (400, {"action": "rotate", "degrees": 45}),
        (422, {"action": "move", "side": "after", "to": 99}),
        (422, {"action": "restore"}),
    ):
        body = decision | {"page": 1, "revision": 1}
        assert desk.client.post(path, json=body).status_code == status
    for headers, status in (({}, 200), ({"Origin": "http://other.example"}, 403)):
        assert desk.client.get(f"{path}/1/small/90", headers=headers).status_code == status
