"""The manual builds as a site, with no warning and no dead link, and it can be searched."""

import functools
import http.server
import subprocess
import sys
import threading
from urllib.parse import unquote, urlsplit

import pytest

from tests.support.browser import browser  # noqa: F401
from tests.support.manual import LESSONS, PAGES, ROOT, name, tokens

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    pytest.importorskip("mkdocs")
    folder = tmp_path_factory.mktemp("site")
    command = [sys.executable, "-m", "mkdocs", "build", "--strict", "--site-dir", folder]
    built = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=1200)
    assert built.returncode == 0, built.stderr
    assert [line for line in built.stderr.splitlines() if not line.startswith("INFO")] == []
    return folder


@pytest.fixture(scope="module")
def documents(site):
    parse = pytest.importorskip("bs4").BeautifulSoup
    pages = (path for path in site.rglob("*.html") if path.name != "404.html")
    return {path: parse(path.read_text(encoding="utf-8"), "html.parser") for path in pages}


def article(page, site, documents):
    path = (site / name(page)).with_suffix(".html")
    return documents[path.with_stem("index") if path.stem == "README" else path].article


def test_no_link_is_dead_and_nothing_is_fetched_from_elsewhere(documents):
    ids = {path: {tag["id"] for tag in it.select("[id]")} for path, it in documents.items()}
    wrong = []
    for path, document in documents.items():
        for tag in document.select("[href], [src]"):
            url = urlsplit(tag.get("href") or tag.get("src") or "")
            target = (path.parent / unquote(url.path)).resolve() if url.path else path
            if url.scheme or url.netloc:
                is_right = tag.name == "a" or url.scheme == "data"
            else:
                has_anchor = not url.fragment or unquote(url.fragment) in ids.get(target, ())
                is_right = target.exists() and has_anchor
            wrong += [] if is_right else [(path.name, url.geturl())]
    assert wrong == []


def test_a_page_has_the_same_parts_as_on_github(site, documents):
    """The two dialects of Markdown differ, as over a list with no blank line before it."""
    parts = {"li": "list_item_open", "tr": "tr_open", "pre": "fence"}
    for page in PAGES:
        shown, kinds = article(page, site, documents), [token.type for token in tokens(page)]
        for tag, kind in parts.items():
            assert len(shown.select(tag)) == kinds.count(kind), f"<{tag}> in {name(page)}"


def test_the_api_pages_have_no_examples_since_nothing_would_run_them(site, documents):
    for path in site.glob("api/*.html"):
        blocks = documents[path].article.select("pre")
        assert [block.text for block in blocks] == []
        assert ">>>" not in documents[path].article.text


def test_a_lesson_shows_all_its_stored_pictures(site, documents):
    for lesson in LESSONS:
        stored = lesson.read_text(encoding="utf-8").count('"image/svg+xml"')
        assert len(article(lesson, site, documents).select("img[src$='.svg']")) == stored


@pytest.fixture
def address(site):
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=site)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_search_finds_pages_lessons_and_the_api(browser, address):  # noqa: F811
    page = browser.new_page()
    page.set_default_timeout(300_000)
    for words, found in [
        ("cudaMallocAsync", "docs/programs.html"),
        ("coalescing", "coalescing.html"),
        ("from_json", "api/simwarp.html"),
        ("--sarif", "docs/cli.html"),
    ]:
        page.goto(f"{address}/index.html")
        page.locator(".md-search__input").press_sequentially(words)
        page.locator(f".md-search-result__link[href*='{found}']").first.wait_for(state="attached")
