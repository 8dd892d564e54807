"""What the page shows when the service does not answer."""

import pytest
from playwright.sync_api import expect

from page_steps import button, call, card, hold, labels
from receiver import Receiver
from service import Service


def bad_gateway(route):
    route.fulfill(status=502, content_type="text/html", body="<h1>502 Bad Gateway</h1>")


def test_a_failed_answer_shows_on_its_card_and_can_be_given_again(page, service):
    for account in "abcde":
        hold(service, account)
    page.goto("/#/approvals")
    page.route("**/v1/approvals", lambda it: it.abort() if it.request.post_data else it.continue_())
    button(card(page, "e"), "Approve").click()
    failure = card(page, "e").get_by_role("alert")
    expect(failure).to_have_text("Not saved. The service cannot be reached.")
    expect(failure).to_be_in_viewport()
    page.unroute_all()
    button(card(page, "e"), "Approve").click()
    expect(card(page, "e")).to_contain_text("approved by Ann")
    expect(failure).to_have_count(0)


def test_a_failed_label_shows_by_its_buttons(page, service):
    decision = call(service, "pay", amount=101, lines=list(range(99)))["id"]
    page.goto("/#/review")
    page.route("**/v1/labels", bad_gateway)
    button(page, "Wrong").click()
    expect(page.locator(".bar").get_by_role("alert")).to_be_in_viewport()
    expect(page.get_by_text("Marked")).to_have_count(0)
    assert labels(service, decision) == []


@pytest.mark.parametrize(
    ("fail", "words"),
    [
        (lambda route: route.abort(), "The service cannot be reached."),
        (bad_gateway, "The service cannot be reached (error 502)."),
    ],
)
def test_an_outage_is_told_plainly_and_clears_by_itself(page, fail, words):
    page.route("**/v1/**", fail)
    expect(page.get_by_role("alert")).to_have_text(words)
    page.unroute_all()
    expect(page.get_by_role("alert")).to_be_hidden()

    page.route("**/v1/**", fail)
    page.get_by_role("link", name="Log").click()
    expect(page.locator("main").get_by_role("alert")).to_have_text(words)
    page.unroute_all()
    expect(page.get_by_role("heading", name="No decisions")).to_be_visible()


def test_a_screen_that_failed_can_be_tried_again(page):
    page.route("**/v1/decisions*", lambda it: it.fulfill(status=429, json={"error": "too many"}))
    page.get_by_role("link", name="Log").click()
    expect(page.get_by_role("alert")).to_have_text("Too many.")
    page.unroute_all()
    button(page, "Try again").click()
    expect(page.get_by_role("heading", name="No decisions")).to_be_visible()


def test_alerts_that_keep_failing_are_shown(page, service, binary, policy):
    with Receiver() as receiver, Service(binary, policy, "--slack-url", receiver.url):
        hold(service, "ann")
        expect(page.get_by_text("Alerts are failing")).to_be_visible()
        receiver.start()
        expect(page.get_by_text("Alerts are failing")).to_be_hidden()
