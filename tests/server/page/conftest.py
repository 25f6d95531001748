import shutil
from functools import cache

import pytest
from helpers import missing
from playwright.sync_api import expect, sync_playwright

VIEWPORT = {"width": 800, "height": 600}
FLAGS = ["--disable-background-networking", "--disable-gpu", "--disable-software-rasterizer"]

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def faults():
    """Scripts that failed, dialogs that opened, and requests to another host."""
    return []


@pytest.fixture(scope="module")
def tab_for(faults):
    """A file's tests share one tab for each server, since a new tab costs more than most tests do."""
    program = shutil.which("chromium")
    if not program:
        missing("chromium is not on the PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=FLAGS)

        @cache
        def tab_for(address):
            tab = browser.new_page(base_url=address, viewport=VIEWPORT)
            tab.on("pageerror", lambda error: faults.append(error))
            tab.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
            tab.on("request", lambda request: request.url.startswith(address) or faults.append(request.url))
            return tab

        yield tab_for


@pytest.fixture
def open_page(tab_for, faults):
    """On leaving, there has been no fault."""
    pages = []
    faults.clear()

    def open_page(address):
        pages.append(tab_for(address))
        return pages[-1]

    yield open_page
    for page in pages:
        _reset(page)
    assert faults == []


def _reset(page):
    page.goto("/health")  # the same origin, without the page's scripts
    page.evaluate("localStorage.clear(); sessionStorage.clear()")
    page.unroute_all(behavior="ignoreErrors")
    page.emulate_media(color_scheme="light", reduced_motion="no-preference")
    page.set_viewport_size(VIEWPORT)


@pytest.fixture
def page(open_page, address):
    return open_page(address)


@pytest.fixture
def more_page(open_page, more_address):
    return open_page(more_address)


@pytest.fixture
def hold(page):
    """Keeps the next request to a route unanswered. It gives a function that waits for that request."""

    def hold(route):
        held = []
        page.route(f"**/api/{route}*", lambda request: held.append(request), times=1)

        def arrived():
            for _ in range(3000):
                if held:
                    return held[0]
                page.wait_for_timeout(10)
            pytest.fail(f"the page has not asked for {route}")

        return arrived

    return hold
