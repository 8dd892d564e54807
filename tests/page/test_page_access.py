"""Every screen passes axe and fits the window, empty and full, in light and dark."""

import os
from pathlib import Path

import pytest
from playwright.sync_api import expect

from page_steps import answer_as_bob, call, hold
from service import OPERATOR_TOKEN

AXE = Path(__file__).parents[1] / "node_modules" / "axe-core" / "axe.min.js"
LONG = "conversation-2027-01-02-eu-west-1-support-desk-7f3c9a1e5b2d4c6f8a0b-"
#: Set this to a folder to look at each screen.
PICTURES = os.environ.get("SCREENSHOTS")

VIOLATIONS = """async () => (await axe.run()).violations.flatMap(
    ({id, nodes}) => nodes.map((node) => `${id}: ${node.html} ${node.failureSummary}`))"""
OVERFLOWING = """() => [...document.querySelectorAll("html, body *")]
    .filter((it) => it.scrollWidth > it.clientWidth + 1)
    .filter((it) => it.matches("html") || /auto|scroll/.test(getComputedStyle(it).overflowX))
    .map((it) => it.outerHTML.slice(0, 80))"""


def check(page, name):
    page.evaluate(AXE.read_text())
    for width in (1280, 390):
        page.set_viewport_size({"width": width, "height": 844})
        for scheme in ("light", "dark"):
            page.emulate_media(color_scheme=scheme)
            if PICTURES:
                page.screenshot(path=f"{PICTURES}/{name}-{width}-{scheme}.png", full_page=True)
            assert page.evaluate(VIOLATIONS) == [], (name, width, scheme)
            assert page.evaluate(OVERFLOWING) == [], (name, width)


def visit(page, screen):
    page.goto(f"/#/{screen}")
    page.reload()
    expect(page.locator("main:not([inert]) h1")).to_be_visible()
    for gate in page.locator("details.gate:has(.likely_wrong, .errors) > summary").all():
        gate.click()


def test_signing_in(visitor):
    expect(visitor.get_by_label("Operator token")).to_be_visible()
    visitor.keyboard.type("guess\n")
    expect(visitor.get_by_role("alert")).to_be_visible()
    check(visitor, "sign-in")


def test_empty_screens(page):
    for screen in ("", "review", "approvals", "log", "session?session=s", "decision?id=1"):
        visit(page, screen)
        check(page, f"empty-{screen.partition('?')[0] or 'gates'}")


@pytest.fixture
def busy(service):
    """A log with every verdict and every answer. Gives a decision to which two gates objected."""
    session = f"{LONG}1"
    call(service, "read", session, id="4NQLHD")
    call(service, "pay", session, amount=5)
    for amount in range(101, 106):
        call(service, "pay", f"{LONG}2", amount=amount)
    for _ in range(2):
        drawn = service.request("POST", "/v1/draws", {"gate": "payment_cap"}, OPERATOR_TOKEN).json
        label = {"decision": drawn["review"]["decision"]["id"], "gate": "payment_cap"}
        service.request("POST", "/v1/labels", label | {"judgement": "wrong"}, OPERATOR_TOKEN)
    call(service, "refund", session, account=LONG * 2, amount=5)
    call(service, "transfer", session, amount=50)
    twice = call(service, "transfer", session, amount=500, to="4NQLHD")["id"]
    answer_as_bob(service, hold(service, "4NQLHD", session), True, "She rang to confirm it.")
    hold(service, "4NQLHD", session), hold(service, "4NQLHD", session)
    refused = hold(service, "QX41ZP", session)
    answer_as_bob(service, refused, False, "It has a debt.")
    service.post("/v1/statuses", {"agent": "analyst", "status": "DONE", "run": "r1"})
    return twice, refused


def test_full_screens(page, busy):
    twice, refused = busy
    screens = {
        "gates": "",
        "review": "review?gate=transfer_cap",
        "decision": f"decision?id={twice}",
        "approvals": f"approvals?id={refused}",
        "log": "log",
        "search": "log?search=4nq",
        "session": f"session?session={LONG}1",
    }
    for name, screen in screens.items():
        visit(page, screen)
        check(page, name)


def test_long_ids_that_differ_only_at_the_end_show_whole(page, busy):
    page.set_viewport_size({"width": 390, "height": 844})
    visit(page, "log")
    for link in page.locator("a.session").all():
        place = link.bounding_box()
        assert place["x"] + place["width"] <= 390
        assert link.evaluate("(it) => it.parentNode.scrollWidth <= it.parentNode.clientWidth")
