"""A clerk at the review page, in Chromium."""

import shutil
import uuid
from contextlib import ExitStack, contextmanager

from playwright.sync_api import expect, sync_playwright

from deploy import services
from pss_inference.scans.opening import count_pages
from streams.local.broker import free_port
from tests.support.commands import review_client, wait_for
from tests.support.given_splits import numbered_page, split_as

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


class Desk:
    """A folder of `pss split`, its review server, and a browser."""

    def __init__(self, folder, browser):
        self.folder, self.out, self.browser = folder, folder / "out", browser
        self._port, self._running = free_port(), ExitStack()

    def start(self):
        server = services.running("review", self.out, "--port", self._port)
        self.process = self._running.enter_context(server)
        self.client = self._running.enter_context(review_client(self._port))

    def stop(self):
        self._running.close()

    def split(self, kinds, name=None, options=None):
        self.stem = name or uuid.uuid4().hex[:8]
        scan = self.folder / uuid.uuid4().hex / f"{self.stem}.tif"
        pictures = map(numbered_page, range(1, len(kinds) + 1))
        self.stream = split_as(kinds, pictures, scan, self.out, options)

    def view(self):
        return self.client.get(f"/api/streams/{self.stream}").json()

    def pdfs(self):
        return lengths(self.out, self.stem)

    @contextmanager
    def window(self, device=DESKTOP):
        """On the stack that was split last."""
        wait_for(lambda: self.client.get(f"/api/streams/{self.stream}").is_success)
        with clerk(self.browser, self.client, f"/#{self.stream}", device) as page:
            look(page)
            yield page


@contextmanager
def running_desk(folder):
    with chromium() as browser:
        desk = Desk(folder, browser)
        desk.split([1.0])
        desk.start()
        try:
            yield desk
        finally:
            desk.stop()


def look(page):
    """Waits, as a clerk would, until the cut is on show and can be decided."""
    page.wait_for_selector("footer:not([aria-busy]) [aria-disabled=false]")


def press(page, keys, then):
    for key in keys.split():
        if key in "sjaulrxbmd":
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
