"""The built book in Chromium, opened from disk and from a loopback HTTP server."""

import functools
import re
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urlparse
from urllib.request import url2pathname

import nbformat
import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.browser

ROOT = Path(__file__).parents[2]
SITE = ROOT / "_build" / "html"
PAGE_NAMES = re.findall(r"book/(\w+)", (ROOT / "_toc.yml").read_text())
PHONE_VIEWPORT = {"width": 375, "height": 700}
MAX_PAGE_BYTES = 3e6


@pytest.fixture(scope="module")
def site_url():
    """The URL of the book, served as `make serve` serves it."""
    handler = functools.partial(SimpleHTTPRequestHandler, directory=SITE)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def get_file_url(name):
    return (SITE / "book" / f"{name}.html").as_uri()


def map_elements(page, selector, expression):
    """Return the JavaScript `expression` evaluated for each `element` that matches `selector`."""
    return page.eval_on_selector_all(selector, f"elements => elements.map(element => {expression})")


def is_link_broken(link):
    url = urlparse(link)
    path = Path(url2pathname(url.path))
    if not path.exists():
        return True
    return bool(url.fragment) and f'id="{unquote(url.fragment)}"' not in path.read_text("utf-8")


def check_slider(figure):
    """Assert that a slider changes its frame, and announces the frame's value."""
    control = figure.locator("input")
    sources = set()
    for key in "End", "Home", "ArrowRight":
        control.press(key)
        readout = figure.locator("output:visible").inner_text()
        assert control.get_attribute("aria-valuetext") == readout
        assert figure.locator("img:visible").get_attribute("alt").endswith(f"{readout})")
        sources.add(figure.locator("img:visible").get_attribute("src"))
    assert len(sources) == min(3, figure.locator("img").count())


@pytest.mark.parametrize("name", PAGE_NAMES)
def test_page_works_offline_and_fits_a_phone(page, name):
    errors = []
    page.route(re.compile("^https?:"), lambda route: route.abort())
    page.on("requestfailed", lambda request: errors.append(request.url))
    page.on("pageerror", lambda error: errors.append(error.message))
    page.goto(get_file_url(name))
    page.evaluate("window.MathJax?.startup?.promise")

    assert not errors
    assert (SITE / "book" / f"{name}.html").stat().st_size < MAX_PAGE_BYTES
    assert all(map_elements(page, "article .math", "!!element.querySelector('mjx-container')"))
    assert not map_elements(page, "mjx-merror, mjx-mtext[style*=red]", "element.textContent")
    assert "$" not in "".join(map_elements(page, "article :is(p, figcaption)", "element.innerText"))
    assert all(map_elements(page, "article img", "element.naturalWidth > 0 && !!element.alt"))
    assert not page.locator("article :is(.stderr, .traceback, .xref.myst)").count()
    links = set(map_elements(page, "a[href]", "element.href"))
    assert not [link for link in links if link.startswith("file:") and is_link_broken(link)]
    for figure in page.locator("figure:has(input[type=range]):visible").all():
        check_slider(figure)

    page.set_viewport_size(PHONE_VIEWPORT)
    page.wait_for_function("document.documentElement.scrollWidth <= innerWidth", timeout=5000)


def test_solution_unfolds(page):
    page.goto(get_file_url("dns"))
    solution = page.locator(".tag_hide-cell").first
    expect(solution.locator(".cell_output")).to_be_hidden()
    solution.get_by_text("Show the solution").click()
    expect(solution.locator(".cell_output")).to_be_visible()


@pytest.mark.parametrize(
    ("label", "target"),
    [
        (r"Eq.\s\(4.1\)", "#equation-4-1 + div.math"),
        (r"Figure\s1.5", "#figure-1-5 + * img"),
        ("^band edge$", "#band-edge h3"),
    ],
)
def test_reference_lands_on_its_target(page, label, target):
    page.goto(get_file_url("dns"))
    page.locator("article").get_by_role("link", name=re.compile(label)).first.click()
    expect(page.locator(target)).to_be_in_viewport()


def test_search_ranks_the_definition_first_and_quotes_only_prose(page, site_url):
    page.goto(f"{site_url}/search.html?q=horizon")
    expect(page.locator(".search-summary")).to_contain_text("finished")
    page.wait_for_load_state("networkidle")
    first_result = page.locator("#search-results li").first
    expect(first_result.locator("a")).to_have_attribute("href", "book/glossary.html#horizon")
    expect(first_result).to_contain_text("The length δ of the longest bond")
    excerpts = map_elements(page, "#search-results p.context", "element.textContent")
    assert len(excerpts) > 5
    assert not [text for text in excerpts if re.search(r"\\|\bax\.|plot\.|Show the", text)]


def test_notebook_download_saves_a_notebook(page, site_url):
    page.goto(f"{site_url}/book/dns.html")
    page.locator(".dropdown-download-buttons > button").click()
    with page.expect_download() as event:
        page.locator(".btn-download-source-button").click()
    assert event.value.suggested_filename == "dns.ipynb"
    assert nbformat.read(event.value.path(), 4).cells


def test_chapter_menu_opens_on_a_phone(page):
    page.set_viewport_size(PHONE_VIEWPORT)
    page.goto(get_file_url("index"))
    chapter = page.locator(".bd-docs-nav a[href='dns.html']")
    expect(chapter).not_to_be_in_viewport()
    page.locator("button.primary-toggle:visible").click()
    chapter.click()
    expect(page).to_have_url(get_file_url("dns"))


def test_contents_drawer_closes_after_a_choice_on_a_phone(page):
    page.set_viewport_size(PHONE_VIEWPORT)
    page.goto(get_file_url("dns"))
    page.locator("button.secondary-toggle:visible").click()
    drawer = page.locator("#pst-secondary-sidebar-modal")
    drawer.get_by_text("Stop bands").click()
    expect(drawer).to_be_hidden()
    expect(page.locator("#stop-bands h2")).to_be_in_viewport()
