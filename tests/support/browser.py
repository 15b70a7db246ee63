"""Headless Chromium, for tests of what a page or a picture really shows."""

import base64
import contextlib
import shutil

import pytest

_OFFLINE = (
    *("--disable-background-networking", "--disable-component-update"),
    *("--disable-quic", "--disable-sync", "--no-first-run"),
)


@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api")
    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser"))), None)
    if path is None:
        pytest.skip("chromium is not on PATH")
    with (
        api.sync_playwright() as playwright,
        contextlib.closing(playwright.chromium.launch(executable_path=path, args=_OFFLINE)) as it,
    ):
        yield it


@pytest.fixture
def page(browser):
    """Fails the test if the page has an error, opens a dialog, or asks for anything but itself."""
    trouble = []
    with contextlib.closing(browser.new_page(offline=True)) as page:
        page.set_default_timeout(180_000)
        page.on("pageerror", lambda error: trouble.append(str(error)))
        page.on("console", lambda message: message.type == "error" and trouble.append(message.text))
        page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda r: r.url.startswith(("file:", "blob:")) or trouble.append(r.url))
        yield page
    assert trouble == []


def brightness(locator):
    """The median of what the screen shows there, from 0 to 1."""
    shot = base64.b64encode(locator.screenshot()).decode()
    return locator.page.evaluate(
        """async (data) => {
          const bytes = Uint8Array.from(atob(data), (character) => character.charCodeAt(0));
          const image = await createImageBitmap(new Blob([bytes]));
          const context = new OffscreenCanvas(image.width, image.height).getContext("2d");
          context.drawImage(image, 0, 0);
          const { data: pixels } = context.getImageData(0, 0, image.width, image.height);
          const greens = pixels.filter((_, place) => place % 4 === 1).sort();
          return greens[greens.length >> 1] / 255;
        }""",
        shot,
    )


def is_in_sight(locator):
    """Whether nothing covers or cuts off any of them."""
    return locator.evaluate_all(
        """(all) => all.length > 0 && all.every((node) => {
          const { left, top, bottom, width } = node.getBoundingClientRect();
          const x = left + Math.min(width, 20) / 2;
          return [top + 2, bottom - 2].every((y) => node.contains(document.elementFromPoint(x, y)));
        })"""
    )
