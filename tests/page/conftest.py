"""The review page of a running service, in a real browser."""

import os
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from service import PATIENCE, Service

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
# The service trusts loopback origins, so the test of a proxy gives loopback another name.
NAMED_HOST = ["--host-resolver-rules=MAP gates.test 127.0.0.1", "--no-proxy-server"]


# Playwright holds the thread's event loop, so it must end before other modules' async tests.
@pytest.fixture(scope="module")
def browser():
    path = shutil.which(os.environ.get("CHROMIUM", "chromium"))
    if not path:
        pytest.fail("there is no browser; run `scripts/install-programs`")
    expect.set_options(timeout=PATIENCE * 1000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET + NAMED_HOST)


@pytest.fixture
def policy():
    return Path(__file__).with_name("gates.yaml")


@pytest.fixture
def service(binary, policy):
    with Service(binary, policy, "--operator", "Ann=ann-token,Bob=bob-token") as running:
        yield running


@pytest.fixture
def visitor(browser, service):
    """The page before signing in. It must not throw, break its policy or reach another site."""
    faults = []
    with browser.new_context(base_url=service.url) as context:
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("console", lambda line: "Security Policy" in line.text and faults.append(line))
        page.on("request", lambda sent: service.url in sent.url or faults.append(sent))
        page.goto("/")
        yield page
    assert faults == []


@pytest.fixture
def page(visitor, service):
    """The page, with Ann signed in."""
    visitor.get_by_label("Operator token").fill("ann-token")
    visitor.keyboard.press("Enter")
    expect(visitor.get_by_role("heading", name="Gates")).to_be_visible()
    return visitor
