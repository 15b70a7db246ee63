"""Headless Chromium, for tests of what a page or a picture really shows."""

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
        page.set_default_timeout(20_000)
        page.on("pageerror", lambda error: trouble.append(str(error)))
        page.on("console", lambda message: message.type == "error" and trouble.append(message.text))
        page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda r: r.url.startswith(("file:", "blob:")) or trouble.append(r.url))
        yield page
    assert trouble == []
