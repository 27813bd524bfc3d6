import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

expect.set_options(timeout=60_000)  # only ends a test that would hang


@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs Chromium on the PATH")
    with sync_playwright() as playwright:
        # No name resolves, so that the browser's own background requests go nowhere.
        closed = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--disable-quic"]
        yield playwright.chromium.launch(executable_path=path, args=closed)


@pytest.fixture
def page(browser, server):
    """A tab that records its `requests` and `errors`. A test that expects errors takes them out."""
    with browser.new_context(base_url=server.url, permissions=["clipboard-read", "clipboard-write"]) as context:
        page = context.new_page()
        page.requests, page.errors = [], []
        page.on("request", lambda request: page.requests.append(request.url))
        page.on("console", lambda message: page.errors.append(message.text))
        page.on("pageerror", lambda error: page.errors.append(str(error)))
        page.on("dialog", lambda dialog: page.errors.append(dialog.message) or dialog.dismiss())
        yield page
    assert page.errors == []
    assert [url for url in page.requests if not url.startswith(f"{server.url}/")] == []
