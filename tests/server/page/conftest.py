import shutil

import pytest
from helpers import missing
from playwright.sync_api import expect, sync_playwright

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium")
    if not program:
        missing("chromium is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def open_page(browser):
    """On leaving, no script has failed, no dialog has opened, and nothing came from another host."""
    pages = []
    faults = []

    def open_page(address):
        page = browser.new_page(base_url=address)
        page.on("pageerror", faults.append)
        page.on("dialog", faults.append)
        page.on("request", lambda request: request.url.startswith(address) or faults.append(request.url))
        pages.append(page)
        return page

    yield open_page
    for page in pages:
        page.close()
    assert faults == []


@pytest.fixture
def page(open_page, address):
    return open_page(address)


@pytest.fixture
def more_page(open_page, more_address):
    return open_page(more_address)
