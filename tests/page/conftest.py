import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

VIEWPORT = {"width": 1280, "height": 720}

expect.set_options(timeout=60_000)  # only ends a test that would hang


@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs Chromium on the PATH")
    with sync_playwright() as playwright:
        # No name resolves, so that the browser's own background requests go nowhere.
        closed = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--disable-quic"]
        yield playwright.chromium.launch(executable_path=path, args=[*closed, "--disable-gpu"])


@pytest.fixture(scope="module")
def shared_tab(browser, server):
    """One tab for all the tests, since opening one costs more than most tests do."""
    with browser.new_context(base_url=server.url, permissions=["clipboard-read", "clipboard-write"]) as context:
        tab = context.new_page()
        tab.requests, tab.errors = [], []
        tab.on("request", lambda request: tab.requests.append(request.url))
        tab.on("console", lambda message: tab.errors.append(message.text))
        tab.on("pageerror", lambda error: tab.errors.append(str(error)))
        tab.on("dialog", lambda dialog: tab.errors.append(dialog.message) or dialog.dismiss())
        yield tab


@pytest.fixture
def page(shared_tab, server):
    """The tab, reset. It records its `requests` and `errors`, and a test that expects errors must remove them."""
    tab = shared_tab
    tab.unroute_all(behavior="ignoreErrors")
    tab.set_viewport_size(VIEWPORT)
    tab.emulate_media(color_scheme="light")
    tab.goto("/web/style.css")  # leaves the page but not its origin, so that the browser keeps its process
    tab.evaluate("sessionStorage.clear()")
    tab.mouse.move(0, 0)
    tab.requests, tab.errors = [], []
    yield tab
    assert tab.errors == []
    assert [url for url in tab.requests if not url.startswith(f"{server.url}/")] == []
