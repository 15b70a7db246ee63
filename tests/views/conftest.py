from pathlib import Path

import pytest

from simwarp import views
from tests.support.browser import browser, page

__all__ = ["browser", "page"]


@pytest.fixture
def show(page, tmp_path):
    """Opens the viewer of a launch, or a page that is saved already."""
    page.set_viewport_size({"width": 1024, "height": 768})

    def show(source):
        if not isinstance(source, Path):
            views.viewer(source).save(tmp_path / "page.html")
            source = tmp_path / "page.html"
        page.goto(source.as_uri())
        page.wait_for_selector("body[data-ready]")

    return show
