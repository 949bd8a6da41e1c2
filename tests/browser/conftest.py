import os

import pytest
from playwright.sync_api import expect

from benchmarks.browsing import chromium, find_chromium, running_dashboard

# Generous, because a cold cache compiles. Speed is for the benchmarks to judge.
expect.set_options(timeout=90_000)


@pytest.fixture(scope="package")
def browser():
    if find_chromium() is None:
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up("browser tests need Chromium on PATH")
    with chromium() as launched:
        yield launched


@pytest.fixture(scope="package")
def server(browser):
    with running_dashboard() as started:
        yield started


@pytest.fixture
def open_page(browser, server):
    """Opens a tab. Fails the test if any tab asks another host for anything, or shows an error."""
    context = browser.new_context(viewport={"width": 1366, "height": 768}, has_touch=True)
    context.set_default_timeout(90_000)
    faults = []

    def note_foreign(request):
        if not request.url.startswith(("http://127.0.0.1:", "data:", "blob:", "file:")):
            faults.append(request.url)

    context.on("request", note_foreign)
    context.on("weberror", lambda error: faults.append(error.error))

    def open_at(path="/", at=server):
        page = context.new_page()
        page.goto(at.url + path)
        return page

    yield open_at
    for page in context.pages:
        faults += page.get_by_test_id("stException").all_inner_texts()
    context.close()
    assert not faults
