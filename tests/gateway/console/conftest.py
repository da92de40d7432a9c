import os
import uuid

import pytest
from playwright.sync_api import expect

from devtools.browser import NoBrowser, running_browser, sign_in
from wardstream.gateway.tokens import Tokens

PATIENCE_MS = 20_000


# Playwright holds this thread's event loop while it runs, so it must end before any async test begins.
@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=PATIENCE_MS)
    try:
        with running_browser() as running:
            yield running
    except NoBrowser as reason:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(str(reason))


@pytest.fixture(scope="module")
def shared_page(browser):
    """One tab for all, since each new one starts a process."""
    page = browser.new_page(ignore_https_errors=True)  # The TLS proxy's authority is the tests' own.
    page.set_default_timeout(PATIENCE_MS)
    return page


@pytest.fixture
def page(shared_page):
    """Any uncaught error or breach of the content security policy fails the test."""
    page, faults = shared_page, []
    page.on("pageerror", faults.append)
    page.on("console", lambda line: faults.append(line.text) if "Security Policy" in line.text else None)
    page.set_viewport_size({"width": 1100, "height": 720})
    page.mouse.move(0, 0)
    yield page
    page.evaluate("localStorage.clear()")
    page.context.clear_cookies()
    page.goto("about:blank")
    assert faults == []


@pytest.fixture
def visit(page):
    """Signs in with a new token, and gives its name and the token."""

    def visit(deployment, role, agent_id=None, place=""):
        name = f"{role}-{uuid.uuid4().hex[:8]}"
        token = Tokens(deployment.home).create(name, role, agent_id)
        sign_in(page, deployment.url, token, place)
        return name, token

    return visit


@pytest.fixture
def service(embedded):
    embedded.publish({})
    return embedded
