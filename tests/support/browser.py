"""A clerk at the review page, in Chromium."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from pss_inference.scans.opening import count_pages

DESKTOP = {"viewport": {"width": 1440, "height": 900}}
HALF_LAPTOP = {"viewport": {"width": 683, "height": 650}}
TABLET = {"viewport": {"width": 768, "height": 1024}, "has_touch": True, "is_mobile": True}
expect.set_options(timeout=60_000)


@contextmanager
def chromium():
    quiet = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=shutil.which("chromium"), args=quiet)


@contextmanager
def clerk(browser, client, address="", device=DESKTOP):
    """A window of its own, in which no script may fail and nothing may load from elsewhere."""
    faults, url = [], str(client.base_url)
    with browser.new_context(**device) as context:
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.accept()))
        page.on("request", lambda sent: sent.url.startswith(url) or faults.append(sent.url))
        page.goto(url + address)
        yield page
    assert not faults


def look(page):
    """Waits, as a clerk would, until the cut is on show and can be decided."""
    page.wait_for_selector("footer:not([aria-busy]) [aria-disabled=false]")


def press(page, keys, then):
    for key in keys.split():
        if key in "sjau":
            look(page)
        page.keyboard.press(key)
    expect(page.locator("#verdict")).to_have_text(then)


def lengths(folder, stem=""):
    return [count_pages(file) for file in sorted(folder.glob(f"{stem}*.pdf"))]


def page_in(image):
    """The number of the `numbered_page` that an image shows, once it has loaded."""
    expect(image).to_be_visible()
    return image.evaluate(
        "image => Math.round((image.naturalWidth / image.naturalHeight - 0.6) * 50)"
    )
